import math

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.cuda.comparison import (
    FLOATS,
    assert_close,
    assert_matches_float64,
    laid_out,
    normal,
    own_calls,
    thread_orders,
)

# A thread for each line, a warp for each, and both with lines that are cut into stretches.
LINES = [((70, 5), 1), ((9, 203), 1), ((2, 90, 3), 1), ((2, 9001), 1), ((3001, 2), 0)]


def assert_equals_numpy(function, x, kernel, layout="dense"):
    expected = function(x.to("numpy")).cpu().double().numpy()
    with own_calls() as made:
        for _ in thread_orders():
            ours = function(laid_out(x.cuda(), layout))
            np.testing.assert_array_equal(ours.cpu().double().numpy(), expected, strict=True)
    assert kernel in {call.name for call in made}


def with_ties(*shape):
    return ag.tensor(normal(0, *shape)).mul(2).round().clamp(-3, 3)


@pytest.mark.parametrize("function", [ag.amax, ag.argmax, ag.argmin])
@pytest.mark.parametrize(("shape", "dim"), LINES)
def test_extremes_with_ties_and_nans(function, shape, dim):
    x = with_ties(*shape)
    x.movedim(dim, -1)[0, ..., shape[dim] // 2 :: 2] = math.nan
    assert_equals_numpy(lambda x: function(x, dim), x, "find_extremes", "shifted")


def test_a_tie_goes_to_the_unaligned_start_of_a_row():
    x = ag.full((4, 203), -math.inf)
    x[:, 1:] = 0.0
    x[:, 1] = -0.0
    assert_equals_numpy(lambda x: x.argmax(1), x, "find_extremes")


@pytest.mark.parametrize("dims", [None, (0, 2), (0, 1), (1, 3)])
@pytest.mark.parametrize("layout", ["dense", "reversed", "flipped"])
def test_extremes_over_several_dimensions(dims, layout):
    x = ag.tensor(normal(0, 3, 4, 5, 2))
    assert_equals_numpy(lambda x: ag.amin(x, dims, keepdim=True), x, "find_extremes", layout)


@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.float64, ag.int8, ag.int64])
def test_extremes_of_each_dtype(dtype):
    x = ag.tensor(normal(0, 9, 203)).mul(20).to(dtype)
    assert_equals_numpy(lambda x: x.amax(1) + x.argmax(1).double(), x, "find_extremes")


@pytest.mark.parametrize("function", [ag.any, ag.all])
def test_any_and_all(function):
    x = ag.tensor(normal(0, 9, 203)) > 2.7
    assert_equals_numpy(lambda x: function(ag.cat([x, ~x]), 1), x, "find_extremes")


@pytest.mark.parametrize("dtype", [ag.int8, ag.int32, ag.int64])
def test_integer_sums_wrap_round(dtype):
    x = ag.full((3, 50), ag.iinfo(dtype).max - 5, dtype=dtype)
    assert_equals_numpy(lambda x: x.sum(1, dtype=dtype), x, "loop_sum")


@pytest.mark.parametrize(("shape", "dim"), LINES)
def test_running_sums(shape, dim):
    assert_matches_float64(lambda x: x.cumsum(dim), [normal(0, *shape)], ag.float32, "running_sums")


@pytest.mark.parametrize("dtype", [ag.bfloat16, ag.int64])
def test_running_sums_of_other_dtypes(dtype):
    assert_equals_numpy(lambda x: x.cumsum(1), with_ties(2, 2101).to(dtype), "running_sums")


def test_a_running_sum_keeps_small_terms():
    x = ag.tensor([2.0**24, *[1.0] * 8])
    assert_equals_numpy(lambda x: x.cumsum(0), x, "running_sums")


@pytest.mark.parametrize(("dim", "size", "step"), [(1, 3, 1), (1, 2, 3), (2, 4, 2), (0, 2, 1)])
def test_the_gradient_of_windows(dim, size, step):
    x = normal(0, 2, 9, 7)
    assert_matches_float64(lambda x: x.unfold(dim, size, step), [x], ag.float32, "fold")


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("reduction", ["mean", "sum"])
def test_squared_error(dtype, reduction):
    assert_matches_float64(
        lambda x, y: F.mse_loss(x, y, reduction=reduction),
        [normal(0, 9, 40), normal(1, 9, 40)],
        dtype,
        "loop_error",
    )


def test_metrics_masks_and_positions_are_one_graph():
    def step(x, labels):
        positions = (x > 0).cumsum(1) + ag.arange(9000, device=x.device)[-5:]
        loss = x.logsumexp(1).sum() + x.unfold(1, 2, 1).amax(2).sum() + F.mse_loss(x, x.flip(0))
        correct = (x.argmax(1) == labels).sum()
        return loss, *ag.autograd.grad(loss, x), correct, positions, x.isfinite().all(), *x.min(1)

    compiled, labels = ag.compile(step), ag.tensor([0, 1, 2, 3, 4, 0])
    for seed in range(3):
        x = ag.tensor(normal(seed, 6, 5))
        ours = compiled(x.cuda().requires_grad_(), labels.cuda())
        for pair in zip(ours, step(x.double().requires_grad_(), labels), strict=True):
            assert_close(*pair, 1e-5)
    assert "(Python)" not in compiled.explain()
