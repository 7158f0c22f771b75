"""Validation, edge cases, subclasses, devices and transforms."""

import math

import numpy as np
import pytest
from scipy import stats

import autograd_core as ag
from autograd_core import distributions as D
from autograd_core.distributions import constraints
from tests.distributions.cases import CASES, inputs

T = ag.tensor
close = ag.testing.assert_close


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: D.Normal(0, -1), r"Normal: the parameter scale .* GreaterThan\(lower_bound=0.0\)"),
        (lambda: D.Normal(math.nan, 1), "parameter loc"),
        (lambda: D.Normal([0.0], 1), "got a list"),
        (lambda: D.Normal(0, 1).log_prob(0.5), "pass a tensor"),
        (lambda: D.Normal(ag.zeros(2), 1).log_prob(ag.zeros(3)), "broadcast"),
        (lambda: D.Uniform(1, 1), "parameter low"),
        (lambda: D.Uniform(0, 1).log_prob(T(2.0)), "value"),
        (lambda: D.Beta(1, 0), "concentration0"),
        (lambda: D.Geometric(0.0), "probs"),
        (lambda: D.Bernoulli(), "either probs or logits"),
        (lambda: D.Bernoulli(0.5).log_prob(T(0.5)), "Boolean"),
        (lambda: D.Poisson(1).log_prob(T(0.5)), "Integer"),
        (lambda: D.Categorical(T(1.0)), "dimensions"),
        (lambda: D.Categorical(T([2.0, -1.0])), "Simplex"),
        (lambda: D.Categorical(logits=T([-math.inf] * 2)), "logits"),
        (lambda: D.Categorical(ag.ones(2)).log_prob(T(2)), "upper_bound=1"),
        (lambda: D.OneHotCategorical(ag.ones(2)).log_prob(ag.ones(2)), "OneHot"),
        (lambda: D.Dirichlet(ag.ones(2)).log_prob(ag.ones(1)), "event_shape"),
        (lambda: D.MultivariateNormal(ag.zeros(2), ag.ones(2, 2)), "positive-definite"),
        (lambda: D.MultivariateNormal(ag.zeros(2), ag.ones(2, 2).tril()), "Symmetric"),
        (lambda: D.Normal(ag.zeros(3), 1).expand((2, -1)), "negative"),
        (lambda: D.MultivariateNormal(ag.zeros(2), scale_tril=ag.ones(2, 2)), "LowerCholesky"),
        (lambda: D.MultivariateNormal(ag.zeros(2), ag.eye(3)), r"must end with \(2, 2\)"),
        (lambda: D.Independent(D.Normal(0, 1), 1), "from 0 to 0"),
        (lambda: D.MixtureSameFamily(D.Categorical(ag.ones(2)), D.Normal(0, 1)), "last size"),
        (lambda: D.TanhTransform(cache_size=2), "0 or 1"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_without_validation_only_impossible_draws_are_refused(monkeypatch):
    monkeypatch.setattr(D.Distribution, "_validate_args", True)  # So that it is put back.
    D.Distribution.set_default_validate_args(False)
    assert D.Uniform(0, 1).expand((1,)).log_prob(T(2.0)) == -math.inf
    with pytest.raises(ValueError, match="scale"):
        D.Normal(0, -1, validate_args=True)
    with pytest.raises(RuntimeError, match="NaN"):
        D.Categorical(T([math.nan, 1.0])).sample()
    with pytest.raises(ag.linalg.LinAlgError, match="positive-definite"):
        D.MultivariateNormal(ag.zeros(2), -ag.eye(2))


def test_masked_actions_leave_gradients_finite():
    logits = T([0.0, -math.inf, 1.0], requires_grad=True)
    d, other = D.Categorical(logits=logits), D.Categorical(logits=logits + T([1.0, 0.0, 0.0]))
    kept = logits.detach()[::2].requires_grad_()
    short, other_short = D.Categorical(logits=kept), D.Categorical(logits=kept + T([1.0, 0.0]))
    (5 * d.entropy() + D.kl_divergence(d, other)).backward()
    (5 * short.entropy() + D.kl_divergence(short, other_short)).backward()
    close(logits.grad, T([kept.grad[0].item(), 0, kept.grad[1].item()]))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: D.kl_divergence(D.Bernoulli(0.5), D.Bernoulli(logits=30)), 15 - math.log(2)),
        (lambda: D.kl_divergence(D.Bernoulli(0.5), D.Bernoulli(1.0)), math.inf),
        (lambda: D.kl_divergence(*map(D.Categorical, T([[1.0, 1], [1, 0]]))), math.inf),
        (lambda: D.kl_divergence(D.Poisson(0), D.Poisson(2)), 2),
        (lambda: D.Bernoulli(logits=math.inf).log_prob(T(True)), 0),
        (lambda: D.Geometric(1.0).log_prob(T(0.0)), 0),
        (lambda: D.Normal(0, 1).cdf(T(-10.0)), stats.norm.cdf(-10)),
        (lambda: D.Normal(T(0), 0.5).entropy(), stats.norm(0, 0.5).entropy()),
        (lambda: D.Gamma(1e7, 1).log_prob(T(1e7)), stats.gamma(1e7).logpdf(1e7)),
        (lambda: D.Poisson(1e7).log_prob(T(1e7)), stats.poisson(1e7).logpmf(1e7)),
        (lambda: D.StudentT(1e7).entropy(), stats.norm.entropy()),
        (lambda: ag.func.grad(D.Laplace(0, 1).cdf)(T(0.0)), 0.5),
        (lambda: D.AffineTransform(0, T(2.0), 1).log_abs_det_jacobian(*ag.ones(2, 3)), math.log(8)),
    ],
)
def test_edges_in_float32(call, expected):
    assert call().dtype is ag.float32
    assert call().item() == pytest.approx(expected, rel=1e-5, abs=0)


def test_a_cache_inverts_a_result_that_has_rounded_to_one():
    x, cached = T(20.0), D.ComposeTransform([D.TanhTransform(), D.AffineTransform(0, 2)], 1)
    assert cached.inv(cached(x)) is x
    assert D.TanhTransform().inv(x.tanh()) == math.inf


def test_a_subclass_gets_entropy_and_divergence_from_its_normalizer():
    class Waiting(D.ExponentialFamily):
        arg_constraints = property(lambda self: {"rate": constraints.positive})
        _natural_params = property(lambda self: (-self.rate,))
        _mean_carrier_measure = 0

        def __init__(self, rate):
            self.rate = rate
            super().__init__(rate.shape)

        def _log_normalizer(self, x):
            return -(-x).log()

    def measures(kind):
        rate = T([0.5, 3.0], requires_grad=True)
        found = kind(rate).entropy() + D.kl_divergence(kind(rate), kind(rate.flip(0) + 1))
        return found, *ag.autograd.grad(found.sum(), rate)

    close(measures(Waiting), measures(D.Exponential))
    with pytest.raises(NotImplementedError, match="expand"):
        Waiting(T(1.0)).expand((2,))


def test_the_nearest_registered_divergence_is_used():
    class Wide(D.Normal):
        def __init__(self):
            super().__init__(0, 2)

    assert D.kl_divergence(Wide(), Wide()) == 0
    D.register_kl(Wide, D.Normal)(lambda p, q: "left")
    D.register_kl(D.Normal, Wide)(lambda p, q: "right")
    assert D.kl_divergence(D.Normal(0, 1), Wide()) == "right"
    with pytest.warns(RuntimeWarning, match=r"register_kl\(Wide, Wide\)"):
        assert D.kl_divergence(Wide(), Wide()) == "left"
    with pytest.raises(NotImplementedError, match="must define expand"):
        Wide().expand((2,))


@pytest.mark.parametrize("name", CASES)
def test_vmap_gives_each_example_its_own_draw_and_gradient(name):
    def score(leaves, x):
        return CASES[name](D, *leaves).log_prob(x).sum()

    batch = T(np.stack([inputs(0), inputs(0), inputs(1)]))
    draws = ag.vmap(lambda x: CASES[name](D, *x).sample((9,)), randomness="different")(batch)
    assert not draws[0].equal(draws[1])
    grad = ag.func.grad(score)
    close(ag.vmap(grad)(batch, draws)[2], grad(batch[2], draws[2]))


def test_a_compiled_step_draws_afresh_and_still_validates():
    def step(scale):
        return D.Normal(0, scale).rsample()

    fast, scale = ag.compile(step, fullgraph=True), ag.ones(8)
    expected = [step(scale) for _ in range(3)]
    ag.manual_seed(0)
    close([fast(scale) for _ in range(3)], expected)
    with pytest.raises(RuntimeError, match="Normal: the parameter scale"):
        fast(-scale)


def test_a_device_draws_as_the_cpu_does_and_reports_bad_parameters(device):
    def draws(device):
        ag.manual_seed(0)
        return D.Exponential(ag.ones(5, device=device)).sample().cpu()

    close(draws(device), draws("cpu"))
    with pytest.raises((ValueError, RuntimeError), match="Exponential: the parameter rate"):
        D.Exponential(ag.zeros(5, device=device)).rate.cpu()
