"""Sums, products and extremes along axes, and running sums and products."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape, broadcasts_to, reduced_shape
from autograd_core.interop._table import implements
from autograd_core.interop._types import DType, Operand, cast
from autograd_core.interop._ufuncs import apply_ufunc
from autograd_core.interop.functions.shapes import with_axis
from autograd_core.interop.functions.sorting import ordinals
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import refuse_if_any
from autograd_core.ops.joining import cat
from autograd_core.ops.reductions import count_of


def axes_of(a: Tensor, axis: Any) -> Shape:
    """Return the axes to reduce, counted from the end. A 0-d array passes for a vector."""
    if axis is None or (not a.ndim and axis in (0, -1)):
        return tuple(range(-a.ndim, 0))
    return tuple(sorted(each - a.ndim for each in normalize_axis_tuple(axis, a.ndim)))


def reduced(op: Callable[..., Tensor], a: Tensor, axis: Any, keepdims: bool, **more: Any) -> Tensor:
    """Run a reduction of ours, for which an empty tuple would mean every axis and not none."""
    axes = axes_of(a, axis)
    if not axes:
        return op(a[..., None], -1, **more)
    return op(a, axes, keepdim=bool(keepdims), **more)


def as_rows(a: Tensor, axes: Shape) -> Tensor:
    """Merge these axes into one, which comes last."""
    moved = a.movedim(axes, tuple(range(-len(axes), 0)))
    return moved.reshape(*moved.shape[: a.ndim - len(axes)], count_of(a, axes))


def mask_of(a: Tensor, where: Operand) -> Tensor:
    """Return what `where=` says of each element."""
    mask = cast(dtypes.bool, where)[0].to(a.device)
    if not broadcasts_to(mask._array.shape, a._array.shape):
        raise ValueError(
            f"where= has shape {mask._array.shape}, which does not broadcast to the array's, "
            f"{a._array.shape}."
        )
    return mask.expand(a.shape)


def masked(a: Tensor, where: Operand, fill: Operand) -> Tensor:
    return a if where is True else a.where(mask_of(a, where), cast(a.dtype, a, fill)[1])


def without_nan(a: Tensor, fill: Operand) -> Tensor:
    return masked(a, ~a.isnan(), fill) if a.dtype.is_inexact else a


def _accumulable(a: Tensor, dtype: DType | None) -> Tensor:
    if dtype is None and not a.dtype.is_inexact:
        dtype = dtypes.uint64 if a.dtype.numpy.kind == "u" else dtypes.int64
    return a.to(dtype)


def _initial(op: str, a: Tensor, initial: Operand) -> Tensor:
    start = cast(a.dtype, a, initial)[1]
    if start.ndim:
        raise ValueError(f"{op}: initial= has shape {start._array.shape}; give one number.")
    return start


def _total(name: str, identity: int, skips_nan: bool = False) -> Callable[..., Tensor]:
    op, combine = (Tensor.prod, Tensor.mul) if identity else (Tensor.sum, Tensor.add)

    @implements(getattr(np, name))
    def total(
        a: Tensor,
        axis: Any = None,
        dtype: DType | None = None,
        *,
        keepdims: bool = False,
        initial: Operand | None = None,
        where: Operand = True,
    ) -> Tensor:
        x = _accumulable(without_nan(a, identity) if skips_nan else a, dtype)
        terms = masked(x, where, identity)
        wide = dtypes.int64 if x.dtype is dtypes.bool else x.dtype
        out = reduced(op, terms, axis, keepdims, dtype=wide).to(x.dtype)
        return out if initial is None else combine(out, _initial(name, x, initial))

    return total


sum, nansum = _total("sum", 0), _total("nansum", 0, skips_nan=True)
prod, nanprod = _total("prod", 1), _total("nanprod", 1, skips_nan=True)


@implements(np.all)
def all(a: Tensor, axis: Any = None, *, keepdims: bool = False, where: Operand = True) -> Tensor:
    return reduced(Tensor.all, masked(a.bool(), where, True), axis, keepdims)


@implements(np.any)
def any(a: Tensor, axis: Any = None, *, keepdims: bool = False, where: Operand = True) -> Tensor:
    return reduced(Tensor.any, masked(a.bool(), where, False), axis, keepdims)


@implements(np.count_nonzero)
def count_nonzero(a: Tensor, axis: Any = None, *, keepdims: bool = False) -> Tensor:
    return sum(a.bool(), axis, keepdims=keepdims)


def _check_choice(op: str, a: Tensor, axes: Shape) -> None:
    if not count_of(a, axes):
        raise ValueError(f"{op}: there are no elements to choose from in shape {a._array.shape}.")


def _position(name: str, is_largest: bool, skips_nan: bool = False) -> Callable[..., Tensor]:
    @implements(getattr(np, name))
    def position(a: Tensor, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
        axes = axes_of(a, axis if axis is None else operator.index(axis))
        _check_choice(name, a, axes)
        if skips_nan:
            refuse_if_any(all(a.isnan(), axes), f"{name}: a slice is all NaN, so has no answer.")
            a = without_nan(a, -math.inf if is_largest else math.inf)
        keys = ordinals(a)
        if a.dtype.is_complex:  # The first NaN wins, whichever part holds it.
            keys = masked(keys, ~a.isnan(), np.iinfo(np.int64).max if is_largest else -1)
        return (keys.argmax if is_largest else keys.argmin)(axis, bool(keepdims))

    return position


argmax, nanargmax = _position("argmax", True), _position("nanargmax", True, skips_nan=True)
argmin, nanargmin = _position("argmin", False), _position("nanargmin", False, skips_nan=True)


def _extreme_of_rows(rows: Tensor, is_largest: bool) -> Tensor:
    if not rows.dtype.is_complex:
        return rows.amax(-1) if is_largest else rows.amin(-1)
    places = (argmax if is_largest else argmin)(rows, -1, keepdims=True)
    return gather_checked(rows, -1, places).squeeze(-1).clone()


def _extreme(*originals: Any, is_largest: bool, skips_nan: bool = False) -> Callable[..., Tensor]:
    name = originals[0].__name__

    @implements(*originals)
    def extreme(
        a: Tensor,
        axis: Any = None,
        *,
        keepdims: bool = False,
        initial: Operand | None = None,
        where: Operand = True,
    ) -> Tensor:
        axes, has_gaps = axes_of(a, axis), skips_nan and a.dtype.is_inexact
        if initial is None and where is not True:
            raise ValueError(f"{name}: where= may leave no element; give initial= as well.")
        if initial is None:
            _check_choice(name, a, axes)
            if not (has_gaps or a.dtype.is_complex):
                return reduced(Tensor.amax if is_largest else Tensor.amin, a, axes, keepdims)
            rows = as_rows(a, axes)
        else:
            start = _initial(name, a, initial)
            rows = as_rows(masked(a, where, start), axes)
            rows = cat([start.expand(*rows.shape[:-1], 1), rows], -1)
        if has_gaps:
            known = without_nan(rows, -math.inf if is_largest else math.inf)
            out = masked(_extreme_of_rows(known, is_largest), ~rows.isnan().all(-1), math.nan)
        else:
            out = _extreme_of_rows(rows, is_largest)
        return out.reshape(reduced_shape(a._array.shape, axes, True)) if keepdims else out

    return extreme


max = _extreme(np.max, np.amax, is_largest=True)
min = _extreme(np.min, np.amin, is_largest=False)
nanmax = _extreme(np.nanmax, is_largest=True, skips_nan=True)
nanmin = _extreme(np.nanmin, is_largest=False, skips_nan=True)


@implements(np.ptp)
def ptp(a: Tensor, axis: Any = None, *, keepdims: bool = False) -> Tensor:
    ends = [extreme(a, axis, keepdims=keepdims) for extreme in (max, min)]
    return apply_ufunc(np.subtract, *ends)  # type: ignore[no-any-return]


def _running(name: str, identity: int, skips_nan: bool = False) -> Callable[..., Tensor]:
    op = Tensor.cumprod if identity else Tensor.cumsum

    @implements(getattr(np, name))
    def running(a: Tensor, axis: int | None = None, dtype: DType | None = None) -> Tensor:
        x, axis = with_axis(a, axis)
        x = _accumulable(without_nan(x, identity) if skips_nan else x, dtype)
        return op(x, axis, dtype=dtypes.int64 if x.dtype is dtypes.bool else x.dtype).to(x.dtype)

    return running


cumsum, nancumsum = _running("cumsum", 0), _running("nancumsum", 0, skips_nan=True)
cumprod, nancumprod = _running("cumprod", 1), _running("nancumprod", 1, skips_nan=True)


def _cumulative(name: str, identity: int) -> Callable[..., Tensor]:
    @implements(getattr(np, name))
    def cumulative(
        x: Tensor,
        /,
        *,
        axis: int | None = None,
        dtype: DType | None = None,
        include_initial: bool = False,
    ) -> Tensor:
        if axis is None and x.ndim > 1:
            raise ValueError(f"{name}: the array has shape {x._array.shape}; give an axis.")
        out = (cumprod if identity else cumsum)(x, axis, dtype)
        if not include_initial:
            return out
        axis = normalize_axis_index(axis or 0, out.ndim)
        first = out.new_full((*out.shape[:axis], 1, *out.shape[axis + 1 :]), identity)
        return cat([first, out], axis)

    return cumulative


cumulative_sum = _cumulative("cumulative_sum", 0)
cumulative_prod = _cumulative("cumulative_prod", 1)
