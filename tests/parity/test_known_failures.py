"""Where an operator disagrees with PyTorch's samples, its own answer is the right or a valid one.

test_losses.py shows the same for `ctc_loss`.
"""

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")
FACTOR = np.array([[2.0, 0.7], [0.5, 1.5]])


@pytest.mark.parametrize(
    "function",
    [lambda x: x.cholesky_inverse(), lambda x: x.new_ones(2, 1).cholesky_solve(x)],
    ids=["cholesky_inverse", "cholesky_solve"],
)
def test_the_triangle_that_is_not_read_has_no_derivative(function):
    ours, theirs = (lib.tensor(FACTOR, requires_grad=True) for lib in (ag, torch))
    assert ag.autograd.gradcheck(function, ours, check_forward_ad=True)
    assert not torch.autograd.gradcheck(function, theirs, raise_exception=False)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_scattered_product_of_one_factor_has_a_slope_of_one():
    def slope(lib):
        def product(x):
            return lib.ones(()).scatter_reduce(0, lib.tensor(0), x, "prod", include_self=False)

        return lib.func.jvp(product, (lib.tensor(3.0),), (lib.tensor(1.0),))[1].item()

    assert (slope(ag), slope(torch)) == (1, 0)


def test_any_completion_of_the_singular_vectors_is_valid():
    matrix = np.random.default_rng(0).standard_normal((3, 5))
    ours, theirs = (lib.linalg.svd(lib.tensor(matrix)).Vh[3:].numpy() for lib in (ag, torch))
    np.testing.assert_allclose(ours.T @ ours, theirs.T @ theirs, atol=1e-12)
    np.testing.assert_allclose(ours @ ours.T, np.eye(2), atol=1e-12)
