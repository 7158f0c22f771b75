"""Rank, the pseudoinverse, and the least-squares solutions that it gives."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from autograd_core._limits import finfo
from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import check_real, check_same_device
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._primitive import apply
from autograd_core.ops.linalg._matrices import (
    Derived,
    check_matrices,
    check_square,
    check_system,
    holds_vectors,
    raise_for,
)
from autograd_core.ops.linalg.eigenvalues import hermitian_pairs, hermitian_values
from autograd_core.ops.linalg.products import chained
from autograd_core.ops.linalg.singular_values import decomposed, singular_values
from autograd_core.ops.logic import where
from autograd_core.ops.statistics import squared_magnitude

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

Tolerance: TypeAlias = "Tensor | float | None"
_DRIVERS = ("gels", "gelsy", "gelsd", "gelss")


class LeastSquares(NamedTuple):
    """A solution, and what else its driver reports. The rest is empty."""

    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def _per_matrix(op: str, x: Tensor, tolerance: Tensor | float) -> Tensor:
    if not is_tensor(tolerance):
        return x.new_full((1,), tolerance, dtype=x.dtype.to_real())
    check_real(op, tolerance)
    if tolerance.ndim:
        check_same_device(op, x, tolerance)
    return tolerance.detach().to(x.device)[..., None]


def _significant(op: str, x: Tensor, values: Tensor, atol: Tolerance, rtol: Tolerance) -> Tensor:
    """Tell which singular values or eigenvalues of `x` count as other than zero."""
    sizes = values.abs()
    if not x.numel():
        return sizes > 0
    floor = _per_matrix(op, x, 0 if atol is None else atol)
    if rtol is None:  # Rounding's share, unless an absolute tolerance is given.
        share = where(floor > 0, 0, _per_matrix(op, x, finfo(x.dtype).eps * max(x.shape[-2:])))
    else:
        share = _per_matrix(op, x, rtol)
    return sizes > floor.maximum(share * sizes.amax(-1, keepdim=True))


def _either(op: str, older: Tolerance, atol: Tolerance, rtol: Tolerance) -> bool:
    """Tell whether the tolerance is given in NumPy's way."""
    if older is not None and (atol is not None or rtol is not None):
        raise TypeError(f"{op}: pass either one positional tolerance, or atol and rtol.")
    return older is not None


@autocasts
def matrix_rank(
    A: Tensor,
    tol: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
) -> Tensor:
    """Count the singular values above both `atol` and `rtol` times the largest."""
    op = "linalg.matrix_rank"
    check_matrices(op, A)
    if _either(op, tol, atol, rtol):
        atol, rtol = tol, 0
    values = (hermitian_values if hermitian else singular_values)(op, A.detach())
    return _significant(op, A, values, atol, rtol).sum(-1)


def _change(t: Tensor, y: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """The derivative at constant rank, where `first @ second` projects onto the range of `y`."""
    across, along = t.mH - chained(first, second, t.mH), t.mH - chained(t.mH, second, first)
    return chained(across, y.mH, y) + chained(y, y.mH, along) - chained(y, t, y)


_pinv = Derived(
    "pinv",
    pullback=lambda g, x, out: _change(g, out.mH, x, out),
    pushforward=lambda t, x, out: _change(t, out, out, x),
)


def _pseudoinverse(
    op: str, x: Tensor, atol: Tolerance, rtol: Tolerance, hermitian: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the pseudoinverse, the singular values, and which of them went into it."""
    if hermitian:
        s, u = hermitian_pairs(op, x.detach())
        vh = u.mH
    else:
        u, s, vh = decomposed(op, x.detach())
    kept = _significant(op, x, s, atol, rtol)
    value = vh.mH * where(kept, 1 / s, 0)[..., None, :] @ u.mH
    return apply(_pinv, x.expand(*value.shape[:-2], -1, -1), value), s, kept


@autocasts
def pinv(
    A: Tensor,
    rcond: Tolerance = None,
    hermitian: bool = False,
    *,
    atol: Tolerance = None,
    rtol: Tolerance = None,
) -> Tensor:
    """Return the pseudoinverse, from the singular values that `matrix_rank` would count."""
    op = "linalg.pinv"
    (check_square if hermitian else check_matrices)(op, A)
    rtol = rcond if _either(op, rcond, atol, rtol) else rtol
    return _pseudoinverse(op, A, atol, rtol, hermitian)[0]


@autocasts
def lstsq(
    A: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> LeastSquares:
    """Return the shortest X that minimises `A @ X - b`. `driver` chooses what else is reported."""
    op, driver = "linalg.lstsq", (driver or "gelsy").lower()
    if driver not in _DRIVERS:
        raise RuntimeError(f"{op}: driver={driver!r} is unknown; use one of {_DRIVERS}.")
    check_matrices(op, A)
    is_vector = holds_vectors(op, A, b)
    columns = b.unsqueeze(-1) if is_vector else b
    check_system(op, A, columns)
    # "gels" takes the rank to be full. A negative rcond is LAPACK's way to ask for as much.
    if driver == "gels" or (rcond is not None and rcond < 0):
        rcond = finfo(A.dtype).eps
    inverse, s, kept = _pseudoinverse(op, A, None, rcond)
    if driver == "gels":
        raise_for(op, ~kept.all(-1), "does not have full rank; use another driver")
    x = inverse @ columns
    x = x + inverse @ (columns - A @ x)  # One refinement mends what an explicit inverse loses.

    residuals, values = (A.new_empty(0, dtype=A.dtype.to_real()) for _ in range(2))
    if driver != "gelsy" and A.size(-2) > A.size(-1):
        residuals = squared_magnitude(A @ x - columns).sum(-2)
    if driver in ("gelsd", "gelss"):
        values = s.expand(*x.shape[:-2], -1).clone()
    counted = kept.expand(*x.shape[:-2], -1)
    rank = A.new_empty(0, dtype=dtypes.int64) if driver == "gels" else counted.sum(-1)
    return LeastSquares(x.squeeze(-1) if is_vector else x, residuals, rank, values)
