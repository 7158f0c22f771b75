"""Schedules that raise and lower the rate, and move the momentum the other way."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

from autograd_core.optim.lr_scheduler._base import LRScheduler, PerGroup
from autograd_core.optim.lr_scheduler._functions import attributes_of
from autograd_core.optim.optimizer import Optimizer

# How far a value has moved, for each share of the time.
ANNEALING: dict[str, Callable[[float], float]] = {
    "cos": lambda share: (1 - math.cos(math.pi * share)) / 2,
    "linear": lambda share: share,
}
_SCALE_MODES = {"triangular": "cycle", "triangular2": "cycle", "exp_range": "iterations"}
_SAVED_MOMENTA = "_group_momenta"


def between(start: float, end: float, share: float) -> float:
    return start * (1 - share) + end * share


class _MomentumSchedule(LRScheduler):
    """The momentum of an optimizer with `betas` is the first of them."""

    cycle_momentum: bool

    def _momentum_bounds(self, base: PerGroup, peak: PerGroup) -> dict[str, list[float]]:
        if not {"momentum", "betas"} & set(self.optimizer.defaults):
            raise ValueError(
                f"{self._name}: {type(self.optimizer).__name__} has no momentum or betas to "
                "cycle; pass cycle_momentum=False."
            )
        self.use_beta1 = "betas" in self.optimizer.defaults
        bounds = {"base_momentum": base, "max_momentum": peak}
        return {key: self._numbers(key, value) for key, value in bounds.items()}

    def _store(self, columns: dict[str, list[float]]) -> None:
        for key, values in columns.items():
            for group, value in zip(self.optimizer.param_groups, values, strict=True):
                group[key] = value

    def _set_momenta(self, momenta: Iterable[float]) -> None:
        for group, momentum in zip(self.optimizer.param_groups, momenta, strict=True):
            if self.use_beta1:
                group["betas"] = (momentum, *group["betas"][1:])
            else:
                group["momentum"] = momentum

    def _attributes(self) -> dict[str, Any]:
        state = super()._attributes()
        if self.cycle_momentum:
            state[_SAVED_MOMENTA] = [
                float(group["betas"][0] if self.use_beta1 else group["momentum"])
                for group in self.optimizer.param_groups
            ]
        return state

    def _restore(self, state: dict[str, Any]) -> None:
        momenta = state.pop(_SAVED_MOMENTA, None)
        super()._restore(state)
        if momenta is not None:
            self._set_momenta(momenta)


class CyclicLR(_MomentumSchedule):
    """Go in straight lines from `base_lr` up to `max_lr` and back, over and over.

    "triangular2" halves the height in each cycle, and "exp_range" multiplies it by `gamma` at each
    step. A `scale_fn` of the cycle, or with `scale_mode="iterations"` of the step, replaces `mode`.
    """

    _settings = ("max_lrs", "total_size", "step_ratio", "_scale_fn_custom")

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: PerGroup,
        max_lr: PerGroup,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.8,
        max_momentum: PerGroup = 0.9,
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        down = step_size_up if step_size_down is None else step_size_down
        self._require(step_size_up > 0, "positive", step_size_up=step_size_up)
        self._require(down >= 0, "0 or more", step_size_down=down)
        if scale_fn is None:
            self._require_one_of(_SCALE_MODES, mode=mode)
            scale_mode = _SCALE_MODES[mode]
        self._require_one_of(("cycle", "iterations"), scale_mode=scale_mode)
        base_lrs, self.max_lrs = self._numbers("base_lr", base_lr), self._numbers("max_lr", max_lr)
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / self.total_size
        self.mode, self.gamma, self.scale_mode = mode, gamma, scale_mode
        self._scale_fn_custom, self.cycle_momentum = scale_fn, cycle_momentum
        bounds = self._momentum_bounds(base_momentum, max_momentum) if cycle_momentum else {}
        if cycle_momentum:
            self.base_momentums, self.max_momentums = bounds.values()
        if last_epoch == -1:
            self._set_rates(base_lrs)
            self._store(bounds)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs  # `initial_lr` may be an earlier schedule's.
        self._update_lr(self.last_epoch)

    def scale_fn(self, x: float) -> float:
        """Return the share of the full height that this cycle or step may reach."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return math.pow(self.gamma, x)
        return math.pow(0.5, x - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[float]:
        self._check_count(len(self.max_lrs))
        cycles, steps = divmod(self.last_epoch, self.total_size)
        share, top = steps / self.total_size, self.step_ratio
        height = share / top if share <= top else (1 - share) / (1 - top)
        height *= self.scale_fn(int(cycles) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            momenta = zip(self.max_momentums, self.base_momentums, strict=True)
            self._set_momenta(between(*ends, height) for ends in momenta)
        return [between(*ends, height) for ends in zip(self.base_lrs, self.max_lrs, strict=True)]

    def _attributes(self) -> dict[str, Any]:
        return super()._attributes() | {"_scale_fn_custom": attributes_of(self._scale_fn_custom)}

    def _restore(self, state: dict[str, Any]) -> None:
        if saved := state.pop("_scale_fn_custom"):
            vars(self._scale_fn_custom).update(saved)
        super()._restore(state)


class OneCycleLR(_MomentumSchedule):
    """Rise from `max_lr / div_factor` to `max_lr`, then fall to the start over `final_div_factor`.

    Step it after every batch. The rise takes `pct_start` of the steps. With `three_phase` the rate
    comes back to the start just as fast, before it falls the rest of the way.
    """

    _settings = ("total_steps", "_schedule_phases", "_anneal_func_type")

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: PerGroup,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: PerGroup = 0.85,
        max_momentum: PerGroup = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ValueError(
                    "OneCycleLR: pass total_steps, or both epochs and steps_per_epoch."
                )
            self._require_count(epochs=epochs, steps_per_epoch=steps_per_epoch)
            total_steps = epochs * steps_per_epoch
        self._require_count(total_steps=total_steps)
        self._require(0 <= pct_start <= 1, "from 0 to 1", pct_start=pct_start)
        self._require_one_of(ANNEALING, anneal_strategy=anneal_strategy)
        self.total_steps, self.cycle_momentum = total_steps, cycle_momentum
        self._anneal_func_type = anneal_strategy
        self._schedule_phases = _phases(total_steps, pct_start, three_phase)
        peaks = self._numbers("max_lr", max_lr)
        starts = [peak / div_factor for peak in peaks]
        ends = [start / final_div_factor for start in starts]
        bounds = self._momentum_bounds(base_momentum, max_momentum) if cycle_momentum else {}
        if last_epoch == -1:
            self._store({"initial_lr": starts, "max_lr": peaks, "min_lr": ends, **bounds})
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        self._check_count(len(self.base_lrs))
        if self.last_epoch > self.total_steps:
            raise ValueError(
                f"OneCycleLR: stepped {self.last_epoch} times, but total_steps is "
                f"{self.total_steps}; count every batch of every epoch."
            )
        phase, share = self._place()
        moved = ANNEALING[self._anneal_func_type](share)

        def annealed(what: str) -> list[float]:
            starts, ends = (self._rates(phase[f"{end}_{what}"]) for end in ("start", "end"))
            return [between(*pair, moved) for pair in zip(starts, ends, strict=True)]

        if self.cycle_momentum:
            self._set_momenta(annealed("momentum"))
        return annealed("lr")

    def _place(self) -> tuple[dict[str, Any], float]:
        """Return the present phase, and the share of it that is over."""
        start, phases = 0.0, self._schedule_phases
        for phase in phases:
            if self.last_epoch <= phase["end_step"] or phase is phases[-1]:
                break
            start = phase["end_step"]
        length = phase["end_step"] - start
        return phase, (self.last_epoch - start) / length if length else 1.0


def _phases(total_steps: int, pct_start: float, three_phase: bool) -> list[dict[str, Any]]:
    """Return each phase's last step, and the keys of a group between whose values it moves."""
    low, high = ("initial_lr", "max_momentum"), ("max_lr", "base_momentum")
    top = float(pct_start * total_steps) - 1
    stops = [(top, high), (2 * top, low)] if three_phase else [(top, high)]
    stops.append((total_steps - 1, ("min_lr", "max_momentum")))
    starts = [low, *[keys for _, keys in stops[:-1]]]
    return [
        {
            "end_step": step,
            "start_lr": start[0],
            "end_lr": end[0],
            "start_momentum": start[1],
            "end_momentum": end[1],
        }
        for start, (step, end) in zip(starts, stops, strict=True)
    ]
