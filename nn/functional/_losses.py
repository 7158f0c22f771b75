"""Losses that compare elementwise. `reduction` is "mean", "sum" or "none"."""

from __future__ import annotations

import warnings

from autograd_core import Tensor, result_type, where
from autograd_core.nn.functional._activations import logsigmoid
from autograd_core.ops._arguments import (
    broadcast_shapes,
    check_tensor,
)
from autograd_core.ops._autocast import cast_for, is_on_for
from autograd_core.ops._elementwise import Defined, apply_binary
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened
from autograd_core.ops.indexing import refuse_if_any

_REDUCTIONS = ("mean", "sum", "none")


def check_pair(op: str, input: Tensor, target: Tensor, reduction: str) -> None:
    if not (isinstance(input, Tensor) and isinstance(target, Tensor)):
        check_tensor(op, input)
        check_tensor(op, target)
    if reduction not in _REDUCTIONS:
        raise ValueError(f"{op}: reduction={reduction!r}; use one of {_REDUCTIONS}.")


def _check_regression(op: str, input: Tensor, target: Tensor, reduction: str) -> None:
    check_pair(op, input, target, reduction)
    if input._array.shape != target._array.shape:
        broadcast_shapes(op, [input.shape, target.shape])
        warnings.warn(
            f"{op}: the target has shape {tuple(target.shape)} and the input {tuple(input.shape)}. "
            "They are broadcast, which is likely a mistake; give them the same shape.",
            stacklevel=3,
        )


def _check_same_shape(op: str, input: Tensor, target: Tensor, reduction: str) -> None:
    check_pair(op, input, target, reduction)
    if input.shape != target.shape:
        raise ValueError(
            f"{op}: the target has shape {tuple(target.shape)} and the input {tuple(input.shape)}; "
            "give them the same shape."
        )


def reduce(losses: Tensor, reduction: str) -> Tensor:
    return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()


def rounded(loss: Tensor, input: Tensor, target: Tensor) -> Tensor:
    """Return a loss of widened operands in the dtype that they had, unless under autocast."""
    common = result_type(input, target)
    return loss.to(common) if common.is_half and not is_on_for(loss) else loss


def _weighted(losses: Tensor, weight: Tensor | None) -> Tensor:
    return losses if weight is None else losses * weight.expand_as(losses).to(losses.dtype)


_mse_loss = Fused(
    "mse_loss",
    lambda x, target, reduction: reduce((x - target).square(), reduction),
    reads=[[0, 1], [0, 1]],
)


def mse_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """Return the squared error."""
    _check_regression("mse_loss", input, target, reduction)
    if input.dtype is not target.dtype or input.dtype.is_half:
        input, target = cast_for("loss", (input, target))
        common = result_type(input, target)
        input, target = input.to(common), target.to(common)
    out: Tensor = _mse_loss(input, target, reduction)
    return out


def l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """Return the absolute error."""
    _check_regression("l1_loss", input, target, reduction)
    return rounded(reduce((widened(input) - widened(target)).abs(), reduction), input, target)


def _huber(error: Tensor, delta: float) -> Tensor:
    size = error.abs()
    is_far = size >= delta  # NaN counts as near, where it reaches the gradient.
    return where(is_far, delta * (size - delta / 2), 0.5 * where(is_far, 0, error).square())


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    """Return half the squared error up to `delta`, going on in a straight line from there."""
    _check_regression("huber_loss", input, target, reduction)
    if not delta > 0:
        raise RuntimeError(f"huber_loss: delta={delta} must be positive.")
    losses = _huber(widened(input) - widened(target), delta)
    return rounded(reduce(losses, reduction), input, target)


def smooth_l1_loss(
    input: Tensor, target: Tensor, *, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    """Return `huber_loss` divided by its `delta`, here `beta`. At 0 it is `l1_loss`."""
    _check_regression("smooth_l1_loss", input, target, reduction)
    if not beta >= 0:
        raise RuntimeError(f"smooth_l1_loss: beta={beta} must not be negative.")
    error = widened(input) - widened(target)
    losses = _huber(error, beta) / beta if beta else error.abs()
    return rounded(reduce(losses, reduction), input, target)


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
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    """Return the cross-entropy of probabilities, with each logarithm at least -100."""
    op = "binary_cross_entropy"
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
    return rounded(reduce(_weighted(losses, weight), reduction), input, target)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """Return `binary_cross_entropy` of `sigmoid(input)`, with no loss of precision."""
    _check_same_shape("binary_cross_entropy_with_logits", input, target, reduction)
    x, y = widened(input), widened(target.to(result_type(input, target)))
    losses = (y - 1) * logsigmoid(-x) - _weighted(y, pos_weight) * logsigmoid(x)
    return rounded(reduce(_weighted(losses, weight), reduction), input, target)


def kl_div(
    input: Tensor, target: Tensor, *, reduction: str = "mean", log_target: bool = False
) -> Tensor:
    """Return the divergence of log-probabilities from a target. "batchmean" gives the true one."""
    per_batch = reduction == "batchmean"
    check_pair("kl_div", input, target, "sum" if per_batch else reduction)
    x, y = widened(input), widened(target)
    losses = y.exp() * (y - x) if log_target else y * where(y == 0, 1, y).log() - y * x
    loss = losses.sum() / (len(x) if x.ndim else 1) if per_batch else reduce(losses, reduction)
    return rounded(loss, input, target)
