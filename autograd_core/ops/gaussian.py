"""The relatives of the error function, and the normal distribution."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from autograd_core.ops._elementwise import (
    REAL_TO_FLOAT,
    Defined,
    Elementwise,
    apply_unary,
    polynomial,
)
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_ERF_SLOPE_AT_0 = 2 / math.sqrt(math.pi)
_DENSITY_AT_0 = 1 / math.sqrt(2 * math.pi)
_ROOT_HALF = math.sqrt(0.5)

_erfc = Elementwise(
    "erfc",
    promotion=REAL_TO_FLOAT,
    scalar_code="erfc({x})",
    derivatives=[lambda g, x: g * ((-(x * x)).exp() * -_ERF_SLOPE_AT_0)],
)


def erfc(input: Tensor) -> Tensor:
    """Return `1 - erf(input)`, accurately where that is small."""
    return apply_unary(_erfc, input)


_TAIL_START = 25.0
_TAIL_SERIES = [(-1) ** n * math.prod(range(1, 2 * n, 2)) / 2**n for n in range(1, 8)]


def _erfcx_slope(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    """The closed form cancels in the upper tail, where an asymptotic series takes over."""
    inverse = x.clamp_min(_TAIL_START).reciprocal().square()
    tail = _ERF_SLOPE_AT_0 * inverse * polynomial(inverse, _TAIL_SERIES)
    return g * where(x > _TAIL_START, tail, 2 * x * out - _ERF_SLOPE_AT_0)


_erfcx = Elementwise("erfcx", promotion=REAL_TO_FLOAT, derivatives=[_erfcx_slope])


def erfcx(input: Tensor) -> Tensor:
    """Return `exp(input**2) * erfc(input)`, which stays in range for large elements."""
    return apply_unary(_erfcx, input)


_erfinv = Elementwise(
    "erfinv",
    promotion=REAL_TO_FLOAT,
    scalar_code="erfinv({x})",
    derivatives=[lambda g, out: g * ((out * out).exp() / _ERF_SLOPE_AT_0)],
)


def erfinv(input: Tensor) -> Tensor:
    """Return the inverse error function of each element."""
    return apply_unary(_erfinv, input)


def _density(x: Tensor) -> Tensor:
    return (-0.5 * x * x).exp() * _DENSITY_AT_0


_ndtr = Defined(
    "ndtr",
    "x",
    lambda x: 0.5 * erfc(x * -_ROOT_HALF),
    lambda g, x: g * _density(x),
    promotion=REAL_TO_FLOAT,
)


def ndtr(input: Tensor) -> Tensor:
    """Return the probability that a standard normal variable is below each element."""
    return apply_unary(_ndtr, input)


def _log_ndtr_slope(g: Tensor, x: Tensor) -> Tensor:
    """Divide the density by the probability. In the lower tail both underflow, so scale them."""
    is_lower = x < 0
    lower, upper = where(is_lower, x, 0), where(is_lower, 0, x)
    scaled = 2 * _DENSITY_AT_0 / erfcx(lower * -_ROOT_HALF)
    return g * where(is_lower, scaled, _density(upper) / ndtr(upper))


_log_ndtr = Elementwise("log_ndtr", promotion=REAL_TO_FLOAT, derivatives=[_log_ndtr_slope])


def log_ndtr(input: Tensor) -> Tensor:
    """Return `log(ndtr(input))`, accurately in both tails."""
    return apply_unary(_log_ndtr, input)


_ndtri = Elementwise(
    "ndtri", promotion=REAL_TO_FLOAT, derivatives=[lambda g, out: g / _density(out)]
)


def ndtri(input: Tensor) -> Tensor:
    """Return the quantile of the standard normal distribution at each probability."""
    return apply_unary(_ndtri, input)
