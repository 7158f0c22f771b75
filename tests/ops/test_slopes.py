"""Derivatives at the origin, and at the ends of the range of float32."""

import itertools
import math

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import func
from tests.ops.arrays import placed, values_of

SIZES = [0, 1e-35, -1e-25, 1e-10, 0.7, -1, 3, 1e10, -1e20, 1e37]
GRID = np.float32(list(itertools.product(SIZES, SIZES, [1e20, 1e-25, -1e20, -1e-25, 0.3]))).T


def by_backward(function):
    def slope(g, x, y):
        y = y.detach().requires_grad_()
        return ag.autograd.grad(function(x, y), y, g)[0]

    return slope


def by_jvp(function):
    return lambda g, x, y: func.jvp(lambda y: function(x, y), (y,), (g,))[1]


QUOTIENTS = {
    "div": (ag.div, lambda g, x, y: -g * x / y**2),
    "reciprocal": (lambda x, y: y.reciprocal(), lambda g, x, y: -g / y**2),
    "number over tensor": (lambda x, y: 1e-9 / y, lambda g, x, y: -g * 1e-9 / y**2),
    "atan2": (ag.atan2, lambda g, x, y: -g * x / (x**2 + y**2)),
}


def assert_right_where_representable(slope, exact, device, copies=1):
    operands = np.tile(GRID, copies)
    expected = exact(*operands.astype(float))
    got = values_of(slope(*[placed(each, device) for each in operands]))
    fits = (expected == 0) | ((abs(expected) > 2e-38) & (abs(expected) < 3e38))
    np.testing.assert_allclose(got[fits], expected[fits], rtol=1e-6)


@pytest.mark.parametrize("name", QUOTIENTS)
@pytest.mark.parametrize("mode", [by_backward, by_jvp])
@pytest.mark.parametrize("copies", [1, 3], ids=["small", "vectorised"])
def test_the_slope_of_a_quotient_stays_in_range(any_device, name, mode, copies):
    function, exact = QUOTIENTS[name]
    assert_right_where_representable(mode(function), exact, any_device, copies)


@pytest.mark.parametrize("name", QUOTIENTS)
def test_the_compiled_slope_of_a_quotient_stays_in_range(device, name):
    function, exact = QUOTIENTS[name]
    slope = ag.compile(by_backward(function), fullgraph=True)
    assert_right_where_representable(slope, exact, device)


@pytest.mark.parametrize(
    "function",
    [
        ag.atan2,
        ag.hypot,
        lambda x, y: x.abs() + y.angle(),
        lambda x, y: ag.complex(x, y).abs(),
        lambda x, y: ag.complex(x, y).angle(),
        lambda x, y: ag.complex(x, y).sgn().real,
    ],
)
def test_the_gradient_at_the_origin_is_zero(function):
    point = tuple(ag.zeros((), requires_grad=True) for _ in "xy")
    grads = ag.autograd.grad(function(*point), point, create_graph=True)
    assert [each.item() for each in grads] == [0, 0]
    assert func.jvp(function, point, (ag.ones(()), ag.ones(())))[1].item() == 0


def derivative(function, at, order=1, dtype=ag.float64):
    x = ag.tensor(at, dtype=dtype, requires_grad=True)
    value = function(x)
    for _ in range(order):
        (value,) = ag.autograd.grad(value, x, create_graph=True)
    return value.item()


def test_removable_singularities_have_their_derivatives():
    assert derivative(ag.sinc, 0.0, 2) == pytest.approx(-(math.pi**2) / 3)
    assert derivative(ag.special.i1, 0.0, 3) == pytest.approx(3 / 8)
    assert derivative(lambda x: x.logaddexp(x.detach()), 1.0, 2) == pytest.approx(0.25)
    assert derivative(lambda x: x.logaddexp(x), -math.inf) == 1


def test_slopes_far_in_a_gaussian_tail():
    assert derivative(ag.special.log_ndtr, -1e4, dtype=ag.float32) == pytest.approx(1e4)
    slope = derivative(ag.special.erfcx, 1e4, dtype=ag.float32)
    assert slope * 1e8 == pytest.approx(-1 / math.sqrt(math.pi))
