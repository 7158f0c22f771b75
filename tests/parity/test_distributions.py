"""Distributions against PyTorch's: every deterministic method, and its gradients."""

import importlib
import inspect
import itertools

import numpy as np
import pytest

import autograd_core as ag
from tests.distributions.cases import CASES, inputs

torch = pytest.importorskip("torch")

ATTRIBUTES = "mean mode variance stddev probs logits covariance_matrix precision_matrix scale_tril"
METHODS = {
    **{name: lambda d, x, name=name: getattr(d, name) for name in ATTRIBUTES.split()},
    "entropy": lambda d, x: d.entropy(),
    "perplexity": lambda d, x: d.perplexity(),
    "log_prob": lambda d, x: d.log_prob(x),
    "cdf": lambda d, x: d.cdf(x),
    "icdf": lambda d, x: d.icdf(x.cos() * 0.4 + 0.5),
    "enumerate_support": lambda d, x: d.enumerate_support(),
    "unexpanded_support": lambda d, x: d.enumerate_support(expand=False),
    "support": lambda d, x: d.support.check(x - 1),
    "expanded": lambda d, x: d.expand((4, *d.batch_shape)).log_prob(x[0]),
}


def build(lib, name, seed=0):
    leaves = lib.tensor(inputs(seed), requires_grad=True)
    return CASES[name](lib.distributions, *leaves), leaves


def outcome(lib, leaves, function, *args):
    """Return the result and the gradients of its finite part, as far as they are implemented."""
    found = []
    try:
        result = function(*args)
        found.append(result)
        finite = result[result.isfinite()]
        total = (finite * lib.arange(1, len(finite) + 1)).sum() + sum(0 * x.sum() for x in leaves)
        found += lib.autograd.grad(total, leaves, retain_graph=True)
    except (NotImplementedError, AttributeError):
        pass
    return [each.detach().numpy() for each in found]


def assert_same(ours, theirs, label):
    assert len(ours) == len(theirs), label
    for own, other in zip(ours, theirs, strict=True):
        if own.shape == other.shape == (3, 2, 3):  # PyTorch's masks let NaN into some gradients.
            other = np.where(np.isnan(other), own, other)
        # PyTorch's trigamma has nine digits.
        np.testing.assert_allclose(own, other, 1e-7, 1e-7, err_msg=label, strict=True)


@pytest.mark.parametrize("name", CASES)
def test_methods_and_their_gradients(name):
    draws = build(ag, name)[0].sample((4,)).numpy()
    for label, method in METHODS.items():
        results = []
        for lib in ag, torch:
            d, leaves = build(lib, name)
            x = lib.tensor(draws, requires_grad=d.has_rsample and "uniform" not in name)
            results.append(outcome(lib, [leaves, x][: 1 + x.requires_grad], method, d, x))
        assert_same(*results, label)


@pytest.mark.parametrize("name", CASES)
def test_descriptions(name):
    def described(d):
        draws = d.expand((4, *d.batch_shape)).sample((5, 1))
        support = type(d.support).__name__, d.support.is_discrete, d.support.event_dim
        flags = d.has_rsample, d.has_enumerate_support, list(d.arg_constraints)
        return d.batch_shape, d.event_shape, draws.shape, draws.numpy().dtype, support, flags

    (ours, _), (theirs, _) = build(ag, name), build(torch, name)
    if "mixture" not in name:  # PyTorch's caches the logits of its weights.
        assert repr(ours).replace("autograd_core", "torch") == repr(theirs)
    assert described(ours) == described(theirs)


def test_every_pair_has_pytorchs_divergence_or_none():
    built = {
        lib: [{name: build(lib, name, seed) for name in CASES} for seed in (1, 2)]
        for lib in (ag, torch)
    }
    implemented = 0
    for first, second in itertools.product(CASES, repeat=2):
        results = []
        for lib, (ps, qs) in built.items():
            (p, leaves_p), (q, leaves_q) = ps[first], qs[second]
            results.append(
                outcome(lib, [leaves_p, leaves_q], lib.distributions.kl_divergence, p, q)
            )
        assert_same(*results, f"{first} to {second}")
        implemented += bool(results[0])
    assert implemented == 89


def test_import_paths_and_signatures():
    def parameters(function):
        return [
            (each.name, each.default) for each in inspect.signature(function).parameters.values()
        ]

    for name in set(ag.distributions.__all__) - {"identity_transform"}:
        ours, theirs = getattr(ag.distributions, name), getattr(torch.distributions, name)
        home = importlib.import_module(theirs.__module__.replace("torch", "autograd_core"))
        assert getattr(home, name) is ours
        assert parameters(ours) == parameters(theirs), name
