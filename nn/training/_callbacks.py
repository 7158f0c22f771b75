"""Code that runs at the events of training."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from autograd_core.nn.training._trainer import Trainer

Record: TypeAlias = dict[str, float]


def make_plain(record: Record) -> None:
    """Turn what a callback has added into Python's numbers, which every log can write."""
    for name in [name for name in record if type(record[name]) not in (int, float)]:
        value = record.pop(name)
        if not hasattr(value, "__float__"):
            raise TypeError(
                f"Trainer: a record holds numbers, but its {name!r} is a {type(value).__name__}; "
                "keep that in tracked=."
            )
        record[name] = float(value)


class Callback:
    """Override the events that matter. What `state_dict` returns goes into each checkpoint."""

    runs_on_every_rank = True  # One that prints or writes files runs on rank 0 alone.

    def on_fit_start(self, trainer: Trainer) -> None:
        """Training begins, after any checkpoint has been loaded."""

    def on_epoch_start(self, trainer: Trainer) -> None:
        """An epoch begins. One that is resumed does not begin again."""

    def on_step_end(self, trainer: Trainer) -> None:
        """The optimizers have stepped."""

    def on_log(self, trainer: Trainer, record: Record) -> None:
        """`log_every` steps have passed. The record has the step's means over them."""

    def on_epoch_end(self, trainer: Trainer, record: Record) -> None:
        """An epoch has been validated. The record is the last of `trainer.history`."""

    def on_fit_end(self, trainer: Trainer) -> None:
        """Training has ended, in whatever way: see `trainer.status`."""

    def state_dict(self) -> dict[str, Any]:
        """Return what a checkpoint must keep for this callback to resume. By default, nothing."""
        return {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Take back what `state_dict` returned, when a run resumes."""


EVENTS = tuple(name.removeprefix("on_") for name in vars(Callback) if name.startswith("on_"))


class Monitor:
    """One value of the epochs' records, and which way is better."""

    def __init__(self, owner: str, name: str, mode: str | None) -> None:
        if mode not in (None, "min", "max"):
            raise ValueError(f"{owner}: mode={mode!r}; use 'min' or 'max'.")
        self._owner, self.name, self._mode = owner, name, mode

    def require(self, record: Record) -> None:
        if self.name not in record:
            raise ValueError(
                f"{self._owner}: an epoch has no {self.name!r}; monitor one of {list(record)}."
            )

    def costs(self, trainer: Trainer) -> list[tuple[float, int]]:
        """Return each epoch's value and step, so that lower is better and NaN is worst."""
        sign = -1 if self._is_higher_better(trainer) else 1
        found = [(each[self.name], each["step"]) for each in trainer.history if self.name in each]
        return [(math.inf if math.isnan(value) else sign * value, int(n)) for value, n in found]

    def _is_higher_better(self, trainer: Trainer) -> bool:
        if self._mode is not None:
            return self._mode == "max"
        for metric in trainer.metrics:
            if self.name in (metric.name, f"val_{metric.name}"):
                return metric.higher_is_better
        if "loss" not in self.name:
            raise ValueError(
                f"{self._owner}: {self.name!r} is neither a loss nor one of the Trainer's metrics; "
                "pass mode='min' or mode='max'."
            )
        return False


class EarlyStopping(Callback):
    """Stops after `patience` epochs in a row that do not improve a value by over `min_delta`."""

    def __init__(
        self,
        monitor: str = "val_loss",
        patience: int = 3,
        *,
        min_delta: float = 0.0,
        mode: str | None = None,
    ) -> None:
        if patience < 1 or min_delta < 0:
            raise ValueError(
                f"EarlyStopping: patience={patience} must be at least 1, and "
                f"min_delta={min_delta} at least 0."
            )
        self._monitor = Monitor("EarlyStopping", monitor, mode)
        self.patience, self.min_delta = patience, min_delta

    def _check(self, trainer: Trainer) -> None:
        best, waited = math.inf, 0
        for cost, _ in self._monitor.costs(trainer):
            best, waited = (cost, 0) if cost < best - self.min_delta else (best, waited + 1)
        if waited >= self.patience:
            trainer.stop()

    def on_fit_start(self, trainer: Trainer) -> None:
        self._check(trainer)  # A run that had stopped stays so when it is resumed.

    def on_epoch_end(self, trainer: Trainer, record: Record) -> None:
        self._monitor.require(record)
        self._check(trainer)
