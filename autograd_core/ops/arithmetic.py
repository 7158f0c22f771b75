"""Arithmetic on two operands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from autograd_core._state import is_tensor, state
from autograd_core.backends import dtypes
from autograd_core.backends.dtypes import Kind
from autograd_core.ops import _promotion, maths
from autograd_core.ops._arguments import Number, Operand, check_inexact, check_tensors
from autograd_core.ops._autocast import autocasts, run_autocast
from autograd_core.ops._elementwise import (
    ARITHMETIC,
    INT_TO_FLOAT,
    NUMERIC,
    REAL_NUMERIC,
    Elementwise,
    apply_binary,
    apply_unary,
    as_operand,
)
from autograd_core.ops._primitive import apply, unchanged
from autograd_core.ops._promotion import rounded_once
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_add = Elementwise(
    "add",
    "x y",
    promotion=ARITHMETIC,
    scalar_code="{x} + {y}",
    derivatives=[unchanged, unchanged],
)
_sub = Elementwise(
    "sub",
    "x y",
    promotion=NUMERIC,
    scalar_code="{x} - {y}",
    derivatives=[unchanged, lambda g: -g],
)
_mul = Elementwise(
    "mul",
    "x y",
    promotion=ARITHMETIC,
    scalar_code="{x} * {y}",
    derivatives=[lambda g, y: g * y, lambda g, x: g * x],
)
_div = Elementwise(
    "div",
    "x y",
    promotion=INT_TO_FLOAT,
    scalar_code="{x} / {y}",
    derivatives=[lambda g, y: g / y, lambda g, x, y: over_square(-g, x, y)],
)
_over_square: Elementwise = Elementwise(
    "over_square",
    "x y z",
    promotion=INT_TO_FLOAT,
    scalar_code="over_square({x}, {y}, {z})",
    derivatives=[
        lambda g, y, z: over_square(g, y, z),
        lambda g, x, z: over_square(g, x, z),
        lambda g, z, out: -2 * g * (out / z),
    ],
)


def over_square(x: Tensor, y: Operand, z: Tensor) -> Tensor:
    """Return `x * y / z**2`, the slope of a quotient, for operands of one dtype.

    In float32 each fixed order of these steps overflows or underflows for some result that is in
    range. The kernels choose an order for each element, or work in float64.
    """
    if z.dtype in (dtypes.float64, dtypes.complex128):
        return x * (y / z / z)
    return apply(_over_square, x, y, z)


_floor_divide = Elementwise(
    "floor_divide", "x y", promotion=REAL_NUMERIC, derivatives=[maths.zero_slope, maths.zero_slope]
)
_remainder = Elementwise(
    "remainder",
    "x y",
    promotion=REAL_NUMERIC,
    derivatives=[unchanged, lambda g, x, y: -g * floor_divide(x, y)],
)


# A generated kernel takes numbers as operands, so these formulas must not branch on their values.
def _pow_by_base(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    if is_tensor(y):  # The slope of x**0 is 0 even at x = 0, where x**-1 is infinite.
        x = where(y == 0, where(x == 0, 1, x), x)
    return g * (y * x ** (y - 1))


def _pow_by_exponent(g: Tensor, x: Tensor, y: Tensor, out: Tensor) -> Tensor:
    base = x if is_tensor(x) else out.new_full((), x)
    # The slope of 0**y is 0 from y = 0 up, although log(0) is infinite.
    return g * out * where(y.real >= 0, where(base == 0, 1, base), base).log()


_pow = Elementwise(
    "pow",
    "x y",
    promotion=NUMERIC,
    scalar_code="pow({x}, {y})",
    derivatives=[_pow_by_base, _pow_by_exponent],
)
_half_power = Elementwise(
    "pow",
    kernel="sqrt",
    promotion=NUMERIC,
    scalar_code="sqrt({x})",
    derivatives=[lambda g, x: 0.5 * g * maths.rsqrt(x)],
)
_zeroth_power = Elementwise(
    "pow",
    "x y",
    promotion=NUMERIC,
    scalar_code="pow({x}, {y})",
    derivatives=[maths.zero_slope, None],
)


def _with_alpha(op: Elementwise, input: Operand, other: Operand, alpha: Number) -> Tensor:
    operands = as_operand(op.name, input), as_operand(op.name, other)
    factor = _factor(op.name, alpha, operands)
    return rounded_once(lambda x, y: apply_binary(op, x, _times(y, factor)), *operands)


def _factor(op: str, value: Number, operands: Sequence[Operand]) -> Number:
    """Return a coefficient that leaves the dtype of the operands as it is."""
    dtype, number = _promotion.common_dtype(operands), _promotion.as_number(op, value)
    if _promotion.kind_of(number) > max(dtype.kind, Kind.INTEGER):
        raise RuntimeError(
            f"{op}: the factor {number} does not suit {dtype.name} operands; convert them first."
        )
    return bool(number) if dtype.kind is Kind.BOOL else number


def _times(operand: Operand, factor: Number) -> Operand:
    return factor and operand if type(operand) is type(factor) is bool else operand * factor


def add(input: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    """Return `input + alpha * other`."""
    if alpha == 1:
        return apply_binary(_add, input, other)
    return _with_alpha(_add, input, other, alpha)


def sub(input: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    """Return `input - alpha * other`."""
    if alpha == 1:
        return apply_binary(_sub, input, other)
    return _with_alpha(_sub, input, other, alpha)


def rsub(input: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    """Return `other - alpha * input`."""
    return sub(other, input, alpha=alpha)


def mul(input: Operand, other: Operand) -> Tensor:
    """Return the elementwise product."""
    return apply_binary(_mul, input, other)


def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """Return the quotient, rounded down with `"floor"` or towards zero with `"trunc"`."""
    if rounding_mode is None:
        return apply_binary(_div, input, other)
    if rounding_mode == "floor":
        return floor_divide(input, other)
    if rounding_mode != "trunc":
        raise RuntimeError(f"div: rounding_mode={rounding_mode!r}; use None, 'floor' or 'trunc'.")
    operands = as_operand("div", input), as_operand("div", other)
    if _promotion.common_dtype(operands).is_inexact:
        return rounded_once(lambda x, y: div(x, y).trunc(), *operands)
    floored = floor_divide(input, other)
    return floored + ((floored < 0) & (remainder(input, other) != 0))


def true_divide(input: Operand, other: Operand) -> Tensor:
    """Return the quotient, which for integers is floating."""
    return div(input, other)


def floor_divide(input: Operand, other: Operand) -> Tensor:
    """Return the quotient, rounded down."""
    return apply_binary(_floor_divide, input, other)


def remainder(input: Operand, other: Operand) -> Tensor:
    """Return the remainder of `floor_divide`, which has the sign of `other`."""
    return apply_binary(_remainder, input, other)


def pow(input: Operand, exponent: Operand) -> Tensor:
    """Raise `input` to a power."""
    if state.autocast is not None:
        return run_autocast(pow, input, exponent)
    if is_tensor(input) and isinstance(exponent, int | float):
        if input.dtype.is_floating_point:
            # These do not save their result, which the caller may go on to change in place.
            if exponent == 2:
                return maths.square(input)
            if exponent == 3:
                return rounded_once(lambda x: maths.square(x) * x, input)
            if exponent == 0.5:
                return apply_unary(_half_power, input)
        elif isinstance(exponent, int) and not input.dtype.is_complex:
            if exponent < 0:
                raise RuntimeError(
                    f"pow: integers to negative integer powers ({exponent}) are not allowed; "
                    "convert the base with .float()."
                )
            _promotion.fit_number("pow", exponent, _promotion.result_type(input, exponent))
    is_zeroth = isinstance(exponent, int | float | complex | np.generic) and exponent == 0
    return apply_binary(_zeroth_power if is_zeroth else _pow, input, exponent)


@autocasts
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """Return `input + value * tensor1 * tensor2`."""
    check_tensors("addcmul", input, tensor1, tensor2)
    factor = _factor("addcmul", value, (input, tensor1, tensor2))
    return rounded_once(lambda x, y, z: x + y * factor * z, input, tensor1, tensor2)


@autocasts
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """Return `input + value * tensor1 / tensor2`."""
    check_tensors("addcdiv", input, tensor1, tensor2)
    if not tensor1.dtype.is_inexact:
        check_inexact("addcdiv", tensor2)
    factor = _factor("addcdiv", value, (input, tensor1, tensor2))
    return rounded_once(lambda x, y, z: x + y * factor / z, input, tensor1, tensor2)


def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """Return the point `weight` of the way from `input` to `end`, exactly `end` at 1."""
    check_tensors("lerp", input, end)
    check_inexact("lerp", input)
    return rounded_once(_from_nearer_end, input, end, as_operand("lerp", weight))


def _from_nearer_end(start: Tensor, end: Tensor, weight: Operand) -> Tensor:
    span = end - start
    if is_tensor(weight):
        return where(weight.abs() < 0.5, start + weight * span, end - span * (1 - weight))
    return start + weight * span if abs(weight) < 0.5 else end - span * (1 - weight)
