import pytest

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.cuda.comparison import FLOATS, assert_matches_float64, normal


def layer_norm(x, weight=None, bias=None):
    return F.layer_norm(x, x.shape[-1:] if weight is None else weight.shape, weight, bias)


def batch_norm(x, weight=None, bias=None):
    return F.batch_norm(x, None, None, weight, bias, training=True)


def operands(shape, features):
    return [3 + 2 * normal(0, *shape), normal(1, *features), normal(2, *features)]


@pytest.mark.parametrize("dtype", FLOATS)
def test_layer_norm_in_each_dtype(dtype):
    kernels = "row_norm", "row_norm_backward_and_sums"
    assert_matches_float64(layer_norm, operands((3, 7, 200), [200]), dtype, *kernels)


@pytest.mark.parametrize("layout", ["dense", "channels_last"])
@pytest.mark.parametrize("dtype", [ag.float32, ag.bfloat16])
def test_batch_norm_in_each_layout(dtype, layout):
    kernel = "moments_of_planes" if layout == "dense" else "moments_of_columns"
    assert_matches_float64(batch_norm, operands((3, 16, 4, 6), [16]), dtype, kernel, layout=layout)
