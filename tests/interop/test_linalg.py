"""What the drawn cases of products, linalg, fft and polynomials cannot show."""

import numpy as np
import pytest
from numpy import linalg

import autograd_core as ag
from autograd_core.interop.functions import convolution
from tests.interop.drawing import lifted

rng = np.random.default_rng(0)
SQUARE, WIDE = rng.standard_normal((3, 3)), rng.standard_normal((2, 3))
ONES = np.ones((3, 3))


@pytest.mark.parametrize(
    ("function", "array", "error"),
    [
        (linalg.inv, ONES, linalg.LinAlgError),
        (linalg.inv, WIDE, linalg.LinAlgError),
        (linalg.det, ONES[0], linalg.LinAlgError),
        (linalg.cholesky, -ONES, linalg.LinAlgError),
        (linalg.eig, ONES * np.nan, linalg.LinAlgError),
        (linalg.cond, ONES[:0], linalg.LinAlgError),
        (lambda a: linalg.solve(a, ONES), ONES, linalg.LinAlgError),
        (lambda a: linalg.lstsq(a, ONES), WIDE, linalg.LinAlgError),
        (lambda a: linalg.tensorsolve(a, ONES[0, :2]), WIDE, linalg.LinAlgError),
        (lambda a: linalg.solve(a, WIDE), np.stack([SQUARE, SQUARE]), ValueError),
        (linalg.inv, SQUARE.astype(np.float16), TypeError),
        (lambda a: linalg.matrix_power(a, 0.5), SQUARE, TypeError),
        (lambda a: linalg.eigh(a, "X"), SQUARE, ValueError),
        (lambda a: linalg.pinv(a, 0.1, rtol=0.1), SQUARE, ValueError),
        (lambda a: linalg.matrix_rank(a, 0.1, rtol=0.1), SQUARE, ValueError),
        (lambda a: linalg.norm(a, "fro"), ONES[0], ValueError),
        (lambda a: linalg.norm(a, 3), ONES, ValueError),
        (lambda a: linalg.norm(a, 1), ONES[None], ValueError),
        (lambda a: linalg.norm(a, -1), ONES[:0, :0], ValueError),
        (lambda a: linalg.outer(a, a), ONES, ValueError),
        (lambda a: linalg.cross(a, a), WIDE.T, ValueError),
        (lambda a: linalg.vecdot(a, ONES[:, :1]), ONES, ValueError),
        (lambda a: np.cross(a, a), np.ones(4), ValueError),
        (lambda a: np.dot(a, a), WIDE, ValueError),
        (lambda a: np.tensordot(a, ONES[:1], 1), ONES, ValueError),
        (lambda a: np.einsum("...i->i", a), ONES, ValueError),
        (lambda a: np.einsum("ij,jk", a, a), WIDE, ValueError),
        (lambda a: np.einsum("ij,jk", a, a, dtype=np.float32), ONES, TypeError),
        (lambda a: np.trace(a), ONES[0], ValueError),
        (lambda a: np.convolve(a, []), ONES[0], ValueError),
        (lambda a: np.correlate(a, a, "wrap"), ONES[0], ValueError),
        (np.fft.rfft, ONES * 1j, TypeError),
        (lambda a: np.fft.fft(a, 0), ONES, ValueError),
        (lambda a: np.fft.fft(a, axis=2), ONES, IndexError),
        (lambda a: np.fft.fft(a, norm="unit"), ONES, ValueError),
        (lambda a: np.fft.fftn(a, (2,), (0, 1)), ONES, ValueError),
        (lambda a: np.polyder(a, -1), ONES[0], ValueError),
        (lambda a: np.polyint(a, 3, [1, 2]), ONES[0], ValueError),
        (lambda a: np.polyfit(a, a[:2], 1), ONES[0], TypeError),
        (lambda a: np.polyfit(a, a, 2, cov=True), SQUARE[0], ValueError),
        (np.roots, ONES, ValueError),
    ],
)
def test_what_numpy_refuses_is_refused_alike(function, array, error):
    for given in (array, lifted(array)):
        with pytest.raises(error):
            function(given)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: linalg.qr(a, "raw"), "mode='raw'"),
        (lambda a: np.fft.fftn(a, axes=(0, 0)), "repeats an axis"),
        (lambda a: np.polyval(a[0], np.poly1d([1, 2])), "poly1d"),
        (lambda a: np.polymul(a[0], np.poly1d([1, 2])), "poly1d"),
    ],
)
def test_what_is_lacking_is_refused(function, message):
    with pytest.raises((TypeError, ValueError), match=message):
        function(lifted(SQUARE))


@pytest.mark.parametrize(
    ("function", "array"),
    [
        (linalg.cond, np.zeros((2, 2))),
        (lambda a: linalg.cond(a, 1), ONES),
        (linalg.slogdet, ONES),
        (linalg.matrix_rank, ONES[0]),
        (linalg.eigvalsh, np.array([[1, np.nan], [2, 3]])),
        (lambda a: linalg.lstsq(a, ONES)[1], ONES[:, :2]),
        (lambda a: linalg.solve(a, a[0]), np.float32([[1, 1], [1, 1 + 2e-7]])),
        (lambda a: linalg.matrix_power(a, 70), np.ones((2, 2), bool)),
        (lambda a: np.dot(a, a), np.full(3, 100, np.int8)),
        (lambda a: np.fft.fftn(a, axes=()), ONES),
        (np.roots, np.zeros(3)),
    ],
)
def test_edges_are_numpys(function, array):
    np.testing.assert_allclose(function(lifted(array)), function(array), atol=1e-12)


def test_a_null_space_has_first_and_second_derivatives():
    def by_svd(a):
        return (linalg.svd(a).Vh[-1] @ SQUARE[0]) ** 2

    def by_cross(a):
        normal = np.cross(a[0], a[1])
        return (normal @ SQUARE[0]) ** 2 / (normal @ normal)

    for transform in (ag.func.grad, ag.func.hessian):
        np.testing.assert_allclose(transform(by_svd)(WIDE), transform(by_cross)(WIDE))


def test_a_cutoff_that_drops_nothing_allows_equal_singular_values():
    gradient = ag.func.grad(lambda a: (linalg.pinv(a, 0.1) * SQUARE).sum())(np.eye(3))
    np.testing.assert_allclose(gradient, -SQUARE)


def test_zero_coefficients_move_the_roots():
    p = np.array([0.0, 1, -2, 0])
    jacobian = ag.func.jacrev(np.roots)(p)
    zeros = np.roots(p)
    np.testing.assert_allclose(
        jacobian, -np.vander(zeros, 4) / np.polyval(np.polyder(p), zeros)[:, None]
    )


def test_polymul_keeps_leading_zeros():
    assert np.polymul(lifted([0, 2]), [1, 3]).tolist() == [0, 2, 6]


def test_a_poor_fit_warns_at_the_callers_line():
    with pytest.warns(np.exceptions.RankWarning) as caught:
        np.polyfit(lifted([1.0, 1, 1]), [1, 2, 3], 1)
    assert caught[0].filename == __file__


def test_eigenvalues_are_real_under_vmap_as_for_a_stack():
    stack = np.stack([SQUARE + SQUARE.T, np.diag([1.0, 2, 3])])
    got, expected = ag.vmap(linalg.eigvals)(stack), linalg.eigvals(stack)
    np.testing.assert_allclose(np.sort(got), np.sort(expected), strict=True)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_a_long_convolution_is_summed_in_parts(mode, monkeypatch):
    monkeypatch.setattr(convolution, "_MOST_PRODUCTS", 40)
    a, v = rng.standard_normal(20), rng.standard_normal(7)
    np.testing.assert_allclose(np.convolve(lifted(a), v, mode), np.convolve(a, v, mode))
    by_a, by_v = ag.func.jacrev(lambda a, v: np.convolve(a, v, mode), (0, 1))(a, v)
    np.testing.assert_allclose(by_a.T, [np.convolve(unit, v, mode) for unit in np.eye(20)])
    np.testing.assert_allclose(by_v.T, [np.convolve(a, unit, mode) for unit in np.eye(7)])
