"""Replacing some elements of a tensor: by indices, by a mask, or those of a view.

The in-place forms here touch only the elements that they name, unless the tape must follow them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    Number,
    Operand,
    broadcast_shapes,
    check_same_device,
    check_same_dtype,
    check_tensor,
    check_tensors,
    wrap_dim,
)
from autograd_core.ops._promotion import fit_number
from autograd_core.ops.conversion import laid_out_like
from autograd_core.ops.creation import positions
from autograd_core.ops.indexing import (
    checked_index,
    put_along,
    put_along_,
    refuse_if_any,
    slices_to_write,
    take_along,
)
from autograd_core.ops.logic import where
from autograd_core.ops.selecting import check_mask
from autograd_core.ops.subscript import assign, assigned

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _write_slices(x: Tensor, places: Tensor, source: Tensor, dim: int, accumulate: bool) -> None:
    put_along_(x, range(x.ndim + dim, x.ndim + dim + 1), places, source, accumulate)


def index_add_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    """Like `index_add`, in place."""
    x, places, source, dim = slices_to_write("index_add_", input, dim, index, source)
    scaled = source if alpha == 1 else source * fit_number("index_add_", alpha, input.dtype)
    _write_slices(x, places, scaled, dim, accumulate=True)
    return input


def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """Return a copy with the slices of `source` at these indices of a dimension."""
    return put_along(*slices_to_write("index_copy", input, dim, index, source)).view(input.shape)


def index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """Like `index_copy`, in place."""
    _write_slices(*slices_to_write("index_copy_", input, dim, index, source), accumulate=False)
    return input


def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """Return a copy with one value in the slices at these indices of a dimension."""
    op = "index_fill"
    check_tensors(op, input, index)
    check_same_device(op, input, index)
    dim = wrap_dim(op, dim, input.ndim)
    if index.ndim > 1:
        raise RuntimeError(f"{op}: the index has shape {index._array.shape}; it must be a vector.")
    if not input.ndim:
        return index_fill(input[None], 0, index, value).view(())
    places = checked_index(op, index.reshape(-1), input.size(dim), wraps=True)
    # Through a mask, so that a repeated index counts once in the gradient of `value`.
    blank = index.new_zeros(input.size(dim), dtype=dtypes.bool)
    mask = put_along(blank, places, blank.new_ones(places.shape), -1)
    filled = input.masked_fill(mask.view(len(mask), *[1] * (input.ndim - dim - 1)), value)
    return laid_out_like(op, input, filled)


def _key_of(op: str, x: Tensor, indices: Sequence[Tensor], values: Tensor) -> tuple[Tensor, ...]:
    check_tensors(op, x, values)
    if not isinstance(indices, tuple | list) or not indices:
        raise TypeError(f"{op}: indices must be a non-empty tuple of tensors, as in (index,).")
    check_tensors(op, *indices)
    check_same_dtype(op, x, values)
    if values.ndim or not values.is_cpu:
        check_same_device(op, x, values)
    # A 0-d index would be read on the host, and taken as an integer.
    return tuple(each if each.ndim or each.dtype is dtypes.bool else each[None] for each in indices)


def index_put(
    input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False
) -> Tensor:
    """Return a copy after `copy[indices] = values`, or with the values added there."""
    key = _key_of("index_put", input, indices, values)
    return laid_out_like("index_put", input, assigned(input, key, values, accumulate))


def index_put_(
    input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False
) -> Tensor:
    """Like `index_put`, in place."""
    assign(input, _key_of("index_put_", input, indices, values), values, accumulate)
    return input


def _places_to_put(op: str, x: Tensor, index: Tensor, source: Tensor) -> Tensor:
    check_tensors(op, x, index, source)
    check_same_dtype(op, x, source)
    for each in (index, source):
        check_same_device(op, x, each)
    if index.numel() != source.numel():
        raise IndexError(
            f"{op}: there are {index.numel()} indices for {source.numel()} values; give one each."
        )
    return checked_index(op, index.reshape(-1), x.numel(), wraps=True)


def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """Return a copy with `source` written, or added, at these row-major positions."""
    places = _places_to_put("put", input, index, source)
    out = put_along(input.reshape(-1), places, source.reshape(-1), -1, accumulate)
    return laid_out_like("put", input, out.view(input.shape))


def put_(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """Like `put`, in place."""
    places = _places_to_put("put_", input, index, source)
    put_along_(input, range(input.ndim), places, source.reshape(-1), accumulate)
    return input


def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Return a copy with the elements of `source`, in order, where the mask is true."""
    op = "masked_scatter"
    check_tensor(op, source)
    check_mask(op, input, mask)
    check_same_device(op, input, source)
    check_same_dtype(op, input, source)
    shape, available = broadcast_shapes(op, [input.shape, mask.shape]), source.numel()
    # Counting, where finding the true elements would make a GPU wait.
    counts = mask.expand(shape).reshape(-1).cumsum(0)
    complaint = f"{op}: the mask has more true elements than the {available} of source."
    refuse_if_any(counts[-1:] > available, complaint)
    supply = source.reshape(-1) if available else source.sum().to(source.dtype)[None]
    values = take_along(supply, (counts - 1).clamp(0, len(supply) - 1), -1)
    return where(mask, values.view(shape), input).contiguous()


def _fitting(op: str, x: Tensor, region: Tensor, src: Tensor) -> Tensor:
    """Return `src` in the dtype of `x`, if it has the shape of the view that it replaces."""
    check_same_device(op, x, src)
    if src.shape != region.shape:
        raise RuntimeError(
            f"{op}: src has shape {src._array.shape}, but must have that of the part which it "
            f"replaces, {region._array.shape}."
        )
    return src.to(x.dtype)


def _with_slice(x: Tensor, dim: int, part: slice, values: Tensor) -> Tensor:
    places = positions(x.size(dim), x._backend)[part]
    return put_along(x, places, values, dim % x.ndim - x.ndim)


def slice_scatter(
    input: Tensor,
    src: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Tensor:
    """Return a copy with `src` in place of a slice of one dimension."""
    check_tensors("slice_scatter", input, src)
    dim, part = wrap_dim("slice_scatter", dim, input.ndim), slice(start, end, step)
    src = _fitting("slice_scatter", input, input[(*[slice(None)] * dim, part)], src)
    return laid_out_like("slice_scatter", input, _with_slice(input, dim, part, src))


def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    """Return a copy with `src` in place of `input.select(dim, index)`."""
    check_tensors("select_scatter", input, src)
    src = _fitting("select_scatter", input, input.select(dim, index), src)
    start = index % input.size(dim)
    return slice_scatter(input, src.unsqueeze(dim), dim, start, start + 1)


def diagonal_scatter(
    input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    """Return a copy with `src` in place of `input.diagonal(offset, dim1, dim2)`."""
    check_tensors("diagonal_scatter", input, src)
    src = _fitting("diagonal_scatter", input, input.diagonal(offset, dim1, dim2), src)
    matrices = input.movedim((dim1, dim2), (-2, -1))
    step = matrices.size(-1) + 1
    first = offset if offset >= 0 else -offset * (step - 1)
    places = slice(first, first + src.size(-1) * step, step)
    flat = _with_slice(matrices.flatten(-2), -1, places, src)
    return laid_out_like(
        "diagonal_scatter", input, flat.view(matrices.shape).movedim((-2, -1), (dim1, dim2))
    )
