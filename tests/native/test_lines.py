"""Reductions, scans and sorting along any dimension."""

import contextlib
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import autograd_core as ag
from autograd_core.backends.cpu.native import reductions, sorting
from tests.native.comparison import (
    assert_matches_float64,
    laid_out,
    never_declining,
    normal,
    unreachable,
)

# Shape, dimension, layout and threads: rows and columns, each short, ragged, and cut into parts.
LINES = [
    ((1,), 0, "dense", 1),
    ((7, 13), 1, "spaced", 1),
    ((130, 70), 1, "reversed", 2),
    ((2, 40_003), 1, "dense", 8),
    ((5, 9, 3), 1, "flipped", 1),
    ((9001, 5), 0, "dense", 3),
    ((70, 1043), 0, "dense", 8),
    ((3, 150, 130), 1, "dense", 2),
]


@pytest.fixture(params=LINES, ids=str)
def lines(request):
    shape, dim, layout, threads = request.param
    ag.set_num_threads(threads)
    return normal(0, *shape), dim, layout


def with_ties_and_special_values(x):
    special = np.float32([np.nan, -np.nan, np.inf, -np.inf, -0.0])
    chosen = np.random.default_rng(1).choice(special, x.shape)
    return np.where(normal(2, *x.shape) > 2, chosen, (4 * x).round())


@pytest.mark.parametrize(
    ("function", "fused"),
    [
        (ag.sum, None),
        (lambda x, dim: x.clamp(max=1).amax(dim), "extreme_backward"),
        (ag.amin, "extreme_backward"),
        (lambda x, dim: (x + 3).var(dim, correction=0), "spread"),
        (lambda x, dim: x.std(dim, correction=0.5, keepdim=True), "spread"),
        (lambda x, dim: x.norm(2, dim), "length"),
        (ag.logsumexp, "logsumexp"),
        (ag.softmax, "softmax_backward"),
        (ag.log_softmax, "log_softmax_backward"),
        (ag.cumsum, "cumsum_backward"),
        (lambda x, dim: (1 + x / 256).cumprod(dim), None),
        (lambda x, dim: (1 + x / 256).prod(dim), "prod_backward"),
        (lambda x, dim: (1 + x / 256).masked_fill(x > 2.5, 0).prod(dim), "prod_backward"),
        (ag.logcumsumexp, None),
    ],
)
def test_values_and_gradients(function, fused, lines):
    x, dim, layout = lines
    x = (x * 1024).round() / 1024  # So that the inputs above are exact in float32.
    with never_declining(fused) if fused else contextlib.nullcontext():
        assert_matches_float64(lambda x: function(x, dim), [x], layout=layout, tolerance=5e-5)


@pytest.mark.parametrize("name", ["amax", "amin", "argmax", "argmin"])
def test_extremes_are_the_first_nan_or_the_first_best(name, lines):
    x, dim, layout = lines
    for values in x.round(), with_ties_and_special_values(x), np.full_like(x, -np.inf):
        given = laid_out(values, layout if name.startswith("arg") else "dense")
        got = reductions.REPLACEMENTS[name](unreachable, given, (dim - x.ndim,), True)
        assert_array_equal(got, getattr(np, name)(values, dim, keepdims=True), strict=True)


@pytest.mark.parametrize("descending", [False, True])
def test_sorting_is_stable_for_any_count(descending, lines):
    x, dim, layout = lines
    for values in x, with_ties_and_special_values(x), np.zeros_like(x), np.sort(x, dim):
        keys = np.nan_to_num(values, nan=1e3, posinf=1e2, neginf=-1e2)
        expected = np.argsort(-keys if descending else keys, dim, stable=True)
        for count in {min(each, x.shape[dim]) for each in (1, 5, 300, x.size)}:
            arguments = laid_out(values, layout), dim - x.ndim, count, descending
            got = sorting.REPLACEMENTS["argsort"](unreachable, *arguments)
            assert_array_equal(got, expected.take(range(count), dim), strict=True)


@pytest.mark.parametrize("dim", [0, 1])
def test_special_lines(dim):
    inf, nan = math.inf, math.nan
    rows = np.float32([[-inf, -inf, -inf], [0, inf, 1], [0, nan, 1], [-inf, 0, 1], [90, -90, 0]])
    x = rows if dim else rows.T.copy()
    for function in ag.logsumexp, ag.softmax, ag.log_softmax, ag.amax, ag.var, ag.cumsum:
        assert_matches_float64(lambda x, function=function: function(x, dim), [x])


def test_a_constant_line_has_no_spread_and_no_gradient():
    x = ag.full((3, 1001), 0.1, requires_grad=True)
    deviations = x.std(1)
    deviations.sum().backward()
    assert not deviations.any() and not x.grad.any()


def test_compiled_steps_run_them_natively():
    def step(x):
        y = x.cumsum(0).softmax(0).sort(1).values
        (y.amax(1) + y.std(1) + y.logsumexp(1)).sum().backward()
        return y.argmin(0)

    eager, planned = (ag.from_numpy(normal(0, 20, 30)).requires_grad_() for _ in range(2))
    compiled = ag.compile(step, fullgraph=True)
    assert compiled(planned).equal(step(eager)) and ag.allclose(planned.grad, eager.grad, atol=1e-6)
    assert " 0 of them run from Python" in compiled.explain()
