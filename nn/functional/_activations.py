"""Activation functions."""

from __future__ import annotations

import math

from autograd_core import Tensor, dtype, where
from autograd_core.ops._arguments import check_inexact, check_tensor
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._elementwise import Defined, apply_unary
from autograd_core.ops._promotion import widened
from autograd_core.ops.inplace import in_place

_CUBIC = 0.044715
_SLOPE = math.sqrt(2 / math.pi)


def _normal_cdf(x: Tensor) -> Tensor:
    return 0.5 * (1 + (x * math.sqrt(0.5)).erf())


def _approximate_cdf(x: Tensor) -> Tensor:
    """Return `(1 + tanh(u)) / 2`, as the sigmoid that it equals."""
    return (x * (2 * _SLOPE + 2 * _SLOPE * _CUBIC * (x * x))).sigmoid()


def _approximate_gelu_slope(g: Tensor, x: Tensor) -> Tensor:
    cdf = _approximate_cdf(x)
    return g * (cdf + x * cdf * (1 - cdf) * (2 * _SLOPE + 6 * _SLOPE * _CUBIC * (x * x)))


def _silu_slope(g: Tensor, x: Tensor) -> Tensor:
    gate = x.sigmoid()
    return g * (gate * (1 + x * (1 - gate)))


_GELUS = {
    "none": Defined(
        "gelu",
        "x",
        lambda x: x * _normal_cdf(x),
        lambda g, x: g * (_normal_cdf(x) + x * (-0.5 * (x * x)).exp() * (_SLOPE / 2)),
    ),
    "tanh": Defined("gelu_tanh", "x", lambda x: x * _approximate_cdf(x), _approximate_gelu_slope),
}
_silu = Defined("silu", "x", lambda x: x * x.sigmoid(), _silu_slope)


def _working(op: str, x: Tensor) -> Tensor:
    """Return a floating input, half types in float32 so that a formula rounds only once."""
    check_tensor(op, x)
    check_inexact(op, x)
    return widened(x)


def _log_sigmoid(x: Tensor) -> Tensor:
    negative = x < 0
    return where(negative, x, 0) - where(negative, x, -x).exp().log1p()


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `max(input, 0)`."""
    return Tensor.relu_(input) if inplace else Tensor.relu(input)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """Return `input` times the normal distribution function, or with "tanh" an approximation."""
    if approximate not in _GELUS:
        raise RuntimeError(f"gelu: approximate={approximate!r}; use 'none' or 'tanh'.")
    return apply_unary(_GELUS[approximate], input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * sigmoid(input)`."""
    return in_place(silu)(input) if inplace else apply_unary(_silu, input)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Return `input` where it is positive, and `negative_slope * input` elsewhere."""
    if inplace:
        return in_place(leaky_relu)(input, negative_slope)
    x = _working("leaky_relu", input)
    return where(x > 0, x, x * negative_slope).to(input.dtype)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Return `input` where it is positive, and `alpha * (exp(input) - 1)` elsewhere."""
    if inplace:
        return in_place(elu)(input, alpha)
    x = _working("elu", input)
    positive = x > 0
    return where(positive, x, alpha * where(positive, 0, x).expm1()).to(input.dtype)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Clamp to a range. The gradient at its ends is 0."""
    if min_val > max_val:
        raise ValueError(f"hardtanh: min_val={min_val} is greater than max_val={max_val}.")
    check_tensor("hardtanh", input)
    if inplace:
        return in_place(hardtanh)(input, min_val, max_val)
    return where(input <= min_val, min_val, where(input >= max_val, max_val, input)).to(input.dtype)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Clamp to the range from 0 to 6."""
    return hardtanh(input, 0, 6, inplace)


@autocasts
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """Return `log(1 + exp(beta * input)) / beta`, or `input` past `threshold / beta`."""
    x = _working("softplus", input)
    scaled = x * beta
    return where(scaled > threshold, x, -_log_sigmoid(-scaled) / beta).to(input.dtype)


def logsigmoid(input: Tensor) -> Tensor:
    """Return `log(sigmoid(input))` without underflow."""
    return _log_sigmoid(_working("logsigmoid", input)).to(input.dtype).contiguous()


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * tanh(softplus(input))`."""
    if inplace:
        return in_place(mish)(input)
    x = _working("mish", input)
    return (x * softplus(x).tanh()).to(input.dtype)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """Split a dimension in two, and multiply the first half by the sigmoid of the second."""
    x = _working("glu", input)
    if input.size(dim) % 2:
        raise RuntimeError(f"glu: dimension {dim} has the odd size {input.size(dim)}.")
    values, gates = x.unflatten(dim, (2, x.size(dim) // 2)).unbind(dim % x.ndim)
    return (values * gates.sigmoid()).to(input.dtype)


def _implicit_dim(x: Tensor) -> int:
    """Return the dimension that PyTorch takes when none is given."""
    return 0 if x.ndim in (0, 1, 3) else 1


def softmax(input: Tensor, dim: int | None = None, *, dtype: dtype | None = None) -> Tensor:
    """Return `exp(input)`, scaled to sum to 1 along a dimension."""
    return input.softmax(_implicit_dim(input) if dim is None else dim, dtype)


def log_softmax(input: Tensor, dim: int | None = None, *, dtype: dtype | None = None) -> Tensor:
    """Return the logarithm of `softmax`, without its overflow or underflow."""
    return input.log_softmax(_implicit_dim(input) if dim is None else dim, dtype)
