"""The base of optimizers whose update is one rule on each element. See backends/updates.py."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from itertools import compress
from operator import attrgetter, itemgetter
from typing import Any, ClassVar, TypeAlias

from autograd_core._state import is_tensor, state
from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes, updates
from autograd_core.ops._lists import Columns, ListOp, beside
from autograd_core.ops._promotion import widened
from autograd_core.ops.creation import zeros_like
from autograd_core.optim.optimizer import Group, Optimizer, State, laid_out_for

_grad_of = attrgetter("_grad")

Settings: TypeAlias = Callable[[Group], tuple[Any, ...]]
Names: TypeAlias = tuple[str, ...]


class ElementwiseOptimizer(Optimizer):
    """A subclass gives its rule, and names the state that the rule keeps and the settings it reads.

    The backends make one kernel of the rule, for all the parameters of a group.
    """

    _rule: ClassVar[Callable[[Any], None]]
    _numbers: ClassVar[Names]  # The keys of a group that reach the rule as floats.
    _flags: ClassVar[Names] = ("maximize",)  # Those that reach it as 0 or 1.
    _switches: ClassVar[Names] = ()  # The numbers that also choose a path, by being 0 or not.
    _counters: ClassVar[Names] = ("step",)
    _buffers: ClassVar[Names]
    # State that is kept only if a key of the group is true, as pairs of its name and that key.
    _optional: ClassVar[tuple[tuple[str, str], ...]] = ()
    _overflow: Tensor | None = None  # Set during `_step_unless`.

    def _check_group(self, group: Group) -> None:
        name = type(self).__name__
        for key in self._numbers:
            if isinstance(group[key], str):
                raise TypeError(f"{name}: {key}={group[key]!r} is text; convert it with float().")
            if key == "betas":
                if len(group[key]) != 2 or not all(0 <= beta < 1 for beta in group[key]):
                    raise ValueError(
                        f"{name}: invalid betas={group[key]}; use two values in [0, 1)."
                    )
            elif key != "dampening" and not group[key] >= 0:
                raise ValueError(f"{name}: invalid {key}={group[key]}; it must not be negative.")
        if group.get("differentiable"):
            raise ValueError(f"{name}: differentiable=True is not supported; use autograd.grad.")

    def _check_state(self, param: Tensor, saved: State) -> None:
        for key, value in saved.items():
            shape = () if key in self._counters else param.shape if key in self._buffers else None
            if is_tensor(value) and key != "step" and value.shape != shape:
                raise ValueError(
                    f"{type(self).__name__}.load_state_dict: saved state {key!r} of shape "
                    f"{tuple(value.shape)} does not suit shape {tuple(param.shape)}; "
                    "load it into the same kind of optimizer, for the same model."
                )

    def _loaded(self, param: Tensor, name: str, value: Any) -> Any:
        if name in self._counters:  # Older checkpoints hold a number.
            return new_counter(param, float(value))
        return super()._loaded(param, name, value)

    def _step_unless(self, overflow: Tensor) -> Any:
        """Step if a float32 number is 0. It is read on the host only if `step` is the user's."""
        if getattr(self.step, "__func__", None) is not Optimizer.step:
            return None if overflow else self.step()
        self._overflow = overflow
        try:
            return self.step()
        finally:
            del self._overflow

    def _update(self, group: Group, params: list[Tensor]) -> None:
        buffers = self._in_use(self._buffers, group)
        columns = self._state_of(group, params, buffers, self._counters)
        self._apply(type(self)._rule, buffers, self._counters, [params, *columns], group)

    def _in_use(self, names: Names, group: Group) -> Names:
        for name, key in self._optional:
            if not group[key]:
                names = _without(names, name)
        return names

    def _state_of(
        self, group: Group, params: list[Tensor], buffers: Names, counters: Names
    ) -> list[list[Tensor]]:
        """Return a list for each buffer and then each counter, made or moved as needed."""
        if not (buffers or counters):
            return []
        states, telling = list(map(self.state.__getitem__, params)), (*counters, *buffers)[-1]
        for param, own in zip(params, states, strict=True):
            known = own.get(telling)
            is_beside = known is not None and known._backend is param._backend
            if not is_beside or known.dtype is not param.dtype:  # type: ignore[union-attr]
                self._prepare_state(group, param, own, (*counters, *buffers))
        try:
            return [list(map(itemgetter(name), states)) for name in (*buffers, *counters)]
        except KeyError:  # A buffer has been turned on since.
            for param, own in zip(params, states, strict=True):
                self._prepare_state(group, param, own, (*counters, *buffers))
            return self._state_of(group, params, buffers, counters)

    def _prepare_state(self, group: Group, param: Tensor, own: State, names: Names) -> None:
        """Make what is missing, and bring the rest to the parameter's device and dtype."""
        for name in names:
            if own.get(name) is None:
                own[name] = self._new_state(group, param, name)
        for name, value in own.items():
            dtype = param.dtype if name in self._buffers else getattr(value, "dtype", None)
            if is_tensor(value) and (value._backend, value.dtype) != (param._backend, dtype):
                value.data = laid_out_for(param, value.to(param.device, dtype))

    def _new_state(self, group: Group, param: Tensor, name: str) -> Tensor:
        return new_counter(param, 0) if name in self._counters else zeros_like(param)

    def _apply(
        self,
        rule: Callable[[Any], None],
        buffers: Names,
        counters: Names,
        columns: list[list[Tensor]],
        group: Group,
        grads: list[Tensor] | None = None,
    ) -> None:
        """Run a rule. The columns are the parameters, then its buffers and its counters."""
        op, settings = _op_for(rule, buffers, counters, self._numbers, self._flags)
        overflow = [] if self._overflow is None else [self._overflow]
        columns += grads or list(map(_grad_of, columns[0])), overflow
        if state.mode is not None and state.mode is state.recorder:
            state.recorder.update(op, columns, group, settings)
        elif state.mode is not None:
            op.composite(*columns, *settings(group))
        elif not op.try_kernel(columns, numbers := settings(group)):
            op.fall_back(columns, numbers)


def new_counter(param: Tensor, count: float) -> Tensor:
    """Return a number on the parameter's device, which alone knows if a step is skipped."""
    return param.new_full((), count, dtype=dtypes.float32)


@functools.cache
def _without(names: Names, name: str) -> Names:
    return tuple(each for each in names if each != name)


@functools.cache
def _op_for(
    rule: Callable[[Any], None], buffers: Names, counters: Names, numbers: Names, flags: Names
) -> tuple[UpdateOp, Settings]:
    """Return a rule as an op on lists, and what reads its settings from a group."""
    keys = tuple(key for key in (*numbers, *flags) if key != "betas")
    names = (*keys, "beta1", "beta2") if "betas" in numbers else keys
    update, values_in = updates.Update(rule, buffers, counters, names), itemgetter(*keys)

    def settings(group: Group) -> tuple[Any, ...]:
        return update, *map(float, values_in(group))

    def with_betas(group: Group) -> tuple[Any, ...]:
        return update, *map(float, values_in(group)), *map(float, group["betas"])

    op = UpdateOp("optimize", _by_ops, written=1 + len(buffers) + len(counters))
    return op, with_betas if "betas" in numbers else settings


def _by_ops(*args: Any) -> None:
    update, elements, counters, grads, overflow, settings = updates.Columns.of(args)
    if any(overflow):
        return
    for place, grad in enumerate(grads):
        counts = [float(column[place]) for column in counters]
        for part in ("real", "imag") if grad.is_complex() else ("real",):
            old = [getattr(column[place], part) for column in elements]
            new, counted = update(
                list(map(widened, old)), counts, widened(getattr(grad, part)), settings
            )
            for target, value in zip(old, new, strict=True):
                target.copy_(value)
        for column, count in zip(counters, counted, strict=True):
            column[place].fill_(count)


class UpdateOp(ListOp):
    """Its arguments are those of `updates.Columns`."""

    def fall_back(self, columns: Columns, settings: Sequence[Any]) -> None:
        *paired, overflow = columns
        backends = dict.fromkeys(param._backend for param in paired[0])
        for backend in backends:
            backend.synchronize()  # An error that is still to come must stop the whole update.
        if len(backends) == 1:
            self.composite(*columns, *settings)
            return
        for backend in backends:
            is_here = [param._backend is backend for param in paired[0]]
            own = [list(compress(column, is_here)) for column in paired]
            own.append([beside(each, own[0][0]) for each in overflow])
            if not self.try_kernel(own, settings):
                self.fall_back(own, settings)
