"""Norms of matrices, and the function that chooses between those and norms of vectors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import Dims, check_tensor, wrap_dims
from autograd_core.ops._autocast import autocasts
from autograd_core.ops.linalg._matrices import check_matrices, check_square, check_stack
from autograd_core.ops.linalg.singular_values import singular_values
from autograd_core.ops.linalg.solvers import inverted
from autograd_core.ops.linalg.vector_norms import in_dtype, p_norm, vector_norm
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def _check_order(op: str, order: float | str) -> None:
    if order not in _ORDERS:
        raise RuntimeError(f"{op}: matrices have no norm of order {order!r}; use one of {_ORDERS}.")


def _norm_of_last_two(op: str, x: Tensor, order: float | str) -> Tensor:
    if isinstance(order, str):
        return (
            p_norm(op, x, 2, (-2, -1), False) if order == "fro" else singular_values(op, x).sum(-1)
        )
    if abs(order) == 2:
        sizes = singular_values(op, x)
    else:
        sizes = p_norm(op, x, 1, (-2,) if abs(order) == 1 else (-1,), False)
    if sizes.size(-1):
        return sizes.amax(-1) if order > 0 else sizes.amin(-1)
    if order < 0:
        raise IndexError(f"{op}: empty matrices, of shape {x._array.shape}, have no {order}-norm.")
    return sizes.sum(-1)


def norm_of_matrices(op: str, x: Tensor, order: float | str, dim: Dims, keepdim: bool) -> Tensor:
    check_stack(op, x)
    _check_order(op, order)
    dims = wrap_dims(op, dim, x.ndim)
    if len(dims) != 2:
        raise RuntimeError(
            f"{op}: a matrix norm needs 2 dimensions, but got dim={dim} for shape "
            f"{x._array.shape}; name two."
        )
    out = _norm_of_last_two(op, x.movedim(dims, (-2, -1)), order)
    return out[..., None, None].movedim((-2, -1), dims) if keepdim else out


@autocasts
def matrix_norm(
    A: Tensor,
    ord: float | str = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return a norm of each matrix: 'fro', 'nuc', or of order 1, 2, inf or their negatives."""
    op = "linalg.matrix_norm"
    return norm_of_matrices(op, in_dtype(op, A, dtype), ord, dim, keepdim)


@autocasts
def norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return `vector_norm` over one dimension and `matrix_norm` over two, or the 2-norm of all."""
    op = "linalg.norm"
    check_tensor(op, input)
    count = input.ndim if dim is None else len(dim) if isinstance(dim, Sequence) else 1
    if count not in (1, 2) and not (dim is None and ord is None):
        raise RuntimeError(
            f"{op}: reduces 1 or 2 dimensions, but got dim={dim} for shape {input._array.shape}; "
            "see vector_norm()."
        )
    if ord is None:
        return vector_norm(input, 2, dim, keepdim, dtype=dtype)
    if count == 1 and not isinstance(ord, str):
        return vector_norm(input, ord, dim, keepdim, dtype=dtype)
    return norm_of_matrices(op, in_dtype(op, input, dtype), ord, dim, keepdim)


@autocasts
def cond(A: Tensor, p: float | str | None = None) -> Tensor:
    """Return the condition number in a matrix norm, by default 2. It is infinite if singular."""
    op, p = "linalg.cond", 2 if p is None else p
    (check_matrices if p in (2, -2) else check_square)(op, A)
    _check_order(op, p)
    if 0 in A.shape[-2:]:
        return A.real.sum((-2, -1))
    if p in (2, -2):
        s = singular_values(op, A)
        return s[..., 0] / s[..., -1] if p == 2 else s[..., -1] / s[..., 0]
    inverse, info = inverted(op, A, check_errors=False)
    is_singular = info != 0
    sizes = [
        _norm_of_last_two(op, x, p) for x in (A, where(is_singular[..., None, None], 0, inverse))
    ]
    return where(is_singular, math.inf, sizes[0] * sizes[1])
