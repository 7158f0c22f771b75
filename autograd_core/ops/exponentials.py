"""Powers and logarithms that their plain formulas would get wrong at some limit."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import Operand, check_real, check_tensor, check_tensors
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._elementwise import (
    INT_TO_FLOAT,
    REAL_TO_FLOAT,
    Defined,
    Elementwise,
    apply_binary,
    apply_to_tensors,
    apply_unary,
    as_operand,
)
from autograd_core.ops._promotion import common_dtype, rounded_once
from autograd_core.ops.arithmetic import pow
from autograd_core.ops.inplace import in_place
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_LOG_2 = math.log(2)

_exp2 = Elementwise(
    "exp2",
    promotion=INT_TO_FLOAT,
    scalar_code="exp2({x})",
    derivatives=[lambda g, out: g * (out * _LOG_2)],
)


def exp2(input: Tensor) -> Tensor:
    """Return 2 to the power of each element."""
    return apply_unary(_exp2, input)


_cbrt = Elementwise(
    "cbrt",
    promotion=REAL_TO_FLOAT,
    scalar_code="cbrt({x})",
    derivatives=[lambda g, out: g / (3 * (out * out))],
)


def cbrt(input: Tensor) -> Tensor:
    """Return the real cube root of each element, which is negative where the element is."""
    return apply_unary(_cbrt, input)


def _double_dtype(*operands: Operand) -> dtypes.dtype:
    given = [as_operand("float_power", each) for each in operands]
    return dtypes.complex128 if common_dtype(given).is_complex else dtypes.float64


def float_power(input: Operand, exponent: Operand) -> Tensor:
    """Raise `input` to a power in double precision."""
    operands = [as_operand("float_power", each) for each in (input, exponent)]
    dtype = _double_dtype(*operands)
    return pow(*[each.to(dtype) if is_tensor(each) else each for each in operands])


def float_power_(input: Tensor, exponent: Operand) -> Tensor:
    """Like `float_power`, in place. The tensor must be in double precision already."""
    if input.dtype is not (dtype := _double_dtype(input, exponent)):
        raise RuntimeError(
            f"float_power_: the result is {dtype.name} but the tensor is {input.dtype.name}; "
            "use float_power(), or convert the tensor first."
        )
    return in_place(float_power)(input, exponent)


def _lead(x: Tensor, y: Tensor) -> Tensor:
    """Return `x - y`, with 0 between equal infinities."""
    difference = x - y
    return where(x.isinf(), where(x == y, 0, difference), difference)


_logaddexp = Defined(
    "logaddexp",
    "x y",
    lambda x, y: x.maximum(y) + (-_lead(x, y).abs()).exp().log1p(),
    lambda g, x, y: g * _lead(x, y).sigmoid(),
    lambda g, x, y: g * _lead(y, x).sigmoid(),
)
_logaddexp2 = Defined(
    "logaddexp2",
    "x y",
    lambda x, y: x.maximum(y) + exp2(-_lead(x, y).abs()).log1p() / _LOG_2,
    lambda g, x, y: g * (_lead(x, y) * _LOG_2).sigmoid(),
    lambda g, x, y: g * (_lead(y, x) * _LOG_2).sigmoid(),
)


@autocasts
def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """Return `log(exp(input) + exp(other))` without overflow."""
    check_tensors("logaddexp", input, other)
    if not (input.dtype.is_complex or other.dtype.is_complex):
        return apply_binary(_logaddexp, input, other)
    leads = input.real >= other.real
    high, low = where(leads, input, other), where(leads, other, input)
    return high + _lead(low, high).exp().log1p()


def logaddexp2(input: Tensor, other: Tensor) -> Tensor:
    """Return `log2(2**input + 2**other)` without overflow."""
    check_tensors("logaddexp2", input, other)
    return apply_binary(_logaddexp2, input, other)


def _weighted(x: Tensor, y: Tensor, logarithm: Tensor) -> Tensor:
    """Return `x * logarithm`, but 0 where `x` is, unless the logarithm's argument `y` is NaN."""
    return where(x == 0, where(y.isnan(), y, 0), x * logarithm)


def _inside_domain(x: Tensor, y: Tensor, edge: int) -> Tensor:
    """Where a weight of 0 hides that `y` has no logarithm, give it one that is 0."""
    return where(x == 0, where(y <= edge, edge + 1, y), y)


_xlogy = Defined(
    "xlogy",
    "x y",
    lambda x, y: _weighted(x, y, y.log()),
    lambda g, x, y: xlogy(g, _inside_domain(x, y, 0)),
    lambda g, x, y: g * x / y,
    promotion=REAL_TO_FLOAT,
)
_xlog1py = Defined(
    "xlog1py",
    "x y",
    lambda x, y: _weighted(x, y, y.log1p()),
    lambda g, x, y: xlog1py(g, _inside_domain(x, y, -1)),
    lambda g, x, y: g * x / (y + 1),
    promotion=REAL_TO_FLOAT,
)


def xlogy(input: Operand, other: Operand) -> Tensor:
    """Return `input * log(other)`, with 0 where `input` is 0."""
    return apply_to_tensors(_xlogy, input, other)


def xlog1py(input: Operand, other: Operand) -> Tensor:
    """Return `input * log1p(other)`, with 0 where `input` is 0."""
    return apply_to_tensors(_xlog1py, input, other)


_entr = Defined(
    "entr",
    "x",
    lambda x: where(x < 0, -math.inf, where(x == 0, 0, -x * x.log())),
    lambda g, x: -g * (1 + x.log()),
    promotion=REAL_TO_FLOAT,
)


def entr(input: Tensor) -> Tensor:
    """Return `-input * log(input)`, which is 0 at 0 and -inf below."""
    return apply_unary(_entr, input)


def _logit_slope(g: Tensor, x: Tensor) -> Tensor:
    variance = x * (1 - x)
    return g / where(variance < 0, math.nan, variance)


_logit = Defined("logit", "x", lambda x: (x / (1 - x)).log(), _logit_slope, promotion=REAL_TO_FLOAT)


def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """Return the inverse of `sigmoid`. With `eps`, first keep that far from 0 and 1."""
    check_tensor("logit", input)
    if eps is None or eps < 0:
        return apply_unary(_logit, input)
    check_real("logit", input)
    # Unlike `clamp`, this lets the lower bound win where the two cross, as PyTorch does.
    return rounded_once(
        lambda x, low: logit(where(x < low, low, x.clamp_max(1 - low))), input, float(eps)
    )
