"""Eigenvalues and eigenvectors. A Hermitian matrix has a Hermitian gradient and tangent."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from autograd_core._state import state
from autograd_core.backends import dtypes
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._primitive import apply
from autograd_core.ops.linalg._matrices import (
    Derived,
    MatrixOp,
    check_converged,
    check_square,
    diagonal_of,
    over_gaps,
    refuse_phase_dependence,
    unpacked,
)
from autograd_core.ops.linalg.solvers import solve_unchecked

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class Eigenpairs(NamedTuple):
    """Eigenvalues, and eigenvectors of length 1 as the columns of a matrix."""

    eigenvalues: Tensor
    eigenvectors: Tensor


def _into_basis(t: Tensor, v: Tensor, hermitian: bool) -> Tensor:
    """Return `inv(v) @ t @ v`."""
    return v.mH @ t @ v if hermitian else solve_unchecked(v, t.to(v.dtype) @ v)


def _out_of_basis(rows: Tensor, v: Tensor, hermitian: bool) -> Tensor:
    """Return `inv(v.mH) @ rows`. For rows of `g @ v.mH`, that is the adjoint of `_into_basis`."""
    return v @ rows if hermitian else solve_unchecked(v.mH, rows)


def _at_right_angles(change: Tensor, v: Tensor) -> Tensor:
    """Remove from each column the part that would change the length of that column of `v`."""
    return change - v * (v.conj() * change).real.sum(-2, keepdim=True)


def _pull_back_vectors(
    g: Tensor, x: Tensor, value: Tensor, values: Tensor, out: Tensor, hermitian: bool
) -> Tensor:
    overlaps = out.mH @ (g if hermitian else _at_right_angles(g, out))
    refuse_phase_dependence("linalg.eigh" if hermitian else "linalg.eig", diagonal_of(overlaps))
    if hermitian:
        overlaps = (overlaps - overlaps.mH) * 0.5
    core = over_gaps(overlaps, apply(_values, x, values, value, hermitian).conj())
    return _out_of_basis(core @ out.mH, out, hermitian)


def _push_forward_vectors(
    t: Tensor, x: Tensor, value: Tensor, values: Tensor, out: Tensor, hermitian: bool
) -> Tensor:
    eigenvalues = apply(_values, x, values, value, hermitian)
    change = out @ over_gaps(_into_basis(t, out, hermitian), eigenvalues)
    return change if hermitian else _at_right_angles(change, out)


def _pull_back_values(g: Tensor, v: Tensor, hermitian: bool) -> Tensor:
    return _out_of_basis(g[..., None] * v.mH, v, hermitian)


_eig = MatrixOp("eig", retype=dtypes.dtype.to_complex)
_eigh = MatrixOp("eigh")
_vectors: Derived = Derived(
    "eigenvectors",
    "values",
    "hermitian",
    pullback=_pull_back_vectors,
    pushforward=_push_forward_vectors,
)
_values: Derived = Derived(
    "eigenvalues",
    "vectors",
    "hermitian",
    pullback=lambda g, x, value, vectors, hermitian: _pull_back_values(
        g, apply(_vectors, x, vectors, value, hermitian), hermitian
    ),
    pushforward=lambda t, x, value, vectors, hermitian: diagonal_of(
        _into_basis(t, apply(_vectors, x, vectors, value, hermitian), hermitian)
    ),
)
_eigvalsh = MatrixOp(
    "eigvalsh",
    "x",
    "upper",
    retype=dtypes.dtype.to_real,
    pullbacks=[lambda g, x, upper: _pull_back_values(g, hermitian_pairs(None, x, upper)[1], True)],
    pushforwards=[
        lambda t, x, upper: diagonal_of(_into_basis(t, hermitian_pairs(None, x, upper)[1], True))
    ],
)


def _pairs(op: str | None, x: Tensor, packed: Tensor, hermitian: bool) -> Eigenpairs:
    if op:
        check_converged(op, packed)
    values, vectors = unpacked(packed, x.shape[-1:], x.shape[-2:])
    values = values.real if hermitian else values
    return Eigenpairs(
        apply(_values, x, values, vectors, hermitian),
        apply(_vectors, x, vectors, values, hermitian),
    )


def hermitian_pairs(op: str | None, x: Tensor, upper: bool = False) -> Eigenpairs:
    """Return the decomposition. With no `op` to name in an error, a failure gives NaN."""
    return _pairs(op, x, apply(_eigh, x.detach().mH if upper else x), hermitian=True)


def hermitian_values(op: str, x: Tensor, upper: bool = False) -> Tensor:
    check_square(op, x)
    if x.requires_grad and state.grad_enabled:  # Backward will need the vectors.
        return hermitian_pairs(op, x, upper).eigenvalues
    values = apply(_eigvalsh, x, upper)
    check_converged(op, values)
    return values


def _is_upper(op: str, triangle: str) -> bool:
    if triangle not in ("L", "U", "l", "u"):
        raise RuntimeError(f"{op}: UPLO must be 'L' or 'U', but got {triangle!r}.")
    return triangle in "Uu"


@autocasts
def eigh(A: Tensor, UPLO: str = "L") -> Eigenpairs:
    """Return ascending eigenvalues and their vectors, from one triangle of a Hermitian matrix."""
    check_square("linalg.eigh", A)
    return hermitian_pairs("linalg.eigh", A, _is_upper("linalg.eigh", UPLO))


@autocasts
def eigvalsh(A: Tensor, UPLO: str = "L") -> Tensor:
    """Return the eigenvalues of `eigh`. Their gradient is finite where they repeat."""
    return hermitian_values("linalg.eigvalsh", A, _is_upper("linalg.eigvalsh", UPLO))


def _general_pairs(op: str, x: Tensor) -> Eigenpairs:
    check_square(op, x)
    return _pairs(op, x, apply(_eig, x), hermitian=False)


@autocasts
def eig(A: Tensor) -> Eigenpairs:
    """Return the complex eigenvalues and eigenvectors of a square matrix, in no set order."""
    return _general_pairs("linalg.eig", A)


@autocasts
def eigvals(A: Tensor) -> Tensor:
    """Return the complex eigenvalues of a square matrix, in the order of `eig`."""
    return _general_pairs("linalg.eigvals", A).eigenvalues
