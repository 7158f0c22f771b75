"""The generated loops, as eager maps, copies and sums."""

import math
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core.backends.cuda import nest
from autograd_core.nn import functional as F
from tests.cuda.comparison import FLOATS, assert_matches_float64, laid_out, normal, own_calls

LAYOUTS = ["dense", "reversed", "channels_last", "spaced", "flipped", "shifted"]


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_formula_and_its_derivative_take_one_launch_each(dtype):
    assert_matches_float64(F.gelu, [normal(0, 5, 24)], dtype)
    x = ag.randn(5, 24, device="cuda", dtype=dtype, requires_grad=True)
    seed = ag.ones_like(x)
    with own_calls() as made:
        F.gelu(x).backward(seed)
    assert [call.traffic for call in made] == [
        count * x.numel() * dtype.itemsize for count in (2, 3)
    ]


@pytest.mark.parametrize("dtype", FLOATS[1:])
def test_the_derivative_of_a_selection_reads_its_mask(dtype):
    x = ag.tensor([1.0, -2.0, 3.0], device="cuda", dtype=dtype, requires_grad=True)
    (ag.where(x > 0, x, 3 * x) + x.masked_fill(x > 2, 0)).sum().backward()
    assert x.grad.tolist() == [2, 4, 1]


def test_a_folded_factor_is_not_rounded_to_a_half_type():
    x = ag.full((3 << 14,), 3.0 * 2**13, device="cuda", dtype=ag.float16, requires_grad=True)
    slopes = ag.compile(lambda x: ag.autograd.grad(F.mse_loss(x, ag.zeros_like(x)) / 1024, x)[0])
    for _ in range(2):
        assert set(slopes(x).tolist()) == {1 / 1024}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_broadcasting_in_each_layout(layout):
    arrays = [normal(0, 3, 16, 12), normal(1, 16, 1)]
    assert_matches_float64(lambda x, y: x * y, arrays, ag.float32, "loop_mul", layout=layout)


@given(st.data())
def test_any_sum(data):
    shape = data.draw(st.lists(st.sampled_from([1, 3, 8, 20, 600]), min_size=1, max_size=3))
    shape = shape if math.prod(shape) < 300_000 else shape[1:] if shape.count(600) < 3 else [600]
    dims = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    dtype, layout = data.draw(st.sampled_from(FLOATS)), data.draw(st.sampled_from(LAYOUTS))
    x = normal(0, *shape) / 8
    assert_matches_float64(lambda x: x.sum(dims), [x], dtype, layout=layout, tracked=())


@pytest.mark.parametrize(
    ("shape", "dims"), [((40000,), [0]), ((3000, 40), [0]), ((200, 3, 400), [0, 2])]
)
def test_a_long_sum_is_shared_among_blocks(shape, dims):
    x = ag.ones(shape, dtype=ag.bfloat16, device="cuda")
    with own_calls() as made:
        total = x.sum(dims)
    count = ag.tensor(math.prod(shape[dim] for dim in dims), dtype=ag.bfloat16).item()
    assert len(made) == 2 and set(total.flatten().tolist()) == {count}


@pytest.mark.parametrize("dtype", [*FLOATS, ag.int64, ag.bool])
def test_a_copy_across_the_order_goes_by_tiles(dtype):
    x = ag.tensor(normal(0, 2, 45, 3, 33) * 9)
    with own_calls() as made:
        got = x.cuda().permute(2, 3, 0, 1).to(dtype, memory_format=ag.contiguous_format)
        got = got.contiguous()
    assert "transpose" in [call.name for call in made]
    assert got.cpu().equal(x.permute(2, 3, 0, 1).to(dtype))


@pytest.mark.parametrize("dtype", FLOATS[1:])
def test_casts_round_to_nearest_even(dtype):
    patterns = np.arange(0, 2**32, 2**15 + 2**12, dtype=np.uint64).astype(np.uint32)
    x = ag.from_numpy(patterns.view(np.float32))
    got, expected = x.cuda().to(dtype).cpu().float().numpy(), x.to(dtype).float().numpy()
    np.testing.assert_array_equal(got, expected)


def test_a_number_beside_a_half_type_is_not_rounded():
    x = ag.full((8,), 2.0**-10, dtype=ag.float16, device="cuda")
    for scale in (lambda x: x * 2.0**20, ag.compile(lambda x: x * 2.0**20)):
        assert scale(x).tolist() == [1024] * 8


def test_a_new_number_makes_no_new_trace():
    x = ag.ones(8, device="cuda")
    with own_calls() as made:
        assert [(x * number)[0].item() for number in range(5)] == [0, 1, 2, 3, 4]
    assert len(made) == 1


def test_offsets_of_64_bits():
    with mock.patch.object(nest, "_LARGEST_SHORT_OFFSET", 0), own_calls() as made:
        x = laid_out(ag.tensor(normal(0, 6, 5, 8), device="cuda"), "flipped")
        assert (x + x[0]).sum((0, 2)).cpu().allclose((x.cpu() + x[0].cpu()).sum((0, 2)), atol=1e-5)
    assert all("Walk<Index" in call.instance.text for call in made)
