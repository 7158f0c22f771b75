"""Elementwise ops on every pair of awkward values, and results that naive formulas get wrong."""

import numpy as np
import pytest

import autograd_core as ag
from tests.ops import sampling
from tests.ops.arrays import assert_close, assert_equal, placed
from tests.ops.cases import core

pytestmark = pytest.mark.filterwarnings("error")

AWKWARD = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1, 0.1, 0.5, -2.5, 3, 1e-9, 1e9])
ELEMENTWISE = [
    case
    for case in (*core.ARITHMETIC, *core.MATHS, *core.LOGIC)
    if ag.float64 in case.dtypes
    and case.arguments in (sampling.unary, sampling.binary, sampling.division)
]


@pytest.mark.share(0.5, device="cuda")
@pytest.mark.parametrize("case", ELEMENTWISE, ids=lambda case: case.name)
def test_awkward_values(case, any_device):
    count = 1 if case.arguments is sampling.unary else 2
    arrays = [each.ravel() for each in np.meshgrid(*[AWKWARD] * count)]
    with np.errstate(all="ignore"):
        expected = case.reference(*arrays)
    assert_close(case.function(*[placed(each, any_device) for each in arrays]), expected)


def test_awkward_powers(any_device):
    x, y = (each.ravel() for each in np.meshgrid(AWKWARD, AWKWARD))
    with np.errstate(all="ignore"):
        expected = x**y
    assert_close(placed(x, any_device) ** placed(y, any_device), expected)


@pytest.mark.parametrize("size", [1, 5000])
def test_the_half_power_of_minus_infinity_is_nan(device, size):
    assert (ag.full((size,), -np.inf, device=device) ** 0.5).isnan().all()


def test_integer_powers_and_products_are_exact(any_device):
    base, exponent = (ag.tensor(x, device=any_device) for x in ([3, 2, -1, 1], [39, -1, -3, -2]))
    assert (base**exponent).tolist() == [3**39, 0, -1, 1]
    x = np.array([[[2**55 + 1, 3], [5, 7]]] * 2)
    y = np.array([[[3, 1], [1, 2]]] * 2)
    assert_equal(placed(x, any_device) @ placed(y, any_device), x @ y)
    assert_equal(placed(x[0], any_device) @ placed(y[0], any_device), x[0] @ y[0])


def test_shifts_past_the_width_lose_every_bit(any_device):
    x, by = (ag.tensor(each, device=any_device) for each in ([5, -5, 5, -5], [64, 64, 200, 200]))
    assert (x << by).tolist() == [0, 0, 0, 0]
    assert (x >> by).tolist() == [0, -1, 0, -1]


def test_half_types_are_computed_in_float32(device):
    big = ag.full((2,), 60000.0, dtype=ag.float16, device=device)
    assert (-big).add(big, alpha=2).tolist() == [60000] * 2
    assert big.lerp(-big, 0.25).tolist() == [30000] * 2
    assert ag.addcdiv(-big, big, big, value=60000).tolist() == [0] * 2
    assert ag.addcmul(-big, big, big / 60000, value=2).tolist() == [60000] * 2
    assert big.round(decimals=2).tolist() == [60000] * 2
    assert big.mean().item() == 60000
    for dtype in (ag.float16, ag.bfloat16):
        ones = ag.ones(4096, 2, dtype=dtype, device=device)
        assert ones.sum(0).tolist() == ones.cumsum(0)[-1].tolist() == [4096] * 2
        assert (ones.T @ ones).tolist() == [[4096] * 2] * 2
        rows = ag.zeros(4096, dtype=ag.int64, device=device)
        assert ones.new_zeros(1, 2).index_add(0, rows, ones).tolist() == [[4096] * 2]


def test_ties_share_the_gradient_of_an_extreme_however_many():
    x = ag.zeros(2**17, dtype=ag.float16, requires_grad=True)
    (x.max() * 1024).backward()
    assert_equal(x.grad, np.full(2**17, 2**-7))


def test_a_nan_takes_the_gradient_of_an_extreme(any_device):
    x = ag.tensor([1.0, np.nan, 2], dtype=ag.float64, device=any_device, requires_grad=True)
    x.max().backward()
    assert x.grad.tolist() == [0, 1, 0]


@pytest.mark.parametrize(("p", "expected"), [(0, 2), (np.inf, 4), (-np.inf, 0), (-1, 0)])
def test_limiting_norms(p, expected):
    assert ag.tensor([3.0, 0, -4]).norm(p).item() == expected


def test_nan_counts_as_nonzero():
    assert ag.tensor([np.nan, 0]).norm(0).item() == 1


def test_rounding_keeps_values_too_large_to_scale():
    assert ag.tensor(1e308, dtype=ag.float64).round(decimals=3).item() == 1e308
