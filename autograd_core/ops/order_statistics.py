"""Medians, quantiles and other values that are found by rank."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    check_floating,
    check_real,
    check_same_device,
    check_same_dtype,
    check_tensor,
    wrap_dim,
)
from autograd_core.ops._promotion import as_number, widened
from autograd_core.ops.creation import positions
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import refuse_if_any
from autograd_core.ops.joining import cat
from autograd_core.ops.logic import where
from autograd_core.ops.reductions import ValuesAndIndices, chosen_at
from autograd_core.ops.scans import last_place_where
from autograd_core.ops.sorting import leading_places

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_INTERPOLATIONS = ("linear", "lower", "higher", "midpoint", "nearest")
_LONGEST_IN_FLOAT32 = 2**24  # Beyond this, float32 cannot name each rank.


def _length_to_choose_from(op: str, x: Tensor, dim: int) -> int:
    check_tensor(op, x)
    dim = wrap_dim(op, dim, x.ndim)
    length = x.size(dim) if x.ndim else 1
    if length == 0:
        raise IndexError(f"{op}: dimension {dim} of shape {x._array.shape} has no elements.")
    return length


def kthvalue(input: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
    """Return the `k`-th smallest element along a dimension, counting from 1, and its index."""
    length = _length_to_choose_from("kthvalue", input, dim)
    if not 1 <= k <= length:
        raise RuntimeError(f"kthvalue: k={k} is out of range; use 1 to {length}.")
    places = leading_places("kthvalue", input, dim, False, k)
    return chosen_at(input, dim, places.narrow(dim, -1, 1).clone() if k > 1 else places, keepdim)


def _median_along(op: str, x: Tensor, dim: int, keepdim: bool) -> ValuesAndIndices:
    length = _length_to_choose_from(op, x, dim)
    order = leading_places(op, x, dim, False)
    known = (~x.isnan()).sum(dim, keepdim=True)
    middle = (known - 1).clamp(min=0) >> 1
    ranks = middle if op == "nanmedian" else where(known < length, known, middle)
    return chosen_at(x, dim, gather_checked(order, dim, ranks), keepdim)


def _median(op: str, x: Tensor, dim: int | None, keepdim: bool) -> Tensor | ValuesAndIndices:
    if dim is not None:
        return _median_along(op, x, dim, keepdim)
    check_tensor(op, x)
    check_real(op, x)
    shape = (1,) * x.ndim if keepdim else ()
    if not x.numel():
        if not x.dtype.is_floating_point:
            raise RuntimeError(f"{op}: an empty {x.dtype.name} tensor has none; use .float().")
        return (x.sum() + math.nan).view(shape)
    middle = _median_along(op, x.detach().reshape(-1), 0, False).values
    if x.dtype.is_floating_point:
        # Its equals share the gradient, as they do in amax. The sign keeps them above the rest.
        is_middle = (x == middle) | (x.isnan() & middle.isnan())
        sign = where(middle < 0, -1, x.new_ones(()))
        middle = where(is_middle, x * sign, -1).amax() * sign
    return middle.view(shape)


def median(
    input: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor | ValuesAndIndices:
    """Return the middle element, the lower of two, or those along `dim` with their indices."""
    return _median("median", input, dim, keepdim)


def nanmedian(
    input: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor | ValuesAndIndices:
    """Like `median`, of the elements that are not NaN."""
    return _median("nanmedian", input, dim, keepdim)


def mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
    """Return the smallest of the commonest elements along a dimension, and its last index."""
    length = _length_to_choose_from("mode", input, dim)
    order = leading_places("mode", input, dim, False)
    if length > 1:
        order = order.movedim(dim, -1)
        ordered = gather_checked(input.detach().movedim(dim, -1), -1, order)
        is_new = ordered != cat([ordered[..., :1], ordered[..., :-1]], -1)
        repeats = positions(length, input._backend) - last_place_where(is_new, -1)
        order = gather_checked(order, -1, repeats.argmax(-1, keepdim=True)).movedim(-1, dim)
    return chosen_at(input, dim, order, keepdim)


def _fractions(op: str, x: Tensor, q: Tensor | float, dtype: dtypes.dtype) -> Tensor:
    if not is_tensor(q):
        number = as_number(op, q)
        if isinstance(number, complex) or not 0 <= number <= 1:
            raise RuntimeError(f"{op}: q={q} is out of range; use a fraction from 0 to 1.")
        return x.new_full((), number, dtype=dtype)
    check_same_device(op, x, q)
    check_same_dtype(op, x, q)
    if q.ndim > 1:
        raise RuntimeError(f"{op}: q has shape {q._array.shape}; give a number or a vector.")
    is_inside = (q >= 0) & (q <= 1)
    refuse_if_any(~is_inside, f"{op}: q is out of range; use fractions from 0 to 1.")
    return where(is_inside, q, 0).to(dtype)  # A GPU goes on, and raises later.


def _interpolated(rows: Tensor, ranks: Tensor, interpolation: str) -> Tensor:
    """Return the elements of each row at ranks that need not be whole."""
    order = leading_places("quantile", rows, -1, False)

    def at(whole: Tensor) -> Tensor:
        return gather_checked(rows, -1, gather_checked(order, -1, whole.long()))

    if interpolation == "nearest":
        return at(ranks.round())
    if interpolation in ("lower", "higher"):
        return at(ranks.floor() if interpolation == "lower" else ranks.ceil())
    lower = ranks.detach().floor()
    weight = 0.5 if interpolation == "midpoint" else (ranks - lower).to(rows.dtype)
    return at(lower).lerp(at(ranks.ceil()), weight)


def _quantile(
    op: str, x: Tensor, q: Tensor | float, dim: int | None, keepdim: bool, interpolation: str
) -> Tensor:
    check_floating(op, x)
    if interpolation not in _INTERPOLATIONS:
        raise RuntimeError(
            f"{op}: interpolation={interpolation!r} is unknown; use one of {_INTERPOLATIONS}."
        )
    if not x.numel():
        raise RuntimeError(f"{op}: there are no elements in shape {x._array.shape}.")
    place = None if dim is None else wrap_dim(op, dim, x.ndim)
    if place is None or x.ndim == 0:
        rows, kept = widened(x).reshape(-1), [1] * x.ndim
    else:
        rows, kept = widened(x).movedim(place, -1), [*x.shape[:place], 1, *x.shape[place + 1 :]]
    length = rows.size(-1)
    fractions = _fractions(
        op, x, q, rows.dtype if length <= _LONGEST_IN_FLOAT32 else dtypes.float64
    )
    known = (~rows.isnan()).sum(-1, keepdim=True)
    ranks = fractions.reshape(-1) * (known - 1).clamp(min=0)
    if op == "quantile":  # A row with a NaN gives its last element, which is one.
        ranks = where(known < length, length - 1, ranks)
    out = _interpolated(rows, ranks, interpolation).movedim(-1, 0)
    return out.reshape((*fractions.shape, *(kept if keepdim else rows.shape[:-1]))).to(x.dtype)


def quantile(
    input: Tensor,
    q: Tensor | float,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """Return the value below which a fraction `q` lies. A vector `q` gives the first dimension."""
    return _quantile("quantile", input, q, dim, keepdim, interpolation)


def nanquantile(
    input: Tensor,
    q: Tensor | float,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """Like `quantile`, of the elements that are not NaN."""
    return _quantile("nanquantile", input, q, dim, keepdim, interpolation)
