import copy
import functools
import math

import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.backends.cuda import verdicts
from autograd_core.backends.cuda.kernels import columns, convolution
from autograd_core.backends.devices import backend_for
from autograd_core.nn import functional as F
from tests.cuda.comparison import FLOATS, assert_close, assert_matches_float64, normal, own_calls

CONVOLUTIONS = {3: F.conv1d, 4: F.conv2d, 5: F.conv3d}
BY_COLUMNS = "to_columns", "gemm"
DIRECT = "convolve_groups", "sum_group_gradients"
BY_MMA = "convolve_tiles", "sum_tile_gradients"


@pytest.fixture(autouse=True)
def cublas_route(monkeypatch):
    monkeypatch.setenv("AUTOGRAD_CORE_TUNING", "cublas")


@pytest.fixture
def card(monkeypatch):
    """The card, which takes the `mma` route."""
    card = backend_for("cuda").card
    if not card.has_mma:
        pytest.skip("needs sm_80")
    monkeypatch.setenv("AUTOGRAD_CORE_TUNING", "mma")
    return card


def check(shape, filters, size, dtype, *kernels, layout="channels_last", tracked=None, **options):
    weight = normal(1, filters, shape[1] // options.get("groups", 1), *size)
    convolve = functools.partial(CONVOLUTIONS[len(shape)], **options)
    arrays = [normal(0, *shape), weight, normal(2, filters)]
    assert_matches_float64(convolve, arrays, dtype, *kernels, layout=layout, tracked=tracked)


def calls_of(shape, filters, size, **options):
    """Return the calls of a forward and a backward pass, in bfloat16 with channels last."""
    x, weight = (
        ag.ones(each, dtype=ag.bfloat16, device="cuda")
        .contiguous(ag.channels_last)
        .requires_grad_()
        for each in (shape, (filters, shape[1], size, size))
    )
    with own_calls() as made:
        out = F.conv2d(x, weight, **options)
        ag.autograd.grad(out, [x, weight], out.detach())
    return made


@pytest.mark.parametrize("dtype", [*FLOATS, ag.float64])
def test_each_dtype(dtype):
    check((2, 8, 7, 6), 16, (3, 3), dtype, *BY_COLUMNS, "from_columns", stride=2, padding=1)


@pytest.mark.parametrize("workspace", [1 << 20, 2000])
@pytest.mark.parametrize(
    ("shape", "filters", "size", "options"),
    [
        ((3, 4, 6, 5), 4, (3, 3), {"padding": 1}),
        ((3, 4, 6, 5), 12, (2, 3), {"padding": "same", "dilation": (3, 1)}),
        ((2, 3, 11, 9), 5, (7, 7), {"stride": 2, "padding": 3}),
        ((2, 24, 40), 24, (3,), {"stride": 4, "dilation": 6, "padding": 2, "groups": 2}),
        ((2, 18, 9), 6, (2,), {"padding": 3, "groups": 2}),
        ((2, 4, 5, 4, 6), 4, (2, 1, 3), {"stride": (3, 2, 1), "padding": (2, 0, 1)}),
        ((3, 4, 8, 8), 4, (1, 1), {"stride": 3}),
    ],
)
def test_each_geometry_whole_and_in_chunks(shape, filters, size, options, workspace, monkeypatch):
    monkeypatch.setattr(columns, "WORKSPACE_BYTES", workspace)
    check(shape, filters, size, ag.float32, *BY_COLUMNS, **options)


@pytest.mark.parametrize("layout", ["dense", "shifted", "flipped"])
@pytest.mark.parametrize("channels", [3, 8])
def test_each_layout(channels, layout):
    check((2, channels, 5, 4), 4, (3, 3), ag.float32, *BY_COLUMNS, layout=layout)


@pytest.mark.parametrize("tracked", [[0], [1], [2]])
@pytest.mark.parametrize("groups", [1, 4])
def test_each_gradient_alone(tracked, groups):
    check((2, 4, 6, 5), 4, (3, 3), ag.float32, tracked=tracked, padding=1, groups=groups)


@pytest.mark.parametrize(
    ("shape", "filters", "size", "dtype", "options"),
    [
        ((5, 16, 6, 7), 16, (3, 3), ag.bfloat16, {"groups": 16, "padding": 1, "stride": 2}),
        ((2, 8, 3, 4, 5), 8, (2, 3, 2), ag.float32, {"groups": 2, "dilation": (1, 1, 2)}),
        ((1, 6, 30), 4, (4,), ag.float16, {"groups": 2, "stride": 2, "dilation": 3, "padding": 5}),
    ],
)
def test_narrow_groups(shape, filters, size, dtype, options):
    check(shape, filters, size, dtype, *DIRECT, **options)


def test_a_pointwise_convolution_is_three_products_and_nothing_else():
    assert [call.name for call in calls_of((2, 8, 5, 5), 16, 1)] == ["gemm"] * 3


def test_the_workspace_is_bounded_for_one_large_image(monkeypatch):
    monkeypatch.setattr(columns, "WORKSPACE_BYTES", 4096)
    made = calls_of((1, 3, 24, 24), 8, 3, stride=2)
    gathered = [call.accesses[1].array for call in made if call.name == "to_columns"]
    assert max(each.buffer.nbytes for each in gathered) <= 4096
    assert {each.shape[-1] for each in gathered} == {32}  # 27, padded for tensor cores.


def test_the_weight_gradient_is_rounded_only_once(monkeypatch):
    monkeypatch.setattr(columns, "WORKSPACE_BYTES", 16)  # One place at a time.
    x = ag.tensor([[[256.0, 256.0, 1.0, 1.0, 1.0, 1.0]]], dtype=ag.bfloat16, device="cuda")
    weight = x.new_ones(2, 1, 2).requires_grad_()
    F.conv1d(x[..., 1:], weight).sum().backward()
    assert weight.grad[0, 0].tolist() == [260, 4]  # 259 rounds to 260, and 256 + 1 to 256.


@pytest.mark.parametrize(
    ("shape", "filters", "size", "options"),
    [
        ((3, 24, 7, 7), 40, (3, 3), {"padding": 1}),
        ((2, 8, 7, 6), 16, (3, 2), {"stride": 2, "padding": (1, 3), "dilation": (1, 2)}),
        ((2, 16, 5, 5), 8, (1, 1), {"stride": 2}),
        ((1, 8, 3, 4, 9), 8, (2, 3, 3), {"stride": (2, 1, 4), "padding": 1, "dilation": (1, 1, 2)}),
        ((1, 8, 2000), 8, (3,), {}),  # The weight's gradient is summed in parts.
    ],
)
def test_mma_kernels(shape, filters, size, options, card):
    check(shape, filters, size, ag.bfloat16, *BY_MMA, **options)


def test_mma_kernels_with_wide_tiles_and_two_stages(card, monkeypatch):
    monkeypatch.setattr(card, "processors", 1)
    monkeypatch.setattr(card, "max_shared_bytes", 99 << 10)
    check((1, 72, 131), 200, (2,), ag.float16, *BY_MMA, layout="dense", padding=1)


@pytest.mark.parametrize(("route", "groups"), [("mma", 1), ("cublas", 1), ("cublas", 8)])
def test_a_nan_reaches_only_the_windows_that_hold_it(route, groups, card, monkeypatch):
    monkeypatch.setenv("AUTOGRAD_CORE_TUNING", route)
    x = normal(0, 2, 8, 6, 6)
    x[0, 0, 0, 5] = x[1, 7, 5, 0] = math.nan
    convolve = functools.partial(F.conv2d, padding=1, groups=groups)
    assert_matches_float64(convolve, [x, normal(1, 8, 8 // groups, 3, 3)], ag.bfloat16, tracked=())


def test_routes_are_compared_on_a_bounded_sample(card, monkeypatch):
    monkeypatch.setenv("AUTOGRAD_CORE_TUNING", "measure")
    monkeypatch.setattr(ag.backends.settings, "deterministic", True)  # So no timing decides.
    monkeypatch.setattr(verdicts, "remembered", lambda card, key, decide: decide())
    monkeypatch.setattr(convolution, "_LARGEST_SAMPLE", 200)
    made = calls_of((2, 8, 9, 9), 8, 3)
    inputs = {call.accesses[0].array.size for call in made if call.name == "sum_tile_gradients"}
    assert inputs == {8 * 5 * 5, 2 * 8 * 9 * 9}


@pytest.mark.parametrize(
    ("route", "dtype", "tolerance"), [("cublas", ag.float32, 1e-5), ("mma", ag.bfloat16, 5e-2)]
)
def test_a_compiled_network_changes_no_layout(route, dtype, tolerance, card, monkeypatch):
    monkeypatch.setenv("AUTOGRAD_CORE_TUNING", route)
    monkeypatch.setattr(columns, "WORKSPACE_BYTES", 8000)
    ag.manual_seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1), nn.MaxPool2d(3, 2, 1), nn.Conv2d(8, 8, 3, 2, 1)),
        *(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.AvgPool2d(2), nn.AdaptiveAvgPool2d(1)),
    ).to(dtype)
    x = ag.tensor(normal(0, 2, 3, 12, 12), dtype=dtype)

    def gradients(model, x):
        return ag.autograd.grad(model(x).square().sum(), list(model.parameters()))

    expected = gradients(copy.deepcopy(model).to("numpy", ag.float64), x.to("numpy", ag.float64))
    step = ag.compile(functools.partial(gradients, model.cuda()), fullgraph=True)
    for pair in zip(step(x.cuda()), expected, strict=True):
        assert_close(*pair, tolerance)
    assert "(Python)" not in step.explain()
    assert "copy" not in step.explain()


@pytest.mark.parametrize("tracked", [None, [0], [1]])
def test_a_transposed_convolution_runs_on_the_same_kernels(tracked):
    options = {"stride": 2, "padding": 1, "dilation": (1, 3), "output_padding": (1, 2)}
    arrays = [normal(0, 2, 16, 4, 3), normal(1, 16, 8, 3, 3), normal(2, 8)]
    convolve = functools.partial(F.conv_transpose2d, **options)
    assert_matches_float64(convolve, arrays, ag.float32, "from_columns", tracked=tracked)
