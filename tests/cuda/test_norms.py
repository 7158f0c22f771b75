import math
from unittest import mock

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.backends.cuda.calls import distinct_elements
from autograd_core.backends.devices import backend_for
from autograd_core.nn import functional as F
from tests.cuda.comparison import (
    FLOATS,
    TOLERANCES,
    assert_close,
    assert_matches_float64,
    laid_out,
    normal,
    own_calls,
)

pytestmark = pytest.mark.share(0.6)

ONE_PASS, BY_ROWS = "row_norm_backward_and_sums", "row_norm_backward"
PLANES, COLUMNS = "moments_of_planes", "moments_of_columns"


def layer_norm(x, weight=None, bias=None):
    return F.layer_norm(x, x.shape[-1:] if weight is None else weight.shape, weight, bias)


def rms_norm(x, weight=None, bias=None):
    out = F.rms_norm(x, x.shape[-1:] if weight is None else weight.shape, weight, 1e-5)
    return out if bias is None else out + bias.to(x.dtype)


def batch_norm(x, weight=None, bias=None):
    return F.batch_norm(x, None, None, weight, bias, training=True)


def group_norm(x, weight=None, bias=None):
    return F.group_norm(x, 2, weight, bias)


def operands(norm, *shape):
    features = shape[-1 if norm in (layer_norm, rms_norm) else 1]
    return [3 + 2 * normal(0, *shape), normal(1, features), normal(2, features)]


def compiled(function):
    """Return the function as one planned graph on the GPU, and as it is elsewhere."""
    step = ag.compile(function, fullgraph=True)

    def run(*inputs):
        if not inputs[0].is_cuda:
            return function(*inputs)
        out = step(*inputs)
        assert "(Python)" not in step.explain()
        return out

    return run


def with_gradients(norm):
    def run(*inputs):
        out = norm(*inputs)
        leaves = [each for each in inputs if each is not None and each.requires_grad]
        grads = ag.autograd.grad(out, leaves, inputs[0].detach().sin())
        return ag.cat([each.detach().flatten() for each in (out, *grads)])

    return run


@pytest.fixture
def one_processor():
    """Make each block take many rows, as it would of a large array."""
    with mock.patch.object(backend_for("cuda").card, "processors", 1):
        yield


@pytest.mark.parametrize(
    ("norm", "dtype"), [*[(layer_norm, each) for each in FLOATS], (rms_norm, ag.bfloat16)]
)
def test_rows_in_each_dtype(norm, dtype, one_processor):
    assert_matches_float64(norm, operands(norm, 5, 7, 200), dtype, "row_norm", ONE_PASS)


@pytest.mark.parametrize(
    ("norm", "shape", "layout", "kernel"),
    [
        (layer_norm, (150, 3), "reversed", ONE_PASS),
        (layer_norm, (11, 768), "dense", ONE_PASS),
        (layer_norm, (3, 2100), "shifted", BY_ROWS),
        (rms_norm, (1, 2051), "dense", BY_ROWS),
    ],
)
def test_rows_of_each_length(norm, shape, layout, kernel, one_processor):
    assert_matches_float64(norm, operands(norm, *shape), ag.float32, kernel, layout=layout)


def test_rows_of_two_dimensions():
    arrays = [normal(0, 3, 10, 20), normal(1, 10, 20), None]
    assert_matches_float64(layer_norm, arrays, ag.float32, ONE_PASS)


@pytest.mark.parametrize(
    ("norm", "shape", "layout", "kernel", "dtype"),
    [
        (batch_norm, (3, 16, 4, 6), "dense", PLANES, ag.float16),
        (batch_norm, (3, 16, 4, 6), "channels_last", COLUMNS, ag.bfloat16),
        (batch_norm, (130, 2, 7, 7), "dense", PLANES, ag.float32),
        (batch_norm, (6, 36, 10, 10), "channels_last", COLUMNS, ag.float32),
        (batch_norm, (140, 37), "dense", COLUMNS, ag.float32),
        (group_norm, (3, 16, 4, 6), "dense", PLANES, ag.float16),
        (group_norm, (2, 36, 24, 24), "channels_last", COLUMNS, ag.float32),
        (group_norm, (3, 16), "dense", PLANES, ag.float32),
    ],
)
def test_channels(norm, shape, layout, kernel, dtype):
    assert_matches_float64(norm, operands(norm, *shape), dtype, kernel, layout=layout)


@pytest.mark.parametrize("norm", [layer_norm, batch_norm])
def test_half_input_with_float32_parameters(norm):
    x, *parameters = operands(norm, 3, 16, 4, 200)
    assert_matches_float64(norm, [x, *map(ag.tensor, parameters)], ag.bfloat16)


@pytest.mark.parametrize("tracked", [[0], [1], [2]])
@pytest.mark.parametrize("norm", [layer_norm, batch_norm, group_norm])
def test_some_gradients(norm, tracked):
    assert_matches_float64(norm, operands(norm, 3, 4, 200), ag.float32, tracked=tracked)


@pytest.mark.parametrize("norm", [batch_norm, group_norm])
@pytest.mark.parametrize("layout", ["dense", "channels_last"])
def test_images_stay_in_their_layout(norm, layout):
    x = laid_out(ag.tensor(normal(0, 3, 16, 4, 6)).cuda(), layout).requires_grad_()
    seed = x.detach().clone()
    with own_calls() as made:
        out = norm(x)
        (grad,) = ag.autograd.grad(out, [x], seed)
    assert out.stride() == grad.stride() == x.stride()
    sizes = [distinct_elements(access.array) for call in made for access in call.accesses]
    assert sizes.count(x.numel()) == 3 + 5  # Passes over memory, forward and backward.


CASES = [
    (layer_norm, "dense"),
    (batch_norm, "dense"),
    (batch_norm, "channels_last"),
    (group_norm, "channels_last"),
]


@pytest.mark.parametrize(("norm", "layout"), CASES)
def test_far_from_zero(norm, layout):
    x = ag.tensor(normal(0, 3, 4, 5, 200) + 10_000)
    expected = norm(x.to("numpy", ag.float64))
    # A mean that is stored is rounded by up to 0.0005. The variance is not.
    got = norm(laid_out(x.cuda(), layout))
    assert_close(got, expected, TOLERANCES[ag.float32] if norm is layer_norm else 2e-4)
    assert_close(got.cpu().double().var(), expected.var(), TOLERANCES[ag.float32])


@pytest.mark.parametrize(("norm", "layout"), CASES)
def test_constant_huge_and_infinite_values(norm, layout):
    assert not norm(laid_out(ag.full((3, 4, 5, 200), 1e6 + 0.1).cuda(), layout)).any()
    x = normal(0, 3, 4, 5, 200) * np.float32(3e18)  # The sum of the squares overflows.
    x[0, 0, 0, 0], x[1, 1, 2, 7] = math.inf, math.nan
    assert_matches_float64(norm, [x], ag.float32, layout=layout, tracked=())


@pytest.mark.parametrize(
    ("norm", "shape", "layout", "where"),
    [
        (layer_norm, (3, 5, 37), "dense", "inside"),
        (layer_norm, (1, 200), "dense", "outside"),
        (layer_norm, (2, 2051), "dense", "outside"),
        (rms_norm, (9, 200), "reversed", "outside"),
        (batch_norm, (3, 16, 4, 6), "channels_last", "outside"),
        (group_norm, (3, 16, 4, 6), "channels_last", "outside"),
    ],
)
def test_compiled(norm, shape, layout, where):
    function = with_gradients(norm) if where == "inside" else norm
    assert_matches_float64(compiled(function), operands(norm, *shape), ag.float32, layout=layout)


def test_a_residual_sum_its_norm_and_a_cast_are_one_launch():
    def block(x, branch, weight, bias):
        total = x + branch
        return total, layer_norm(total, weight, bias).bfloat16()

    x, weight, bias = map(ag.tensor, operands(layer_norm, 9, 200))
    inputs = x, ag.tensor(normal(3, 9, 200)).bfloat16(), weight, bias
    step = ag.compile(block, fullgraph=True)
    ours = step(*[each.cuda() for each in inputs])
    for got, expected in zip(
        ours, block(*[e.to("numpy", ag.float64) for e in inputs]), strict=True
    ):
        assert_close(got, expected, TOLERANCES[got.dtype])
    assert "counted: 1 launches" in step.explain()


def test_compiled_batch_norm_reads_its_input_twice():
    x, skip = (ag.tensor(normal(seed, 3, 16, 4, 6)) for seed in range(2))
    ours, reference = nn.BatchNorm2d(16).cuda(), nn.BatchNorm2d(16).to("numpy", ag.float64)
    step = ag.compile(lambda x, skip: (ours(x) + skip).relu(), fullgraph=True)
    given = [laid_out(each.cuda(), "channels_last") for each in (x, skip)]
    with ag.no_grad(), own_calls() as made:
        out = step(*given)
    x, skip = (each.to("numpy", ag.float64) for each in (x, skip))
    assert_close(out, (reference(x) + skip).relu(), TOLERANCES[ag.float32])
    for pair in zip(ours.buffers(), reference.buffers(), strict=True):
        assert_close(*pair, TOLERANCES[ag.float32])
    planned = made[max(n for n, call in enumerate(made) if call.name == COLUMNS) :]
    assert sum(call.traffic for call in planned) < 4.5 * out.numel() * out.element_size()


def test_compiled_group_norm_stores_nothing_between_its_passes():
    x, weight, bias = (
        ag.tensor(each).cuda().requires_grad_() for each in operands(group_norm, 3, 16, 4, 6)
    )
    step = ag.compile(
        lambda x, grad: ag.autograd.grad(group_norm(x, weight, bias), [x, weight, bias], grad)
    )
    with own_calls() as made:
        step(x, x.detach().clone())
    planned = made[max(n for n, call in enumerate(made) if call.name == PLANES) :]
    sizes = [distinct_elements(access.array) for call in planned for access in call.accesses]
    assert sizes.count(x.numel()) == 1 + 5
