"""Losses that compare a prediction with a target by their difference."""

from __future__ import annotations

import warnings

from autograd_core import Tensor, result_type, where
from autograd_core.nn.functional._pointwise import Pointwise
from autograd_core.nn.functional._reduction import (
    check_pair,
    chosen_reduction,
    reduced,
    rounded,
    widened_pair,
)
from autograd_core.ops._arguments import broadcast_shapes, check_tensor
from autograd_core.ops._autocast import cast_for
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened


def _check_regression(
    op: str, input: Tensor, target: Tensor, reduction: str, weight: Tensor | None = None
) -> None:
    check_pair(op, input, target, reduction)
    if input._array.shape != target._array.shape:
        broadcast_shapes(op, [input.shape, target.shape])
        warnings.warn(
            f"{op}: the target has shape {tuple(target.shape)} and the input {tuple(input.shape)}. "
            "They are broadcast, which is likely a mistake; give them the same shape.",
            stacklevel=3,
        )
    if weight is not None:
        check_tensor(op, weight)
        if weight.shape != input.shape:
            raise ValueError(
                f"{op}: the weight has shape {tuple(weight.shape)} and the input "
                f"{tuple(input.shape)}; give them the same shape, as with expand_as()."
            )


def _error(input: Tensor, target: Tensor) -> Tensor:
    return widened(input) - widened(target)


def _weighted_reduction(losses: Tensor, weight: Tensor, reduction: str) -> Tensor:
    weight = widened(weight)
    losses = losses * weight
    return losses.sum() / weight.sum() if reduction == "mean" else reduced(losses, reduction)


_mse_loss = Fused(
    "mse_loss",
    lambda x, target, reduction: reduced((x - target).square(), reduction),
    reads=[[0, 1], [0, 1]],
)
_l1_loss = Fused(
    "l1_loss",
    lambda x, target, reduction: reduced((x - target).abs(), reduction),
    reads=[[0, 1], [0, 1]],
)


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """Return the squared error. With a `weight`, the mean is divided by the sum of the weights."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    _check_regression("mse_loss", input, target, reduction, weight)
    if weight is not None:
        loss = _weighted_reduction(_error(input, target).square(), weight, reduction)
        return rounded(loss, input, target, weight)
    if input.dtype is not target.dtype or input.dtype.is_half:
        input, target = cast_for("loss", (input, target))
        common = result_type(input, target)
        input, target = input.to(common), target.to(common)
    out: Tensor = _mse_loss(input, target, reduction)
    return out


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """Return the absolute error. With a `weight`, the mean is divided by the sum of the weights."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    _check_regression("l1_loss", input, target, reduction, weight)
    if weight is not None:
        loss = _weighted_reduction(_error(input, target).abs(), weight, reduction)
        return rounded(loss, input, target, weight)
    return rounded(_l1_loss(widened(input), widened(target), reduction), input, target)


def _huber_value(x: Tensor, y: Tensor, delta: float, unit: float) -> Tensor:
    size = (x - y).abs()
    return where(size >= delta, delta * (size - delta / 2), 0.5 * size.square()) / unit


def _huber_slope(g: Tensor, x: Tensor, y: Tensor, delta: float, unit: float) -> Tensor:
    return g * ((x - y).clamp_min(-delta).clamp_max(delta) / unit)


_huber = Pointwise(
    "huber_loss",
    "x y delta unit",
    _huber_value,
    _huber_slope,
    lambda g, x, y, delta, unit: _huber_slope(g, y, x, delta, unit),
)


def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:
    """Return half the squared error up to `delta`, going on in a straight line from there."""
    _check_regression("huber_loss", input, target, reduction, weight)
    if not delta > 0:
        raise RuntimeError(f"huber_loss: delta={delta} must be positive.")
    losses = _huber(*widened_pair(input, target), float(delta), 1.0)
    if weight is not None:  # As in PyTorch, this mean is over the elements and not the weights.
        return rounded(reduced(losses * weight, reduction), input, target, weight)
    return rounded(reduced(losses, reduction), input, target)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """Return `huber_loss` divided by its `delta`, here `beta`. At 0 it is `l1_loss`."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    _check_regression("smooth_l1_loss", input, target, reduction)
    if not beta >= 0:
        raise RuntimeError(f"smooth_l1_loss: beta={beta} must not be negative.")
    x, y = widened_pair(input, target)
    losses = _huber(x, y, float(beta), float(beta)) if beta else (x - y).abs()
    return rounded(reduced(losses, reduction), input, target)
