"""Normalisation."""

from __future__ import annotations

import math
from collections.abc import Sequence

from autograd_core import Tensor, finfo, float32, no_grad, stack
from autograd_core.ops._arguments import (
    check_inexact,
    check_real,
    check_same_device,
    check_same_dtype,
    check_tensor,
    integers,
)
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._fused import Fused
from autograd_core.ops._layout import suggested_format
from autograd_core.ops._promotion import widened
from autograd_core.ops._tracing import evaluate_widened
from autograd_core.ops.views import viewed


def _standardised(x: Tensor, dims: Sequence[int], eps: float) -> tuple[Tensor, Tensor, Tensor]:
    """Return x with mean 0 and variance 1 over some dimensions, then the mean and variance."""
    pivot = x.detach()  # Relative to one of its elements, constant data is centred exactly.
    for dim in dims:
        pivot = pivot.narrow(dim, 0, min(x.size(dim), 1))
    mean = pivot + (x - pivot).mean(dims, keepdim=True)
    centred = x - mean
    variance = centred.square().mean(dims, keepdim=True)
    return centred * (variance + eps).rsqrt(), mean, variance


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _per_channel(values: Tensor, x: Tensor) -> Tensor:
    return viewed(values, (values.numel(), *[1] * (x.ndim - 2)))


def _layer_norm_by_ops(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, rank: int, eps: float
) -> Tensor:
    return _affine(_standardised(x, range(-rank, 0), eps)[0], weight, bias).contiguous()


def _rms_norm_by_ops(x: Tensor, weight: Tensor | None, rank: int, eps: float) -> Tensor:
    mean_square = x.square().mean(range(-rank, 0), keepdim=True)
    return _affine(x * (mean_square + eps).rsqrt(), weight, None)


def _batch_norm_by_ops(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor]:
    out, mean, variance = _standardised(x, (0, *range(2, x.ndim)), eps)
    scale, shift = (None if each is None else _per_channel(each, x) for each in (weight, bias))
    return _affine(out, scale, shift), stack([mean.detach(), variance.detach()]).view(2, -1)


def _group_norm_by_ops(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, groups: int, eps: float
) -> tuple[Tensor, Tensor]:
    """The statistics are given for each channel of each image."""
    grouped = x.unflatten(1, (groups, x.size(1) // groups))
    out, mean, variance = _standardised(grouped, range(2, grouped.ndim), eps)
    statistics = stack([mean.detach(), variance.detach()]).flatten(1)[..., None]
    scale, shift = (None if each is None else _per_channel(each, x) for each in (weight, bias))
    out = _affine(out.flatten(1, 2), scale, shift)
    return out, statistics.expand(-1, -1, grouped.size(2)).flatten(1)


_layer_norm = Fused("layer_norm", _layer_norm_by_ops, reads=[[0, 1], [0], []])
_rms_norm = Fused("rms_norm", _rms_norm_by_ops, reads=[[0, 1], [0]])
_group_norm = Fused("group_norm", _group_norm_by_ops, reads=[[0, 1], [0], []], statistics=True)
_batch_norm = Fused("batch_norm", _batch_norm_by_ops, reads=[[0, 1], [0], []], statistics=True)


def _check_operands(op: str, x: Tensor, shape: tuple[int, ...], **others: Tensor | None) -> None:
    check_inexact(op, x)
    check_real(op, x)
    for name, other in others.items():
        if other is None:
            continue
        check_same_device(op, x, other)
        if not x.dtype.is_half:  # Half-precision activations may have float32 parameters.
            check_same_dtype(op, x, other)
        if other._array.shape != shape:
            raise _wrong_shape(op, x, shape, name, other)


def _wrong_shape(op: str, x: Tensor, shape: tuple[int, ...], name: str, other: Tensor) -> Exception:
    return RuntimeError(
        f"{op}: the input has shape {tuple(x.shape)}, so {name} must have shape {shape}, "
        f"but it has {tuple(other.shape)}; change the layer's size to match."
    )


def _trailing_shape(op: str, x: Tensor, normalized_shape: Sequence[int]) -> tuple[int, ...]:
    check_tensor(op, x)
    shape = integers(op, [normalized_shape])
    if not shape or x._array.shape[-len(shape) :] != shape:
        raise RuntimeError(
            f"{op}: the input has shape {tuple(x.shape)}, which must end with "
            f"normalized_shape={shape}; move those dimensions last, or change the layer's size."
        )
    return shape


def _channels_of(op: str, x: Tensor) -> int:
    check_tensor(op, x)
    if x.ndim < 2:
        raise RuntimeError(f"{op}: shape {tuple(x.shape)} lacks a batch or channel dimension.")
    return x.size(1)


@autocasts
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise over the trailing dimensions, which have this shape, then scale and shift."""
    shape = _trailing_shape("layer_norm", input, normalized_shape)
    _check_operands("layer_norm", input, shape, weight=weight, bias=bias)
    out: Tensor = _layer_norm(input, weight, bias, len(shape), eps)
    return out


@autocasts
def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """Divide by the root mean square of the trailing dimensions, which have this shape, then scale.

    `eps` is added to the mean square. By default it is the machine epsilon of the input's dtype, or
    for half types of float32. The result has the input's dtype, whatever the weight's.
    """
    op = "rms_norm"
    shape = _trailing_shape(op, input, normalized_shape)
    check_inexact(op, input)
    computed_in = float32 if input.dtype.is_half else input.dtype
    if weight is not None:
        check_same_device(op, input, weight)
        if weight._array.shape != shape:
            raise _wrong_shape(op, input, shape, "weight", weight)
        if weight.dtype is not input.dtype:
            weight = weight.to(computed_in)
    out: Tensor = _rms_norm(
        input, weight, len(shape), finfo(computed_in).eps if eps is None else eps
    )
    return out.contiguous(suggested_format(input))


@autocasts
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each group of adjacent channels in each example, then scale and shift."""
    op = "group_norm"
    channels, (groups,) = _channels_of(op, input), integers(op, [num_groups])
    if groups <= 0 or channels % groups:
        raise RuntimeError(
            f"{op}: the input has shape {tuple(input.shape)}, so num_groups must be a positive "
            f"divisor of {channels}, but it is {groups}."
        )
    if input.numel() == groups:
        raise ValueError(
            f"{op}: expected more than 1 value per group, but the input has shape "
            f"{tuple(input.shape)} and num_groups={groups}; use fewer groups."
        )
    _check_operands(op, input, (channels,), weight=weight, bias=bias)
    if 0 in input.shape[1:]:
        return input.clone()
    out: Tensor = _group_norm(input, weight, bias, groups, eps)[0]
    return out.contiguous(suggested_format(input))


def _centre_and_scale(x: Tensor, mean: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return (x - mean) * scale + shift


def _by_running_statistics(
    op: str,
    x: Tensor,
    mean: Tensor | None,
    variance: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> Tensor:
    if mean is None or variance is None:
        raise RuntimeError(
            f"{op}: running_mean and running_var are needed, unless the input's own statistics "
            "are used."
        )
    scale = _affine((widened(variance) + eps).rsqrt(), weight, None)
    shift = scale.new_zeros(scale.shape) if bias is None else bias
    operands = (_per_channel(widened(each), x) for each in (mean, scale, shift))
    return evaluate_widened(_centre_and_scale, x, *operands).to(x.dtype)


def _move_towards(average: Tensor, value: Tensor, momentum: float) -> None:
    average.copy_(average.to(value.dtype).lerp(value, momentum))


def _track(
    mean: Tensor | None, variance: Tensor | None, statistics: Tensor, count: int, momentum: float
) -> None:
    """Move the running statistics towards a mean and a biased variance of `count` values."""
    with no_grad():
        if mean is not None:
            _move_towards(mean, statistics[0], momentum)
        if variance is not None:
            _move_towards(variance, statistics[1] * (count / (count - 1)), momentum)


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel (dimension 1), then scale and shift.

    In training the batch's own statistics are used, and move the running ones by `momentum`.
    """
    op = "batch_norm"
    check_tensor(op, input)
    if input._array.shape == (0,):
        return input.clone()
    channels = _channels_of(op, input)
    running = {"running_mean": running_mean, "running_var": running_var}
    _check_operands(op, input, (channels,), weight=weight, bias=bias, **running)
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"{op}: eps={eps} must be positive, or outside training at least 0.")
    if not training:
        return _by_running_statistics(op, input, running_mean, running_var, weight, bias, eps)

    count = input.numel() // max(channels, 1)
    if count == 1:
        raise ValueError(
            f"{op}: expected more than 1 value per channel when training, but the input has shape "
            f"{tuple(input.shape)}; use a larger batch, drop_last=True, or eval()."
        )
    if count == 0:
        return input.clone()
    out, statistics = _batch_norm(input, weight, bias, eps)
    _track(running_mean, running_var, statistics, count, momentum)
    return out.contiguous(suggested_format(input))  # type: ignore[no-any-return]


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel of each example, then scale and shift.

    The examples' statistics, averaged, move the running ones by `momentum`.
    """
    op = "instance_norm"
    channels = _channels_of(op, input)
    running = {"running_mean": running_mean, "running_var": running_var}
    _check_operands(op, input, (channels,), weight=weight, bias=bias, **running)
    if not use_input_stats:
        out = _by_running_statistics(op, input, running_mean, running_var, weight, bias, eps)
        return out.contiguous()
    count = math.prod(input.shape[2:])
    if count == 1:
        raise ValueError(
            f"{op}: expected more than 1 spatial element, but the input has shape "
            f"{tuple(input.shape)}; it must be (batch, channels, ...)."
        )
    if input.numel() == 0:
        return input.clone()
    out, statistics = _group_norm(input, weight, bias, channels, eps)
    if running_mean is not None or running_var is not None:
        _track(running_mean, running_var, statistics.view(2, -1, channels).mean(1), count, momentum)
    return out.contiguous()  # type: ignore[no-any-return]
