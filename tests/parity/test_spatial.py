"""Convolution, pooling, resizing and sampling beside PyTorch's, in float64 and by the kernels."""

import itertools

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.parity.test_layers import normal

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*upsample.* is deprecated")


def results(fw, name, args, options, dtype, convert):
    """Return the outputs, and the gradients of the first."""
    args = [
        convert(fw.tensor(arg.astype(dtype))).requires_grad_() if type(arg) is np.ndarray else arg
        for arg in args
    ]
    outs = getattr(fw.nn.functional, name)(*args, **options)
    outs = outs if isinstance(outs, tuple) else (outs,)
    seed = convert(fw.tensor(normal(*outs[0].shape).astype(dtype)))
    return [*outs, *fw.autograd.grad(outs[0], [arg for arg in args if fw.is_tensor(arg)], seed)]


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if x.ndim > 2 else x


def check(name, *args, **options):
    expected = results(torch, name, args, options, "float64", lambda x: x)
    variants = [
        ("float64", 1e-11, lambda x: x),
        ("float32", 2e-5, lambda x: x),
        ("float32", 2e-5, channels_last),
    ]
    for dtype, tolerance, convert in variants:
        for got, want in zip(
            results(ag, name, args, options, dtype, convert), expected, strict=True
        ):
            assert got.shape == want.shape
            want = want.detach().numpy()
            scale = np.abs(want[np.isfinite(want)]).max(initial=1)
            np.testing.assert_allclose(got.numpy(force=True), want, 0, tolerance * scale)


@pytest.mark.parametrize(
    ("shape", "filters", "options"),
    [
        ((2, 10, 5, 4), (10, 12, 4, 4), {"stride": 2, "padding": 1}),
        ((2, 3, 9, 9), (3, 2, 3, 3), {"padding": 1}),
        ((2, 10, 3, 4), (10, 1, 3, 2), {"stride": (2, 3), "groups": 10, "output_padding": 1}),
        ((4, 7), (4, 3, 3), {"dilation": 3, "output_padding": 2, "groups": 2}),
        ((1, 2, 1), (2, 2, 1), {"stride": 4, "padding": 1, "output_padding": 3}),
        ((1, 2, 2, 3, 2), (2, 3, 2, 1, 3), {"stride": (1, 3, 2), "dilation": 2, "padding": 1}),
    ],
)
def test_transposed_convolution(shape, filters, options):
    bias = normal(filters[1] * options.get("groups", 1))
    check(f"conv_transpose{len(filters) - 2}d", normal(*shape), normal(*filters), bias, **options)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 3, 300), {"size": 77, "mode": "linear", "align_corners": True}),
        ((2, 5, 9, 11), {"scale_factor": (2, 0.6)}),
        ((1, 2, 3, 4, 5), {"size": (5, 4, 2), "mode": "nearest-exact"}),
        ((2, 9, 7, 6), {"scale_factor": 1.7, "mode": "bilinear"}),
        ((2, 9, 7, 6), {"scale_factor": 1.7, "mode": "bilinear", "recompute_scale_factor": True}),
        ((1, 2, 3, 4, 5), {"size": (1, 7, 3), "mode": "trilinear", "align_corners": True}),
        ((1, 2, 5, 9), {"size": (11, 4), "mode": "bicubic"}),
        ((1, 2, 7, 9), {"scale_factor": 0.6, "mode": "area"}),
        *[
            ((1, 3, 23, 6), {"size": (5, 9), "mode": mode, "antialias": True})
            for mode in ("bilinear", "bicubic", "lanczos")
        ],
    ],
)
def test_interpolate(shape, options):
    check("interpolate", normal(*shape), **options)


@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_bytes_are_resized_to_within_two_roundings(mode, antialias):
    image = np.random.default_rng(0).choice(np.uint8([0, 90, 255]), (1, 3, 12, 10))
    got, expected = (
        fw.nn.functional.interpolate(fw.tensor(image), (7, 23), mode=mode, antialias=antialias)
        for fw in (ag, torch)
    )
    assert got.dtype is ag.uint8
    np.testing.assert_allclose(got.int().numpy(), expected.int(), 0, 2)


@pytest.mark.parametrize(
    ("mode", "padding", "align_corners"),
    list(
        itertools.product(
            ["nearest", "bilinear", "bicubic"], ["zeros", "border", "reflection"], [False, True]
        )
    ),
)
def test_grid_sample(mode, padding, align_corners):
    grid = 2 * normal(2, 3, 7, 2)
    grid[0, 0, :3] = [[-1, 1], [1, 0], [3, -0.5]]  # On edges and between pixels.
    check("grid_sample", normal(2, 3, 5, 4), grid, mode, padding, align_corners)
    if mode != "bicubic":
        volumes = normal(1, 2, 3, 1, 4), normal(1, 2, 2, 3, 3)
        check("grid_sample", *volumes, mode, padding, align_corners)


@pytest.mark.parametrize("dtype", [ag.float32, ag.float64])
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_a_wild_point_spoils_only_itself(padding, mode, dtype):
    points = [[np.nan, 0], [np.inf, -np.inf], [1e30, -3e9], [0, 0]]
    x, grid = ag.ones(1, 1, 5, 5, dtype=dtype), ag.tensor([[points]], dtype=dtype)
    *wild, tame = F.grid_sample(x, grid, mode, padding, True).flatten().tolist()
    assert tame == 1
    assert all(np.isnan(each) or each == (padding != "zeros") for each in wild)


IMAGE = normal(2, 4, 7, 6)
WINDOW = {"kernel_size": (2, 3), "dilation": (2, 1), "padding": (1, 2), "stride": (1, 2)}


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("affine_grid", [normal(2, 2, 3), (2, 1, 4, 1), False], {}),
        ("affine_grid", [normal(1, 3, 4), (1, 1, 2, 3, 4), True], {}),
        ("adaptive_avg_pool1d", [normal(3, 1000), 3], {}),
        ("adaptive_avg_pool2d", [IMAGE, (None, 4)], {}),
        ("adaptive_avg_pool2d", [normal(2, 3, 60, 50), 1], {}),
        ("adaptive_max_pool2d", [IMAGE.round(), (1, 3)], {}),
        ("adaptive_max_pool1d_with_indices", [IMAGE[0].round(), 4], {}),
        ("adaptive_max_pool2d_with_indices", [IMAGE.round(), (3, 9)], {}),
        ("adaptive_max_pool3d_with_indices", [IMAGE.round(), (3, 2, 4)], {}),
        ("max_pool1d_with_indices", [IMAGE[0], 2], {}),
        ("max_pool2d_with_indices", [IMAGE.round(), 3, 2, 1, 2, True], {}),
        ("max_pool3d_with_indices", [IMAGE[None], 2, 1, 1], {}),
        ("lp_pool1d", [IMAGE[0].clip(0), 1.5, 2], {}),
        ("lp_pool2d", [IMAGE, 2, (2, 3), 2, True], {}),
        ("lp_pool2d", [IMAGE, np.inf, 2], {}),
        ("lp_pool3d", [IMAGE[None], -np.inf, 2], {}),
        ("unfold", [IMAGE], WINDOW),
        ("unfold", [IMAGE[0], 3, 1, 1], {}),
        ("fold", [normal(2, 12, 28), (7, 6)], WINDOW),
        ("pixel_shuffle", [IMAGE, 2], {}),
        ("pixel_unshuffle", [IMAGE[:, :, 1:], 3], {}),
        ("channel_shuffle", [IMAGE, 2], {}),
        ("local_response_norm", [IMAGE, 4, 0.5], {}),
        ("pad", [IMAGE, (1, -2, -3, 2, 0, 1)], {"value": 3}),
        ("pad", [IMAGE, (-6, 2, 0, 1)], {}),
        *[
            ("pad", [IMAGE, (2, -1, 3, 1), mode], {})
            for mode in ("reflect", "replicate", "circular")
        ],
        ("upsample", [IMAGE, 5], {"mode": "bicubic"}),
        ("upsample_nearest", [IMAGE, 5], {}),
        ("upsample_bilinear", [IMAGE, None, 2], {}),
    ],
)
def test_the_others(name, args, options):
    check(name, *args, **options)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_unpooling_undoes_pooling(rank):
    def round_trip(fw):
        x = fw.tensor(normal(2, 2, *(5, 4, 3)[:rank]), requires_grad=True)
        pooled = getattr(fw.nn.functional, f"max_pool{rank}d")(x, 2, return_indices=True)
        out = getattr(fw.nn.functional, f"max_unpool{rank}d")(*pooled, 2, output_size=x.shape)
        return out.tolist(), fw.autograd.grad(out, x, x.detach())[0].tolist()

    assert round_trip(ag) == round_trip(torch)


@pytest.mark.parametrize("value", [np.inf, np.nan])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("adaptive_avg_pool2d", {"output_size": (5, 4)}),
        ("interpolate", {"size": (10, 5), "mode": "bilinear"}),
        ("interpolate", {"size": (3, 4), "mode": "bilinear", "antialias": True}),
    ],
)
def test_a_value_that_is_not_finite_spreads_no_further(name, options, value):
    image = IMAGE.copy()
    image[0, 0, 1, 3] = value
    check(name, image, **options)


@pytest.mark.parametrize("dtype", [ag.float32, ag.float64, ag.bfloat16])
@pytest.mark.parametrize(
    "identity",
    [
        lambda x: F.interpolate(x, scale_factor=1),
        lambda x: F.adaptive_avg_pool2d(x, 1),
        lambda x: F.adaptive_max_pool2d(x, 1),
        lambda x: F.pad(x, (0, 0)),
        lambda x: F.unfold(x, 1),
        lambda x: F.fold(x[0], 1, 1),
        lambda x: ag.pixel_shuffle(x, 1),
        lambda x: ag.channel_shuffle(x, 1),
    ],
)
def test_a_result_is_a_copy_even_if_nothing_moves(identity, dtype):
    x = ag.ones(1, 2, 1, 1, dtype=dtype)
    assert identity(x).zero_().dtype is dtype and x.all()


def test_results_keep_channels_last():
    x = ag.ones(2, 8, 4, 4).contiguous(ag.channels_last)
    outs = [
        ag.conv_transpose2d(x, ag.ones(8, 2, 2, 2)),
        F.interpolate(x, 3, mode="bilinear"),
        F.adaptive_max_pool2d(x, 3),
        F.pixel_shuffle(x, 2),
    ]
    assert all(out.is_contiguous(ag.channels_last) for out in outs)


def test_a_compiled_step_reads_the_cached_tables():
    def step(x, weight, theta):
        out = F.pad(F.interpolate(x, scale_factor=2, mode="bilinear"), (1, 1, 1, 1), "reflect")
        out = F.conv_transpose2d(F.pad(out, (1, 0)), weight, stride=2)
        out = F.grid_sample(out, F.affine_grid(theta, (2, 1, 9, 9), False), align_corners=False)
        out = F.fold(F.unfold(F.adaptive_max_pool2d(out, 4), 2), 4, 2)
        return out.detach(), *ag.autograd.grad(out, [x, weight, theta], out.detach())

    compiled, generator = ag.compile(step, fullgraph=True), ag.Generator().manual_seed(0)
    for _ in range(3):
        shapes = (2, 3, 4, 4), (3, 12, 2, 2), (2, 2, 3)
        inputs = [ag.randn(shape, generator=generator, requires_grad=True) for shape in shapes]
        for got, expected in zip(compiled(*inputs), step(*inputs), strict=True):
            assert (got - expected).abs().max() <= 1e-5 * expected.abs().max()
    assert (compiled.stats.recordings, compiled.stats.fallbacks) == (1, 0)


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("conv_transpose2d", [IMAGE, normal(3, 2, 1, 1)], {}),
        ("conv_transpose2d", [IMAGE, normal(4, 2, 1, 1), normal(4)], {}),
        ("conv_transpose2d", [IMAGE, normal(4, 2, 1, 1)], {"output_padding": 1}),
        ("conv_transpose2d", [IMAGE, normal(4, 2, 1, 1)], {"padding": 4}),
        ("interpolate", [IMAGE], {}),
        ("interpolate", [IMAGE, 2, 2], {}),
        ("interpolate", [IMAGE, (2, 2, 2)], {}),
        ("interpolate", [IMAGE, (2.5, 2)], {}),
        ("interpolate", [IMAGE, None, 0.1], {}),
        ("interpolate", [IMAGE, 2], {"mode": "linear"}),
        ("interpolate", [IMAGE, 2], {"mode": "lanczos"}),
        ("interpolate", [IMAGE, 2], {"align_corners": False}),
        ("interpolate", [IMAGE, 2], {"antialias": True}),
        ("grid_sample", [IMAGE, normal(2, 1, 1, 2), "cubic"], {}),
        ("grid_sample", [IMAGE, normal(1, 1, 1, 2)], {"align_corners": True}),
        ("grid_sample", [IMAGE, normal(2, 1, 1, 3)], {"align_corners": True}),
        ("affine_grid", [normal(2, 3, 3), (2, 1, 2, 2), True], {}),
        ("affine_grid", [normal(2, 2, 3), (3, 1, 2, 2), True], {}),
        ("max_unpool1d", [normal(1, 2), np.array([[0, 4]]), 2], {}),
        ("max_unpool1d", [normal(1, 2), np.array([[0, 3]]), 2], {"output_size": [6]}),
        ("unfold", [IMAGE, 8], {}),
        ("fold", [normal(1, 4, 5), 3, 2], {}),
        ("pixel_shuffle", [IMAGE, 3], {}),
        ("pixel_unshuffle", [IMAGE, 2], {}),
        ("channel_shuffle", [IMAGE, 3], {}),
        ("local_response_norm", [IMAGE[0, 0], 2], {}),
    ],
)
def test_bad_input_raises_what_pytorch_does(name, args, options):
    def call(fw):
        given = [fw.tensor(arg) if type(arg) is np.ndarray else arg for arg in args]
        getattr(fw.nn.functional, name)(*given, **options)

    with pytest.raises((RuntimeError, TypeError, ValueError)) as theirs:
        call(torch)
    with pytest.raises(theirs.type, match=name):
        call(ag)
