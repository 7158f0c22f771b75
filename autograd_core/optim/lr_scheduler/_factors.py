"""Schedules that multiply the rate by a fixed function of the step."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable
from typing import Any

from autograd_core.optim.lr_scheduler._base import LRScheduler
from autograd_core.optim.optimizer import Optimizer


class _FactorSchedule(LRScheduler):
    """Each step scales the present rates, so that this combines with other schedules."""

    # With `last_epoch`, the optimizer's rates are taken to be those of the step to come.
    _keeps_resumed_rates = False

    def _factor(self, step: int) -> float:
        """Return the rate at a step, as a multiple of the initial one."""
        raise NotImplementedError

    def _change(self, step: int) -> float | None:
        """Return the factor's ratio to the one before, or None if it is leaving 0."""
        before, now = self._factor(step - 1) if step else 1, self._factor(step)
        if before == now:
            return 1
        return now / before if before else None

    def get_lr(self) -> list[float]:
        rates = self._previous_rates()
        if self._is_initial and self.last_epoch > 0 and self._are_up_to_date(rates):
            return rates
        change = self._change(self.last_epoch)
        return self._get_closed_form_lr() if change is None else [rate * change for rate in rates]

    def _are_up_to_date(self, rates: list[float]) -> bool:
        pairs = zip(rates, self._get_closed_form_lr(), strict=True)
        return self._keeps_resumed_rates or all(math.isclose(*each, rel_tol=1e-6) for each in pairs)

    def _get_closed_form_lr(self) -> list[float]:
        return [base * self._factor(self.last_epoch) for base in self.base_lrs]


class StepLR(_FactorSchedule):
    """Multiply the rate by `gamma` every `step_size` steps."""

    _settings = ("step_size", "gamma")

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self._require(step_size > 0, "positive", step_size=step_size)
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        return self.gamma ** (step // self.step_size)

    def _change(self, step: int) -> float:
        return self.gamma if step > 0 and step % self.step_size == 0 else 1


class MultiStepLR(_FactorSchedule):
    """Multiply the rate by `gamma` at each milestone."""

    _settings = ("milestones", "gamma")

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = collections.Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        return self.gamma ** sum(milestone <= step for milestone in self.milestones.elements())

    def _change(self, step: int) -> float:
        return self.gamma ** self.milestones[step]

    def _attributes(self) -> dict[str, Any]:
        return super()._attributes() | {"milestones": sorted(self.milestones.elements())}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state | {"milestones": collections.Counter(state["milestones"])})


class ExponentialLR(_FactorSchedule):
    """Multiply the rate by `gamma` at every step."""

    _settings = ("gamma",)
    _keeps_resumed_rates = True

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        return self.gamma**step

    def _change(self, step: int) -> float:
        return self.gamma if step > 0 else 1


class ConstantLR(_FactorSchedule):
    """Use `factor` times the rate for the first `total_iters` steps."""

    _settings = ("factor", "total_iters")

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1.0 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self._require(0 <= factor <= 1, "from 0 to 1", factor=factor)
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        return self.factor if step < self.total_iters else 1


class LinearLR(_FactorSchedule):
    """Go in a line from `start_factor` to `end_factor` times the rate, in `total_iters` steps."""

    _settings = ("start_factor", "end_factor", "total_iters")
    _keeps_resumed_rates = True

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1.0 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self._require(0 < start_factor <= 1, "above 0 and at most 1", start_factor=start_factor)
        self._require(0 <= end_factor <= 1, "from 0 to 1", end_factor=end_factor)
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        if step >= self.total_iters:
            return self.end_factor
        return self.start_factor + (self.end_factor - self.start_factor) * step / self.total_iters


class PolynomialLR(_FactorSchedule):
    """Bring the rate to 0 in `total_iters` steps, as a `power` of the share that is left."""

    _settings = ("total_iters", "power")
    _keeps_resumed_rates = True

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self._require(total_iters > 0, "positive", total_iters=total_iters)
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def _factor(self, step: int) -> float:
        return math.pow(max(1 - step / self.total_iters, 0), self.power)
