"""Many small calls in one compiled function, which then costs one build."""

import numpy as np

import autograd_core as ag
from autograd_core import _trees


def _tensors_in(tree):
    return [each for each in _trees.leaves(tree) if ag.is_tensor(each)]


def _differentiate(results):
    tracked = [each for each in _tensors_in(results) if each.requires_grad]
    seeds = [(ag.arange(each.numel()) % 7 - 2.5).view(each.shape).to(each) for each in tracked]
    if tracked:
        ag.autograd.backward(tracked, seeds)


def assert_alike(got, expected, tolerance, label=""):
    assert (got is None) == (expected is None), label
    if got is not None:
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype), label
        assert got.requires_grad == expected.requires_grad, label
        assert got.stride() == expected.stride() or not expected.is_contiguous(), label
        tolerance = 2e-2 if got.dtype.is_half else tolerance
        got, expected = (
            each.detach().to(ag.complex128).numpy(force=True) for each in (got, expected)
        )
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        np.testing.assert_allclose(got, expected, tolerance, tolerance * scale, err_msg=label)


def assert_all_compile(calls, where):
    """`calls` maps a label to a function and what makes its inputs. Backward runs `where`."""
    functions = [function for function, _ in calls.values()]

    def run_all(inputs):
        results = [_tensors_in(each(*given)) for each, given in zip(functions, inputs, strict=True)]
        if where == "outside":
            return results
        _differentiate(results)
        return _trees.map_leaves(ag.detach, results)

    def observe(function):
        ag.manual_seed(1)
        inputs = [make() for _, make in calls.values()]
        results = function(inputs)
        if where == "outside":
            _differentiate(results)
        pairs = zip(results, inputs, strict=True)
        return [[*made, *given, *(each.grad for each in given)] for made, given in pairs]

    expected, got = observe(run_all), observe(ag.compile(run_all, fullgraph=True))
    for label, own, reference in zip(calls, got, expected, strict=True):
        for pair in zip(own, reference, strict=True):
            assert_alike(*pair, 2e-4, label)
