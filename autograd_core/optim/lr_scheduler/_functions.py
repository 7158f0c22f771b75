"""Schedules that call the user's functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from autograd_core.optim.lr_scheduler._base import LRScheduler
from autograd_core.optim.optimizer import Optimizer


def attributes_of(function: Any) -> dict[str, Any] | None:
    """Return what is saved of a callable: an object's attributes, and nothing of a function."""
    return None if inspect.isroutine(function) else getattr(function, "__dict__", None)


class _FunctionSchedule(LRScheduler):
    _settings = ("lr_lambdas",)

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        self.lr_lambdas = self._for_each_group("lr_lambda", lr_lambda)
        if not all(map(callable, self.lr_lambdas)):
            raise TypeError(
                f"{self._name}: lr_lambda={lr_lambda!r} must be a function of the step."
            )
        super().__init__(optimizer, last_epoch)

    def _scaled(self, rates: list[float]) -> list[float]:
        self._check_count(len(self.lr_lambdas))
        pairs = zip(rates, self.lr_lambdas, strict=True)
        return [rate * factor(self.last_epoch) for rate, factor in pairs]

    def _attributes(self) -> dict[str, Any]:
        return super()._attributes() | {"lr_lambdas": list(map(attributes_of, self.lr_lambdas))}

    def _restore(self, state: dict[str, Any]) -> None:
        for factor, saved in zip(self.lr_lambdas, state.pop("lr_lambdas"), strict=True):
            if saved:
                vars(factor).update(saved)
        super()._restore(state)


class LambdaLR(_FunctionSchedule):
    """Multiply the initial rate by a function of the step, or by one function for each group.

    Functions are not saved, but the attributes of callable objects are.
    """

    def get_lr(self) -> list[float]:
        return self._scaled(self.base_lrs)


class MultiplicativeLR(_FunctionSchedule):
    """Like LambdaLR, but each step multiplies the rate of the step before."""

    def get_lr(self) -> list[float]:
        rates = self._previous_rates()
        return rates if self._is_initial else self._scaled(rates)
