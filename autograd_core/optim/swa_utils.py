"""Running averages of a model's weights: stochastic weight averaging, and exponential."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from autograd_core._missing import refuse_missing
from autograd_core._tensor import Tensor
from autograd_core.autograd.grad_mode import no_grad
from autograd_core.optim.lr_scheduler._swa import SWALR

if TYPE_CHECKING:
    from autograd_core.nn._averaging import AveragedModel, update_bn

__all__ = [
    "SWALR",
    "AveragedModel",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

# Each takes the average, the model's value, and how many values the average holds.
_AvgFn: TypeAlias = Callable[[Tensor, Tensor, Tensor | int], Tensor]
_MultiAvgFn: TypeAlias = Callable[[Sequence[Tensor], Sequence[Tensor], Tensor | int], None]


def __getattr__(name: str) -> Any:
    if name in __all__:  # The rest need nn, which is built on this package.
        return getattr(importlib.import_module("autograd_core.nn._averaging"), name)
    refuse_missing(__name__, name)


def get_swa_avg_fn() -> _AvgFn:
    """Return an `avg_fn` that gives every update the same weight."""
    return _equal_average


def get_ema_avg_fn(decay: float = 0.999) -> _AvgFn:
    """Return an `avg_fn` that keeps `decay` of the average at each update."""
    return _ExponentialAverage(decay)


def get_swa_multi_avg_fn() -> _MultiAvgFn:
    """Return `get_swa_avg_fn()` as a `multi_avg_fn`, which updates a list in place."""
    return _InPlace(get_swa_avg_fn())


def get_ema_multi_avg_fn(decay: float = 0.999) -> _MultiAvgFn:
    """Return `get_ema_avg_fn(decay)` as a `multi_avg_fn`, which updates a list in place."""
    return _InPlace(get_ema_avg_fn(decay))


def _inexact(x: Tensor) -> Tensor:
    return x if x.is_floating_point() or x.is_complex() else x.double()


# Both averages leave a constant as it is, so that a mask's infinities do not become NaN.
@no_grad()
def _equal_average(average: Tensor, value: Tensor, count: Tensor | int) -> Tensor:
    average, value = _inexact(average), _inexact(value)
    return average.where(average == value, average + (value - average) / (count + 1))


class _ExponentialAverage:
    def __init__(self, decay: float) -> None:
        if not 0 <= decay <= 1:
            raise ValueError(f"swa_utils: decay={decay} must be from 0 to 1.")
        self.decay = decay

    @no_grad()
    def __call__(self, average: Tensor, value: Tensor, count: Tensor | int) -> Tensor:
        average, value = _inexact(average), _inexact(value)
        return average.where(average == value, average.lerp(value, 1 - self.decay))


class _InPlace:
    def __init__(self, avg_fn: _AvgFn) -> None:
        self.avg_fn = avg_fn

    @no_grad()
    def __call__(
        self, averages: Sequence[Tensor], values: Sequence[Tensor], count: Tensor | int
    ) -> None:
        for average, value in zip(averages, values, strict=True):
            average.copy_(self.avg_fn(average, value, count))
