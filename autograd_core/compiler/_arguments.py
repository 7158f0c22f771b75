"""What a plan depends on in the arguments of a call, and in the modes around it."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from autograd_core._defaults import _Defaults
from autograd_core._state import state
from autograd_core._tensor import Tensor
from autograd_core.backends import devices, settings
from autograd_core.backends.cuda import availability
from autograd_core.compiler._containers import Structure, constants_in, take_apart
from autograd_core.compiler._refusal import is_library
from autograd_core.compiler._snapshot import Snapshot
from autograd_core.compiler._tensor_facts import FACTS, describe
from autograd_core.ops._autocast import OUTSIDE

_MODES = (
    "grad mode",
    "autocast",
    "the default dtype",
    "the default device",
    "the current GPU",
    *settings.GUARDED.values(),
)
_guarded_settings = operator.attrgetter(*settings.GUARDED)


def modes() -> tuple[Any, ...]:
    return (
        state.grad_enabled,
        state.autocast or OUTSIDE,
        _Defaults.dtype,
        devices.entered.innermost or _Defaults.device,
        availability.current_index(),
        *_guarded_settings(settings),
    )


class Key(NamedTuple):
    modes: tuple[Any, ...]
    structure: Structure
    tensors: tuple[tuple[Any, ...], ...]
    twins: tuple[Any, ...]
    lacks_grad: tuple[bool, ...]

    def difference(self, other: Key) -> str | None:
        """Say how this differs from an earlier key. Any details follow a colon."""
        for name, new, old in zip(_MODES, self.modes, other.modes, strict=True):
            if new != old:
                return f"{name} is {new}"
        if self.structure != other.structure or len(self.tensors) != len(other.tensors):
            pairs = zip(constants_in(self.structure), constants_in(other.structure), strict=False)
            shown = [f": {new!r:.30}, not {old!r:.30}" for new, old in pairs if new != old]
            return f"an argument that is no tensor differs{''.join(shown[:1])}"
        for number, pair in enumerate(zip(self.tensors, other.tensors, strict=True)):
            for fact, new, old in zip(FACTS, *pair, strict=True):
                if new != old:
                    is_shown = fact in ("shape", "dtype", "requires_grad")
                    details = f": {new}, not {old}" if is_shown else ""
                    return f"tensor argument {number} differs in {fact}{details}"
        if self.twins != other.twins:
            return "other tensor arguments are the same tensor"
        return "other parameters have a .grad" if self.lacks_grad != other.lacks_grad else None


class Arguments:
    __slots__ = ("objects", "structure", "tensors")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.objects: list[Any] = []  # Guarded like what the function itself can reach.
        self.tensors: list[Tensor] = [
            arg for arg in args if type(arg) is Tensor and not arg.__dict__
        ]
        self.structure: Any = None
        if kwargs or len(self.tensors) != len(args):
            self.tensors = []
            self.structure = take_apart((args, kwargs), self.tensors, self.objects)
            self.structure += tuple(self._extras())

    def _extras(self) -> Iterator[Any]:
        """Yield the structure of the attributes that the user has set on tensors."""
        for number, tensor in enumerate(self.tensors):  # Those may hold more tensors.
            if not is_library(type(tensor).__module__):
                self.objects.append(type(tensor))
            if vars(tensor) and not any(tensor is each for each in self.tensors[:number]):
                yield number, take_apart(vars(tensor), self.tensors, self.objects)

    def key(self, snapshot: Snapshot) -> Key:
        """Return what must be equal for one plan to serve two calls with the same snapshot."""
        facts, twins = [], []
        seen: set[int] = set()
        for tensor in self.tensors:
            address = id(tensor._array)
            is_alias = address in seen or address in snapshot.array_numbers
            facts.append(describe(tensor))
            twins.append(is_alias and self._twins(tensor, snapshot))
            seen.add(address)
        lacks_grad = tuple([tensor._grad is None for tensor in snapshot.graded])
        return Key(modes(), self.structure, tuple(facts), tuple(twins), lacks_grad)

    def _twins(self, tensor: Tensor, snapshot: Snapshot) -> tuple[tuple[int, bool], ...]:
        """Return the tensors on the same array, and whether each is this very one."""
        others = enumerate([*self.tensors, *snapshot.tensors])
        return tuple((n, each is tensor) for n, each in others if each._array is tensor._array)
