"""Triangular systems, and the Cholesky factor that leads to them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from autograd_core.backends import dtypes
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._primitive import apply
from autograd_core.ops.linalg._matrices import (
    MatrixOp,
    Solver,
    check_square,
    check_system,
    diagonal_of,
    on_diagonal,
    raise_for,
)
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class CholeskyFactor(NamedTuple):
    """Factors, and for each matrix 0 or the order of its first minor that is not positive."""

    L: Tensor
    info: Tensor


def _triangle(x: Tensor, upper: bool, unit: bool) -> Tensor:
    return x.triu(int(unit)) if upper else x.tril(-int(unit))


_substitute: Solver = Solver(
    "solve_triangular",
    "a b",
    "upper unit",
    pullbacks=[
        lambda g, a, out, upper, unit: _triangle(
            -_substitute(a.mH, g, not upper, unit) @ out.mH, upper, unit
        ),
        lambda g, a, upper, unit: _substitute(a.mH, g, not upper, unit),
    ],
    pushforwards=[
        lambda t, a, out, upper, unit: (
            -_substitute(a, _triangle(t, upper, unit) @ out, upper, unit)
        ),
        lambda t, a, upper, unit: _substitute(a, t, upper, unit),
    ],
)


def substituted(a: Tensor, b: Tensor, upper: bool, left: bool = True, unit: bool = False) -> Tensor:
    if left:
        return _substitute(a, b, upper, unit)
    return _substitute(a.mT, b.mT, not upper, unit).mT


@autocasts
def solve_triangular(
    A: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    """Return X with `A @ X = B`, or `X @ A = B` if not `left`, reading one triangle of A."""
    check_square("linalg.solve_triangular", A)
    check_system("linalg.solve_triangular", A, B, left)
    return substituted(A, B, bool(upper), left, bool(unitriangular))


def _between_inverses(triangle: Tensor, x: Tensor, upper: bool) -> Tensor:
    """Return `inv(triangle) @ x @ inv(triangle.mH)`."""
    return substituted(triangle.mH, substituted(triangle, x, upper), not upper, left=False)


def _pull_back_cholesky(g: Tensor, out: Tensor) -> Tensor:
    lower = (out.mH @ g).tril()
    return _between_inverses(out.mH, (lower + lower.tril(-1).mH) * 0.5, upper=True)


def _push_forward_cholesky(t: Tensor, out: Tensor) -> Tensor:
    whitened = _between_inverses(out, t, upper=False)
    return out @ where(on_diagonal(out), whitened * 0.5, whitened.tril())


# The matrix is taken to be Hermitian: so is its gradient, and so must its tangent be.
_cholesky = MatrixOp(
    "cholesky",
    "x lower",
    unread=1,
    pullbacks=[_pull_back_cholesky],
    pushforwards=[_push_forward_cholesky],
)
_cholesky_info = MatrixOp("cholesky_info", "diagonal", result_dtype=dtypes.int32)


def _factor(op: str, x: Tensor, upper: bool, check_errors: bool) -> CholeskyFactor:
    check_square(op, x)
    lower = apply(_cholesky, x, x.mH if upper else x)
    info = apply(_cholesky_info, diagonal_of(lower.detach()))
    if check_errors:
        problem = (
            "is not positive-definite, as its leading minor of order {info} is not; add a small "
            "multiple of the identity, or see linalg.cholesky_ex()"
        )
        raise_for(op, info, problem)
    return CholeskyFactor(lower.mH if upper else lower, info)


@autocasts
def cholesky(input: Tensor, upper: bool = False) -> Tensor:
    """Return the lower triangular L with `L @ L.mH = input`, or with `upper` its adjoint."""
    return _factor("linalg.cholesky", input, upper, check_errors=True).L


@autocasts
def cholesky_ex(
    input: Tensor, *, upper: bool = False, check_errors: bool = False
) -> CholeskyFactor:
    """Like `cholesky`, but report a matrix that is not positive-definite in `info`."""
    return _factor("linalg.cholesky_ex", input, upper, check_errors)


def _solve_factored(factor: Tensor, b: Tensor, upper: bool) -> Tensor:
    lower = factor.mH if upper else factor
    return substituted(lower.mH, substituted(lower, b, upper=False), upper=True)


@autocasts
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    """Return X with `A @ X = input`, given the Cholesky factor `input2` of A."""
    check_square("cholesky_solve", input2)
    check_system("cholesky_solve", input2, input)
    return _solve_factored(input2, input, upper)


@autocasts
def cholesky_inverse(input: Tensor, upper: bool = False) -> Tensor:
    """Return the inverse of the matrix that has this Cholesky factor."""
    check_square("cholesky_inverse", input)
    has_zero = (diagonal_of(input) == 0).any(-1)
    raise_for("cholesky_inverse", has_zero, "is singular, as it has a zero on its diagonal")
    return _solve_factored(input, on_diagonal(input).to(input.dtype), upper)
