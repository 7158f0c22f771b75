import functools

import pytest

import autograd_core as ag
from autograd_core.backends.cuda.kernels import columns
from autograd_core.nn import functional as F
from tests.cuda.comparison import FLOATS, assert_matches_float64, normal, own_calls

CONVOLUTIONS = {3: F.conv1d, 4: F.conv2d, 5: F.conv3d}
BY_COLUMNS = "to_columns", "gemm"
DIRECT = "convolve_groups", "sum_group_gradients"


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
