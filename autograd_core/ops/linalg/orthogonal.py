"""The QR factorisation."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from autograd_core.backends.layout import Shape
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._primitive import apply
from autograd_core.ops.joining import cat
from autograd_core.ops.linalg._matrices import (
    MatrixOp,
    check_matrices,
    on_diagonal,
    packed_row,
    unpacked,
)
from autograd_core.ops.linalg.triangular import substituted
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class QR(NamedTuple):
    """A matrix as `Q @ R`, where Q has orthonormal columns and R is upper triangular."""

    Q: Tensor
    R: Tensor


def _factors(packed: Tensor, shape: Shape, mode: str) -> list[Tensor]:
    m, n = shape[-2:]
    k = m if mode == "complete" else min(m, n)
    return unpacked(packed, (m, k), (k, n))


def _differentiable_factors(packed: Tensor, shape: Shape, mode: str) -> list[Tensor]:
    if mode == "complete" and shape[-2] > shape[-1]:
        raise RuntimeError(
            f"linalg.qr: mode='complete' has no derivative for shape {tuple(shape)}, as the last "
            "columns of Q are arbitrary; use mode='reduced'."
        )
    return _factors(packed, shape, mode)


def _upper_half(x: Tensor) -> Tensor:
    """Return the upper triangle with half the real diagonal: R, if `x` is `R + R.mH`."""
    return where(on_diagonal(x), x.real * 0.5, x.triu())


# The first k columns of a matrix decide Q. The rest of R is `Q.mH` times the other columns.


def _pull_back(g: Tensor, x_shape: Shape, out: Tensor, mode: str) -> Tensor:
    (q, r), (gq, gr) = _differentiable_factors(out, x_shape, mode), _factors(g, x_shape, mode)
    k = q.size(-1)
    if k < r.size(-1):
        gq = gq + q @ (r[..., k:] @ gr[..., k:].mH)
    half = _upper_half(gr[..., :k] @ r[..., :k].mH - q.mH @ gq)
    first = substituted(r[..., :k].mH, gq + q @ (half + half.mH), upper=False, left=False)
    return cat([first, q @ gr[..., k:]], -1)


def _push_forward(t: Tensor, x: Tensor, out: Tensor, mode: str) -> Tensor:
    q, r = _differentiable_factors(out, x.shape, mode)
    k = q.size(-1)
    scaled = substituted(r[..., :k], t[..., :k], upper=True, left=False)
    turned = q.mH @ scaled
    half = _upper_half(turned + turned.mH)
    dq = scaled - q @ half
    return packed_row(dq, cat([half @ r[..., :k], q.mH @ t[..., k:] + dq.mH @ x[..., k:]], -1))


_qr = MatrixOp("qr", "x", "mode", pullbacks=[_pull_back], pushforwards=[_push_forward])


@autocasts
def qr(A: Tensor, mode: str = "reduced") -> QR:
    """Return Q and R with `A = Q @ R`. Q is square in mode 'complete', and empty in mode 'r'."""
    check_matrices("linalg.qr", A)
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(
            f"linalg.qr: mode={mode!r} is unknown; use 'reduced', 'complete' or 'r'."
        )
    packed = apply(_qr, A, "reduced" if mode == "r" else mode)
    q, r = _factors(packed, A.shape, mode)
    return QR(A.new_empty(0) if mode == "r" else q.clone(), r.clone())
