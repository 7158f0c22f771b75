"""The singular value decomposition."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from autograd_core._state import state
from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._primitive import apply
from autograd_core.ops.joining import cat
from autograd_core.ops.linalg._matrices import (
    Derived,
    MatrixOp,
    check_converged,
    check_matrices,
    diagonal_of,
    on_diagonal,
    over_gaps,
    packed_row,
    refuse_phase_dependence,
    unpacked,
)
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_DRIVERS = (None, "gesvd", "gesvdj", "gesvda")


class SVD(NamedTuple):
    """A matrix as `U @ diag(S) @ Vh`, with S in descending order."""

    U: Tensor
    S: Tensor
    Vh: Tensor


def _both_sides(vectors: Tensor, shape: Shape) -> list[Tensor]:
    m, n = shape[-2:]
    return unpacked(vectors, (m, min(m, n)), (min(m, n), n))


def _over_sums(x: Tensor, s: Tensor) -> Tensor:
    """Divide each `x[i, j]` of a skew-Hermitian matrix by `s[i] + s[j]`."""
    sums = s[..., None, :] + s[..., None]
    return x / (sums if x.dtype.is_complex else where(on_diagonal(x), 1, sums))


def _pull_back_vectors(g: Tensor, x: Tensor, value: Tensor, values: Tensor, out: Tensor) -> Tensor:
    (u, vh), (gu, gvh) = _both_sides(out, x.shape), _both_sides(g, x.shape)
    s = apply(_values, x, values, value)
    left, right = u.mH @ gu, vh @ gvh.mH
    together, apart = (left + right) * 0.5, (left - right) * 0.5
    refuse_phase_dependence("linalg.svd", diagonal_of(left) + diagonal_of(right))
    core = over_gaps(together - together.mH, s) + _over_sums(apart - apart.mH, s)
    if x.size(-2) > x.size(-1):
        return (u @ core + (gu - u @ left) / s[..., None, :]) @ vh
    if x.size(-2) < x.size(-1):
        return u @ (core @ vh + (gvh - right.mH @ vh) / s[..., None])
    return u @ core @ vh


def _push_forward_vectors(
    t: Tensor, x: Tensor, value: Tensor, values: Tensor, out: Tensor
) -> Tensor:
    (u, vh), s = _both_sides(out, x.shape), apply(_values, x, values, value)
    turned = u.mH @ t @ vh.mH
    together = over_gaps(turned + turned.mH, s) * 0.5
    apart = _over_sums(turned - turned.mH, s) * 0.5
    du, dvh = u @ (together + apart), (together - apart).mH @ vh
    if x.size(-2) > x.size(-1):
        du = du + (t @ vh.mH - u @ turned) / s[..., None, :]
    if x.size(-2) < x.size(-1):
        dvh = dvh + (u.mH @ t - turned @ vh) / s[..., None]
    return packed_row(du, dvh)


def _pull_back_values(g: Tensor, u: Tensor, vh: Tensor) -> Tensor:
    return u * g[..., None, :] @ vh


def _push_forward_values(t: Tensor, u: Tensor, vh: Tensor) -> Tensor:
    return (u.conj() * (t @ vh.mH)).sum(-2)


def _vectors_of(x: Tensor, values: Tensor, vectors: Tensor) -> list[Tensor]:
    return _both_sides(apply(_vectors, x, vectors, values), x.shape)


_svd = MatrixOp("svd", "x", "full")
# U and Vh share a node, because only together do they have a phase that can cancel.
_vectors: Derived = Derived(
    "singular_vectors", "values", pullback=_pull_back_vectors, pushforward=_push_forward_vectors
)
_values: Derived = Derived(
    "singular_values",
    "vectors",
    pullback=lambda g, x, value, vectors: _pull_back_values(g, *_vectors_of(x, value, vectors)),
    pushforward=lambda t, x, value, vectors: _push_forward_values(
        t, *_vectors_of(x, value, vectors)
    ),
)
_svdvals = MatrixOp(
    "svdvals",
    retype=dtypes.dtype.to_real,
    pullbacks=[lambda g, x: _pull_back_values(g, *decomposed(None, x)[::2])],
    pushforwards=[lambda t, x: _push_forward_values(t, *decomposed(None, x)[::2])],
)


def decomposed(op: str | None, x: Tensor, full: bool = False) -> SVD:
    """Return the decomposition. With no `op` to name in an error, a failure gives NaN."""
    m, n = x.shape[-2:]
    k = min(m, n)
    packed = apply(_svd, x, full)
    if op and k:
        check_converged(op, packed)
    all_u, s, all_vh = unpacked(packed, (m, m if full else k), (k,), (n if full else k, n))
    vectors = packed_row(all_u[..., :k], all_vh[..., :k, :])
    u, vh = _vectors_of(x, s.real, vectors)
    # The vectors that only complete a basis are arbitrary, and are constants as in PyTorch.
    u, vh = cat([u, all_u[..., k:]], -1), cat([vh, all_vh[..., k:, :]], -2)
    return SVD(u, apply(_values, x, s.real, vectors), vh)


def singular_values(op: str, x: Tensor) -> Tensor:
    check_matrices(op, x)
    if x.requires_grad and state.grad_enabled:  # Backward will need the vectors.
        return decomposed(op, x).S
    values = apply(_svdvals, x)
    check_converged(op, values)
    return values


def _check_driver(op: str, driver: str | None) -> None:
    if driver not in _DRIVERS:
        raise RuntimeError(f"{op}: driver={driver!r} is unknown; use one of {_DRIVERS}.")


@autocasts
def svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> SVD:
    """Return U, S and Vh with `A = U @ diag(S) @ Vh`. `driver` is a hint that has no effect."""
    check_matrices("linalg.svd", A)
    _check_driver("linalg.svd", driver)
    return decomposed("linalg.svd", A, bool(full_matrices))


@autocasts
def svdvals(A: Tensor, *, driver: str | None = None) -> Tensor:
    """Return the singular values in descending order. The gradient is finite where they repeat."""
    _check_driver("linalg.svdvals", driver)
    return singular_values("linalg.svdvals", A)
