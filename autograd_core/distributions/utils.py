"""Helpers for writing distributions."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import autograd_core as ag
from autograd_core import Tensor
from autograd_core._missing import explain_missing
from autograd_core.backends.layout import Shape
from autograd_core.distributions._maths import float_dtype, limits, sum_last
from autograd_core.ops._arguments import broadcast_shapes


def broadcast_all(*values: Tensor | float) -> tuple[Tensor, ...]:
    """Return tensors of one shape. A number takes the dtype and device of the first tensor."""
    tensors = [each for each in values if isinstance(each, Tensor)]
    like = tensors[0] if tensors else None
    shapes = list({each._array.shape for each in tensors})
    shape = shapes[0] if len(shapes) == 1 else broadcast_shapes("broadcast_all", shapes)
    return tuple([_fitted(each, like, shape) for each in values])


def _fitted(value: Any, like: Tensor | None, shape: Shape) -> Tensor:
    if isinstance(value, Tensor):
        return value if value._array.shape == shape else value.expand(shape)
    if not isinstance(value, numbers.Real):
        raise ValueError(
            f"broadcast_all: got a {type(value).__name__}; pass tensors or real numbers."
        )
    if like is None:
        return ag.full((), float(value))
    if isinstance(value, int):
        return like.new_full(shape, value)
    return like.new_full(shape, float(value), dtype=float_dtype(like))


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """Return the probabilities of log-odds, or of log-weights along the last dimension."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep probabilities one rounding step away from 0 and 1."""
    eps = limits(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """Return the log-odds, or the logarithms, of the clamped probabilities."""
    inside = clamp_probs(probs)
    return inside.log() - (-inside).log1p() if is_binary else inside.log()


T = TypeVar("T")


class lazy_property(Generic[T]):
    """An attribute that is computed on first use, with a graph even if that is under `no_grad`."""

    def __init__(self, wrapped: Callable[[Any], T]) -> None:
        self.__wrapped__ = wrapped
        self.__doc__ = wrapped.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        with ag.enable_grad():
            value = self.__wrapped__(instance)
        setattr(instance, self.__wrapped__.__name__, value)
        return value


_sum_rightmost = sum_last  # Subclasses written for PyTorch import it.

__all__ = ["broadcast_all", "clamp_probs", "lazy_property", "logits_to_probs", "probs_to_logits"]


explain_missing(globals())
