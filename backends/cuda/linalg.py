"""Linear algebra where CuPy lacks a function of the standard, or keeps quiet about a failure."""

from __future__ import annotations

import functools
from typing import Any

import cupy
import cupyx
import numpy as np

from autograd_core.backends.generic import Array, Kernel, linalg


def _reporting(kernel: Kernel, *args: Any) -> Array:
    """Have CuPy read cuSOLVER's status, which waits for the device. By default it does not."""
    with cupyx.errstate(linalg="raise"):
        return kernel(*args)


def _lu(x: Array) -> Array:
    """CuPy's `slogdet` factors the transpose, which may miss a zero pivot that `solve` meets."""
    return linalg.with_slogdet(cupy, x, *cupy.linalg.slogdet(x.mT))


def _svdvals(x: Array) -> Array:
    return linalg.iterated(cupy, lambda a: [cupy.linalg.svd(a, compute_uv=False)], x, x.real.dtype)


def _cholesky(x: Array) -> Array:
    try:
        return cupy.linalg.cholesky(x)
    except np.linalg.LinAlgError:  # What cuSOLVER leaves of such a matrix is not specified.
        return linalg.cholesky(cupy, x)


def _solve_triangular(a: Array, b: Array, upper: bool, unit: bool) -> Array:
    from cupyx.scipy.linalg import solve_triangular

    if not b.size:
        return cupy.empty_like(b)
    return solve_triangular(a, b, lower=not upper, unit_diagonal=unit)


_CAN_FAIL: dict[str, Kernel] = {
    "svdvals": _svdvals,
    "cholesky": _cholesky,
    **{
        kernel.__name__: functools.partial(kernel, cupy)
        for kernel in (linalg.svd, linalg.eigh, linalg.eigvalsh, linalg.eig)
    },
}
KERNELS: dict[str, Kernel] = {
    "lu": _lu,
    "solve_triangular": _solve_triangular,
    **{name: functools.partial(_reporting, kernel) for name, kernel in _CAN_FAIL.items()},
}
