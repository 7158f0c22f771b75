"""Schedules made of other schedules."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Sequence
from typing import Any

from autograd_core.optim.lr_scheduler._base import LRScheduler
from autograd_core.optim.lr_scheduler._plateau import ReduceLROnPlateau
from autograd_core.optim.optimizer import Optimizer


class _Combination(LRScheduler):
    def _adopt(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        self._schedulers = list(schedulers)
        self._require(bool(self._schedulers), "one schedule or more", schedulers=schedulers)
        for number, part in enumerate(self._schedulers):
            which = f"{self._name}: schedulers[{number}], a {type(part).__name__},"
            if not hasattr(part, "optimizer"):
                raise TypeError(f"{which} is not a schedule.")
            if isinstance(part, ReduceLROnPlateau):
                raise ValueError(f"{which} needs a metric; step it separately.")
            optimizer = optimizer or part.optimizer
            if part.optimizer is not optimizer:
                raise ValueError(f"{which} drives another optimizer; they must all share one.")
        self._attach(self._schedulers[0].optimizer)

    def _leaves(self) -> Iterator[LRScheduler]:
        for part in self._schedulers:
            yield from part._leaves() if isinstance(part, _Combination) else [part]

    def _update_lr(self, epoch: int | None = None) -> None:
        """Take over at a milestone of an outer SequentialLR."""
        self._set_rates(self._rates("initial_lr"))
        self._initial_step()

    def _attributes(self) -> dict[str, Any]:
        parts = [part.state_dict() for part in self._schedulers]
        return super()._attributes() | {"_schedulers": parts}

    def _restore(self, state: dict[str, Any]) -> None:
        saved, before = state.pop("_schedulers"), self._attributes()["_schedulers"]
        if len(saved) != len(before):
            raise ValueError(
                f"{self._name}.load_state_dict: the state has {len(saved)} schedules, but this "
                f"has {len(before)}; build it as the saved one was built."
            )
        try:
            self._load_parts(saved)
        except Exception:
            self._load_parts(before)
            raise
        super()._restore(state)

    def _load_parts(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._schedulers, states, strict=True):
            part.load_state_dict(state)


class ChainedScheduler(_Combination):
    """Step several schedules at once, so that their factors multiply."""

    _settings = ("_schedulers",)

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        self._adopt(schedulers, optimizer)

    def _initial_step(self) -> None:
        for part in self._schedulers:
            part._initial_step()
        self._last_lr = self._rates()

    def step(self) -> None:  # type: ignore[override]
        """Move each schedule on by one step."""
        for part in self._schedulers:
            part.step()
        self._last_lr = self._rates()


class SequentialLR(_Combination):
    """Use one schedule after another. At each milestone the next starts from its own step 0."""

    _settings = ("_schedulers", "_milestones")

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        self._adopt(schedulers, optimizer)
        self._milestones = list(milestones)
        count = len(self._schedulers) - 1
        is_valid = len(milestones) == count and sorted(milestones) == self._milestones
        rule = f"{count} rising steps, one fewer than the schedules"
        self._require(is_valid, rule, milestones=milestones)
        for part in self._leaves():  # Each took its first step when it was made.
            part.last_epoch = part.last_epoch - 1 if last_epoch == -1 else -1
        self._update_lr()
        for _ in range(last_epoch + 1):
            self.step()

    def _initial_step(self) -> None:
        self.last_epoch = 0
        self._current()._initial_step()
        self._last_lr = self._rates()

    def _current(self) -> LRScheduler:
        return self._schedulers[bisect.bisect_right(self._milestones, self.last_epoch)]

    def step(self) -> None:  # type: ignore[override]
        """Move on by one step."""
        self.last_epoch += 1
        if self.last_epoch in self._milestones:
            self._current()._update_lr(0)
        else:
            self._current().step()
        self._last_lr = self._rates()
