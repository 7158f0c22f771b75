"""Smooth activation functions."""

from __future__ import annotations

import math

from autograd_core import Tensor, where
from autograd_core.nn.functional._pointwise import Pointwise
from autograd_core.ops._arguments import check_floating, check_inexact, check_tensor
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._promotion import widened
from autograd_core.ops.inplace import in_place

_CUBIC = 0.044715
_SLOPE = math.sqrt(2 / math.pi)
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _normal_cdf(x: Tensor) -> Tensor:
    return 0.5 * (1 + (x * math.sqrt(0.5)).erf())


def _approximate_cdf(x: Tensor) -> Tensor:
    """Return `(1 + tanh(u)) / 2`, as the sigmoid that it equals."""
    return (x * (2 * _SLOPE + 2 * _SLOPE * _CUBIC * (x * x))).sigmoid()


def _approximate_gelu_slope(g: Tensor, x: Tensor) -> Tensor:
    cdf = _approximate_cdf(x)
    return g * (cdf + x * cdf * (1 - cdf) * (2 * _SLOPE + 6 * _SLOPE * _CUBIC * (x * x)))


_GELUS = {
    "none": Pointwise(
        "gelu",
        "x",
        lambda x: x * _normal_cdf(x),
        lambda g, x: g * (_normal_cdf(x) + x * (-0.5 * (x * x)).exp() * (_SLOPE / 2)),
    ),
    "tanh": Pointwise("gelu_tanh", "x", lambda x: x * _approximate_cdf(x), _approximate_gelu_slope),
}


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """Return `input` times the normal distribution function, or with "tanh" an approximation."""
    if approximate not in _GELUS:
        raise RuntimeError(f"gelu: approximate={approximate!r}; use 'none' or 'tanh'.")
    return _GELUS[approximate](input)


def _silu_slope(g: Tensor, x: Tensor) -> Tensor:
    gate = x.sigmoid()
    return g * (gate * (1 + x * (1 - gate)))


_silu = Pointwise("silu", "x", lambda x: x * x.sigmoid(), _silu_slope)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * sigmoid(input)`."""
    if inplace:
        return in_place(silu)(input)
    check_tensor("silu", input)
    check_inexact("silu", input)
    return _silu.on_any_dtype(input)


def _elu_slope(g: Tensor, x: Tensor, depth: float, rate: float, gain: float) -> Tensor:
    # The exponential that is not chosen must not overflow, or a second derivative would be NaN.
    return g * where(x > 0, gain, (where(x > 0, 0, x) * rate).exp() * (depth * rate))


_elu = Pointwise(
    "elu",
    "x depth rate gain",
    lambda x, depth, rate, gain: where(x > 0, x * gain, (x * rate).expm1() * depth),
    _elu_slope,
)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Return `input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere."""
    return elu_(input, alpha) if inplace else _elu(input, float(alpha), 1.0, 1.0)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Return `input` where it is positive, and `alpha * (exp(input / alpha) - 1)` elsewhere."""
    check_floating("celu", input)
    if alpha == 0:
        raise RuntimeError("celu: alpha cannot be 0; use relu, which is the limit.")
    return celu_(input, alpha) if inplace else _elu(input, float(alpha), 1 / alpha, 1.0)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return the multiple of `elu` that keeps a mean of 0 and a variance of 1."""
    check_floating("selu", input)
    return selu_(input) if inplace else _elu(input, SELU_ALPHA * SELU_SCALE, 1.0, SELU_SCALE)


elu_, celu_, selu_ = in_place(elu), in_place(celu), in_place(selu)


def log_one_plus_exp(x: Tensor) -> Tensor:
    """Return `log(1 + exp(x))` without overflow, and with every derivative right at 0."""
    return where(x > 0, x, 0) + where(x > 0, -x, x).exp().log1p()


_softplus = Pointwise(
    "softplus",
    "x beta limit",
    lambda x, beta, limit: where(x * beta > limit, x, log_one_plus_exp(x * beta) / beta),
    lambda g, x, beta, limit: where(x * beta > limit, g, g * (x * beta).sigmoid()),
)


@autocasts
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """Return `log(1 + exp(beta * input)) / beta`, or `input` past `threshold / beta`."""
    return _softplus(input, float(beta), float(threshold))


def logsigmoid(input: Tensor) -> Tensor:
    """Return `log(sigmoid(input))` without underflow."""
    check_floating("logsigmoid", input)
    return _softplus(input, -1.0, math.inf).contiguous()


def _mish_slope(g: Tensor, x: Tensor) -> Tensor:
    gate = log_one_plus_exp(x).tanh()
    return g * (gate + x * x.sigmoid() * (1 - gate.square()))


_mish = Pointwise("mish", "x", lambda x: x * log_one_plus_exp(x).tanh(), _mish_slope)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * tanh(softplus(input))`."""
    return in_place(mish)(input) if inplace else _mish(input)


_softsign = Pointwise(
    "softsign", "x", lambda x: x / (x.abs() + 1), lambda g, x: g / (x.abs() + 1).square()
)
_tanhshrink = Pointwise(
    "tanhshrink", "x", lambda x: x - x.tanh(), lambda g, x: g * x.tanh().square()
)


def softsign(input: Tensor) -> Tensor:
    """Return `input / (1 + abs(input))`."""
    return _softsign.on_any_dtype(input)


def tanhshrink(input: Tensor) -> Tensor:
    """Return `input - tanh(input)`."""
    return _tanhshrink.on_any_dtype(input)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """Split a dimension in two, and multiply the first half by the sigmoid of the second."""
    check_floating("glu", input)
    if input.ndim == 0:
        raise RuntimeError("glu: a tensor with no dimensions cannot be split in two.")
    if input.size(dim) % 2:
        raise RuntimeError(f"glu: dimension {dim} has the odd size {input.size(dim)}.")
    x = widened(input)
    values, gates = x.unflatten(dim, (2, x.size(dim) // 2)).unbind(dim % x.ndim)
    return (values * gates.sigmoid()).to(input.dtype)
