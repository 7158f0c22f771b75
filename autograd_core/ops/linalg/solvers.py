"""Square systems and inverses. The LU factors are found once, and serve the derivatives too."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import check_tensor, check_tensors, wrap_dims
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._primitive import apply
from autograd_core.ops.linalg._matrices import (
    MatrixOp,
    Solver,
    check_square,
    check_system,
    holds_vectors,
    raise_for,
)

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_SINGULAR = "is singular; see linalg.lstsq() or linalg.pinv()"


class Solution(NamedTuple):
    """The solution of a system, and for each matrix a number that is 0 unless it is singular."""

    result: Tensor
    info: Tensor


class Inverse(NamedTuple):
    """Inverses, and for each matrix a number that is 0 unless it is singular."""

    inverse: Tensor
    info: Tensor


def _pull_back_to_matrix(g: Tensor, a: Tensor, lu: Tensor, out: Tensor, adjoint: bool) -> Tensor:
    pulled = -_solve(a, lu, g, not adjoint)
    return out @ pulled.mH if adjoint else pulled @ out.mH


_lu = MatrixOp("lu")
_lu_info = MatrixOp("lu_info", "lu", result_dtype=dtypes.int32)
_solve: Solver = Solver(
    "lu_solve",
    "a lu b",
    "adjoint",
    unread=1,
    pullbacks=[_pull_back_to_matrix, None, lambda g, a, lu, adjoint: _solve(a, lu, g, not adjoint)],
    pushforwards=[
        lambda t, a, lu, out, adjoint: -_solve(a, lu, (t.mH if adjoint else t) @ out, adjoint),
        None,
        lambda t, a, lu, adjoint: _solve(a, lu, t, adjoint),
    ],
)
_inverse = MatrixOp(
    "lu_inverse",
    "a lu",
    unread=1,
    pullbacks=[lambda g, out: -(out.mH @ g @ out.mH)],
    pushforwards=[lambda t, out: -(out @ t @ out)],
)


def factored(a: Tensor) -> Tensor:
    """Return LU factors, with no history, in a form that only the backend can read."""
    return apply(_lu, a)


def inverse_from(a: Tensor, lu: Tensor) -> Tensor:
    return apply(_inverse, a, lu)


def solve_unchecked(a: Tensor, b: Tensor) -> Tensor:
    return _solve(a, factored(a), b, False)


def _info(op: str, lu: Tensor, check_errors: bool) -> Tensor:
    info = apply(_lu_info, lu)
    if check_errors:
        raise_for(op, info, _SINGULAR)
    return info


def _solved(op: str, a: Tensor, b: Tensor, left: bool, check_errors: bool) -> Solution:
    check_square(op, a)
    is_vector = holds_vectors(op, a, b)
    if is_vector and not left:
        raise RuntimeError(
            f"{op}: with left=False, B of shape {b._array.shape} would be taken for vectors; make "
            "them rows with unsqueeze(-2)."
        )
    sides = b.unsqueeze(-1) if is_vector else b
    check_system(op, a, sides, left)
    lu = factored(a)
    info = _info(op, lu, check_errors)
    x = _solve(a, lu, sides, False) if left else _solve(a, lu, sides.mH, True).mH
    return Solution(x.squeeze(-1) if is_vector else x, info)


@autocasts
def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    """Return X with `A @ X = B`, or `X @ A = B` if not `left`. B holds matrices or vectors."""
    return _solved("linalg.solve", A, B, left, check_errors=True).result


@autocasts
def solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> Solution:
    """Like `solve`, but report singular matrices in `info` rather than raise."""
    return _solved("linalg.solve_ex", A, B, left, check_errors)


def inverted(op: str, a: Tensor, check_errors: bool = True) -> Inverse:
    check_square(op, a)
    lu = factored(a)
    info = _info(op, lu, check_errors)
    return Inverse(inverse_from(a, lu), info)


@autocasts
def inv(A: Tensor) -> Tensor:
    """Return the inverse of each matrix."""
    return inverted("linalg.inv", A).inverse


@autocasts
def inv_ex(A: Tensor, *, check_errors: bool = False) -> Inverse:
    """Like `inv`, but report singular matrices in `info` rather than raise."""
    return inverted("linalg.inv_ex", A, check_errors)


def _as_square(op: str, x: Tensor, split: int) -> Tensor:
    rows, columns = math.prod(x.shape[:split]), math.prod(x.shape[split:])
    if rows != columns:
        raise RuntimeError(
            f"{op}: the first {split} dimensions of shape {x._array.shape} hold {rows} elements "
            f"and the others {columns}; they need as many."
        )
    return x.reshape(rows, columns)


@autocasts
def tensorinv(A: Tensor, ind: int = 2) -> Tensor:
    """Invert the matrix whose rows are the first `ind` dimensions, and whose columns the rest."""
    op = "linalg.tensorinv"
    check_tensor(op, A)
    if not 1 <= ind <= A.ndim:
        raise RuntimeError(f"{op}: ind={ind} is not from 1 to the number of dimensions, {A.ndim}.")
    return inverted(op, _as_square(op, A, ind)).inverse.view(*A.shape[ind:], *A.shape[:ind])


@autocasts
def tensorsolve(A: Tensor, other: Tensor, dims: Sequence[int] | None = None) -> Tensor:
    """Return X with `tensordot(A, X, X.ndim) = other`, after moving `dims` of A to the end."""
    op = "linalg.tensorsolve"
    check_tensors(op, A, other)
    moved = A if dims is None else A.movedim(wrap_dims(op, dims, A.ndim), (*range(-len(dims), 0),))
    x = _solved(
        op, _as_square(op, moved, other.ndim), other.flatten(), left=True, check_errors=True
    )
    return x.result.view(moved.shape[other.ndim :])
