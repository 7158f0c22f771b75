"""The circular and hyperbolic functions, and their inverses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core.ops._elementwise import (
    INT_TO_FLOAT,
    Elementwise,
    apply_unary,
)
from autograd_core.ops.maths import rsqrt

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


_sin = Elementwise(
    "sin", promotion=INT_TO_FLOAT, scalar_code="sin({x})", derivatives=[lambda g, x: g * cos(x)]
)


def sin(input: Tensor) -> Tensor:
    """Return the sine of each element."""
    return apply_unary(_sin, input)


_cos = Elementwise(
    "cos", promotion=INT_TO_FLOAT, scalar_code="cos({x})", derivatives=[lambda g, x: -g * sin(x)]
)


def cos(input: Tensor) -> Tensor:
    """Return the cosine of each element."""
    return apply_unary(_cos, input)


_tan = Elementwise(
    "tan",
    promotion=INT_TO_FLOAT,
    scalar_code="tan({x})",
    derivatives=[lambda g, out: g * (1 + out * out)],
)


def tan(input: Tensor) -> Tensor:
    """Return the tangent of each element."""
    return apply_unary(_tan, input)


_asin = Elementwise(
    "asin",
    promotion=INT_TO_FLOAT,
    scalar_code="asin({x})",
    derivatives=[lambda g, x: g * rsqrt(1 - x * x)],
)


def asin(input: Tensor) -> Tensor:
    """Return the inverse sine of each element."""
    return apply_unary(_asin, input)


_acos = Elementwise(
    "acos",
    promotion=INT_TO_FLOAT,
    scalar_code="acos({x})",
    derivatives=[lambda g, x: -g * rsqrt(1 - x * x)],
)


def acos(input: Tensor) -> Tensor:
    """Return the inverse cosine of each element."""
    return apply_unary(_acos, input)


_atan = Elementwise(
    "atan",
    promotion=INT_TO_FLOAT,
    scalar_code="atan({x})",
    derivatives=[lambda g, x: g / (1 + x * x)],
)


def atan(input: Tensor) -> Tensor:
    """Return the inverse tangent of each element."""
    return apply_unary(_atan, input)


_sinh = Elementwise(
    "sinh", promotion=INT_TO_FLOAT, scalar_code="sinh({x})", derivatives=[lambda g, x: g * cosh(x)]
)


def sinh(input: Tensor) -> Tensor:
    """Return the hyperbolic sine of each element."""
    return apply_unary(_sinh, input)


_cosh = Elementwise(
    "cosh", promotion=INT_TO_FLOAT, scalar_code="cosh({x})", derivatives=[lambda g, x: g * sinh(x)]
)


def cosh(input: Tensor) -> Tensor:
    """Return the hyperbolic cosine of each element."""
    return apply_unary(_cosh, input)


_tanh = Elementwise(
    "tanh",
    promotion=INT_TO_FLOAT,
    scalar_code="tanh({x})",
    derivatives=[lambda g, out: g * (1 - out * out)],
)


def tanh(input: Tensor) -> Tensor:
    """Return the hyperbolic tangent of each element."""
    return apply_unary(_tanh, input)


_asinh = Elementwise(
    "asinh",
    promotion=INT_TO_FLOAT,
    scalar_code="asinh({x})",
    derivatives=[lambda g, x: g * rsqrt(x * x + 1)],
)


def asinh(input: Tensor) -> Tensor:
    """Return the inverse hyperbolic sine of each element."""
    return apply_unary(_asinh, input)


_acosh = Elementwise(
    "acosh",
    promotion=INT_TO_FLOAT,
    scalar_code="acosh({x})",
    derivatives=[lambda g, x: g * rsqrt(x - 1) * rsqrt(x + 1)],
)


def acosh(input: Tensor) -> Tensor:
    """Return the inverse hyperbolic cosine of each element."""
    return apply_unary(_acosh, input)


_atanh = Elementwise(
    "atanh",
    promotion=INT_TO_FLOAT,
    scalar_code="atanh({x})",
    derivatives=[lambda g, x: g / (1 - x * x)],
)


def atanh(input: Tensor) -> Tensor:
    """Return the inverse hyperbolic tangent of each element."""
    return apply_unary(_atanh, input)
