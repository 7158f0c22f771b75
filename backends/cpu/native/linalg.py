"""Square systems that are too small to repay a call to LAPACK, a whole batch at a time."""

from __future__ import annotations

import numpy as np

from autograd_core.backends.cpu import lapack
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel

_library = Library("linalg")
_MOST_WORK = 40**3  # For one matrix: its elements times the columns that they act on.


def _is_small(x: Array) -> bool:
    return bool(x.size and x.shape[-2] ** 2 * x.shape[-1] <= _MOST_WORK)


def _code(x: Array) -> int:
    return ord(x.dtype.char)


def solve_triangular(fallback: Kernel, a: Array, b: Array, upper: bool, unit: bool) -> Array:
    if _is_small(b):
        out = b.copy()
        if _library.solve_triangular(_code(a), np.ascontiguousarray(a), upper, unit, out):
            return out
    return fallback(a, b, upper, unit)


def cholesky(fallback: Kernel, x: Array) -> Array:
    if _is_small(x):
        out = np.empty(x.shape, x.dtype)
        if _library.cholesky(_code(x), np.ascontiguousarray(x), out):
            return out
    return fallback(x)


def lu(fallback: Kernel, x: Array) -> Array:
    if _is_small(x):
        n = x.shape[-1]
        out = np.empty((*x.shape[:-2], n + 1, n), x.dtype)
        if _library.lu(_code(x), np.ascontiguousarray(x), out):
            return out
    return fallback(x)


def lu_solve(fallback: Kernel, factors: Array, b: Array, adjoint: bool) -> Array:
    if _is_small(b):
        # The adjoint system is the transposed one, conjugated.
        out = np.conjugate(b, order="C") if adjoint else b.copy()
        if _library.lu_solve(_code(b), np.ascontiguousarray(factors), adjoint, out):
            return out.conj() if adjoint else out
    return fallback(factors, b, adjoint)


def lu_inverse(_: Kernel, factors: Array) -> Array:
    return lu_solve(lapack.lu_solve, factors, lapack.identities(factors), False)


REPLACEMENTS: list[Kernel] = [solve_triangular, cholesky, lu, lu_solve, lu_inverse]
