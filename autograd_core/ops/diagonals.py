"""The diagonals and triangles of matrices, and their places."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import numpy as np

from autograd_core.backends import dtypes
from autograd_core.backends.devices import DeviceLike
from autograd_core.ops._arguments import (
    Number,
    check_tensor,
    check_tensors,
    new_shape,
    wrap_dims,
)
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._promotion import common_dtype
from autograd_core.ops.creation import arange, empty, positions
from autograd_core.ops.from_data import tensor
from autograd_core.ops.joining import cat

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Return matrices of zeros over `dim1` and `dim2`, with the last dimension on a diagonal."""
    check_tensor("diag_embed", input)
    dims = wrap_dims("diag_embed", (dim1, dim2), input.ndim + 1)
    *batch, length = input.shape
    side = length + abs(offset)
    # A slice, because a backend without strides cannot alias a diagonal.
    flat = input.new_zeros(*batch, side * side)
    first = offset if offset >= 0 else -offset * side
    flat[..., first : first + length * (side + 1) : side + 1] = input
    return flat.view(*batch, side, side).movedim((-2, -1), dims).contiguous()


def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """Return the matrix with a vector on a diagonal, or a copy of that diagonal of a matrix."""
    check_tensor("diag", input)
    if input.ndim not in (1, 2):
        raise RuntimeError(
            f"diag: shape {input._array.shape} is no vector or matrix; use diag_embed() or "
            "diagonal() for a batch."
        )
    return diag_embed(input, diagonal) if input.ndim == 1 else input.diagonal(diagonal).clone()


def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """Return the matrix with all the elements, in row-major order, on a diagonal."""
    check_tensor("diagflat", input)
    return diag_embed(input.reshape(-1), offset)


@autocasts
def trace(input: Tensor) -> Tensor:
    """Return the sum of a matrix's diagonal."""
    check_tensor("trace", input)
    if input.ndim != 2:
        raise RuntimeError(
            f"trace: shape {input._array.shape} is no matrix; for a batch use "
            "diagonal(0, -2, -1).sum(-1)."
        )
    return input.diagonal().sum()


def block_diag(*tensors: Tensor) -> Tensor:
    """Return a matrix with these blocks along its diagonal. A vector is a block of one row."""
    check_tensors("block_diag", *tensors)
    if not tensors:
        return empty(1, 0)
    for number, block in enumerate(tensors):
        if block.ndim > 2:
            raise RuntimeError(
                f"block_diag: tensor {number} has shape {block._array.shape}; each block may have "
                "at most 2 dimensions."
            )
    dtype = common_dtype(tensors)
    blocks = [each.to(dtype)[(None,) * (2 - each.ndim)] for each in tensors]
    *starts, width = itertools.accumulate([block.size(1) for block in blocks], initial=0)
    bands = []
    for block, start in zip(blocks, starts, strict=True):
        blank = block.new_zeros(()).expand(len(block), width)
        bands.append(cat([blank[:, :start], block, blank[:, start + block.size(1) :]], 1))
    return cat(bands)


def fill_diagonal_(input: Tensor, fill_value: Number, wrap: bool = False) -> Tensor:
    """Fill the main diagonal. With `wrap`, it starts again further down a tall matrix."""
    shape = input._array.shape
    if len(shape) < 2 or (len(shape) > 2 and len(set(shape)) > 1):
        raise RuntimeError(
            f"fill_diagonal_: shape {shape} has no main diagonal; it needs 2 dimensions, or more "
            "that are all of one size."
        )
    if wrap and len(shape) == 2 and shape[0] > shape[1] > 0:
        places = arange(0, input.numel(), shape[1] + 1, device=input.device)
        input[places // shape[1], places % shape[1]] = fill_value
    else:
        input[(arange(min(shape), device=input.device),) * len(shape)] = fill_value
    return input


def _triangle_indices(
    op: str, row: int, col: int, offset: int, dtype: dtypes.dtype, device: DeviceLike | None
) -> Tensor:
    row, col = new_shape(op, (row, col))
    if dtype not in (dtypes.int32, dtypes.int64):
        raise RuntimeError(f"{op}: indices cannot be {dtype.name}; use int64 or int32.")
    # The number of them follows from the sizes alone, so compile can keep them as a constant.
    found = (np.tril_indices if op == "tril_indices" else np.triu_indices)(row, offset, col)
    return tensor(np.stack(found), dtype=dtype, device=device)


def tril_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: dtypes.dtype = dtypes.int64,
    device: DeviceLike | None = None,
) -> Tensor:
    """Return the rows and the columns of a matrix's elements on and below a diagonal."""
    return _triangle_indices("tril_indices", row, col, offset, dtype, device)


def triu_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: dtypes.dtype = dtypes.int64,
    device: DeviceLike | None = None,
) -> Tensor:
    """Return the rows and the columns of a matrix's elements on and above a diagonal."""
    return _triangle_indices("triu_indices", row, col, offset, dtype, device)


def _diagonal_offsets(op: str, x: Tensor) -> Tensor:
    if x.ndim < 2:
        raise RuntimeError(f"{op}: shape {x._array.shape} has no matrix; it needs 2 dimensions.")
    rows, columns = x.shape[-2:]
    return positions(columns, x._backend) - positions(rows, x._backend)[:, None]


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """Return each matrix with zeros above a diagonal."""
    check_tensor("tril", input)
    return input.masked_fill(_diagonal_offsets("tril", input) > diagonal, 0)


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """Return each matrix with zeros below a diagonal."""
    check_tensor("triu", input)
    return input.masked_fill(_diagonal_offsets("triu", input) < diagonal, 0)
