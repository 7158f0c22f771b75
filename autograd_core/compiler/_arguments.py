"""What a plan depends on in the arguments of a call, and in the modes around it."""

from __future__ import annotations

from typing import Any

from autograd_core._defaults import _Defaults
from autograd_core._state import state
from autograd_core._tensor import Tensor
from autograd_core.backends import settings
from autograd_core.compiler._containers import take_apart
from autograd_core.compiler._reach import Snapshot, describe

_MODES = ("grad mode", "the default dtype", "the default device", "deterministic mode")
_FACTS = [
    "type",
    "shape",
    "strides",
    "dtype",
    "device",
    "requires_grad",
    "is_leaf",
    "hooks",
    ".grad",
]


class Arguments:
    __slots__ = ("objects", "structure", "tensors")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.objects: list[Any] = []  # Guarded like what the function itself can reach.
        self.tensors: list[Tensor] = [arg for arg in args if type(arg) is Tensor]
        self.structure: Any = None
        if kwargs or len(self.tensors) != len(args):
            self.tensors = []
            self.structure = take_apart((args, kwargs), self.tensors, self.objects)

    def key(self, snapshot: Snapshot) -> tuple[Any, ...]:
        """Return what must be equal for one plan to serve two calls with the same snapshot."""
        key: list[Any] = [
            state.grad_enabled,
            _Defaults.dtype,
            _Defaults.device,
            settings.deterministic,
            self.structure,
            *[tensor._grad is None for tensor in snapshot.graded],
        ]
        seen: list[int] = []
        for tensor in self.tensors:
            address = id(tensor._array)
            is_alias = address in seen or address in snapshot.array_numbers
            key += describe(tensor), is_alias and self._twins(tensor, snapshot)
            seen.append(address)
        return tuple(key)

    def _twins(self, tensor: Tensor, snapshot: Snapshot) -> tuple[tuple[int, bool], ...]:
        """Return the tensors on the same array, and whether each is this very one."""
        others = enumerate([*self.tensors, *snapshot.tensors])
        return tuple((n, each is tensor) for n, each in others if each._array is tensor._array)

    def difference(self, key: tuple[Any, ...], other: tuple[Any, ...]) -> str:
        """Say how this call's key differs from another for the same state."""
        place = next(
            (n for n, pair in enumerate(zip(key, other, strict=False)) if _differ(pair)), 0
        )
        if place < len(_MODES) and len(key) == len(other):
            return f"{_MODES[place]} is {key[place]}"
        if place == len(_MODES) or len(key) != len(other):
            return "the arguments differ in number, nesting or a Python value"
        number, is_sharing = divmod(place - len(key) + 2 * len(self.tensors), 2)
        if number < 0:
            return "another set of parameters has a .grad"
        if is_sharing:
            return f"tensor argument {number} is shared with other tensors than before"
        facts = zip(_FACTS, key[place], other[place], strict=True)
        fact, new, old = next(each for each in facts if each[1] != each[2])
        shown = f": {new}, not {old}" if fact in ("shape", "dtype", "requires_grad") else ""
        return f"tensor argument {number} differs in {fact}{shown}"


def _differ(pair: tuple[Any, Any]) -> bool:
    return bool(pair[0] != pair[1])
