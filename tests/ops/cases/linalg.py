"""Linear algebra's kernels. Factors that are not unique are compared in a form that is.

Only `det` has a kernel in its derivative. The other rules are the same Tensor ops on every device,
and cost the emulator minutes, so tests/parity/test_linalg.py checks them on the CPU.
"""

import functools

import numpy as np
import scipy.linalg

import autograd_core as ag
from autograd_core import linalg
from tests.ops.case import named
from tests.ops.sampling import Form

REAL = (ag.float64,)


def _matrices(s, rows=3, columns=3):
    """Finite values near a diagonal whose elements lie well apart."""
    batch = {Form.FEWEST_DIMENSIONS: (), Form.EMPTY: (0,)}.get(s.form, (2,))
    noise = s.rng.uniform(-0.1, 0.1, (*batch, rows, columns, 2)) @ [1, 1j * s.dtype.is_complex]
    values = noise + np.eye(rows, columns) * np.arange(1, columns + 1)
    return (values if s.dtype.is_complex else values.real).astype(s.dtype.numpy)


def _square(s):
    return (_matrices(s),)


def _oblong(s):
    return (_matrices(s, *s.choice((3, 2), (2, 3))),)


def _system(s):
    return _matrices(s), _matrices(s, 3, 1)


def _svd(lib, x):
    u, s, vh = lib.svd(x, full_matrices=False)
    return s, u @ vh


def _eigh(lib, x):
    values, vectors = lib.eigh(x)
    return values, abs(vectors)


def _eig(lib, x):
    values, vectors = lib.eig(x)
    return abs(vectors) @ abs(values)[..., None]


def _alike(name, formula=None, arguments=_square, dtypes=REAL, differentiable=False):
    """A formula that reads the same in our `linalg` and in NumPy's."""
    formula = formula or (lambda lib, *x: getattr(lib, name)(*x))
    ours, theirs = (functools.partial(formula, lib) for lib in (linalg, np.linalg))
    return named(name, ours, theirs, arguments, dtypes, differentiable=differentiable)


BATCHABLE = [
    _alike("solve", arguments=_system),
    _alike("inv"),
    _alike("det", differentiable=True),
    _alike("slogdet", dtypes=(ag.complex128,)),
    _alike("cholesky", lambda lib, x: lib.cholesky(x @ x.mT)),
    _alike("svd", _svd, _oblong),
    _alike("svdvals", arguments=_oblong),
    _alike("pinv", arguments=_oblong),
    _alike("qr", lambda lib, x: tuple(map(abs, lib.qr(x))), _oblong),
    _alike("eigh", _eigh),
    _alike("eigvalsh"),
    _alike("eig", _eig),
    named(
        "solve_triangular",
        functools.partial(linalg.solve_triangular, upper=False),
        lambda a, b: np.linalg.solve(np.tril(a), b),
        _system,
        REAL,
        differentiable=False,
    ),
    named(
        "matrix_exp",
        linalg.matrix_exp,
        lambda x: scipy.linalg.expm(x) if x.size else x,
        _square,
        REAL,
        differentiable=False,
    ),
]
