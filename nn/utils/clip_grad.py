"""Limiting gradients in place, without waiting for the device."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterable, Iterator

from autograd_core import Tensor, float32, no_grad, promote_types, stack, tensor
from autograd_core.ops._lists import ListOp, beside
from autograd_core.ops._promotion import widened


def _gradients(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    """Return each gradient once, even if a tied parameter is listed twice."""
    listed = [parameters] if isinstance(parameters, Tensor) else list(parameters)
    if not listed and isinstance(parameters, Iterator):
        warnings.warn(
            "There is nothing to clip, as the generator of parameters is empty; call "
            "model.parameters() afresh each time.",
            stacklevel=5,
        )
    return list(dict.fromkeys([grad for param in listed if (grad := param.grad) is not None]))


@no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale the gradients so that their joint norm is at most `max_norm`, and return the old norm.

    Only `error_if_nonfinite` reads a value on the host. `foreach` is a hint.
    """
    if not max_norm >= 0:
        raise ValueError(f"clip_grad_norm_: max_norm={max_norm} must not be negative.")
    grads = [grad for grad in _gradients(parameters) if 0 not in grad._array.shape]
    order = float(norm_type)
    if not grads:
        return tensor(0.0)
    dtype = functools.reduce(promote_types, {grad.dtype for grad in grads}).to_real()
    # Half types are measured in float32: a norm past 65504 must not zero the gradients.
    total = grads[0].new_empty((), dtype=float32 if dtype.is_half else dtype)
    if order > 0:
        _MEASURE([[total], grads], order)
    else:
        _measure([total], grads, order)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(
            f"clip_grad_norm_: the total norm of order {order} is non-finite ({total.item()}), so "
            "nothing was clipped; skip this step, or lower the learning rate."
        )
    _CLIP([grads, [total]], float(max_norm))
    return total.to(dtype)


def _measure(total: list[Tensor], grads: list[Tensor], order: float) -> None:
    norms = [beside(widened(grad).norm(order), total[0]) for grad in grads]
    total[0].copy_(stack(norms).norm(order))


def _clip(grads: list[Tensor], total: list[Tensor], max_norm: float) -> None:
    factor = (max_norm / (total[0] + 1e-6)).clamp_max(1)
    for grad in grads:
        grad.mul_(beside(factor, grad))


_MEASURE = ListOp("total_norm", _measure, written=1)  # Its kernels take positive orders.
_CLIP = ListOp("clip_to_norm", _clip, written=1)


@no_grad()
def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Clamp each element of the gradients to within `clip_value` of zero. `foreach` is a hint."""
    if not clip_value >= 0:
        raise ValueError(f"clip_grad_value_: clip_value={clip_value} must not be negative.")
    for grad in _gradients(parameters):
        grad.clamp_(-clip_value, clip_value)
