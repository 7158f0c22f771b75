"""Distributions against SciPy's, and what every new tensor takes from its model."""

import numpy as np
import pytest
from scipy import stats

import autograd_core as ag

COUNT = 20_000
LIKES = sorted(name for name in ag.__all__ if name.endswith("_like"))


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda: ag.uniform(-2, 3, (COUNT,)), stats.uniform(-2, 5)),
        (lambda: ag.uniform_like(ag.empty(COUNT), 1, 2), stats.uniform(1, 1)),
        (lambda: ag.normal(1, 3, shape=(COUNT,)), stats.norm(1, 3)),
        (lambda: ag.normal(ag.ones(COUNT), ag.tensor(3.0)), stats.norm(1, 3)),
        (lambda: ag.normal_like(ag.empty(COUNT), 1, 3), stats.norm(1, 3)),
        (lambda: ag.empty(COUNT).exponential_(4), stats.expon(0, 0.25)),
        (lambda: ag.empty(COUNT).cauchy_(1, 2), stats.cauchy(1, 2)),
        (lambda: ag.empty(COUNT).log_normal_(), stats.lognorm(2, 0, np.e)),
    ],
)
def test_continuous_distributions(draw, expected):
    assert stats.kstest(draw().numpy(), expected.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda: ag.empty(COUNT).long().geometric_(0.3), stats.geom(0.3)),
        (lambda: ag.empty(COUNT).random_(-2, 5), stats.randint(-2, 5)),
        (lambda: ag.empty(COUNT).char().random_(), stats.randint(0, 128)),
        (lambda: ag.randint_like(ag.empty(COUNT), high=6), stats.randint(0, 6)),
    ],
)
def test_discrete_distributions(draw, expected):
    values, counts = np.unique(draw().numpy(), return_counts=True)
    assert expected.pmf(values).all()
    np.testing.assert_allclose(counts.cumsum() / COUNT, expected.cdf(values), atol=0.015)


def test_poisson_counts_are_the_exact_quantiles_of_normal_draws():
    rates = ag.logspace(-3, 6, COUNT, dtype=ag.float64)
    counts = ag.poisson(rates, ag.Generator().manual_seed(1))
    scores = ag.randn_like(rates, generator=ag.Generator().manual_seed(1))
    np.testing.assert_array_equal(counts, stats.poisson(rates.numpy()).ppf(stats.norm.cdf(scores)))


def test_draws_by_tensors_need_no_host_read():
    def draws(x):
        return ag.poisson(x), ag.normal(x, x), x.bernoulli(), x.multinomial(1, True)

    batched = ag.vmap(draws, randomness="different")
    compiled = ag.compile(batched, fullgraph=True)
    for x in ag.rand(2, 3, 4, device="numpy"):
        ag.seed(1)
        expected = batched(x)
        ag.seed(1)
        ag.testing.assert_close(compiled(x), expected)


def test_seed():
    chosen = ag.seed()
    first = ag.rand(3)
    assert ag.seed(chosen) == chosen == ag.initial_seed() != ag.Generator().seed()
    assert ag.equal(ag.rand(3), first)


@pytest.mark.parametrize("name", LIKES)
@pytest.mark.parametrize("dtype", [ag.float16, ag.float64])
def test_every_like_keeps_shape_dtype_and_device(name, dtype):
    arguments = [3] if name in ("full_like", "randint_like") else []
    for shape in [(), (1,), (0, 2), (2, 3), (1, 2, 1, 2, 3)]:
        model = ag.empty(shape, dtype=dtype, device="numpy", requires_grad=True)
        out = getattr(ag, name)(model, *arguments)
        assert (out.shape, out.dtype, out.device) == (shape, dtype, model.device)
        assert not out.requires_grad


@pytest.mark.parametrize("endpoint", [False, True])
@pytest.mark.parametrize("steps", [0, 1, 2, 7])
def test_linspace_with_numpy_arguments(steps, endpoint):
    values, step = ag.linspace(-1, 2, steps, endpoint=endpoint, retstep=True, dtype=ag.float64)
    expected, expected_step = np.linspace(-1, 2, steps, endpoint=endpoint, retstep=True)
    np.testing.assert_allclose([*values.tolist(), step], [*expected, expected_step], atol=1e-15)
