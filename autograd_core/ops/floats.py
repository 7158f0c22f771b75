"""Ops on the parts of a floating point number: its sign, exponent and fraction."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    Operand,
    check_real,
    check_same_dtype,
    check_tensor,
    check_tensors,
)
from autograd_core.ops._elementwise import (
    FLOATING,
    ORDERED,
    ORDERING,
    REAL_TO_FLOAT,
    Defined,
    Elementwise,
    apply_binary,
    apply_unary,
)
from autograd_core.ops._primitive import Args, unchanged
from autograd_core.ops._promotion import result_type, rounded_once, widened
from autograd_core.ops.exponentials import exp2
from autograd_core.ops.logic import where
from autograd_core.ops.maths import zero_slope

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor
    from autograd_core.backends.base import Backend
    from autograd_core.backends.generic import Array

_signbit = Elementwise("signbit", promotion=ORDERING, scalar_code="signbit({x})")


def signbit(input: Tensor) -> Tensor:
    """Return where the sign bit is set, which it is in -0.0."""
    check_tensor("signbit", input)
    return apply_unary(_signbit, input) if input.dtype.is_inexact else input < 0


_copysign = Elementwise(
    "copysign",
    "x y",
    promotion=REAL_TO_FLOAT,
    scalar_code="copysign({x}, {y})",
    derivatives=[lambda g, x, out: g * (x.sign() * out.sign()), zero_slope],
)


def copysign(input: Operand, other: Operand) -> Tensor:
    """Return the magnitude of `input` with the sign bit of `other`."""
    return apply_binary(_copysign, input, other)


def heaviside(input: Tensor, values: Tensor) -> Tensor:
    """Return 1 where `input` is positive, `values` where it is 0, and otherwise 0."""
    check_tensors("heaviside", input, values)
    check_real("heaviside", input)
    check_same_dtype("heaviside", input, values)
    return where(input == 0, values, (input > 0).to(input.dtype))


def isposinf(input: Tensor) -> Tensor:
    """Return where an element is positive infinity."""
    check_tensor("isposinf", input)
    check_real("isposinf", input)
    return input == math.inf


def isneginf(input: Tensor) -> Tensor:
    """Return where an element is negative infinity."""
    check_tensor("isneginf", input)
    check_real("isneginf", input)
    return input == -math.inf


_fmax = Elementwise(
    "fmax",
    "x y",
    promotion=ORDERED,
    scalar_code="select(isnan({y}), {x}, select({x} >= {y}, {x}, {y}))",
    derivatives=[
        lambda g, x, y: where(y.isnan(), g, where(x >= y, g, 0)),
        lambda g, x, y: where(y.isnan(), 0, where(x >= y, 0, g)),
    ],
)
_fmin = Elementwise(
    "fmin",
    "x y",
    promotion=ORDERED,
    scalar_code="select(isnan({y}), {x}, select({x} <= {y}, {x}, {y}))",
    derivatives=[
        lambda g, x, y: where(y.isnan(), g, where(x <= y, g, 0)),
        lambda g, x, y: where(y.isnan(), 0, where(x <= y, 0, g)),
    ],
)


def fmax(input: Tensor, other: Tensor) -> Tensor:
    """Return the larger of each pair, passing over a NaN. A tie's gradient goes to `input`."""
    check_tensors("fmax", input, other)
    return apply_binary(_fmax, input, other)


def fmin(input: Tensor, other: Tensor) -> Tensor:
    """Return the smaller of each pair, passing over a NaN. A tie's gradient goes to `input`."""
    check_tensors("fmin", input, other)
    return apply_binary(_fmin, input, other)


_frac = Defined("frac", "x", lambda x: x - x.trunc(), unchanged)


def frac(input: Tensor) -> Tensor:
    """Return the part of each element after the point, with the element's sign."""
    return apply_unary(_frac, input)


_ldexp: Elementwise = Elementwise(
    "ldexp",
    "x power",  # The power is whole, in the dtype of x.
    promotion=FLOATING,
    derivatives=[lambda g, power: apply_binary(_ldexp, g, power), None],
)


def ldexp(input: Tensor, other: Tensor) -> Tensor:
    """Return `input * 2**other`. For integer powers, `2**other` itself may be out of range."""
    check_tensors("ldexp", input, other)
    if input.dtype.is_floating_point and not other.dtype.is_inexact:
        return rounded_once(lambda x, power: apply_binary(_ldexp, x, power), input, other)
    return rounded_once(lambda x, power: x * exp2(power), input * 1.0, other)


class Frexp(NamedTuple):
    mantissa: Tensor
    exponent: Tensor


_binary_exponent = Elementwise("binary_exponent", promotion=FLOATING)


def frexp(input: Tensor) -> Frexp:
    """Split each element into a mantissa of magnitude 0.5 up to 1, and an int32 power of 2."""
    check_tensor("frexp", input)
    if not input.dtype.is_floating_point:
        raise RuntimeError(f"frexp: is not defined for {input.dtype.name}; use a floating dtype.")
    exponent = apply_unary(_binary_exponent, widened(input)).to(dtypes.int32)
    return Frexp(ldexp(input, -exponent), exponent)


class _Stepping(Elementwise):
    """An op that takes half types as they are, since a step of float32 would be rounded away."""

    def _compute_half(
        self, backend: Backend, result_dtype: dtypes.dtype, args: Args, operands: list[Any]
    ) -> Array:
        return backend.map(self.kernel, None, result_dtype, *operands)


_nextafter = _Stepping(
    "nextafter",
    "x y",
    promotion=FLOATING,
    derivatives=[lambda g, x, y: where(x != y, g, 0), zero_slope],
)


def nextafter(input: Tensor, other: Tensor) -> Tensor:
    """Return the number of the dtype that comes next after `input`, going towards `other`."""
    check_tensors("nextafter", input, other)
    dtype = result_type(input, other)
    return apply_binary(_nextafter, input.to(dtype), other.to(dtype))
