"""Polynomials as vectors of coefficients, from the highest power down."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from autograd_core._limits import finfo
from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes
from autograd_core.interop._site import Site
from autograd_core.interop._table import implements
from autograd_core.interop._types import inexact, promoted
from autograd_core.interop._ufuncs import apply_ufunc
from autograd_core.interop.functions._matrices import Precision, read_all
from autograd_core.interop.functions.convolution import convolve
from autograd_core.interop.functions.factorisations import eigvals
from autograd_core.interop.functions.ranges import vander
from autograd_core.interop.functions.solvers import inv, is_deficient, lstsq
from autograd_core.ops.conversion import host_values, is_differentiated
from autograd_core.ops.creation import positions
from autograd_core.ops.joining import cat
from autograd_core.ops.linalg import eigenvalues

_CALLER = 7  # How many frames up the user's call is.
_NEWTON_STEPS = 3  # Each doubles the number of derivatives that are exact.


def _array(site: Site, value: Any) -> Tensor:
    """Convert an argument that, as a `poly1d`, would make NumPy's result one."""
    if isinstance(value, np.poly1d):
        raise TypeError(f"{site.op}: a poly1d cannot hold tensors; pass its coeffs.")
    return site.tensor(value)


def _vector(op: str, p: Tensor) -> Tensor:
    if p.ndim > 1:
        raise ValueError(f"{op}: needs a vector of coefficients, but got shape {tuple(p.shape)}.")
    return p if p.ndim else p[None]


def _countdown(p: Tensor) -> Tensor:
    return len(p) - positions(len(p), p._backend)


def _count(op: str, m: int) -> int:
    if m < 0:
        raise ValueError(f"{op}: the order must not be negative, but is {m}.")
    return int(m)


def _horner(p: Tensor, x: Tensor) -> Tensor:
    y = x.new_zeros(x.shape)
    for coefficient in p.unbind():
        y = apply_ufunc(np.add, apply_ufunc(np.multiply, y, x), coefficient)
    return y


@implements(np.polyval)
def polyval(p: Tensor, x: Any, *, site: Site) -> Tensor:
    return _horner(p, _array(site, x))


@implements(np.polyder)
def polyder(p: Tensor, m: int = 1) -> Tensor:
    p = _vector("polyder", p)
    for _ in range(_count("polyder", m)):
        p = apply_ufunc(np.multiply, p[:-1], _countdown(p[:-1]))
    return p


@implements(np.polyint)
def polyint(p: Any, m: int = 1, k: Tensor | None = None, *, site: Site) -> Tensor:
    out, m = _vector("polyint", _array(site, p)), _count("polyint", m)
    constants = out.new_zeros(1, dtype=dtypes.float64) if k is None else _vector("polyint", k)
    if len(constants) != 1 and len(constants) < m:
        raise ValueError(f"polyint: k has {len(constants)} constants, but needs 1 or {m}.")
    for step in range(m):
        constant = constants[step % len(constants)][None]
        out = cat(promoted(apply_ufunc(np.divide, out, _countdown(out)), constant))
    return out


def _aligned(site: Site, *polynomials: Any) -> list[Tensor]:
    given = [_array(site, each) for each in polynomials]
    given = [p if p.ndim else p[None] for p in given]
    length = max(map(len, given))
    return [cat([p.new_zeros(length - len(p)), p]) if len(p) < length else p for p in given]


@implements(np.polyadd)
def polyadd(a1: Any, a2: Any, *, site: Site) -> Any:
    return apply_ufunc(np.add, *_aligned(site, a1, a2))


@implements(np.polysub)
def polysub(a1: Any, a2: Any, *, site: Site) -> Any:
    return apply_ufunc(np.subtract, *_aligned(site, a1, a2))


@implements(np.polymul)
def polymul(a1: Any, a2: Any, *, site: Site) -> Tensor:
    """Unlike NumPy's it keeps leading zeros, which have derivatives too."""
    p, q = (_vector("polymul", _array(site, each)) for each in (a1, a2))
    return convolve(p if len(p) else p.new_zeros(1), q if len(q) else q.new_zeros(1))


def _with_zeros(zeros: Tensor) -> Tensor:
    p, nothing = zeros.new_ones(1), zeros.new_zeros(1)
    for zero in zeros.unbind():
        p = cat([p, nothing]) - cat([nothing, p * zero])
    return p


@implements(np.poly)
def poly(seq_of_zeros: Tensor) -> Tensor | float:
    given = seq_of_zeros
    if given.ndim == 2 and given.size(0) == given.size(1) > 0:
        precision = Precision("poly", given)
        p = precision.rounded(_with_zeros(eigenvalues.eigvals(precision.widened(given))))
        return p if given.is_complex() else p.real
    zeros = _vector("poly", given.double() if given.dtype.is_half else inexact(given))
    if not len(zeros):
        return 1.0
    p = _with_zeros(zeros)
    if zeros.is_complex():
        values = read_all(zeros)
        return p.real if np.array_equal(np.sort(values), np.sort(values.conj())) else p
    return p


def _following(p: Tensor, zeros: Tensor) -> Tensor:
    """Give the roots of a polynomial their derivatives, by steps that change no value."""
    slopes = polyder(p)
    for _ in range(_NEWTON_STEPS):
        slope = _horner(slopes, zeros)
        is_simple = slope != 0
        step = (_horner(p, zeros) / slope.where(is_simple, 1)).where(is_simple, 0)
        zeros = zeros - (step - step.detach()).to(zeros.dtype)
    return zeros


@implements(np.roots)
def roots(p: Tensor) -> Tensor:
    p = inexact(_vector("roots", p))
    (used,) = host_values(p != 0).nonzero()
    if not len(used):
        return p.new_zeros(0, dtype=dtypes.float64)
    core, trailing = p[int(used[0]) : int(used[-1]) + 1], len(p) - int(used[-1]) - 1
    found = p.new_zeros(0, dtype=dtypes.float64)
    if len(core) > 1:
        places = positions(len(core) - 1, p._backend)
        found = eigvals(cat([-core[None, 1:] / core[0], places[:-1, None] == places]))
        if found.is_complex() and not p.is_complex() and not host_values(found.imag != 0).any():
            found = found.real  # From NumPy 2.5, eigvals no longer does this.
    found = cat([found, found.new_zeros(trailing)])
    # The zeros at either end are not in the companion matrix, but they too move the roots.
    return _following(p, found.detach()) if len(core) < len(p) and is_differentiated(p) else found


@implements(np.polyfit)
def polyfit(
    x: Tensor,
    y: Tensor,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Tensor | None = None,
    cov: bool | str = False,
) -> Any:
    count = _count("polyfit", deg) + 1
    x, y = inexact(x), inexact(y)
    if x.ndim != 1 or not len(x) or y.ndim > 2 or y.shape[:1] != x.shape:
        raise TypeError(
            "polyfit: needs a vector x that is not empty, and a vector or matrix y with as many "
            f"rows, but got shapes {tuple(x.shape)} and {tuple(y.shape)}."
        )
    if rcond is None:
        rcond = len(x) * finfo(x.dtype).eps
    design = vander(x, count)
    per_row = (..., *[None] * (y.ndim - 1))
    if w is not None:
        if w.shape != x.shape or w.is_complex():
            raise TypeError(f"polyfit: w must hold {len(x)} real weights, one for each x.")
        design = design * w[:, None]
        y = apply_ufunc(np.multiply, y, w[per_row]).to(y.dtype)
    scales = (design * design).sum(0).sqrt()
    design = design / scales
    scaled, residuals, rank, s = lstsq(design, y, rcond)
    fit = scaled / scales[per_row]
    if full:
        return fit, residuals, rank, s, rcond
    if is_deficient(rank, count):
        message = f"polyfit: the fit is poorly conditioned; try a degree below {deg}."
        warnings.warn(message, np.exceptions.RankWarning, stacklevel=_CALLER)
    if not cov:
        return fit
    spread = (inv(design.mT @ design) / scales.outer(scales))[per_row]
    if cov == "unscaled":
        return fit, spread
    if len(x) <= count:
        raise ValueError(f"polyfit: cov=True needs over {count} points, but got {len(x)}.")
    if not len(residuals):
        raise ValueError("polyfit: cov=True needs a fit of full rank; lower deg.")
    return fit, spread * (residuals / (len(x) - count))
