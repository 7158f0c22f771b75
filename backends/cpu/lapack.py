"""Square systems by SciPy's LAPACK, which unlike NumPy's keeps single precision and LU factors.

It takes one matrix at a time. Batches of small ones go to the native kernels instead, and without
those a long batch is worked on as a whole, by NumPy.

`lu` gives n + 1 rows: the columns of LAPACK's combined L and U, then the row that each step
swapped in. LAPACK works by columns, so it sees each of our matrices as its transpose.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd_core.backends.generic import Array, Kernel, linalg


@functools.cache
def _scipy_linalg() -> Any:
    """Import SciPy's own BLAS, with the limit on threads that NumPy's has been given."""
    import threadpoolctl

    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    import scipy.linalg

    if pools:
        threadpoolctl.threadpool_limits(min(pool["num_threads"] for pool in pools), "blas")
    return scipy.linalg


@functools.cache
def _routine(name: str, dtype: np.dtype[Any]) -> Any:
    scipy = _scipy_linalg()
    find = scipy.get_blas_funcs if name == "trsm" else scipy.get_lapack_funcs
    return find(name, dtype=dtype)


def _matrices(*stacks: Array) -> Iterator[tuple[Array, ...]]:
    """Yield the matrices in step, unless they are empty. The last stack may be written to."""
    count = math.prod(stacks[0].shape[:-2]) if stacks[-1].size else 0
    flat = [each.reshape(count, *each.shape[-2:]) for each in stacks] if count else []
    return zip(*flat, strict=True)


def _is_crowd(x: Array) -> bool:
    """Tell whether a few NumPy calls for each row cost less than a LAPACK call for each matrix."""
    rows, columns = x.shape[-2:]
    return bool(0 < rows * rows * columns <= 8**3 and math.prod(x.shape[:-2]) >= 16 * rows)


def _swap_rows(stack: Array, row: int, others: Array) -> None:
    chosen = np.take_along_axis(stack, others[..., None, None], -2)
    np.put_along_axis(stack, others[..., None, None], stack[..., row, None, :].copy(), -2)
    stack[..., row, None, :] = chosen


def _substitute(a: Array, x: Array, lower: bool, unit: bool, adjoint: bool = False) -> None:
    """Overwrite the row-major `x` with `inverse(a) @ x`, without a copy of a gapless `a`."""
    if adjoint:
        a, lower = a.conj().T, not lower
    by_rows = not a.flags.f_contiguous
    # Transposed, this is a system with the unknowns on the left.
    options = {"side": 1, "lower": lower != by_rows, "trans_a": not by_rows, "diag": unit}
    _routine("trsm", x.dtype)(1, a.T if by_rows else a, x.T, overwrite_b=True, **options)


def solve_triangular(a: Array, b: Array, upper: bool, unit: bool) -> Array:
    if _is_crowd(b):
        return linalg.solve_triangular(np, a, b, upper, unit)
    out = b.copy()
    for matrix, x in _matrices(a, out):
        _substitute(matrix, x, not upper, unit)
    return out


def cholesky(x: Array) -> Array:
    if _is_crowd(x):
        return linalg.cholesky(np, x)
    out = x.copy()
    for (matrix,) in _matrices(out):
        _, info = _routine("potrf", x.dtype)(matrix.T, lower=False, overwrite_a=True)
        if info and matrix[info - 1, info - 1].real > 0:
            matrix[info - 1, info - 1] = 0
    return out


def _eliminate(x: Array, swaps: Array) -> None:
    """Factor all the matrices in place, a column at a time."""
    for step in range(x.shape[-1]):
        column = x[..., step:, step]
        swaps[..., step] = others = step + (abs(column.real) + abs(column.imag)).argmax(-1)
        _swap_rows(x, step, others)
        pivots, below = column[..., :1], column[..., 1:]
        below /= np.where(pivots == 0, 1, pivots)
        x[..., step + 1 :, step + 1 :] -= below[..., None] * x[..., step, None, step + 1 :]


def lu(x: Array) -> Array:
    n = x.shape[-1]
    out = np.empty((*x.shape[:-2], n + 1, n), x.dtype)
    out[..., :n, :] = x.mT
    if _is_crowd(x):
        _eliminate(out[..., :n, :].mT, out[..., n, :])
        return out
    for (factors,) in _matrices(out):
        factors[n] = _routine("getrf", x.dtype)(factors[:n].T, overwrite_a=True)[1]
    return out


def _swaps(factors: Array) -> Array:
    return factors[..., -1, :].real.astype(np.int32)


def _pivots(factors: Array) -> Array:
    return factors.diagonal(0, -2, -1)


def _parity(factors: Array) -> Array:
    swapped = (_swaps(factors) != np.arange(factors.shape[-1])).sum(-1)
    return (1 - swapped % 2 * 2).astype(factors.dtype)


def lu_info(factors: Array) -> Array:
    pivots = _pivots(factors)  # After a NaN, a zero does not mean that the matrix is singular.
    return linalg.first_fault(np, (pivots == 0) & ~np.isnan(pivots).any(-1, keepdims=True))


def lu_det(factors: Array) -> Array:
    # Adding 0 turns -0 into 0.
    return _parity(factors) * _pivots(factors).prod(-1) + 0


def lu_slogdet(factors: Array) -> Array:
    pivots = _pivots(factors)
    sign = _parity(factors) * np.sign(pivots).prod(-1) + 0
    return np.stack([sign, np.log(np.abs(pivots)).sum(-1)], axis=-1)


def _solve_together(factors: Array, b: Array, adjoint: bool) -> Array:
    columns, swaps, steps = factors[..., :-1, :], _swaps(factors), range(b.shape[-2])
    triangles, x = columns.conj() if adjoint else columns.mT, b.copy()
    for step in () if adjoint else steps:
        _swap_rows(x, step, swaps[..., step])
    x = linalg.solve_triangular(np, triangles, x, upper=False, unit=not adjoint)
    x = linalg.solve_triangular(np, triangles, x, upper=True, unit=adjoint)
    for step in reversed(steps) if adjoint else ():
        _swap_rows(x, step, swaps[..., step])
    return x


def lu_solve(factors: Array, b: Array, adjoint: bool) -> Array:
    if _is_crowd(b):
        return _solve_together(factors, b, adjoint)
    out, solve = np.empty(b.shape, b.dtype), _routine("getrs", b.dtype)
    for own, given, x in _matrices(factors, b, out):
        x[...] = solve(own[:-1].T, _swaps(own), given, trans=2 * adjoint)[0]
    return out


def identities(factors: Array) -> Array:
    n = factors.shape[-1]
    return np.broadcast_to(np.eye(n, dtype=factors.dtype), (*factors.shape[:-2], n, n))


def lu_inverse(factors: Array) -> Array:
    return lu_solve(factors, identities(factors), False)


KERNELS: list[Kernel] = [
    *(solve_triangular, cholesky),
    *(lu, lu_info, lu_det, lu_slogdet, lu_solve, lu_inverse),
]
