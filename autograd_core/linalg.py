"""Linear algebra on matrices and stacks of them, real or complex, with derivatives."""

from autograd_core._missing import explain_missing
from autograd_core.backends.generic.linalg import LinAlgError
from autograd_core.ops._spellings import publish as _publish
from autograd_core.ops.linalg.determinants import det, slogdet
from autograd_core.ops.linalg.eigenvalues import eig, eigh, eigvals, eigvalsh
from autograd_core.ops.linalg.least_squares import lstsq, matrix_rank, pinv
from autograd_core.ops.linalg.norms import cond, matrix_norm, norm
from autograd_core.ops.linalg.orthogonal import qr
from autograd_core.ops.linalg.powers import matrix_exp, matrix_power
from autograd_core.ops.linalg.products import cross, diagonal, multi_dot, vander, vecdot
from autograd_core.ops.linalg.singular_values import svd, svdvals
from autograd_core.ops.linalg.solvers import inv, inv_ex, solve, solve_ex, tensorinv, tensorsolve
from autograd_core.ops.linalg.triangular import cholesky, cholesky_ex, solve_triangular
from autograd_core.ops.linalg.vector_norms import vector_norm
from autograd_core.ops.products import matmul

__all__ = [
    "LinAlgError",
    "cholesky",
    "cholesky_ex",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "inv_ex",
    "lstsq",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "multi_dot",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensorinv",
    "tensorsolve",
    "vander",
    "vecdot",
    "vector_norm",
]
explain_missing(globals())
_publish(globals())
