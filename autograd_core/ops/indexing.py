"""Checking indices, and reading and writing slices by a vector of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn, overload

from autograd_core._state import transform, wrap
from autograd_core.autograd._mutation import is_recorded, mutate, write
from autograd_core.backends import dtypes
from autograd_core.backends.generic.indexing import Complaint
from autograd_core.backends.layout import Shape
from autograd_core.ops._arguments import (
    Number,
    check_same_device,
    check_same_dtype,
    check_tensor,
    check_tensors,
    wrap_dim,
)
from autograd_core.ops._primitive import Args, Linear, Primitive, apply, with_batch
from autograd_core.ops._promotion import fit_number
from autograd_core.ops.creation import positions
from autograd_core.ops.views import expanded

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class _Put(Linear):
    def evaluate(self, args: Args) -> Tensor:
        x, index, values, dim, accumulate = args
        backend = x._backend
        dtype = dtypes.float32 if accumulate and x.dtype.is_half else x.dtype
        out = backend.copy(x._array, dtype)
        given = values._array if dtype is x.dtype else backend.copy(values._array, dtype)
        backend.call(self.name, out, index._array, given, dim, accumulate)
        return wrap(out if dtype is x.dtype else backend.copy(out, x.dtype), x.dtype, backend)


def blank(like: Tensor, shape: Shape) -> Tensor:
    """Return zeros that take no memory, for `put_along` to start from."""
    return expanded(like.new_zeros(()), shape)


def _merge_batch(x: Tensor, dim: int) -> Tensor:
    """Lay the examples end to end along a dimension."""
    return x.movedim(0, dim - 1).flatten(dim - 1, dim)


def _split_batch(x: Tensor, dim: int, size: int, length: int) -> Tensor:
    return x.unflatten(dim, (size, length)).movedim(dim - 1, 0)


def _index_into_merged(index: Tensor, length: int) -> Tensor:
    return (index + positions(len(index), index._backend)[:, None] * length).flatten()


def _batch_take(batched: Sequence[bool], size: int, x: Tensor, index: Tensor, dim: int) -> Tensor:
    if not batched[1]:
        return take_along(x, index, dim)
    if batched[0]:
        taken = take_along(_merge_batch(x, dim), _index_into_merged(index, x.size(dim)), dim)
    else:
        taken = take_along(x, index.flatten(), dim)
    return _split_batch(taken, dim, size, index.size(1))


def batch_write(op: Primitive, batched: Sequence[bool], size: int, *args: Any) -> Tensor:
    """Batch a primitive that takes a target, a vector of indices, values and a dimension."""
    x, index, values, dim, *rest = args
    x, values = with_batch(x, batched[0], size), with_batch(values, batched[2], size)
    if not batched[1]:
        return apply(op, x, index, values, dim, *rest)
    merged = _merge_batch(x, dim), _index_into_merged(index, x.size(dim)), _merge_batch(values, dim)
    return _split_batch(apply(op, *merged, dim, *rest), dim, size, x.size(dim))


def _refuse_batch(*_: Any) -> NoReturn:
    raise RuntimeError(
        "vmap: nonzero and indexing by a batched mask give each example its own shape; "
        "use where() or masked_fill()."
    )


def _without_overwritten(g: Tensor, index: Tensor, dim: int, accumulate: bool) -> Tensor:
    if accumulate:
        return g
    shape = list(g.shape)
    shape[dim] = len(index)
    return apply(_put, g, index, blank(g, tuple(shape)), dim, False)


_check_index = Primitive("check_index", "index", "size wraps op")
_nonzero = Primitive("nonzero", result_dtype=dtypes.int64, batch=_refuse_batch)
# Both take a vector of checked indices into one dimension.
_take = Linear(
    "take",
    "x index",
    "dim",
    pullbacks=[lambda g, x_shape, index, dim: put_along(blank(g, x_shape), index, g, dim, True)],
    batch=_batch_take,
)
_put: Linear = _Put(
    "put",
    "x index values",
    "dim accumulate",
    pullbacks=[_without_overwritten, None, lambda g, index, dim: take_along(g, index, dim)],
    batch=lambda *args: batch_write(_put, *args),
)


def checked_index(op: str, index: Tensor, size: int, *, wraps: bool = False) -> Tensor:
    """Return int64 indices in [0, size), or raise IndexError. If `wraps`, -1 is the last."""
    check_tensor(op, index)
    if index.dtype.kind is not dtypes.Kind.INTEGER:
        raise RuntimeError(f"{op}: indices are {index.dtype.name}; convert them with .long().")
    wide = index if index.dtype is dtypes.int64 else index.to(dtypes.int64)
    return apply(_check_index, wide, size, wraps, op)


def refuse_if_any(faults: Tensor, message: str) -> None:
    """Raise RuntimeError as for a bad index: under vmap and compile too, and on a GPU later."""
    checked_index(Complaint(message), faults.any().long(), 1)


def take_along(x: Tensor, index: Tensor, dim: int) -> Tensor:
    """Select along a dimension, counted from the end, by a vector of checked indices."""
    return apply(_take, x, index, dim)


def put_along(
    x: Tensor, index: Tensor, values: Tensor, dim: int, accumulate: bool = False
) -> Tensor:
    """Return a copy with values written, or added, where `take_along` would read."""
    return apply(_put, x, index, values, dim, accumulate)


def put_along_(
    target: Tensor, dims: range, index: Tensor, values: Tensor, accumulate: bool = False
) -> None:
    """Write at checked indices into some adjacent dimensions of `target`, taken as one."""
    shape = target._array.shape
    merged = (*shape[: dims.start], math.prod(shape[dims.start : dims.stop]), *shape[dims.stop :])
    dim = dims.start - len(merged)
    flat = target if len(dims) == 1 else target.reshape(merged)
    in_place = transform() is None and flat._version is target._version
    if in_place and not is_recorded(target, values) and not (accumulate and target.dtype.is_half):
        # Touching only these elements, where the tape's way costs a copy of the whole target.
        mutate("put", flat, index._array, values._array, dim, accumulate)
    else:
        write(target, apply(_put, flat, index, values, dim, accumulate).view(shape))


def _index_vector(op: str, input: Tensor, dim: int, index: Tensor) -> Tensor:
    check_same_device(op, input, index)
    if index.ndim > 1:
        raise IndexError(f"{op}: the index has shape {index._array.shape}; it must be a vector.")
    return checked_index(op, index if index.ndim else index[None], input._array.shape[dim])


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """Return the slices at these indices of a dimension."""
    check_tensors("index_select", input, index)
    dim = wrap_dim("index_select", dim, input.ndim)
    if input.ndim == 0:
        return index_select(input[None], 0, index).view(())
    return take_along(input, _index_vector("index_select", input, dim, index), dim - input.ndim)


def slices_to_write(
    op: str, x: Tensor, dim: int, index: Tensor, source: Tensor
) -> tuple[Tensor, Tensor, Tensor, int]:
    """Return what `put_along` takes to write the slices of `source` at indices of a dimension."""
    check_tensors(op, x, index, source)
    check_same_device(op, x, source)
    check_same_dtype(op, x, source)
    dim = wrap_dim(op, dim, x.ndim)
    x, source = x if x.ndim else x[None], source if source.ndim else source[None]
    places, shape = _index_vector(op, x, dim, index), x._array.shape
    expected = (*shape[:dim], *places._array.shape, *shape[dim + 1 :])
    if source._array.shape != expected:
        raise RuntimeError(f"{op}: source has shape {source._array.shape}, not {expected}.")
    return x, places, source, dim - x.ndim


def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    """Return a copy with the slices of `source` added at these indices of a dimension."""
    x, places, source, dim = slices_to_write("index_add", input, dim, index, source)
    scaled = source if alpha == 1 else source * fit_number("index_add", alpha, input.dtype)
    out = put_along(x, places, scaled, dim, accumulate=True)
    return out if input.ndim else out.view(())


@overload
def nonzero(input: Tensor, *, as_tuple: Literal[False] = False) -> Tensor: ...
@overload
def nonzero(input: Tensor, *, as_tuple: Literal[True]) -> tuple[Tensor, ...]: ...
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Tensor | tuple[Tensor, ...]:
    """Return the index of each non-zero element as a row, or as one vector per dimension."""
    check_tensor("nonzero", input)
    mask = input.to(dtypes.bool)
    found = apply(_nonzero, mask if mask.ndim else mask[None])
    return found.unbind(1) if as_tuple else found if mask.ndim else found[:, :0]
