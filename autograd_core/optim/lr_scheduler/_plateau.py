"""The schedule that watches a metric."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import SupportsFloat

from autograd_core.optim.lr_scheduler._base import LRScheduler, PerGroup
from autograd_core.optim.optimizer import Optimizer


class ReduceLROnPlateau(LRScheduler):
    """Multiply the rate by `factor` once a metric has not improved for over `patience` steps.

    An improvement must exceed `threshold`. No step counts for `cooldown` steps after a cut, and a
    cut of at most `eps` is not made.
    """

    _settings = ("best", "num_bad_epochs", "cooldown_counter", "min_lrs")

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: PerGroup = 0,
        eps: float = 1e-8,
    ) -> None:
        self._attach(optimizer)
        self._require(0 <= factor < 1, "at least 0 and below 1", factor=factor)
        self._require_one_of(("min", "max"), mode=mode)
        self._require_one_of(("rel", "abs"), threshold_mode=threshold_mode)
        self.mode, self.factor, self.patience, self.eps = mode, factor, patience, eps
        self.threshold, self.threshold_mode, self.cooldown = threshold, threshold_mode, cooldown
        self.min_lrs = self._numbers("min_lr", min_lr)
        self.default_min_lr = None if isinstance(min_lr, Sequence) else float(min_lr)
        self.mode_worse = math.inf if mode == "min" else -math.inf
        self.last_epoch = 0
        self._reset()

    def _reset(self) -> None:
        self.best, self.cooldown_counter, self.num_bad_epochs = self.mode_worse, 0, 0

    @property
    def in_cooldown(self) -> bool:
        """Whether the last cut is so recent that the next step cannot count as a bad one."""
        return self.cooldown_counter > 0

    def step(self, metrics: SupportsFloat, epoch: int | None = None) -> None:  # type: ignore[override]
        """Take the latest value of the metric."""
        value = float(metrics)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self._is_better(value, self.best):
            self.best, self.num_bad_epochs = value, 0
        else:
            self.num_bad_epochs += 1
        if self.in_cooldown:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown_counter - 1, 0
        if self.num_bad_epochs > self.patience:
            self._reduce_lr(self.last_epoch)
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
        self._last_lr = self._rates()

    def _is_better(self, value: float, best: float) -> bool:
        margin = -self.threshold if self.mode == "min" else self.threshold
        bar = best * (1 + margin) if self.threshold_mode == "rel" else best + margin
        return value < bar if self.mode == "min" else value > bar

    def _reduce_lr(self, epoch: int) -> None:
        rates = self._rates()
        if len(rates) != len(self.min_lrs):
            if self.default_min_lr is None:
                raise RuntimeError(
                    f"ReduceLROnPlateau: min_lrs has {len(self.min_lrs)} values, but the optimizer "
                    f"now has {len(rates)} parameter groups; give min_lrs one for each."
                )
            self.min_lrs = [self.default_min_lr] * len(rates)
        for number, (rate, floor) in enumerate(zip(rates, self.min_lrs, strict=True)):
            if rate - (lower := max(rate * self.factor, floor)) > self.eps:
                rates[number] = lower
        self._set_rates(rates)
