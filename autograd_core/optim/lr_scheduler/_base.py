"""What every schedule shares: stepping, writing the rates, and saving its place."""

from __future__ import annotations

import copy
import numbers
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

from autograd_core._state import is_tensor
from autograd_core._tensor import Tensor
from autograd_core.autograd.grad_mode import no_grad
from autograd_core.optim.optimizer import Optimizer

PerGroup: TypeAlias = float | Tensor | Sequence[float | Tensor]

# The groups' rates when a state was saved. With several schedules they differ from `_last_lr`.
_SAVED_RATES = "_group_lrs"


class LRScheduler:
    """Base class. A subclass sets its attributes, calls this constructor and defines `get_lr`.

    To resume, load a saved state, or pass the number of the last finished step as `last_epoch`.
    """

    _settings: tuple[str, ...] = ()  # The keys by which a state of this kind is recognised.
    _is_initial = False
    _get_lr_called_within_step = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self._attach(optimizer)
        for number, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", float(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"{self._name}: last_epoch={last_epoch} needs 'initial_lr' in "
                    f"param_groups[{number}]; load the optimizer's state first."
                )
        self.base_lrs = self._rates("initial_lr")
        self.last_epoch = last_epoch
        self._initial_step()

    def get_lr(self) -> list[float]:
        """Compute each group's rate for step `last_epoch`. To read the rates use `get_last_lr`."""
        raise NotImplementedError(f"{self._name} must define get_lr().")

    def _get_closed_form_lr(self) -> list[float]:
        """Like `get_lr`, without relying on the rates of the step before."""
        return self.get_lr()

    def get_last_lr(self) -> list[float]:
        """Return the rate that this schedule last gave each group."""
        return list(self._last_lr)

    def step(self, epoch: int | None = None) -> None:
        """Move on by one step, or jump to `epoch`."""
        if epoch is not None and not isinstance(epoch, numbers.Integral):
            raise TypeError(
                f"{self._name}.step: got {epoch!r}, but it takes no metric; call it "
                "with nothing, or with the number of an epoch."
            )
        self._step_count += 1
        self._update_lr(epoch)

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        try:
            self.step()
        finally:
            self._is_initial = False

    def _update_lr(self, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else int(epoch)
        self._get_lr_called_within_step = True
        try:
            self._set_rates(self.get_lr() if epoch is None else self._get_closed_form_lr())
        finally:
            self._get_lr_called_within_step = False
        self._last_lr = self._rates()

    # The optimizer's groups

    def _attach(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(
                f"{self._name}: expected an Optimizer but got {type(optimizer).__name__}."
            )
        self.optimizer = optimizer
        self._last_lr = self._rates()

    def _rates(self, key: str = "lr") -> list[float]:
        return [float(group[key]) for group in self.optimizer.param_groups]

    def _previous_rates(self) -> list[float]:
        """Return the rates that `get_lr` builds on, which are new ones once the step is over."""
        if not self._get_lr_called_within_step:
            warnings.warn(
                f"{self._name}.get_lr() computes a step, and does not give the rates in use; "
                "call get_last_lr().",
                stacklevel=3,
            )
        return self._rates()

    @no_grad()
    def _set_rates(self, rates: Sequence[float]) -> None:
        self._check_count(len(rates))
        filled = set()
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            if not is_tensor(group["lr"]):
                group["lr"] = float(rate)
                continue
            if group["lr"] in filled:  # Groups that were given one tensor may differ in rate.
                group["lr"] = group["lr"].clone()
            filled.add(group["lr"].fill_(float(rate)))

    # Arguments

    @property
    def _name(self) -> str:
        return type(self).__name__

    def _require(self, holds: bool, rule: str, **given: Any) -> None:
        if not holds:
            values = ", ".join(f"{name}={value!r}" for name, value in given.items())
            raise ValueError(f"{self._name}: {values} must be {rule}.")

    def _require_one_of(self, choices: Collection[str], **given: str) -> None:
        self._require(set(given.values()) <= set(choices), f"one of {list(choices)}", **given)

    def _require_count(self, least: int = 1, **given: Any) -> None:
        for name, value in given.items():
            holds = isinstance(value, numbers.Integral) and int(value) >= least
            self._require(holds, f"an integer of at least {least}", **{name: value})

    def _for_each_group(self, name: str, value: Any) -> list[Any]:
        groups = len(self.optimizer.param_groups)
        values = list(value) if isinstance(value, Sequence) else [value] * groups
        if len(values) != groups:
            raise ValueError(
                f"{self._name}: {name} has {len(values)} values for {groups} parameter groups; "
                "pass one for each, or a single one."
            )
        return values

    def _numbers(self, name: str, value: PerGroup) -> list[float]:
        return [float(each) for each in self._for_each_group(name, value)]

    def _check_count(self, count: int) -> None:
        groups = len(self.optimizer.param_groups)
        if count != groups:
            raise ValueError(
                f"{self._name}: the schedule has {count} rates, but the optimizer has "
                f"{groups} parameter groups; make the schedule after adding the same groups."
            )

    # State

    def state_dict(self) -> dict[str, Any]:
        """Return a copy of the attributes but for the optimizer, and its current rates."""
        return self._copy(self._attributes()) | {_SAVED_RATES: self._rates()}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Take a copy of what `state_dict` returned, and give the optimizer the rates it had."""
        state = self._copy(state_dict)
        if missing := sorted({"_last_lr", *self._settings} - set(state)):
            raise KeyError(
                f"{self._name}.load_state_dict: the state lacks {missing}; load it into "
                "the kind of schedule that saved it."
            )
        rates = state.pop(_SAVED_RATES, state["_last_lr"])
        self._check_count(len(rates))
        self._restore(state)
        self._set_rates(rates)

    def _copy(self, state: Mapping[str, Any]) -> dict[str, Any]:
        # A subclass may hold another schedule, which must go on driving the same optimizer.
        return copy.deepcopy(dict(state), {id(self.optimizer): self.optimizer})

    def _attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def _restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
