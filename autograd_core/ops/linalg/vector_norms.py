"""Norms of vectors."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from autograd_core._state import state
from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.ops._arguments import Dims, check_inexact, check_tensor, check_tensors, wrap_dim
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import promote_types, widened
from autograd_core.ops.logic import where
from autograd_core.ops.reductions import count_of, reduced_dims
from autograd_core.ops.statistics import root, squared_magnitude

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _length_by_ops(x: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    return root(squared_magnitude(x).sum(dims, keepdim), 2)


_length = Fused("length", _length_by_ops, reads=[(0,)])


def p_norm(op: str, given: Tensor, p: float, dims: Shape, keepdim: bool) -> Tensor:
    """Return the p-norm over dimensions counted from the end."""
    check_inexact(op, given)
    x = widened(given)
    if p == 2:
        # A plan does better with the ops, which it fuses with their neighbours.
        out: Tensor = (_length if state.mode is None else _length.composite)(x, dims, keepdim)
    elif p == 1:
        out = x.abs().sum(dims, keepdim)
    elif p == 0:
        out = where(x.isnan(), 1, x.abs().sign()).sum(dims, keepdim)
    elif 0 < p < math.inf:
        out = root(root(x.abs(), 1 / p).sum(dims, keepdim), p)
    elif count_of(x, dims) == 0:
        raise RuntimeError(
            f"{op}: the {p}-norm of no elements is undefined, and shape {x._array.shape} has none "
            f"along dimensions {dims}."
        )
    elif math.isinf(p):
        out = x.abs().amax(dims, keepdim) if p > 0 else x.abs().amin(dims, keepdim)
    else:  # One zero makes a negative norm 0, by way of an infinity that backward must not meet.
        is_zero = x == 0
        powers = where(is_zero, 1, x.abs()) ** p
        out = powers.sum(dims, keepdim) ** (1 / p)
        out = where(is_zero.any(dims, keepdim) & ~out.isnan(), 0, out)
    return out.to(given.dtype.to_real())


def in_dtype(op: str, x: Tensor, dtype: dtypes.dtype | None) -> Tensor:
    """Convert to the dtype that a norm is asked to compute in, which must lose nothing."""
    check_tensor(op, x)
    check_inexact(op, x)
    if dtype and (dtype.kind is not x.dtype.kind or promote_types(x.dtype, dtype) is not dtype):
        raise RuntimeError(
            f"{op}: dtype must be of the same kind as the input's {x.dtype.name} and at least as "
            f"wide, but got {dtype.name}; convert the input with .to()."
        )
    return x.to(dtype)


@autocasts
def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return the norm of order `ord` over some dimensions, or over all. Its gradient at 0 is 0."""
    op = "linalg.vector_norm"
    if isinstance(ord, str | complex):
        raise TypeError(f"{op}: ord must be a real number, but got {ord!r}; see matrix_norm().")
    return p_norm(op, in_dtype(op, x, dtype), ord, reduced_dims(op, x, dim), keepdim)


@autocasts
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """Return the p-norm of `input - other`."""
    check_tensors("dist", input, other)
    difference = input - other
    return p_norm("dist", difference, p, reduced_dims("dist", difference, None), False)


@autocasts
def renorm(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    """Scale down each slice along `dim` whose p-norm is above `maxnorm`, to that norm."""
    check_tensor("renorm", input)
    if isinstance(p, complex) or isinstance(maxnorm, complex) or not (p > 0 and maxnorm >= 0):
        raise RuntimeError(f"renorm: needs p > 0 and maxnorm >= 0, but got {p} and {maxnorm}.")
    if input.ndim < 2:
        raise RuntimeError(f"renorm: needs at least 2 dimensions, but got {input._array.shape}.")
    x, kept = widened(input), wrap_dim("renorm", dim, input.ndim) - input.ndim
    norms = p_norm("renorm", x, p, tuple(d for d in range(-x.ndim, 0) if d != kept), True)
    return (x * where(norms > maxnorm, maxnorm / (norms + 1e-7), 1)).to(input.dtype)
