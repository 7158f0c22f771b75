import math

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.cuda.comparison import FLOATS, assert_matches_float64, normal, own_calls

LAYOUTS = ["dense", "channels_last"]
MAXIMUM = "max_pool", "max_pool_backward"


def check(name, shape, dtype, *kernels, layout, rank=None, **options):
    pool = getattr(F, f"{name}{rank or len(shape) - 2}d")
    arrays = [normal(0, *shape)]
    assert_matches_float64(lambda x: pool(x, **options), arrays, dtype, *kernels, layout=layout)


@pytest.mark.parametrize(("dtype", "layout"), [(ag.float16, "dense"), (ag.bfloat16, LAYOUTS[1])])
def test_half_types(dtype, layout):
    window = {"kernel_size": 3, "stride": 2, "padding": 1}
    check("max_pool", (2, 16, 7, 6), dtype, *MAXIMUM, layout=layout, **window)
    check("avg_pool", (2, 16, 7, 6), dtype, "avg_pool", layout=layout, **window)


@pytest.mark.parametrize("layout", [*LAYOUTS, "shifted"])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 4, 19), {"kernel_size": 3, "stride": 4, "dilation": 2, "ceil_mode": True}),
        ((1, 4, 2), {"kernel_size": 2, "stride": 1, "dilation": 3, "padding": 1}),  # All padding.
        ((5, 6, 7), {"kernel_size": 2, "rank": 2}),
        ((2, 4, 5, 4, 6), {"kernel_size": (3, 1, 2), "stride": (1, 2, 1), "padding": (1, 0, 1)}),
    ],
)
def test_max_pool(shape, options, layout):
    check("max_pool", shape, ag.float32, *MAXIMUM, layout=layout, **options)


def test_a_window_with_more_taps_than_a_byte_counts():
    check("max_pool", (3, 4, 18, 19), ag.float32, *MAXIMUM, layout="dense", kernel_size=18)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_first_nan_or_largest_element_wins(layout):
    x = np.round(normal(0, 2, 4, 6, 6))
    x[0, 0], x[0, 1, 2, 2:4], x[0, 2, 3, :2] = -math.inf, math.nan, math.inf
    assert_matches_float64(
        lambda x: F.max_pool2d(x, 3, 1, 1), [x], ag.float32, *MAXIMUM, layout=layout
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "options", [{}, {"count_include_pad": False}, {"divisor_override": -5}], ids=str
)
def test_avg_pool(options, layout):
    window = {"kernel_size": (2, 3, 4), "stride": (1, 2, 3), "padding": 1, "ceil_mode": True}
    check("avg_pool", (2, 4, 3, 6, 6), ag.float32, "avg_pool", layout=layout, **window, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("size", [(5, 3), (17, 9), (6, 7), (2, 1)])
def test_adaptive_avg_pool(size, layout):
    check("adaptive_avg_pool", (2, 4, 12, 7), ag.float32, layout=layout, output_size=size)


@pytest.mark.parametrize("dtype", FLOATS[1:])
def test_global_pooling_is_one_pass_that_does_not_overflow(dtype):
    x = ag.full((2, 16, 7, 7), 2.0**15, dtype=dtype, device="cuda").contiguous(ag.channels_last)
    with own_calls() as made:
        out = F.adaptive_avg_pool2d(x, 1)
    assert [call.traffic for call in made] == [2 * x.numel() + 4 * out.numel(), 6 * out.numel()]
    assert out.flatten().tolist() == [2.0**15] * 32
