"""`gather` and `scatter`, which have an index for each element."""

from __future__ import annotations

import math
from operator import gt
from typing import TYPE_CHECKING

from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    Number,
    Operand,
    check_same_device,
    check_same_dtype,
    check_tensors,
    wrap_dim,
)
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import fit_number
from autograd_core.ops.creation import positions
from autograd_core.ops.indexing import checked_index, put_along, take_along

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _dim_to_address(op: str, x: Tensor, dim: int, index: Tensor) -> int:
    """Check the index of gather or scatter, and return the dimension counted from the end."""
    check_same_device(op, x, index)
    shape, own = x._array.shape or (1,), index._array.shape or (1,)
    dim = wrap_dim(op, dim, x._array.ndim)
    limits = (*shape[:dim], math.inf, *shape[dim + 1 :])
    fits = len(own) == len(shape) and not any(map(gt, own, limits))
    if not fits and 0 not in own:
        raise RuntimeError(
            f"{op}: an index of shape {own} does not suit input of shape {shape}; it needs as "
            f"many dimensions, and apart from dimension {dim} none may be longer."
        )
    return dim - len(shape)


def _flat_places(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """Return the row-major position in `x` of each element that a checked index addresses."""
    shape = x._array.shape or (1,)
    dim %= len(shape)
    places = index * math.prod(shape[dim + 1 :])
    for other, size in enumerate(index.shape if index.numel() else ()):
        if other != dim and size > 1:
            offsets = positions(size, x._backend) * math.prod(shape[other + 1 :])
            places = places + offsets.view(size, *[1] * (len(shape) - other - 1))
    return places.reshape(-1)


def _checked_places(op: str, x: Tensor, dim: int, index: Tensor) -> Tensor:
    return _flat_places(x, dim, checked_index(op, index, (x._array.shape or (1,))[dim]))


def _gather_by_places(x: Tensor, index: Tensor, dim: int, is_checked: bool) -> Tensor:
    places = _flat_places(x, dim, index) if is_checked else _checked_places("gather", x, dim, index)
    return take_along(x.reshape(-1), places, -1).view(index.shape)


def _scatter_by_places(x: Tensor, values: Tensor, index: Tensor, dim: int, adds: bool) -> Tensor:
    places = _checked_places("scatter_add" if adds else "scatter", x, dim, index)
    return put_along(x.reshape(-1), places, values.reshape(-1), -1, adds).view(x.shape)


_gather_at_once = Fused("gather", _gather_by_places, reads=[[1]])
_scatter_at_once = Fused("scatter", _scatter_by_places, reads=[[2], [2]])


def _suits_kernels(x: Tensor, index: Tensor) -> bool:
    """Tell whether to offer the call to a backend. Half types would be widened for nothing."""
    shape = index._array.shape
    return x.dtype is dtypes.float32 and len(shape) == x._array.ndim > 0 and 0 not in shape


def _gather(x: Tensor, dim: int, index: Tensor, is_checked: bool) -> Tensor:
    run = _gather_at_once if _suits_kernels(x, index) else _gather_by_places
    out: Tensor = run(x, index, _dim_to_address("gather", x, dim, index), is_checked)
    return out


def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """Return the elements whose position along `dim` is `index`, and along the rest their own."""
    check_tensors("gather", input, index)
    if sparse_grad:
        raise NotImplementedError("gather: there are no sparse gradients; pass sparse_grad=False.")
    return _gather(input, dim, index, is_checked=False)


def gather_checked(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """Like `gather`, for indices that are known to be in range."""
    return _gather(input, dim, index, is_checked=True)


def _values_for(op: str, x: Tensor, index: Tensor, src: Operand) -> Tensor:
    """Return the part of `src` that is scattered, in the shape of the index."""
    own = index._array.shape
    if not is_tensor(src):
        return x.new_full((), fit_number(op, src, x.dtype)).expand(own)
    check_same_device(op, x, src)
    check_same_dtype(op, x, src)
    if src._array.shape == own:
        return src
    if 0 in own:
        return src.reshape(-1)[:0].view(own)
    wanted, available = own or (1,), src._array.shape or (1,)
    if len(wanted) != len(available) or any(map(gt, wanted, available)):
        raise RuntimeError(
            f"{op}: an index of shape {own} is larger than src, of shape {available}."
        )
    return src.reshape(available)[tuple(map(slice, wanted))].view(own)


def elements_to_write(
    op: str, x: Tensor, dim: int, index: Tensor, src: Operand
) -> tuple[Tensor, Tensor, Tensor, int]:
    """Return what `put_along` takes to write `src` where `gather` would read, all flattened."""
    places = _checked_places(op, x, _dim_to_address(op, x, dim, index), index)
    return x.reshape(-1), places, _values_for(op, x, index, src).reshape(-1), -1


def _scatter(op: str, x: Tensor, dim: int, index: Tensor, src: Operand, add: bool) -> Tensor:
    dim = _dim_to_address(op, x, dim, index)
    run = _scatter_at_once if _suits_kernels(x, index) else _scatter_by_places
    out: Tensor = run(x, _values_for(op, x, index, src), index, dim, add)
    return out


def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    """Return a copy with `src`, or `value`, written where `gather` would read.

    `reduce` is "add" or "multiply", to combine it with what is there.
    """
    check_tensors("scatter", input, index)
    source = value if src is None else src
    if source is None or (src is not None and value is not None):
        raise TypeError("scatter: pass either src or value.")
    if reduce not in (None, "add", "multiply"):
        raise RuntimeError(
            f"scatter: reduce={reduce!r}; use 'add' or 'multiply', or else scatter_reduce()."
        )
    if reduce != "multiply":
        return _scatter("scatter", input, dim, index, source, add=reduce == "add")
    if not is_tensor(source):
        source = input.new_full((), fit_number("scatter", source, input.dtype)).expand(index.shape)
    return input.scatter_reduce(dim, index, source, "prod")


@autocasts
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Return a copy with `src` added where `gather` would read."""
    check_tensors("scatter_add", input, index, src)
    return _scatter("scatter_add", input, dim, index, src, add=True)
