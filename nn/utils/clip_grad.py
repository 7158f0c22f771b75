"""Limiting gradients in place, without waiting for the device."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterable, Iterator

from autograd_core import Tensor, as_tensor, dtype, float32, no_grad, promote_types, stack, tensor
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
    _check_limit("clip_grad_norm_", max_norm)
    grads = _filled(_gradients(parameters))
    if not grads:
        return tensor(0.0)
    total, real = _total_norm("clip_grad_norm_", grads, float(norm_type), error_if_nonfinite)
    _CLIP([grads, [total]], float(max_norm))
    return total.to(real)


@no_grad()
def get_total_norm(
    tensors: Tensor | Iterable[Tensor],
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Return the norm of the tensors, as if they were one vector. `foreach` is a hint."""
    listed = _filled([tensors] if isinstance(tensors, Tensor) else tensors)
    if not listed:
        return tensor(0.0)
    total, real = _total_norm("get_total_norm", listed, float(norm_type), error_if_nonfinite)
    return total.to(real)


@no_grad()
def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    total_norm: Tensor,
    foreach: bool | None = None,
) -> None:
    """Like `clip_grad_norm_`, for gradients whose joint norm is known."""
    _check_limit("clip_grads_with_norm_", max_norm)
    if grads := _filled(_gradients(parameters)):
        total = as_tensor(total_norm, _wide(_real_dtype(grads)), grads[0].device).reshape(())
        _CLIP([grads, [total]], float(max_norm))


def _check_limit(op: str, max_norm: float) -> None:
    if not max_norm >= 0:
        raise ValueError(f"{op}: max_norm={max_norm} must not be negative.")


def _filled(tensors: Iterable[Tensor]) -> list[Tensor]:
    return [each for each in tensors if 0 not in each._array.shape]


def _real_dtype(tensors: list[Tensor]) -> dtype:
    return functools.reduce(promote_types, {each.dtype for each in tensors}).to_real()


def _wide(real: dtype) -> dtype:
    """Half types are measured in float32: a norm past 65504 must not zero the gradients."""
    return float32 if real.is_half else real


def _total_norm(
    op: str, tensors: list[Tensor], order: float, error_if_nonfinite: bool
) -> tuple[Tensor, dtype]:
    """Return the norm, and the dtype in which the caller is given it."""
    real = _real_dtype(tensors)
    total = tensors[0].new_empty((), dtype=_wide(real))
    if order > 0:
        _MEASURE([[total], tensors], order)
    else:
        _measure([total], tensors, order)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(
            f"{op}: the total norm of order {order} is non-finite ({total.item()}), so "
            "nothing was clipped; skip this step, or lower the learning rate."
        )
    return total, real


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


clip_grad_norm = clip_grad_norm_  # Its older name.
