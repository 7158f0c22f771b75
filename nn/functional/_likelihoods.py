"""Losses that are the negative log-likelihood of each element, or a divergence."""

from __future__ import annotations

import math

from autograd_core import Tensor, where
from autograd_core.nn.functional._activations import log_one_plus_exp, logsigmoid
from autograd_core.nn.functional._pointwise import Pointwise
from autograd_core.nn.functional._reduction import (
    check_pair,
    chosen_reduction,
    reduced,
    rounded,
    widened_pair,
)
from autograd_core.ops._arguments import check_floating, check_tensor
from autograd_core.ops._autocast import is_on_for
from autograd_core.ops._elementwise import Defined, apply_binary
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened
from autograd_core.ops.indexing import refuse_if_any

_LOG_TWO_PI = math.log(2 * math.pi)


def _check_same_shape(op: str, input: Tensor, target: Tensor, reduction: str) -> None:
    check_pair(op, input, target, reduction)
    if input._array.shape != target._array.shape:
        raise ValueError(
            f"{op}: the target has shape {tuple(target.shape)} and the input {tuple(input.shape)}; "
            "give them the same shape."
        )


def _weighted(losses: Tensor, weight: Tensor | None) -> Tensor:
    return losses if weight is None else losses * weight.expand_as(losses).to(losses.dtype)


def _floored_log(x: Tensor) -> Tensor:
    return x.log().clamp_min(-100)


# Its own derivative, because that of the floored logarithms is NaN at 0 and 1.
_binary_cross_entropy = Defined(
    "binary_cross_entropy",
    "x y",
    lambda x, y: (y - 1) * (-x).log1p().clamp_min(-100) - y * _floored_log(x),
    lambda g, x, y: g * (x - y) / (x * (1 - x)).clamp_min(1e-12),
    lambda g, x: g * (_floored_log(1 - x) - _floored_log(x)),
)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the cross-entropy of probabilities, with each logarithm at least -100."""
    op, reduction = "binary_cross_entropy", chosen_reduction(size_average, reduce, reduction)
    _check_same_shape(op, input, target, reduction)
    if input.is_cuda and is_on_for(input):
        raise RuntimeError(
            f"{op}: is unsafe to autocast, as its gradient may not fit in float16; give the scores "
            "to binary_cross_entropy_with_logits or BCEWithLogitsLoss, without the sigmoid."
        )
    refuse_if_any(
        ~((input >= 0) & (input <= 1) & (target >= 0) & (target <= 1)),
        f"{op}: all elements of input and target should be between 0 and 1; for raw scores use "
        "binary_cross_entropy_with_logits.",
    )
    losses = apply_binary(_binary_cross_entropy, widened(input), widened(target))
    return rounded(reduced(_weighted(losses, weight), reduction), input, target)


# `boost` weights the positive class. The two classes' terms stay apart, so that nothing cancels.
_logistic = Pointwise(
    "binary_cross_entropy_with_logits",
    "x y boost",
    lambda x, y, boost: (
        (1 - y) * x.relu()
        + boost * y * (-x).relu()
        + (1 - y + boost * y) * (-x.abs()).exp().log1p()
    ),
    lambda g, x, y, boost: g * ((1 - y) * x.sigmoid() - boost * y * (-x).sigmoid()),
    lambda g, x, boost: g * ((boost - 1) * log_one_plus_exp(-x) - x),
    lambda g, x, y: g * (y * log_one_plus_exp(-x)),
)
_logistic_loss = Fused(
    "binary_cross_entropy_with_logits",
    lambda x, target, reduction: reduced(_logistic(x, target, 1.0), reduction),
    reads=[[0, 1], [0, 1]],
)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """Return `binary_cross_entropy` of `sigmoid(input)`, with no loss of precision."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    _check_same_shape("binary_cross_entropy_with_logits", input, target, reduction)
    x, y = widened_pair(input, target)
    if weight is None and pos_weight is None:
        return rounded(_logistic_loss(x, y, reduction), input, target)
    boost = 1.0 if pos_weight is None else pos_weight.to(x.dtype).expand_as(x)
    return rounded(reduced(_weighted(_logistic(x, y, boost), weight), reduction), input, target)


def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `log(1 + exp(-target * input))`, for targets of 1 and -1."""
    op, reduction = "soft_margin_loss", chosen_reduction(size_average, reduce, reduction)
    check_pair(op, input, target, reduction)
    check_floating(op, input)
    x = widened(input)
    return rounded(reduced(-logsigmoid(x * target.to(x.dtype).expand_as(x)), reduction), input)


def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the mean of `binary_cross_entropy_with_logits` over the last dimension."""
    op, reduction = "multilabel_soft_margin_loss", chosen_reduction(size_average, reduce, reduction)
    check_pair(op, input, target, reduction)
    check_floating(op, input)
    losses = _logistic(widened(input), widened(target), 1.0)
    if weight is not None:
        losses = losses * weight
    return rounded(reduced(losses.mean(-1), reduction), input, target)


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the loss of counts at a rate, or its logarithm. `full` adds Stirling's `log(k!)`."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    check_pair("poisson_nll_loss", input, target, reduction)
    x, y = widened(input), widened(target)
    losses = x.exp() - y * x if log_input else x - y * (x + float(eps)).log()
    if full:
        count = where(y <= 1, 1, y)
        stirling = (count + 0.5) * count.log() - count + _LOG_TWO_PI / 2
        losses = losses + where(y <= 1, 0, stirling)
    return rounded(reduced(losses, reduction), input, target)


def _variance_for(op: str, input: Tensor, var: Tensor | float) -> Tensor:
    """Return the variance, checked and lined up with the input."""
    if isinstance(var, int | float):
        if var < 0:
            raise ValueError(f"{op}: var={var} must not be negative.")
        return input.new_full((), var)
    check_tensor(op, var)
    refuse_if_any(var < 0, f"{op}: var has negative elements; pass it through softplus or exp.")
    if input.ndim and var.shape == input.shape[:-1]:
        return var.unsqueeze(-1)
    shared = [own for own, size in zip(var.shape, input.shape, strict=False) if own != size]
    if var.ndim != input.ndim or shared not in ([], [1]):
        raise ValueError(
            f"{op}: var has shape {tuple(var.shape)} and the input {tuple(input.shape)}; give it "
            "the same shape, or that with one size of 1, or without the last dimension."
        )
    return var


def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """Return the loss of normal targets with mean `input`, and variance `var` or at least `eps`."""
    op = "gaussian_nll_loss"
    check_pair(op, input, target, reduction)
    x = widened(input)
    spread = widened(_variance_for(op, x, var))
    # A variance below the floor keeps its gradient, so that it can recover.
    spread = where(spread < eps, spread - spread.detach() + eps, spread)
    losses = 0.5 * (spread.log() + (x - widened(target)).square() / spread)
    loss = reduced(losses + _LOG_TWO_PI / 2 if full else losses, reduction)
    return rounded(loss, input, target, var if isinstance(var, Tensor) else input)


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """Return the divergence of log-probabilities from a target. "batchmean" gives the true one."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    per_batch = reduction == "batchmean"
    check_pair("kl_div", input, target, "sum" if per_batch else reduction)
    x, y = widened(input), widened(target)
    losses = y.exp() * (y - x) if log_target else y * where(y == 0, 1, y).log() - y * x
    loss = losses.sum() / (len(x) if x.ndim else 1) if per_batch else reduced(losses, reduction)
    return rounded(loss, input, target)
