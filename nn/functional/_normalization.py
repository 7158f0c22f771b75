"""Normalisation."""

from __future__ import annotations

from collections.abc import Sequence

from autograd_core import Tensor, no_grad, stack
from autograd_core.ops._arguments import (
    Dims,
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
    return values.view(-1, *[1] * (x.ndim - 2))


def _layer_norm_by_ops(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, rank: int, eps: float
) -> Tensor:
    return _affine(_standardised(x, range(-rank, 0), eps)[0], weight, bias).contiguous()


def _batch_norm_by_ops(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor]:
    out, mean, variance = _standardised(x, (0, *range(2, x.ndim)), eps)
    scale, shift = (None if each is None else _per_channel(each, x) for each in (weight, bias))
    return _affine(out, scale, shift), stack([mean.detach(), variance.detach()]).view(2, -1)


_layer_norm = Fused("layer_norm", _layer_norm_by_ops, reads=[[0, 1], [0], []])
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
            raise RuntimeError(
                f"{op}: the input has shape {tuple(x.shape)}, so {name} must have shape {shape}, "
                f"but it has {tuple(other.shape)}; change the layer's size to match."
            )


@autocasts
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise over the trailing dimensions, which have this shape, then scale and shift."""
    check_tensor("layer_norm", input)
    shape = integers("layer_norm", [normalized_shape])
    if not shape or input._array.shape[-len(shape) :] != shape:
        raise RuntimeError(
            f"layer_norm: the input has shape {tuple(input.shape)}, which must end with "
            f"normalized_shape={shape}."
        )
    _check_operands("layer_norm", input, shape, weight=weight, bias=bias)
    out: Tensor = _layer_norm(input, weight, bias, len(shape), eps)
    return out


def _centre_and_scale(x: Tensor, mean: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return (x - mean) * scale + shift


def _move_towards(average: Tensor, value: Tensor, momentum: float) -> None:
    average.copy_(average.to(value.dtype).lerp(value, momentum))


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
    if input.ndim < 2:
        raise RuntimeError(f"{op}: shape {tuple(input.shape)} lacks a batch or channel dimension.")
    channels = input.size(1)
    running = {"running_mean": running_mean, "running_var": running_var}
    _check_operands(op, input, (channels,), weight=weight, bias=bias, **running)
    if not training:
        if running_mean is None or running_var is None:
            raise RuntimeError(f"{op}: running_mean and running_var are needed unless training.")
        scale = _affine((widened(running_var) + eps).rsqrt(), weight, None)
        shift = scale.new_zeros(channels) if bias is None else bias
        operands = (_per_channel(widened(each), input) for each in (running_mean, scale, shift))
        return evaluate_widened(_centre_and_scale, input, *operands).to(input.dtype)

    count = input.numel() // max(channels, 1)
    if count == 1:
        raise ValueError(
            f"{op}: expected more than 1 value per channel when training, but the input has shape "
            f"{tuple(input.shape)}; use a larger batch, drop_last=True, or eval()."
        )
    if count == 0:
        return input.clone()
    out, statistics = _batch_norm(input, weight, bias, eps)
    with no_grad():
        if running_mean is not None:
            _move_towards(running_mean, statistics[0], momentum)
        if running_var is not None:
            _move_towards(running_var, statistics[1] * (count / (count - 1)), momentum)
    return out.contiguous(suggested_format(input))  # type: ignore[no-any-return]


@autocasts
def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    """Scale to a p-norm of 1 along a dimension, dividing by no less than `eps`."""
    check_tensor("normalize", input)
    x = widened(input)  # In float16 `eps` is 0.
    return (x / x.norm(p, dim, keepdim=True).clamp_min(eps)).to(input.dtype)
