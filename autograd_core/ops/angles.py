"""Polar coordinates, and functions of angles."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.ops import complex_numbers
from autograd_core.ops._arguments import Operand, check_real, check_tensor
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._elementwise import (
    FLOATING,
    INT_TO_FLOAT,
    REAL_TO_FLOAT,
    Defined,
    Elementwise,
    apply_binary,
    apply_promoted,
    apply_unary,
    polynomial,
)
from autograd_core.ops.arithmetic import over_square
from autograd_core.ops.logic import where
from autograd_core.ops.maths import zero_slope

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _as_divisor(radius: Tensor) -> Tensor:
    """At the origin the coordinates are 0, so dividing them by 1 gives a gradient of 0."""
    return where(radius == 0, 1, radius)


_hypot = Elementwise(
    "hypot",
    "x y",
    promotion=FLOATING,
    scalar_code="hypot({x}, {y})",
    derivatives=[
        lambda g, x, out: g * (x / _as_divisor(out)),
        lambda g, y, out: g * (y / _as_divisor(out)),
    ],
)


def hypot(input: Operand, other: Operand) -> Tensor:
    """Return `sqrt(input**2 + other**2)` without overflow. The gradient at the origin is 0."""
    return apply_binary(_hypot, input, other)


def _bend(g: Tensor, x: Tensor, y: Tensor, shape: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    radius = _as_divisor(hypot(x, y))
    return over_square(g, shape(x / radius, y / radius), radius)


# `w * x / (x**2 + y**2)`, and 0 at the origin. The squares leave float32 long before this does.
_turn: Elementwise = Elementwise(
    "turn",
    "w x y",
    promotion=FLOATING,
    scalar_code="turn({w}, {x}, {y})",
    derivatives=[
        lambda g, x, y: _turned(g, x, y),
        lambda g, w, x, y: _bend(g * w, x, y, lambda cos, sin: sin * sin - cos * cos),
        lambda g, w, x, y: _bend(g * w, x, y, lambda cos, sin: -2 * cos * sin),
    ],
)


def _turned(w: Tensor, x: Operand, y: Operand) -> Tensor:
    if w.dtype is dtypes.float64:
        return over_square(w, x, _as_divisor(hypot(x, y)))
    return apply_promoted(_turn, w, x, y)


_atan2 = Elementwise(
    "atan2",
    "x y",
    promotion=REAL_TO_FLOAT,
    scalar_code="atan2({x}, {y})",
    derivatives=[
        lambda g, x, y: _turned(g, y, x),
        lambda g, x, y: _turned(-g, x, y),
    ],
)


@autocasts
def atan2(input: Operand, other: Operand) -> Tensor:
    """Return the angle of the point (`other`, `input`), from -pi to pi."""
    return apply_binary(_atan2, input, other)


_angle_of_real = Defined(
    "angle",
    "x",
    lambda x: where(x < 0, math.pi, where(x >= 0, 0, x)),
    zero_slope,
    promotion=REAL_TO_FLOAT,
)


def angle(input: Tensor) -> Tensor:
    """Return the argument of each element, from -pi to pi. The gradient at 0 is 0."""
    check_tensor("angle", input)
    if input.dtype.is_complex:
        return atan2(input.imag, input.real)
    return apply_unary(_angle_of_real, input)


@autocasts
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    """Return the complex numbers with these magnitudes and arguments."""
    complex_numbers.check_parts("polar", abs, angle)
    return complex_numbers.complex(abs * angle.cos(), abs * angle.sin())


def deg2rad(input: Tensor) -> Tensor:
    """Convert each angle from degrees to radians."""
    check_tensor("deg2rad", input)
    check_real("deg2rad", input)
    return input * (math.pi / 180)


def rad2deg(input: Tensor) -> Tensor:
    """Convert each angle from radians to degrees."""
    check_tensor("rad2deg", input)
    check_real("rad2deg", input)
    return input * (180 / math.pi)


def _sinc_of(x: Tensor) -> Tensor:
    turn = math.pi * x
    return where(x == 0, 1, turn.sin() / turn)


_SINC_SLOPE_SERIES = [(-1) ** n * 2 * n / math.factorial(2 * n + 1) for n in range(1, 8)]


def _sinc_slope(g: Tensor, x: Tensor) -> Tensor:
    """The closed form cancels near 0, where a series also keeps higher derivatives right."""
    turn = math.pi * x
    is_near = turn.abs() < 0.5
    near, far = where(is_near, turn, 0), where(is_near, 1, turn)
    series = near * polynomial(near * near, _SINC_SLOPE_SERIES)
    return g * (math.pi * where(is_near, series, (far.cos() - far.sin() / far) / far))


_sinc = Defined("sinc", "x", _sinc_of, _sinc_slope, promotion=INT_TO_FLOAT)


def sinc(input: Tensor) -> Tensor:
    """Return `sin(pi * input) / (pi * input)`, which is 1 at 0."""
    return apply_unary(_sinc, input)
