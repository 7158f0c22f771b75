"""Products of vectors and chains of matrices, and matrices made from vectors."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    broadcast_shapes,
    check_inexact,
    check_same_device,
    check_same_dtype,
    check_tensor,
    check_tensors,
    wrap_dim,
)
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._promotion import rounded_once
from autograd_core.ops.joining import cat, stack

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _check_pair(op: str, x: Tensor, y: Tensor) -> None:
    check_tensors(op, x, y)
    check_same_device(op, x, y)
    check_same_dtype(op, x, y)
    broadcast_shapes(op, [x.shape, y.shape])


@autocasts
def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    """Return the cross products of the vectors of 3 elements along a dimension."""
    op = "linalg.cross"
    _check_pair(op, input, other)
    dim = wrap_dim(op, dim, input.ndim)
    if not input.ndim == other.ndim > 0 or not input.size(dim) == other.size(dim) == 3:
        raise RuntimeError(
            f"{op}: shapes {input._array.shape} and {other._array.shape} need as many dimensions, "
            f"and size 3 in dimension {dim}."
        )
    if input.dtype is dtypes.bool:
        raise RuntimeError(f"{op}: is not defined for bool; convert with .float() or .long().")

    def formula(first: Tensor, second: Tensor) -> Tensor:
        x, y = first.unbind(dim), second.unbind(dim)
        return stack([x[i] * y[j] - x[j] * y[i] for i, j in ((1, 2), (2, 0), (0, 1))], dim)

    return rounded_once(formula, input, other)


@autocasts
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    """Return the sums of `conj(x) * y` along a dimension."""
    _check_pair("linalg.vecdot", x, y)
    check_inexact("linalg.vecdot", x)
    dim = wrap_dim("linalg.vecdot", dim, max(x.ndim, y.ndim))
    return rounded_once(lambda a, b: (a.conj() * b).sum(dim), x, y)


def _cheapest_splits(sizes: Sequence[int]) -> dict[tuple[int, int], int]:
    """Return where to split each run of matrices, of which the i-th is sizes[i] by sizes[i + 1]."""
    count = len(sizes) - 1
    cost, splits = {(i, i + 1): 0 for i in range(count)}, {}
    for length in range(2, count + 1):
        for i in range(count - length + 1):
            j = i + length
            cost[i, j], splits[i, j] = min(
                (cost[i, k] + cost[k, j] + sizes[i] * sizes[k] * sizes[j], k)
                for k in range(i + 1, j)
            )
    return splits


def _product(chain: Sequence[Tensor], splits: dict[tuple[int, int], int], i: int, j: int) -> Tensor:
    if j == i + 1:
        return chain[i]
    return _product(chain, splits, i, splits[i, j]) @ _product(chain, splits, splits[i, j], j)


def chained(*chain: Tensor) -> Tensor:
    """Multiply stacks of matrices in the order that costs least."""
    splits = _cheapest_splits([chain[0].size(-2), *[each.size(-1) for each in chain]])
    return _product(chain, splits, 0, len(chain))


@autocasts
def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """Multiply matrices in the order that costs least. The first and last may be vectors."""
    op = "linalg.multi_dot"
    check_tensors(op, *tensors)
    if len(tensors) < 2:
        raise RuntimeError(f"{op}: needs at least 2 tensors, but got {len(tensors)}.")
    first, *middle, last = tensors
    chain = [first[None] if first.ndim == 1 else first, *middle]
    chain.append(last[:, None] if last.ndim == 1 else last)
    for x, y in itertools.pairwise(chain):
        check_same_device(op, x, y)
        check_same_dtype(op, x, y)
        if not x.ndim == y.ndim == 2 or x.size(1) != y.size(0):
            raise RuntimeError(
                f"{op}: shapes {[each._array.shape for each in tensors]} do not form a chain of "
                "matrices, each with as many columns as the next has rows."
            )
    return chained(*chain).view((*first.shape[:-1], *last.shape[1:]))


def diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Return a view of a diagonal of each matrix."""
    check_tensor("linalg.diagonal", A)
    return A.diagonal(offset, dim1, dim2)


def vander(x: Tensor, *, N: int | None = None) -> Tensor:
    """Return the powers 0 to `N - 1` of each element, along a new last dimension."""
    op = "linalg.vander"
    check_tensor(op, x)
    if x.dtype.is_half or x.dtype is dtypes.bool:
        raise RuntimeError(f"{op}: is not defined for {x.dtype.name}; use .float().")
    column = (x if x.ndim else x[None])[..., None]
    count = column.size(-2) if N is None else N
    if count < 2:
        raise RuntimeError(f"{op}: N must be at least 2, but is {count}.")
    powers = column.expand(*column.shape[:-1], count - 1).cumprod(-1)
    return cat([powers.new_ones(column.shape), powers], -1)
