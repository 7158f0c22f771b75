"""Sorting. It is always stable, and NaN counts as largest."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import check_real, check_tensor, wrap_dim
from autograd_core.ops._layout import order_for, preserve_format
from autograd_core.ops._primitive import Primitive, apply
from autograd_core.ops.conversion import in_order
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.reductions import ValuesAndIndices

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_argsort = Primitive("argsort", "x", "dim count descending", result_dtype=dtypes.int64, widens=True)


def leading_places(op: str, x: Tensor, dim: int, descending: bool, k: int | None = None) -> Tensor:
    """Return the places of the first `k` elements in order, or of all."""
    check_tensor(op, x)
    check_real(op, x)
    shape = list(x._array.shape)
    dim = wrap_dim(op, dim, len(shape))
    length = shape[dim] if shape else 1
    count = length if k is None else operator.index(k)
    if not 0 <= count <= length:
        raise RuntimeError(f"{op}: k={k} is out of range; use 0 to {length}, the dimension's size.")
    if shape:
        shape[dim] = count
    if not shape or 0 in shape:
        return x.new_zeros(shape, dtype=dtypes.int64)
    keys = x.to(dtypes.uint8) if x.dtype is dtypes.bool else x
    return apply(_argsort, keys, dim - len(shape), count, bool(descending))


def _in_order_of(x: Tensor, result: Tensor) -> Tensor:
    return result if x.is_contiguous() else in_order(result, order_for("sort", x, preserve_format))


def argsort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> Tensor:
    """Return the indices that sort along a dimension."""
    indices = leading_places("argsort", input, dim, descending)
    return _in_order_of(input, indices)


def sort(
    input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> ValuesAndIndices:
    """Return the elements in order along a dimension, and where they came from."""
    indices = leading_places("sort", input, dim, descending)
    values = gather_checked(input, dim, indices)
    return ValuesAndIndices(_in_order_of(input, values), _in_order_of(input, indices))


def msort(input: Tensor) -> Tensor:
    """Return the elements in order along the first dimension."""
    return sort(input, 0).values


def argtopk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> Tensor:
    """Return the indices of the `k` largest or smallest elements along a dimension, in order."""
    return leading_places("argtopk", input, dim, largest, k)


def topk(
    input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> ValuesAndIndices:
    """Return the `k` largest or smallest elements along a dimension, in order, with indices."""
    indices = leading_places("topk", input, dim, largest, k)
    return ValuesAndIndices(gather_checked(input, dim, indices), indices)
