"""The gamma function's logarithm and its derivatives, and the incomplete gamma functions."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, NoReturn

from autograd_core._defaults import get_default_dtype
from autograd_core.ops._arguments import Operand, check_real, check_tensor
from autograd_core.ops._elementwise import (
    REAL_TO_FLOAT,
    Defined,
    Elementwise,
    apply_to_tensors,
    apply_unary,
    polynomial,
)
from autograd_core.ops._primitive import Formula
from autograd_core.ops._promotion import rounded_once
from autograd_core.ops.exponentials import xlogy
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_lgamma = Elementwise("lgamma", promotion=REAL_TO_FLOAT, derivatives=[lambda g, x: g * digamma(x)])


def lgamma(input: Tensor) -> Tensor:
    """Return the logarithm of the magnitude of the gamma function."""
    return apply_unary(_lgamma, input)


def mvlgamma(input: Tensor, p: int) -> Tensor:
    """Return the logarithm of the gamma function of dimension `p`, for elements above (p-1)/2."""
    check_tensor("mvlgamma", input)
    check_real("mvlgamma", input)
    if operator.index(p) < 1:
        raise RuntimeError(f"mvlgamma: p={p} must be greater than or equal to 1.")

    def formula(x: Tensor, constant: float) -> Tensor:
        return sum((lgamma(x - step / 2) for step in range(1, p)), lgamma(x)) + constant

    return rounded_once(formula, input, p * (p - 1) / 4 * math.log(math.pi))


_digamma = Elementwise(
    "digamma", promotion=REAL_TO_FLOAT, derivatives=[lambda g, x: g * polygamma(1, x)]
)


def digamma(input: Tensor) -> Tensor:
    """Return the derivative of `lgamma`."""
    return apply_unary(_digamma, input)


EVEN_BERNOULLI_NUMBERS = [1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6]
_STEPS_TO_SERIES = 10  # From there on, the asymptotic series has the precision of float64.


def _trigamma_of(x: Tensor) -> Tensor:
    """Reflect a negative element, and step it up to where the series holds.

    `zeta` gives the same at many times the cost, and gamma distributions need this in backward.
    """
    positive = where(x < 0, 1 - x, x)
    inverse = (positive + _STEPS_TO_SERIES).reciprocal()
    series = polynomial(inverse * inverse, EVEN_BERNOULLI_NUMBERS)
    total = inverse * (1 + inverse * (0.5 + inverse * series))
    for step in reversed(range(_STEPS_TO_SERIES)):
        total = total + (positive + step).square().reciprocal()
    poles = (math.pi / (math.pi * (x - x.round())).sin()).square()
    return where(x < 0, poles - total, total)


_trigamma = Defined(
    "polygamma", "x", _trigamma_of, lambda g, x: g * polygamma(2, x), promotion=REAL_TO_FLOAT
)


def polygamma(n: int, input: Tensor) -> Tensor:
    """Return the derivative of order `n` of `digamma`."""
    check_tensor("polygamma", input)
    check_real("polygamma", input)
    if operator.index(n) < 0:
        raise RuntimeError(f"polygamma: n={n} is the order of a derivative; it cannot be negative.")
    if n < 2:
        return apply_unary(_trigamma if n else _digamma, input)
    # In double precision, because one factor is as small as the other is large.
    factor = math.prod(range(2, n + 1), start=1.0 if n % 2 else -1.0)
    dtype = input.dtype if input.dtype.is_floating_point else get_default_dtype()
    return (factor * zeta(n + 1, input.double())).to(dtype)


def polygamma_method(input: Tensor, n: int) -> Tensor:
    """Return the derivative of order `n` of `digamma`."""
    return polygamma(n, input)


polygamma_method.__name__ = "polygamma"  # The errors of its in-place form use this.


def _no_derivative(op: str) -> Formula:
    def refuse(g: Tensor) -> NoReturn:
        raise NotImplementedError(
            f"{op}: the derivative by the first argument is not implemented; detach() it."
        )

    return refuse


_zeta = Elementwise(
    "zeta",
    "x y",
    promotion=REAL_TO_FLOAT,
    derivatives=[_no_derivative("zeta"), lambda g, x, y: -g * (x * zeta(x + 1, y))],
)


def zeta(input: Operand, other: Operand) -> Tensor:
    """Return Hurwitz's zeta function: the sum of `(k + other) ** -input` for k from 0."""
    return apply_to_tensors(_zeta, input, other)


def _gamma_density(shape: Tensor, x: Tensor) -> Tensor:
    return (xlogy(shape - 1, x) - x - lgamma(shape)).exp()


_gammainc = Elementwise(
    "gammainc",
    "x y",
    promotion=REAL_TO_FLOAT,
    derivatives=[_no_derivative("gammainc"), lambda g, x, y: g * _gamma_density(x, y)],
)
_gammaincc = Elementwise(
    "gammaincc",
    "x y",
    promotion=REAL_TO_FLOAT,
    derivatives=[_no_derivative("gammaincc"), lambda g, x, y: -g * _gamma_density(x, y)],
)


def igamma(input: Operand, other: Operand) -> Tensor:
    """Return the probability that a gamma variable of shape `input` is below `other`."""
    return apply_to_tensors(_gammainc, input, other)


def igammac(input: Operand, other: Operand) -> Tensor:
    """Return `1 - igamma(input, other)`, accurately where that is small."""
    return apply_to_tensors(_gammaincc, input, other)
