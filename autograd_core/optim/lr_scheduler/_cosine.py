"""Schedules that follow a cosine."""

from __future__ import annotations

import math
import numbers

from autograd_core.optim.lr_scheduler._base import LRScheduler
from autograd_core.optim.optimizer import Optimizer


def _height(step: float, length: float) -> float:
    """Return `(1 + cos(pi * step / length)) / 2`, in a form that keeps its precision near 0."""
    return math.sin(math.pi / 2 * (length - step % (2 * length)) / length) ** 2


class CosineAnnealingLR(LRScheduler):
    """Follow half a cosine down to `eta_min` over `T_max` steps, and after that up again."""

    _settings = ("T_max", "eta_min")

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self._require(T_max > 0, "positive", T_max=T_max)
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        rates = self._previous_rates()
        if self.last_epoch == 0:
            return rates
        if self._step_count == 1:
            return self._get_closed_form_lr()
        # From the present rates, so that this combines with other schedules.
        floor = self.eta_min
        before, now = _height(self.last_epoch - 1, self.T_max), _height(self.last_epoch, self.T_max)
        if before:
            return [floor + (rate - floor) * now / before for rate in rates]
        self._check_count(len(self.base_lrs))
        pairs = zip(rates, self.base_lrs, strict=True)
        return [rate + (base - floor) * now for rate, base in pairs]

    def _get_closed_form_lr(self) -> list[float]:
        height = _height(self.last_epoch, self.T_max)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Follow half a cosine for `T_0` steps and start again, each time for `T_mult` times longer."""

    _settings = ("T_0", "T_i", "T_mult", "T_cur", "eta_min")

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        self._require_count(T_0=T_0, T_mult=T_mult)
        self._require(isinstance(eta_min, numbers.Real), "a number", eta_min=eta_min)
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        self.T_cur: float = 0
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        height = _height(self.T_cur, self.T_i)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Move on by one step, or jump to `epoch`, which may have a fraction."""
        self._update_lr(self.last_epoch + 1 if epoch is None and self._is_initial else epoch)

    def _update_lr(self, epoch: float | None = None) -> None:
        if epoch is None:
            epoch, place, length = self.last_epoch + 1, self.T_cur + 1, self.T_i
        else:
            self._require(0 <= epoch < math.inf, "0 or more", epoch=epoch)
            place, length = epoch, self.T_0
        while place >= length and self.T_mult > 1:
            place, length = place - length, length * self.T_mult
        self.T_cur, self.T_i = place % length, length
        super()._update_lr(math.floor(epoch))
