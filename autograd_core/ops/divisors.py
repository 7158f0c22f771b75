"""Remainders towards zero, and common divisors and multiples."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core.backends.dtypes import Kind
from autograd_core.ops._arguments import Operand
from autograd_core.ops._elementwise import REAL_NUMERIC, Elementwise, apply_binary
from autograd_core.ops._primitive import unchanged

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_INTEGER = REAL_NUMERIC.without(Kind.FLOAT)

_fmod = Elementwise(
    "fmod",
    "x y",
    promotion=REAL_NUMERIC,
    scalar_code="fmod({x}, {y})",
    # Truncating the rounded x / y could count one multiple more than the remainder left out.
    derivatives=[unchanged, lambda g, x, y: -g * ((x - fmod(x, y)) / y).round()],
)
_gcd = Elementwise("gcd", "x y", promotion=_INTEGER)
_lcm = Elementwise("lcm", "x y", promotion=_INTEGER)


def fmod(input: Operand, other: Operand) -> Tensor:
    """Return the remainder of a division rounded towards zero, which has the sign of `input`."""
    return apply_binary(_fmod, input, other)


def gcd(input: Operand, other: Operand) -> Tensor:
    """Return the greatest common divisor of each pair of integers."""
    return apply_binary(_gcd, input, other)


def lcm(input: Operand, other: Operand) -> Tensor:
    """Return the least common multiple of each pair of integers."""
    return apply_binary(_lcm, input, other)
