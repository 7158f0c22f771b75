"""NumPy's ways to join tensors, and grids made from vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core._size import Size
from autograd_core.ops import _arguments
from autograd_core.ops._arguments import (
    Sizes,
    check_same_dtype,
    check_tensor,
    check_tensors,
    new_shape,
)
from autograd_core.ops.from_data import tensor
from autograd_core.ops.joining import cat, checked_parts, stack

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_ALL = slice(None)
# For each wanted rank, the keys that give it to a tensor of 0, 1 and 2 dimensions.
_PADDINGS: dict[int, list[tuple[slice | None, ...]]] = {
    1: [(None,)],
    2: [(None, None), (None, _ALL)],
    3: [(None, None, None), (None, _ALL, None), (_ALL, _ALL, None)],
}


def _unpacked(given: Sequence[Any]) -> Sequence[Tensor]:
    """Return the tensors of `f(x, y)` or of `f([x, y])`."""
    return given[0] if len(given) == 1 and isinstance(given[0], tuple | list) else given


def _padded(x: Tensor, rank: int) -> Tensor:
    return x if x.ndim >= rank else x[_PADDINGS[rank][x.ndim]]


def _at_least(rank: int, given: Sequence[Any]) -> Any:
    tensors = _unpacked(given)
    check_tensors(f"atleast_{rank}d", *tensors)
    padded = tuple(_padded(each, rank) for each in tensors)
    return padded[0] if tensors is given and len(given) == 1 else padded


def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Return a tensor, or each of several, viewed with at least 1 dimension."""
    return _at_least(1, tensors)


def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Return a tensor, or each of several, with at least 2 dimensions. A vector becomes a row."""
    return _at_least(2, tensors)


def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """Like `atleast_2d`, and then a matrix gains a last dimension of size 1."""
    return _at_least(3, tensors)


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join vectors end to end, and other tensors along dimension 1."""
    parts = [_padded(each, 1) for each in checked_parts("hstack", tensors)]
    return cat(parts, 0 if parts[0].ndim == 1 else 1)


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along dimension 0, with vectors as rows."""
    return cat([_padded(each, 2) for each in checked_parts("vstack", tensors)])


def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along dimension 2, after `atleast_3d`."""
    return cat([_padded(each, 3) for each in checked_parts("dstack", tensors)], 2)


def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along dimension 1, with vectors as columns."""
    parts = checked_parts("column_stack", tensors)
    return cat([each if each.ndim > 1 else each.reshape(each.numel(), 1) for each in parts], 1)


def broadcast_shapes(*shapes: Sizes) -> Size:
    """Return the shape that tensors of these shapes broadcast to."""
    op = "broadcast_shapes"
    return Size(_arguments.broadcast_shapes(op, [new_shape(op, [shape]) for shape in shapes]))


def meshgrid(
    *tensors: Tensor | Sequence[Tensor], indexing: str | None = None
) -> tuple[Tensor, ...]:
    """Expand each vector along its own dimension of a grid. "xy" swaps the first two."""
    vectors = checked_parts("meshgrid", _unpacked(tensors))
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f"meshgrid: indexing={indexing!r}; use 'ij' or 'xy'.")
    for vector in vectors:
        check_same_dtype("meshgrid", vectors[0], vector)
        if vector.ndim > 1:
            raise RuntimeError(f"meshgrid: shape {vector._array.shape} is no vector; flatten it.")
    shape = [vector.numel() for vector in vectors]
    grids = [
        vector.view(shape[dim], *[1] * (len(shape) - dim - 1)).expand(shape)
        for dim, vector in enumerate(vectors)
    ]
    is_swapped = indexing == "xy" and len(grids) > 1
    return tuple(grid.transpose(0, 1) if is_swapped else grid for grid in grids)


def _check_vector(op: str, x: Tensor) -> None:
    check_tensor(op, x)
    if x.ndim != 1:
        raise RuntimeError(f"{op}: shape {x._array.shape} is no vector; flatten it.")


def cartesian_prod(*tensors: Tensor) -> Tensor:
    """Return a row for each way to take one element of every vector, as `itertools.product`."""
    for vector in checked_parts("cartesian_prod", tensors):
        _check_vector("cartesian_prod", vector)
    return tensors[0] if len(tensors) == 1 else stack(meshgrid(tensors), -1).flatten(0, -2)


def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """Return a row for each way to choose `r` elements of a vector, as `itertools` orders them."""
    _check_vector("combinations", input)
    if r < 0:
        raise RuntimeError(f"combinations: r={r} must not be negative.")
    if r == 0:
        return input.new_empty(0)
    gap = int(not with_replacement)
    chosen = np.full((1, 1), -gap)
    for still_to_come in reversed(range(r)):
        candidates = np.arange(len(input) - gap * still_to_come)
        rows, following = np.nonzero(candidates >= chosen[:, -1:] + gap)
        chosen = np.column_stack([chosen[rows], following])
    return input[tensor(chosen[:, 1:], device=input.device)]
