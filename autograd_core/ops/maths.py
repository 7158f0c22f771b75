"""Signs, roots, exponentials and other plain functions of one operand."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.ops import complex_numbers
from autograd_core.ops._arguments import check_tensor
from autograd_core.ops._elementwise import (
    ARITHMETIC,
    INT_TO_FLOAT,
    NUMERIC,
    ORDERED,
    REAL_NUMERIC,
    REAL_TO_FLOAT,
    Elementwise,
    apply_unary,
)
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def zero_slope(g: Tensor) -> Tensor:
    """The derivative of a step function."""
    return g.new_zeros(g.shape)


_neg = Elementwise("neg", promotion=NUMERIC, scalar_code="-{x}", derivatives=[lambda g: -g])


def neg(input: Tensor) -> Tensor:
    """Return each element with its sign changed."""
    return apply_unary(_neg, input)


def positive(input: Tensor) -> Tensor:
    """Return the tensor itself."""
    check_tensor("positive", input)
    if input.dtype is dtypes.bool:
        raise RuntimeError("positive: is not defined for bool; convert to a number with .to().")
    return input


_abs = Elementwise(
    "abs", promotion=REAL_NUMERIC, scalar_code="abs({x})", derivatives=[lambda g, x: g * sign(x)]
)


def abs(input: Tensor) -> Tensor:
    """Return the magnitude of each element. The gradient at 0 is 0."""
    check_tensor("abs", input)
    return complex_numbers.magnitude(input) if input.dtype.is_complex else apply_unary(_abs, input)


_sign = Elementwise("sign", promotion=ORDERED, scalar_code="sign({x})", derivatives=[zero_slope])


def sign(input: Tensor) -> Tensor:
    """Return -1, 0 or 1 for each element, with 0 for NaN."""
    return apply_unary(_sign, input)


def sgn(input: Tensor) -> Tensor:
    """Like `sign`, but a complex element is divided by its magnitude. The gradient at 0 is 0."""
    check_tensor("sgn", input)
    if not input.dtype.is_complex:
        return sign(input)
    size = abs(input)
    is_zero = size == 0
    return where(is_zero, 0, input / where(is_zero, 1, size))


_square = Elementwise(
    "square", promotion=ARITHMETIC, scalar_code="{x} * {x}", derivatives=[lambda g, x: g * (2 * x)]
)


def square(input: Tensor) -> Tensor:
    """Return the square of each element."""
    check_tensor("square", input)
    return apply_unary(_square, input.long() if input.dtype is dtypes.bool else input)


_sqrt = Elementwise(
    "sqrt",
    promotion=INT_TO_FLOAT,
    scalar_code="sqrt({x})",
    derivatives=[lambda g, out: g / (2 * out)],
)


def sqrt(input: Tensor) -> Tensor:
    """Return the square root of each element."""
    return apply_unary(_sqrt, input)


_rsqrt = Elementwise(
    "rsqrt",
    promotion=INT_TO_FLOAT,
    scalar_code="1.0f / sqrt({x})",
    derivatives=[lambda g, out: -0.5 * g * out * out * out],
)


def rsqrt(input: Tensor) -> Tensor:
    """Return one over the square root of each element."""
    return apply_unary(_rsqrt, input)


_reciprocal = Elementwise(
    "reciprocal",
    promotion=INT_TO_FLOAT,
    scalar_code="1.0f / {x}",
    # From left to right, so that no step leaves the range unless the gradient does.
    derivatives=[lambda g, out: -g * out * out],
)


def reciprocal(input: Tensor) -> Tensor:
    """Return one over each element."""
    return apply_unary(_reciprocal, input)


_exp = Elementwise(
    "exp", promotion=INT_TO_FLOAT, scalar_code="exp({x})", derivatives=[lambda g, out: g * out]
)


def exp(input: Tensor) -> Tensor:
    """Return e to the power of each element."""
    return apply_unary(_exp, input)


_expm1 = Elementwise(
    "expm1",
    promotion=INT_TO_FLOAT,
    scalar_code="expm1({x})",
    derivatives=[lambda g, out: g * (out + 1)],
)


def expm1(input: Tensor) -> Tensor:
    """Return `exp(input) - 1`, accurately near 0."""
    return apply_unary(_expm1, input)


_log = Elementwise(
    "log", promotion=INT_TO_FLOAT, scalar_code="log({x})", derivatives=[lambda g, x: g / x]
)


def log(input: Tensor) -> Tensor:
    """Return the natural logarithm of each element."""
    return apply_unary(_log, input)


_log1p = Elementwise(
    "log1p",
    promotion=INT_TO_FLOAT,
    scalar_code="log1p({x})",
    derivatives=[lambda g, x: g / (x + 1)],
)


def log1p(input: Tensor) -> Tensor:
    """Return `log(1 + input)`, accurately near 0."""
    return apply_unary(_log1p, input)


_log2 = Elementwise(
    "log2",
    promotion=INT_TO_FLOAT,
    scalar_code="log2({x})",
    derivatives=[lambda g, x: g / (x * math.log(2))],
)


def log2(input: Tensor) -> Tensor:
    """Return the base-2 logarithm of each element."""
    return apply_unary(_log2, input)


_log10 = Elementwise(
    "log10",
    promotion=INT_TO_FLOAT,
    scalar_code="log10({x})",
    derivatives=[lambda g, x: g / (x * math.log(10))],
)


def log10(input: Tensor) -> Tensor:
    """Return the base-10 logarithm of each element."""
    return apply_unary(_log10, input)


_sigmoid = Elementwise(
    "sigmoid",
    promotion=INT_TO_FLOAT,
    scalar_code="sigmoid({x})",
    derivatives=[lambda g, out: g * (out * (1 - out))],
)


def sigmoid(input: Tensor) -> Tensor:
    """Return `1 / (1 + exp(-input))`."""
    return apply_unary(_sigmoid, input)


_erf = Elementwise(
    "erf",
    promotion=REAL_TO_FLOAT,
    scalar_code="erf({x})",
    derivatives=[lambda g, x: g * (exp(-(x * x)) * (2 / math.sqrt(math.pi)))],
)


def erf(input: Tensor) -> Tensor:
    """Return the error function of each element."""
    return apply_unary(_erf, input)


_relu = Elementwise(
    "relu",
    promotion=REAL_NUMERIC,
    scalar_code="relu({x})",
    derivatives=[lambda g, out: where(out <= 0, 0, g)],
)


def relu(input: Tensor) -> Tensor:
    """Return each element, or 0 if it is negative."""
    return apply_unary(_relu, input)
