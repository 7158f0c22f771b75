import math

import pytest

import autograd_core as ag
from tests.cuda.comparison import FLOATS, assert_matches_float64, normal

KERNELS = "softmax", "softmax_backward"


@pytest.mark.parametrize("function", [ag.softmax, ag.log_softmax])
@pytest.mark.parametrize("dtype", FLOATS)
def test_each_dtype(function, dtype):
    assert_matches_float64(lambda x: function(x, -1), [normal(0, 9, 200)], dtype, *KERNELS)


@pytest.mark.parametrize(
    ("shape", "dim", "layout"),
    [
        ((70, 1), 1, "dense"),
        ((3, 513), 1, "dense"),
        ((3, 2000), 1, "shifted"),
        ((4, 11, 9), 1, "dense"),
        ((4, 11, 9), 1, "channels_last"),
        ((12, 9), 0, "spaced"),
    ],
)
def test_each_team_and_layout(shape, dim, layout):
    x = 5 * normal(0, *shape)
    assert_matches_float64(lambda x: x.softmax(dim), [x], ag.float32, *KERNELS, layout=layout)


@pytest.mark.parametrize("function", [ag.softmax, ag.log_softmax])
def test_infinite_and_huge_values(function):
    x = normal(0, 5, 200)
    x[0, :150], x[1], x[2, 7], x[3, 9], x[4] = -math.inf, -math.inf, math.inf, math.nan, 3e38
    assert_matches_float64(lambda x: function(x, -1), [x], ag.float32, "softmax", tracked=())
