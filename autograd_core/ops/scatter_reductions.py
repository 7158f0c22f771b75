"""Reducing the values that are scattered to one place."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import check_real, check_tensors
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._primitive import Primitive, apply
from autograd_core.ops._promotion import widened
from autograd_core.ops.creation import positions
from autograd_core.ops.gathering import elements_to_write
from autograd_core.ops.indexing import batch_write, blank, put_along, slices_to_write, take_along
from autograd_core.ops.joining import cat
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_REDUCTIONS = ("sum", "prod", "mean", "amax", "amin")


def _ties(
    x: Tensor, index: Tensor, values: Tensor, out: Tensor, dim: int, include_self: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Return which of `x` and which of the values equal their result, and how many do there."""
    is_chosen = (values == take_along(out, index, dim)) | values.isnan()
    count = put_along(blank(x, x.shape), index, is_chosen.to(x.dtype), dim, True)
    is_kept = (x == out) | x.isnan() if include_self else count == 0
    return is_kept, is_chosen, count + is_kept


def _pull_to_target(
    g: Tensor, x: Tensor, index: Tensor, values: Tensor, out: Tensor, dim: int, include_self: bool
) -> Tensor:
    is_kept, _, count = _ties(x, index, values, out, dim, include_self)
    return where(is_kept, g / count, 0)


def _pull_to_values(
    g: Tensor, x: Tensor, index: Tensor, values: Tensor, out: Tensor, dim: int, include_self: bool
) -> Tensor:
    _, is_chosen, count = _ties(x, index, values, out, dim, include_self)
    return where(is_chosen, take_along(g / count, index, dim), 0)


def _push_from_values(
    t: Tensor, x: Tensor, index: Tensor, values: Tensor, out: Tensor, dim: int, include_self: bool
) -> Tensor:
    _, is_chosen, count = _ties(x, index, values, out, dim, include_self)
    return put_along(blank(t, x.shape), index, where(is_chosen, t, 0), dim, True) / count


# Ties share the gradient. Without `include_self`, `x` already holds one of the values that it gets.
_put_extreme: Primitive = Primitive(
    "put_extreme",
    "x index values",
    "dim largest include_self",
    pullbacks=[_pull_to_target, None, _pull_to_values],
    pushforwards=[_pull_to_target, None, _push_from_values],
    batch=lambda *args: batch_write(_put_extreme, *args),
)


def _down(vector: Tensor, dim: int) -> Tensor:
    """Shape a vector to broadcast along a dimension, counted from the end."""
    return vector.view(len(vector), *[1] * (-1 - dim))


def _multiplied(x: Tensor, index: Tensor, values: Tensor, dim: int) -> Tensor:
    """Multiply in the values by doubling steps. Nothing divides, so zeros have exact gradients."""
    count = len(index)
    if not count:
        return put_along(x, index, values, dim)
    index, order = index.sort(stable=True)
    running = take_along(values, order, dim)
    for step in range((count - 1).bit_length()):
        reach = 1 << step
        is_same = _down(index[reach:] == index[:-reach], dim)
        earlier = where(is_same, running.narrow(dim, 0, count - reach), running.new_ones(()))
        done, rest = running.split([reach, count - reach], dim)
        running = cat([done, rest * earlier], dim)
    last = put_along(index.new_full((x.size(dim),), -1), index, positions(count, x._backend), -1)
    is_named = _down(last >= 0, dim)
    return x * where(is_named, take_along(running, last.clamp_min(0), dim), x.new_ones(()))


def _averaged(total: Tensor, index: Tensor, dim: int, include_self: bool) -> Tensor:
    start = index.new_full((total.size(dim),), int(include_self))
    counts = put_along(start, index, index.new_ones(()).expand(index.shape), -1, True)
    counts = _down(counts.clamp_min(1), dim)
    return total / counts if total.dtype.is_inexact else total // counts


def _reduced(
    op: str, x: Tensor, index: Tensor, values: Tensor, dim: int, reduce: str, include_self: bool
) -> Tensor:
    dtype, x, values = x.dtype, widened(x), widened(values)
    if reduce in ("amax", "amin"):
        check_real(op, x)
        if dtype is dtypes.bool:
            x, values = x.int(), values.int()
        start = x if include_self else put_along(x, index, values.detach(), dim)
        out = apply(_put_extreme, start, index, values, dim, reduce == "amax", include_self)
        return out.to(dtype)
    if not include_self:
        neutral = x.new_full((), int(reduce == "prod"))
        x = put_along(x, index, neutral.expand(values.shape), dim)
    if reduce == "prod":
        return _multiplied(x, index, values, dim).contiguous().to(dtype)
    total = put_along(x, index, values, dim, accumulate=True)
    return (total if reduce == "sum" else _averaged(total, index, dim, include_self)).to(dtype)


def _check_reduction(op: str, reduce: str, known: tuple[str, ...]) -> None:
    if reduce not in known:
        raise RuntimeError(f"{op}: reduce={reduce!r}; use one of {', '.join(known)}.")


@autocasts
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """Like `scatter`, taking the sum, prod, mean, amax or amin of what meets at each place."""
    op = "scatter_reduce"
    check_tensors(op, input, index, src)
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    _check_reduction(op, reduce, _REDUCTIONS)
    written = elements_to_write(op, input, dim, index, src)
    return _reduced(op, *written, reduce, include_self).view(input.shape)


@autocasts
def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    """Like `index_add`, taking the prod, mean, amax or amin of the slices for each index."""
    op = "index_reduce"
    check_tensors(op, input, index, source)
    _check_reduction(op, reduce, _REDUCTIONS[1:])
    written = slices_to_write(op, input, dim, index, source)
    return _reduced(op, *written, reduce, include_self).view(input.shape)
