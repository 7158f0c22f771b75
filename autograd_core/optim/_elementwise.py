"""The base of optimizers that keep buffers shaped like their parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import compress
from operator import attrgetter
from typing import Any, ClassVar, TypeAlias

from autograd_core._state import is_tensor, state
from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes
from autograd_core.ops._lists import Columns, ListOp, beside
from autograd_core.optim.optimizer import Group, Optimizer, State

_grad_of = attrgetter("_grad")

Settings: TypeAlias = Callable[[Group], tuple[Any, ...]]


class ElementwiseOptimizer(Optimizer):
    """An optimizer whose update is written in Tensor ops, and may also be one backend kernel."""

    _buffers: ClassVar[tuple[str, ...]]
    _not_negative: ClassVar[tuple[str, ...]]
    _numbers: ClassVar[tuple[str, ...]]  # The keys of a group that reach the rule as floats.
    _switches: ClassVar[tuple[str, ...]] = ()  # Those that also choose a path, by being 0 or not.
    _overflow: Tensor | None = None  # Set during `_step_unless`.

    def _check_group(self, group: Group) -> None:
        name = type(self).__name__
        for key in self._not_negative:
            if isinstance(group[key], str):
                raise TypeError(f"{name}: {key}={group[key]!r} is text; convert it with float().")
            if not group[key] >= 0:
                raise ValueError(f"{name}: invalid {key}={group[key]}; it must not be negative.")
        if group["differentiable"]:
            raise ValueError(f"{name}: differentiable=True is not supported; use autograd.grad.")

    def _check_state(self, param: Tensor, saved: State) -> None:
        for key, value in saved.items():
            known = key == "step" or key in self._buffers
            if is_tensor(value) and key != "step" and not (known and value.shape == param.shape):
                raise ValueError(
                    f"{type(self).__name__}.load_state_dict: saved state {key!r} of shape "
                    f"{tuple(value.shape)} does not suit shape {tuple(param.shape)}; "
                    "load it into the same kind of optimizer, for the same model."
                )

    def _step_unless(self, overflow: Tensor) -> Any:
        """Step if a float32 number is 0. It is read on the host only if `step` is the user's."""
        if getattr(self.step, "__func__", None) is not Optimizer.step:
            return None if overflow else self.step()
        self._overflow = overflow
        try:
            return self.step()
        finally:
            del self._overflow

    def _apply(
        self, rule: UpdateRule, columns: list[list[Tensor]], group: Group, settings: Settings
    ) -> None:
        """Update the parameters, which are the first column, and their state."""
        overflow = [] if self._overflow is None else [self._overflow]
        columns += list(map(_grad_of, columns[0])), overflow
        if state.mode is not None and state.mode is state.recorder:
            state.recorder.update(rule, columns, group, settings)
        elif state.mode is not None:
            rule.by_ops(columns, settings(group))
        elif not rule.try_kernel(columns, numbers := settings(group)):
            rule.fall_back(columns, numbers)


def step_count(param: Tensor, count: float) -> Tensor:
    """Return a count of steps on the parameter's device, which alone knows if one is skipped."""
    return param.new_full((), count, dtype=dtypes.float32)


class UpdateRule(ListOp):
    """An optimizer's update. Its lists are parameters, step counts, buffers and gradients.

    The kernel has one more: empty, or a number that calls the step off unless it is 0.
    """

    def fall_back(self, columns: Columns, settings: Sequence[Any]) -> None:
        *paired, overflow = columns
        backends = dict.fromkeys(param._backend for param in paired[0])
        for backend in backends:
            backend.synchronize()  # An error that is still to come must stop the whole update.
        if len(backends) == 1:
            self.by_ops(columns, settings)
            return
        for backend in backends:
            is_here = [param._backend is backend for param in paired[0]]
            own = [list(compress(column, is_here)) for column in paired]
            own.append([beside(each, own[0][0]) for each in overflow])
            if not self.try_kernel(own, settings):
                self.fall_back(own, settings)

    def by_ops(self, columns: Columns, settings: Sequence[Any]) -> None:
        *paired, overflow = columns
        if not any(overflow):
            self.composite(*paired, *settings)
