"""The base of optimizers that keep buffers shaped like their parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, TypeAlias

from autograd_core._state import is_tensor, state
from autograd_core._tensor import Tensor
from autograd_core.optim.optimizer import Group, Optimizer, State

_array_of, _grad_of = attrgetter("_array"), attrgetter("_grad")

Columns: TypeAlias = Sequence[list[Tensor]]
Settings: TypeAlias = Callable[[Group], tuple[Any, ...]]


class ElementwiseOptimizer(Optimizer):
    """An optimizer whose update is written in Tensor ops, and may also be one backend kernel."""

    _buffers: ClassVar[tuple[str, ...]]
    _not_negative: ClassVar[tuple[str, ...]]
    _numbers: ClassVar[tuple[str, ...]]  # The keys of a group that reach the rule as floats.
    _switches: ClassVar[tuple[str, ...]] = ()  # Those that also choose a path, by being 0 or not.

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


class UpdateRule(NamedTuple):
    """An update in place, in Tensor ops, and the name of a backend's kernel for it.

    Both take a list of gradients, lists of parameters and of their buffers, and then settings.
    """

    name: str
    composite: Callable[..., None]

    def apply(self, columns: Columns, group: Group, settings: Settings) -> None:
        """Update the parameters, which are the first column, and their buffers."""
        grads = list(map(_grad_of, columns[0]))
        if state.mode is None:
            self.run(grads, columns, settings(group))
        elif state.mode is state.recorder:
            state.recorder.update(self, grads, columns, group, settings)
        else:
            self.composite(grads, *columns, *settings(group))

    def run(self, grads: list[Tensor], columns: Columns, settings: Sequence[Any]) -> None:
        backend = grads[0]._backend
        kernel = backend.fused.get(self.name)
        if kernel is not None:
            arrays = [list(map(_array_of, column)) for column in (grads, *columns)]
            if backend.scope().run(kernel.forward, *arrays, *settings) is not None:
                for column in columns:
                    for tensor in column:
                        tensor._version[0] += 1
                return
        self.composite(grads, *columns, *settings)
