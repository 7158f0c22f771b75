"""Determinants. The first two derivatives of `det` hold for singular matrices too."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from autograd_core.ops._autocast import autocasts
from autograd_core.ops._primitive import apply
from autograd_core.ops.linalg._matrices import (
    Derived,
    MatrixOp,
    check_square,
    diagonal_of,
    on_diagonal,
)
from autograd_core.ops.linalg.singular_values import decomposed
from autograd_core.ops.linalg.solvers import factored, inverse_from
from autograd_core.ops.logic import where
from autograd_core.ops.reductions import products_of_others

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class SignAndLogarithm(NamedTuple):
    """A determinant as `sign * exp(logabsdet)`."""

    sign: Tensor
    logabsdet: Tensor


def _change_of_cofactors(t: Tensor, x: Tensor) -> Tensor:
    """In the basis of the singular vectors, the minors are products of singular values."""
    u, s, vh = decomposed(None, x)
    is_own, turned = on_diagonal(x), u.mH @ t @ vh.mH
    minors = where(is_own, 0, products_of_others(where(is_own, 1, s[..., None, :]), (-1,)))
    along = (minors * diagonal_of(turned)[..., None, :]).sum(-1, keepdim=True)
    change = where(is_own, along, -minors * turned.mT)
    return det(u @ vh)[..., None, None] * (u.conj() @ change @ vh.conj())


def _cofactors_of(x: Tensor, lu: Tensor, determinant: Tensor) -> Tensor:
    return apply(_cofactors, x, determinant.detach(), inverse_from(x.detach(), lu))


_cofactors = MatrixOp(
    "cofactors",
    "x det inverse",
    # This derivative is the Hessian of `det`, and so is symmetric.
    pullbacks=[lambda g, x: _change_of_cofactors(g.conj(), x).conj()],
    pushforwards=[_change_of_cofactors],
)
_det = MatrixOp(
    "lu_det",
    "x lu",
    unread=1,
    pullbacks=[lambda g, x, lu, out: g[..., None, None] * _cofactors_of(x, lu, out).conj()],
    pushforwards=[lambda t, x, lu, out: (t * _cofactors_of(x, lu, out)).sum((-2, -1))],
)


def _pull_back_logarithm(g: Tensor, x: Tensor, lu: Tensor) -> Tensor:
    return g[..., None, None] * inverse_from(x, lu).mH


def _push_forward_logarithm(t: Tensor, x: Tensor, lu: Tensor) -> Tensor:
    return (t * inverse_from(x, lu).mT).sum((-2, -1))


_slogdet = MatrixOp("lu_slogdet", "lu")
# These two are the real part of the complex logarithm, and the exponential of the rest.
_logabsdet = Derived(
    "logabsdet", "lu", pullback=_pull_back_logarithm, pushforward=_push_forward_logarithm
)
_phase = Derived(
    "det_phase",
    "lu",
    pullback=lambda g, x, lu, out: _pull_back_logarithm((g * out.conj()).imag * 1j, x, lu),
    pushforward=lambda t, x, lu, out: out * (_push_forward_logarithm(t, x, lu).imag * 1j),
)


@autocasts
def det(input: Tensor) -> Tensor:
    """Return the determinant of each matrix."""
    check_square("linalg.det", input)
    return apply(_det, input, factored(input))


@autocasts
def slogdet(input: Tensor) -> SignAndLogarithm:
    """Return each determinant's sign and the logarithm of its size, which does not overflow."""
    check_square("linalg.slogdet", input)
    lu = factored(input)
    sign, logarithm = apply(_slogdet, lu).unbind(-1)
    sign = apply(_phase, input, sign, lu) if input.dtype.is_complex else sign.clone()
    return SignAndLogarithm(sign, apply(_logabsdet, input, logarithm.real, lu))


@autocasts
def logdet(input: Tensor) -> Tensor:
    """Return the logarithm of each determinant, which is NaN for a negative one."""
    check_square("logdet", input)
    sign, logarithm = slogdet(input)
    return sign.log() + logarithm if sign.dtype.is_complex else where(sign < 0, math.nan, logarithm)
