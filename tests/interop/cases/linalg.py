import numpy as np
from numpy import linalg

from tests.interop.drawing import Plain, call, case
from tests.versions import NUMPY


def finite(draw, shape, kinds="fciub"):
    return draw.array(shape, kinds, specials=False, half=False)


def batch(draw):
    return draw.choice((), (2,), (1, 2))


def side(draw, least=0):
    return draw.shape(1, 1, min_side=least)[0]


def regular(draw, shape, kinds="fci"):
    """Return matrices whose singular values and eigenvalues are far apart, and far from 0."""
    a = draw.array(shape, kinds, -1, 1, specials=False, half=False)
    return a + (np.eye(*shape[-2:]) * 12 * np.arange(1, shape[-1] + 1)).astype(a.dtype)


def square(draw, kinds="fci", least=0):
    n = side(draw, least)
    return regular(draw, (*batch(draw), n, n), kinds)


def oblong(draw, kinds="fci"):
    return regular(draw, (*batch(draw), side(draw), side(draw)), kinds)


def adjoint(x):
    return np.linalg.matrix_transpose(x).conj()


@case(linalg.det, linalg.slogdet, linalg.inv)
def nonsingular(draw):
    a = square(draw)
    return call(draw.choice(a, a[..., ::-1].copy()))


@case(linalg.cholesky)
def one_triangle_of_a_positive_matrix(draw):
    return call(square(draw), **draw.some(upper=True))


@case(linalg.eigvalsh)
def one_triangle(draw):
    return call(square(draw), **draw.some(UPLO=draw.choice("U", "L", "u")))


def projectors(function, *args, **kwargs):
    """The vectors have arbitrary phases."""
    result = function(*args, **kwargs)
    vectors = result.eigenvectors
    return result.eigenvalues, vectors[..., None, :] * vectors[..., None, :, :].conj()


case(linalg.eigh, observe=projectors)(one_triangle)


def power_sums(function, a):
    """The order of the values is arbitrary."""
    values = function(a)
    return values.sum(-1), (values * values).sum(-1)


def recomposed(function, a):
    values, vectors = function(a)
    lengths = (vectors * vectors.conj()).real.sum(-2)
    return (vectors * (values * values)[..., None, :]) @ np.linalg.inv(vectors), lengths


@case(linalg.eig, observe=recomposed, reads_values=True)
@case(linalg.eigvals, observe=power_sums, reads_values=True)
def real_or_complex_spectrum(draw):
    a = square(draw)
    if a.shape[-1] > 1 and draw.boolean():
        a[..., 0, 1], a[..., 1, 0] = 20, -20
    return call(a)


@case(linalg.qr)
def any_shape(draw):
    a = oblong(draw)
    has_derivative = a.shape[-2] <= a.shape[-1] or not draw.is_smooth
    return call(a, draw.choice("reduced", "r", *["complete"] * has_derivative))


def subspaces(function, *args, **kwargs):
    result = function(*args, **kwargs)
    if not isinstance(result, tuple):
        return result
    u, s, vh = result.U, result.S, result.Vh
    count = s.shape[-1]
    left, right = u[..., count:], vh[..., count:, :]
    polar = u[..., :count] @ vh[..., :count, :]
    return s, polar, left @ adjoint(left), adjoint(right) @ right


@case(linalg.svd, observe=subspaces)
def decomposable(draw):
    if draw.boolean():
        a = square(draw)
        a[..., :1, :1] *= -1
        return call(a, hermitian=True, **draw.some(compute_uv=False))
    return call(oblong(draw), **draw.some(full_matrices=False, compute_uv=False))


@case(linalg.svdvals)
def matrices(draw):
    return call(oblong(draw))


@case(linalg.solve)
def system(draw):
    a = square(draw)
    n, stack = a.shape[-1], draw.choice(draw.broadcastable(a.shape[:-2]), (3, 1, 1))
    b = finite(draw, draw.choice((*stack, n, side(draw)), (n,), (n, n)))
    return draw.choice(call(a, b), call(Plain(a), b), call(a, Plain(b)))


@case(linalg.tensorinv)
def folded_matrix(draw):
    ind, shape = draw.choice((2, (2, 3, 6)), (1, (6, 3, 2)), (2, (2, 3, 3, 2)))
    return call(regular(draw, (6, 6)).reshape(shape), ind)


@case(linalg.tensorsolve)
def folded_system(draw):
    a, b = regular(draw, (6, 6)).reshape(2, 3, 3, 2), finite(draw, (2, 3))
    return draw.choice(call(a, b), call(a.transpose(3, 0, 2, 1).copy(), b, axes=(2, 0)))


@case(linalg.matrix_power)
def power(draw):
    n, size = draw.choice(3, -2, 0, 1, -1, 2, 6), side(draw)
    return call(square(draw) if n < 0 else finite(draw, (*batch(draw), size, size)), n)


def cutoff(draw, a):
    """Return a share of the largest singular value that is far from all of `regular`'s."""
    return draw.choice(0.42, 1e-4, Plain(np.full(a.shape[:-2], 0.42)))


@case(linalg.pinv)
def truncated(draw):
    hermitian = draw.boolean()
    a = square(draw, "fc") if hermitian else oblong(draw, "fc")
    limit = draw.choice({}, {"rcond": cutoff(draw, a)}, {"rtol": cutoff(draw, a)}, {"rtol": None})
    return call(a, hermitian=hermitian, **limit)


@case(linalg.matrix_rank)
def ranked(draw):
    hermitian = draw.boolean()
    a = square(draw, least=1) if hermitian else regular(draw, (*batch(draw), side(draw, 1), 3))
    if not hermitian and draw.boolean():
        a[..., 0] = a[..., 1]
    limit = draw.choice({}, {"tol": 18}, {"rtol": cutoff(draw, a)})
    return call(a, hermitian=hermitian, **limit)


@case(linalg.lstsq)
def fit(draw):
    a = regular(draw, (draw.choice(5, 3, 2, 0 if not draw.is_smooth else 1), side(draw)))
    b = finite(draw, (len(a), *draw.shape(0, 1)))
    # A plan keeps the residuals of a deficient rank, so only a wide matrix is cut short there.
    may_cut = not draw.is_smooth or len(a) <= a.shape[1]
    return call(a, b, draw.choice(None, -1, *[0.42] * may_cut))


VECTOR_ORDERS = (2, 1, np.inf, -np.inf, 0, 3, 0.5, -1, -2.5)
MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)


@case(linalg.vector_norm)
def vectors(draw):
    order = draw.choice(*VECTOR_ORDERS)
    x = draw.array(draw.shape(min_side=int(np.isinf(order))), half=order in (1, 2))
    return call(x, ord=order, **draw.some(axis=draw.axes(x.ndim), keepdims=True))


@case(linalg.matrix_norm)
def last_two_axes(draw):
    x = finite(draw, draw.shape(2, min_side=1))
    return call(x, **draw.some(ord=draw.choice(*MATRIX_ORDERS), keepdims=True))


@case(linalg.norm)
def vectors_or_matrices(draw):
    x = finite(draw, draw.shape(min_side=1))
    count = draw.integer(0, min(x.ndim, 2))
    order = draw.choice(None, *[(), VECTOR_ORDERS, ("f", *MATRIX_ORDERS)][count])
    axis = [None, draw.choice(0, -1), draw.choice((0, -1), (1, 0))][count]
    axis = None if count == x.ndim and draw.boolean() else axis
    return call(x, order, axis, draw.boolean())


@case(linalg.cond)
def well_conditioned(draw):
    x = square(draw, least=1)
    # Before NumPy 2.4, the other orders gave a complex matrix a complex condition number.
    orders = MATRIX_ORDERS if NUMPY >= "2.4.0" or x.dtype.kind != "c" else (2, -2)
    return call(x, draw.choice(None, *orders))
