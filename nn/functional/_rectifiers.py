"""Activation functions that are made of pieces. At a joint the gradient is PyTorch's."""

from __future__ import annotations

from autograd_core import Tensor, finfo, rand_like, where
from autograd_core.nn.functional._pointwise import Pointwise
from autograd_core.ops._arguments import (
    check_floating,
    check_real,
    check_same_device,
    check_same_dtype,
    check_tensor,
    check_tensors,
)
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._promotion import fit_number
from autograd_core.ops.inplace import in_place


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `max(input, 0)`."""
    return Tensor.relu_(input) if inplace else Tensor.relu(input)


_leaky_relu = Pointwise(
    "leaky_relu",
    "x slope",
    lambda x, slope: where(x > 0, x, x * slope),
    lambda g, x, slope: where(x > 0, g, g * slope),
    lambda g, x: where(x > 0, 0, g * x),
)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Return `input` where it is positive, and `negative_slope * input` elsewhere."""
    if inplace:
        return leaky_relu_(input, negative_slope)
    return _leaky_relu(input, float(negative_slope))


@autocasts
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """Like `leaky_relu`, with one learned slope, or one for each channel (dimension 1)."""
    check_tensors("prelu", input, weight)
    check_floating("prelu", input)
    check_same_device("prelu", input, weight)
    check_same_dtype("prelu", input, weight)
    channels = input.size(1) if input.ndim > 1 else 1
    if weight.ndim > 1 or weight.numel() not in (1, channels):
        raise RuntimeError(
            f"prelu: the input has shape {tuple(input.shape)} and the weight "
            f"{tuple(weight.shape)}; give one slope, or a vector of {channels}."
        )
    shape = (weight.numel(), *[1] * (input.ndim - 2)) if input.ndim else ()
    return _leaky_relu(input, weight.reshape(shape))


def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """Like `leaky_relu`, with slopes drawn from a range in training, and otherwise its middle."""
    if inplace:
        return rrelu_(input, lower, upper, training)
    check_floating("rrelu", input)
    if not lower <= upper:
        raise RuntimeError(f"rrelu: lower={lower} must not be greater than upper={upper}.")
    slope = rand_like(input) * (upper - lower) + lower if training else (lower + upper) / 2
    return _leaky_relu(input, slope)


def _as_elements(op: str, x: Tensor, *numbers: float) -> list[float]:
    """Return the numbers as floats, or for an integer tensor as the integers that it would hold."""
    check_tensor(op, x)
    check_real(op, x)
    if x.dtype.is_floating_point:
        return [float(number) for number in numbers]
    if x.dtype.name == "bool" or (min(numbers) < 0 and not x.dtype.is_signed):
        raise RuntimeError(f"{op}: {x.dtype.name} cannot hold {numbers}; use a signed dtype.")
    return [fit_number(op, number, x.dtype).real for number in numbers]


_threshold = Pointwise(
    "threshold",
    "x limit value",
    lambda x, limit, value: where(x <= limit, value, x),
    lambda g, x, limit: where(x <= limit, 0, g),
)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Return `input` where it is above `threshold`, and `value` elsewhere."""
    if inplace:
        return threshold_(input, threshold, value)
    return _threshold.on_any_dtype(input, *_as_elements("threshold", input, threshold, value))


_hardtanh = Pointwise(
    "hardtanh",
    "x low high",
    lambda x, low, high: where(x <= low, low, where(x >= high, high, x)),
    lambda g, x, low, high: where(x <= low, 0, where(x >= high, 0, g)),
)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Clamp to a range. The gradient at its ends is 0."""
    if min_val > max_val:
        raise ValueError(f"hardtanh: min_val={min_val} is greater than max_val={max_val}.")
    if inplace:
        return hardtanh_(input, min_val, max_val)
    return _hardtanh.on_any_dtype(input, *_as_elements("hardtanh", input, min_val, max_val))


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Clamp to the range from 0 to 6."""
    return hardtanh(input, 0, 6, inplace)


def _ramp(x: Tensor) -> Tensor:
    return (x + 3).clamp_min(0).clamp_max(6) / 6


_hardsigmoid = Pointwise("hardsigmoid", "x", _ramp, lambda g, x: where(x.abs() < 3, g / 6, 0))
_hardswish = Pointwise(
    "hardswish",
    "x",
    lambda x: x * _ramp(x),
    lambda g, x: where(x <= -3, 0, where(x >= 3, g, g * (x / 3 + 0.5))),
)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """Return a straight ramp from 0 at -3 to 1 at 3, which is level outside them."""
    return in_place(hardsigmoid)(input) if inplace else _hardsigmoid(input)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return `input * hardsigmoid(input)`."""
    return in_place(hardswish)(input) if inplace else _hardswish(input)


_shrink = Pointwise(
    "shrink",
    "x radius pull",
    lambda x, radius, pull: where(x.abs() <= radius, 0, x - x.sign() * pull),
    lambda g, x, radius: where(x.abs() <= radius, 0, g),
)


def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Set to 0 the elements that are within `lambd` of it."""
    check_floating("hardshrink", input)
    return _shrink(input, float(lambd), 0.0)


def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Move each element towards 0 by `lambd`, stopping there."""
    check_floating("softshrink", input)
    if not 0 <= lambd <= finfo(input.dtype).max:
        raise RuntimeError(
            f"softshrink: lambd={lambd} must not be negative, and must fit {input.dtype.name}."
        )
    return _shrink(input, float(lambd), float(lambd))


relu_, leaky_relu_, rrelu_ = in_place(relu), in_place(leaky_relu), in_place(rrelu)
threshold_, hardtanh_ = in_place(threshold), in_place(hardtanh)
