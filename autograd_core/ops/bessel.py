"""The modified Bessel functions of the first kind."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from autograd_core.ops._elementwise import REAL_TO_FLOAT, Elementwise, apply_unary, polynomial
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_SERIES_REACH = 0.1
_I1_SERIES = [0.5 / (4**k * math.factorial(k) * math.factorial(k + 1)) for k in range(6)]


def _over_argument(value: Tensor, x: Tensor, *, is_scaled: bool) -> Tensor:
    """Divide the value of `i1` or `i1e` by `x`. Near 0 a series keeps every derivative right."""
    is_near = x.abs() < _SERIES_REACH
    near = where(is_near, x, 0)
    series = polynomial(near * near, _I1_SERIES)
    if is_scaled:
        series = series * (-near.abs()).exp()
    return where(is_near, series, value / where(is_near, 1, x))


def _i1e_slope(g: Tensor, x: Tensor, out: Tensor) -> Tensor:
    return g * (i0e(x) - x.sign() * out - _over_argument(out, x, is_scaled=True))


_i0 = Elementwise("i0", promotion=REAL_TO_FLOAT, derivatives=[lambda g, x: g * i1(x)])
_i0e = Elementwise(
    "i0e", promotion=REAL_TO_FLOAT, derivatives=[lambda g, x, out: g * (i1e(x) - x.sign() * out)]
)
_i1 = Elementwise(
    "i1",
    promotion=REAL_TO_FLOAT,
    derivatives=[lambda g, x, out: g * (i0(x) - _over_argument(out, x, is_scaled=False))],
)
_i1e = Elementwise("i1e", promotion=REAL_TO_FLOAT, derivatives=[_i1e_slope])


def i0(input: Tensor) -> Tensor:
    """Return the modified Bessel function of the first kind and order 0."""
    return apply_unary(_i0, input)


def i0e(input: Tensor) -> Tensor:
    """Return `exp(-abs(input)) * i0(input)`, which stays in range."""
    return apply_unary(_i0e, input)


def i1(input: Tensor) -> Tensor:
    """Return the modified Bessel function of the first kind and order 1."""
    return apply_unary(_i1, input)


def i1e(input: Tensor) -> Tensor:
    """Return `exp(-abs(input)) * i1(input)`, which stays in range."""
    return apply_unary(_i1e, input)
