"""Running averages of a model's weights: stochastic weight averaging, and exponential."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from autograd_core._missing import refuse_missing
from autograd_core._state import state
from autograd_core._tensor import Tensor
from autograd_core.autograd.grad_mode import no_grad
from autograd_core.optim import _rules
from autograd_core.optim._elementwise import UpdateOp, new_counter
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


if not TYPE_CHECKING:  # Type checkers would accept every name.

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
    return _InPlace(None)


def get_ema_multi_avg_fn(decay: float = 0.999) -> _MultiAvgFn:
    """Return `get_ema_avg_fn(decay)` as a `multi_avg_fn`, which updates a list in place."""
    return _InPlace(decay)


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


_AVERAGE = UpdateOp(_rules.running_average, (), ("count",), ("is_exponential", "decay"))


class _InPlace:
    """An exponential average, or with no `decay` an equal one."""

    def __init__(self, decay: float | None) -> None:
        self.decay = decay
        self.avg_fn = get_swa_avg_fn() if decay is None else get_ema_avg_fn(decay)

    @no_grad()
    def __call__(
        self, averages: Sequence[Tensor], values: Sequence[Tensor], count: Tensor | int
    ) -> None:
        averages, values = list(averages), list(values)
        is_done = False
        if averages and self.decay is not None:  # It ignores the count, which may then be None.
            is_done = self.try_kernel(averages, values, new_counter(averages[0], 1))
        if not is_done:
            for average, value in zip(averages, values, strict=True):
                average.copy_(self.avg_fn(average, value, count))

    def try_kernel(self, averages: list[Tensor], values: list[Tensor], count: Tensor) -> bool:
        """Update the whole list in one call, if it can be done. A count of 0 copies the values."""
        if state.mode is not None or len(averages) != len(values):
            return False
        counts = [count.float()] * len(averages)
        group = {"is_exponential": self.decay is not None, "decay": self.decay or 0}
        return _AVERAGE.try_kernel([averages, counts, values, []], _AVERAGE.settings(group))


def __dir__() -> list[str]:
    return __all__
