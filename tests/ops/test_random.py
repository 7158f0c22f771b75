"""Random numbers: NumPy's Philox stream, on every device and in every layout."""

import numpy as np
import pytest
from scipy import stats

import autograd_core as ag
from tests.ops.arrays import assert_close, assert_equal, values_of

SIGNIFICANCE = 1e-3
COUNT = 20_000


@pytest.mark.parametrize("dtype", [ag.float32, ag.float64], ids=str)
@pytest.mark.parametrize("seed", [0, 12345, 2**64 - 1])
def test_rand_is_the_philox_stream(seed, dtype, any_device):
    expected = np.random.Generator(np.random.Philox(key=seed)).random(1029, dtype.numpy)
    ag.manual_seed(seed)
    assert_equal(ag.rand(16, dtype=dtype, device=any_device), expected[:16])
    assert ag.rand(0, device=any_device).shape == (0,)
    assert_equal(ag.rand(1013, dtype=dtype, device=any_device), expected[16:])


def test_randint_takes_the_raw_bits(any_device):
    bits = np.random.Philox(key=0).random_raw(50)
    assert_equal(ag.randint(-3, 4, (50,), device=any_device), (bits % 7).astype(np.int64) - 3)


DRAWS = {
    "randn": lambda device: ag.randn(3, 5, device=device),
    "complex": lambda device: ag.randn(3, dtype=ag.complex128, device=device),
    "randperm": lambda device: ag.randperm(20, device=device),
    "uniform_": lambda device: ag.empty(9, device=device).uniform_(-2, 3),
    "bernoulli_": lambda device: ag.empty(20, device=device).bernoulli_(0.3),
    "multinomial": lambda device: ag.arange(9.0, device=device).multinomial(4),
    "with replacement": lambda device: ag.arange(9.0, device=device).multinomial(20, True),
}


@pytest.mark.parametrize("name", DRAWS)
def test_devices_agree(name, any_device):
    expected = values_of(DRAWS[name]("numpy"))
    ag.manual_seed(0)
    assert_close(DRAWS[name](any_device), expected)


@pytest.mark.parametrize(
    "fill",
    [ag.rand_like, ag.randn_like, ag.Tensor.uniform_, ag.Tensor.normal_, ag.Tensor.bernoulli_],
)
def test_values_do_not_depend_on_layout(fill, device):
    expected = values_of(fill(ag.empty(3, 5, device=device)))
    ag.manual_seed(0)
    transposed = fill(ag.empty(5, 3, device=device).T)
    assert transposed.stride() == (1, 3)
    assert_equal(transposed, expected)


def test_state_resumes_a_stream_and_generators_are_independent():
    ag.rand(3)
    state = ag.get_rng_state()
    expected = ag.randn(5).tolist()
    ag.set_rng_state(state)
    assert ag.randn(5, generator=ag.Generator().set_state(state)).tolist() == expected
    assert ag.randn(5).tolist() == expected
    assert ag.randn(5).tolist() != expected


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (lambda: ag.randn(COUNT), stats.norm()),
        (lambda: ag.randn(COUNT, dtype=ag.bfloat16), stats.norm()),
        (lambda: ag.randn(COUNT, dtype=ag.complex64).imag, stats.norm(0, 0.5**0.5)),
        (lambda: ag.randn(COUNT, 2).sum(1), stats.norm(0, 2**0.5)),
        (lambda: ag.rand(COUNT, dtype=ag.float16), stats.uniform()),
        (lambda: ag.empty(COUNT).normal_(3, 2), stats.norm(3, 2)),
        (lambda: ag.empty(COUNT).uniform_(-2, 3), stats.uniform(-2, 5)),
    ],
)
def test_continuous_distributions(draw, distribution):
    assert stats.kstest(draw().double().numpy(), distribution.cdf).pvalue > SIGNIFICANCE


WEIGHTS = ag.tensor([0.0, 1, 2, 0, 7, 0])


@pytest.mark.parametrize(
    ("draw", "chances"),
    [
        (lambda: ag.randint(5, (COUNT,)), [0.2] * 5),
        (lambda: ag.full((COUNT,), 0.3).bernoulli().long(), [0.7, 0.3]),
        (lambda: ag.stack([ag.randperm(4)[1] for _ in range(500)]), [0.25] * 4),
        (lambda: WEIGHTS.multinomial(COUNT, True), [0, 0.1, 0.2, 0, 0.7]),
        (lambda: WEIGHTS.expand(COUNT, -1).multinomial(3)[:, 0], [0, 0.1, 0.2, 0, 0.7]),
    ],
)
def test_discrete_distributions(draw, chances):
    counts, chances = np.bincount(draw().numpy()), np.array(chances)
    np.testing.assert_array_equal(counts > 0, chances > 0)
    expected = chances[chances > 0] * counts.sum()
    assert stats.chisquare(counts[chances > 0], expected).pvalue > SIGNIFICANCE


def test_draws_without_replacement_are_distinct():
    assert sorted(ag.randperm(50).tolist()) == list(range(50))
    assert sorted(WEIGHTS.multinomial(3).tolist()) == [1, 2, 4]


@pytest.mark.parametrize("dtype", [ag.float16, ag.bfloat16], ids=str)
def test_half_precision_rand_stays_below_1(dtype):
    assert ag.rand(COUNT, dtype=dtype).max() < 1


@pytest.mark.parametrize(("fill", "draw"), [("uniform_", ag.rand), ("normal_", ag.randn)])
def test_a_large_tensor_is_filled_with_the_values_of_one_draw(fill, draw):
    first, second = (ag.Generator().manual_seed(3) for _ in range(2))
    weight = ag.empty(1031, 1021, requires_grad=True)
    with ag.no_grad():
        getattr(weight, fill)(generator=first)
    ag.testing.assert_close(weight.detach(), draw(1031, 1021, generator=second))
    assert ag.equal(first.get_state(), second.get_state())
