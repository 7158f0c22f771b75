"""Picking elements by position or by mask."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    broadcast_shapes,
    check_same_device,
    check_tensor,
    check_tensors,
    integers,
    wrap_dim,
)
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import checked_index, nonzero, take_along

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def take(input: Tensor, index: Tensor) -> Tensor:
    """Return the elements at these row-major positions, in the shape of `index`."""
    check_tensors("take", input, index)
    check_same_device("take", input, index)
    places = checked_index("take", index.reshape(-1), input.numel(), wraps=True)
    return take_along(input.reshape(-1), places, -1).view(index.shape)


def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """Like `gather`, with the other dimensions broadcast. With no `dim`, both are flattened."""
    op = "take_along_dim"
    check_tensors(op, input, indices)
    check_same_device(op, input, indices)
    if dim is None:
        input, indices, dim = input.reshape(-1), indices.reshape(-1), 0
    if input.ndim != indices.ndim:
        raise RuntimeError(
            f"{op}: input has shape {input._array.shape} and indices {indices._array.shape}; they "
            "need the same number of dimensions."
        )
    size, dim = input.size(dim), wrap_dim(op, dim, input.ndim)
    others = [(*each.shape[:dim], 1, *each.shape[dim + 1 :]) for each in (input, indices)]
    shape = list(broadcast_shapes(op, others))
    shape[dim] = -1
    places = checked_index(op, indices, size, wraps=True)
    return gather_checked(input.expand(shape), dim, places.expand(shape))


def check_mask(op: str, x: Tensor, mask: Tensor) -> None:
    check_tensors(op, x, mask)
    check_same_device(op, x, mask)
    if mask.dtype is not dtypes.bool:
        raise RuntimeError(f"{op}: the mask is {mask.dtype.name}; convert it with .bool().")


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """Return a vector of the elements where the mask is true, after broadcasting the two."""
    check_mask("masked_select", input, mask)
    shape = broadcast_shapes("masked_select", [input.shape, mask.shape])
    return input.expand(shape).reshape(-1)[mask.expand(shape).reshape(-1)]


def argwhere(input: Tensor) -> Tensor:
    """Return the index of each non-zero element as a row."""
    check_tensor("argwhere", input)
    return nonzero(input)


def unravel_index(indices: Tensor, shape: int | Sequence[int]) -> tuple[Tensor, ...]:
    """Return the coordinates of row-major positions in this shape, one tensor per dimension."""
    op = "unravel_index"
    check_tensor(op, indices)
    sizes = integers(op, [shape])
    if indices.dtype.kind is not dtypes.Kind.INTEGER:
        raise TypeError(f"{op}: indices are {indices.dtype.name}; convert them with .long().")
    if min(sizes, default=0) < 0:
        raise ValueError(f"{op}: shape {sizes} has a negative size.")
    places = checked_index(op, indices, math.prod(sizes), wraps=True)
    return tuple(places // math.prod(sizes[dim + 1 :]) % size for dim, size in enumerate(sizes))
