"""Running sums, products and extremes along a dimension."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import check_inexact, check_real, check_tensor, wrap_dim
from autograd_core.ops._fused import Fused
from autograd_core.ops._primitive import Linear, Primitive, apply, with_batch
from autograd_core.ops._promotion import widened
from autograd_core.ops.creation import positions
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.joining import cat
from autograd_core.ops.logic import where
from autograd_core.ops.reductions import ValuesAndIndices, for_accumulation

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def but_first(x: Tensor, dim: int) -> Tensor:
    return x[(slice(None),) * (dim % x.ndim) + (slice(1, None),)]


def but_last(x: Tensor, dim: int) -> Tensor:
    return x[(slice(None),) * (dim % x.ndim) + (slice(None, -1),)]


def _extended(x: Tensor, dim: int, value: int, at_end: bool = False) -> Tensor:
    shape = list(x.shape)
    shape[dim] = 1
    edge = x.new_full(shape, value)
    return cat([x, edge] if at_end else [edge, x], dim)


def _carried(terms: Tensor, links: Tensor, dim: int, backwards: bool) -> Tensor:
    """Add to each term the result before it, or after it, times the link between the two.

    The derivatives of running products take this form. It never divides, so zeros are not special.
    """
    return apply(_recurrence, terms, links, dim, backwards) if links.numel() else terms


def _senders(x: Tensor, dim: int, backwards: bool) -> Tensor:
    """Return for each link the element that it carries."""
    return but_first(x, dim) if backwards else but_last(x, dim)


def _pull_links(g: Tensor, links: Tensor, out: Tensor, dim: int, backwards: bool) -> Tensor:
    received = _carried(g, links.conj(), dim, not backwards)
    return _senders(received, dim, not backwards) * _senders(out, dim, backwards).conj()


def _push_links(t: Tensor, links: Tensor, out: Tensor, dim: int, backwards: bool) -> Tensor:
    terms = _extended(t * _senders(out, dim, backwards), dim, 0, at_end=backwards)
    return _carried(terms, links, dim, backwards)


def _batch_recurrence(batched: Sequence[bool], size: int, *args: Any) -> Tensor:
    return apply(_recurrence, *map(with_batch, args[:2], batched, (size, size)), *args[2:])


_recurrence: Primitive = Primitive(
    "recurrence",
    "terms links",
    "dim backwards",
    pullbacks=[
        lambda g, links, dim, backwards: _carried(g, links.conj(), dim, not backwards),
        _pull_links,
    ],
    pushforwards=[lambda t, links, dim, backwards: _carried(t, links, dim, backwards), _push_links],
    batch=_batch_recurrence,
    widens=True,
)


def products_before(x: Tensor, dim: int) -> Tensor:
    """Return for each element the product of those before it."""
    return _extended(cumprod(but_last(x, dim), dim), dim, 1)


def _pull_cumprod(g: Tensor, x: Tensor, dim: int) -> Tensor:
    x = widened(x).conj()
    return products_before(x, dim) * _carried(widened(g), but_first(x, dim), dim, True)


def _push_cumprod(t: Tensor, x: Tensor, dim: int) -> Tensor:
    x = widened(x)
    return _carried(t * products_before(x, dim), but_first(x, dim), dim, False)


def _share(part: Tensor, whole: Tensor) -> Tensor:
    """Return `exp(part - whole)`, and 0 where both are -inf."""
    return (widened(part) - where(whole.real == -math.inf, 0, whole)).exp()


def _kept_shares(out: Tensor, dim: int) -> Tensor:
    return _share(but_last(out, dim), but_first(out, dim))


_sums_from_the_end = Fused("cumsum_backward", lambda g, dim: cumsum(g.flip(dim), dim).flip(dim))
_cumsum = Linear(
    "cumsum", "x", "dim", pullbacks=[lambda g, dim: _sums_from_the_end(g, dim)], widens=True
)
_cumprod = Primitive(
    "cumprod", "x", "dim", pullbacks=[_pull_cumprod], pushforwards=[_push_cumprod], widens=True
)
_logcumsumexp = Primitive(
    "logcumsumexp",
    "x",
    "dim",
    pullbacks=[
        lambda g, x, out, dim: (
            _share(x, out).conj() * _carried(widened(g), _kept_shares(out, dim).conj(), dim, True)
        )
    ],
    pushforwards=[
        lambda t, x, out, dim: _carried(t * _share(x, out), _kept_shares(out, dim), dim, False)
    ],
    widens=True,
)
_running_max = Primitive("running_max", "x", "dim", widens=True)


def _scan(op: Primitive, x: Tensor, dim: int) -> Tensor:
    ndim = x._array.ndim
    dim = wrap_dim(op.name, dim, ndim)
    return apply(op, x, dim - ndim) if ndim and x.numel() else x.clone()


def cumsum(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the running sums along a dimension."""
    return _scan(_cumsum, for_accumulation("cumsum", input, dtype), dim)


def cumprod(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the running products along a dimension."""
    return _scan(_cumprod, for_accumulation("cumprod", input, dtype), dim)


def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    """Return `log(cumsum(exp(input), dim))` without overflow."""
    check_tensor("logcumsumexp", input)
    check_inexact("logcumsumexp", input)
    return _scan(_logcumsumexp, input, dim)


def last_place_where(mask: Tensor, dim: int) -> Tensor:
    """Return the place of the latest true element so far, or 0. `dim` counts from the end."""
    places = positions(mask.size(dim), mask._backend).view(-1, *[1] * (-1 - dim))
    return apply(_running_max, places * mask, dim)


def _running_extreme(op: str, x: Tensor, dim: int, is_largest: bool) -> ValuesAndIndices:
    check_tensor(op, x)
    check_real(op, x)
    dim = wrap_dim(op, dim, x.ndim) - x.ndim
    if x.ndim == 0 or not x.numel():
        return ValuesAndIndices(x.clone(), x.new_zeros(x.shape, dtype=dtypes.int64))
    keys = x.to(dtypes.uint8) if x.dtype is dtypes.bool else x.detach()
    if not is_largest:
        keys = -keys if keys.dtype.is_floating_point else ~keys
    indices = last_place_where((keys == apply(_running_max, keys, dim)) | keys.isnan(), dim)
    return ValuesAndIndices(gather_checked(x, dim, indices), indices)


def cummax(input: Tensor, dim: int) -> ValuesAndIndices:
    """Return the largest element so far along a dimension, and the last place that held it."""
    return _running_extreme("cummax", input, dim, is_largest=True)


def cummin(input: Tensor, dim: int) -> ValuesAndIndices:
    """Return the smallest element so far along a dimension, and the last place that held it."""
    return _running_extreme("cummin", input, dim, is_largest=False)
