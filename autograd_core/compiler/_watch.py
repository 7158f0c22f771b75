"""Checks that Python state is as it was, mostly by identity, since they run on every call."""

from __future__ import annotations

import functools
import gc
from collections.abc import Callable, Collection, Mapping, Sequence
from operator import is_
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core._tensor import Tensor

if TYPE_CHECKING:
    from autograd_core.backends.cpu.native.checklist import Checklist

ABSENT: Any = object()


class ModuleWatch:
    """Looks at a Module's attributes only when its counter says that one has changed."""

    __slots__ = ("changes", "members", "module", "read", "seen", "size")

    def __init__(self, module: Any, read: Callable[[], list[Any]]) -> None:
        self.module, self.members, self.read, self.seen = module, vars(module), read, read()
        self.changes, self.size = module._changes, len(self.members)

    def catch_up(self) -> bool:
        """Tell whether only attributes that do not matter have changed."""
        changes, now = self.module._changes, self.read()
        if not _are_identical(now, self.seen):
            return False
        self.changes, self.size = changes, len(self.members)
        return True


class Watch:
    def __init__(self) -> None:
        self.modules: list[ModuleWatch] = []
        self.entries: list[tuple[Callable[[Any, Any], Any], Any, Any]] = []
        self.mappings: list[tuple[Mapping[Any, Any], list[tuple[Any, Any]]]] = []
        self.sizes: list[tuple[Collection[Any], int]] = []
        self.sequences: list[tuple[Collection[Any], tuple[Any, ...]]] = []
        self.attributes: list[tuple[Any, str, Any]] = []
        self.plain_tensors: list[tuple[Tensor, Any]] = []
        self.tracked_tensors: list[tuple[Tensor, Any, bool, Any, Any]] = []
        self.values: list[tuple[Callable[[], Any], Any]] = []

    def add_entry(self, mapping: Mapping[Any, Any], key: Any) -> Any:
        """Watch one key of a mapping, which may be absent, and return its value."""
        get = dict.get.__get__(mapping) if isinstance(mapping, dict) else mapping.get
        value = get(key, ABSENT)
        self.entries.append((get, key, value))
        return value

    def add_mapping(self, mapping: Mapping[Any, Any], free_keys: Collection[str]) -> None:
        """Watch a mapping's keys, in order, and its values but for those of some keys."""
        items = [
            (key, ABSENT if type(key) is str and key in free_keys else value)
            for key, value in mapping.items()
        ]
        self.mappings.append((mapping, items))

    def add_attribute(self, holder: Any, name: str) -> Any:
        value = _attribute(holder, name)
        self.attributes.append((holder, name, value))
        return value

    def add_value(self, read: Callable[[], Any]) -> Any:
        """Watch something that has to be compared by equality."""
        self.values.append((read, read()))
        return self.values[-1][1]

    def add_buffer(self, buffer: Any) -> Any:
        """Watch an array or its like, and return its shape, strides, dtype and bytes."""
        return self.add_value(functools.partial(_contents, buffer))

    def add_referents(self, value: Any) -> list[Any]:
        """Watch the objects that only the cycle collector can see a built-in object hold."""
        held = _referents(value)
        self.add_value(lambda: _are_identical(_referents(value), held))
        return held

    def add_to(self, checks: Checklist) -> None:
        """Have a checklist ask the same questions as `holds`."""
        rest = Watch()
        rest.values = self.values
        for each in self.modules:
            checks.has_entry(each.members, "_changes", each.members.get("_changes", ABSENT))
            checks.has_size(each.members, each.size)
        for get, key, value in self.entries:
            checks.has_entry(get.__self__, key, value)  # type: ignore[attr-defined]
        for collection, size in self.sizes:
            checks.has_size(collection, size)
        rest.sequences = [pair for pair in self.sequences if not checks.has_items(*pair)]
        rest.mappings = [pair for pair in self.mappings if not checks.has_pairs(*pair)]
        for holder, name, value in self.attributes:
            checks.choose(holder).attribute_is(name, value, is_own=True)
        for tensor, array in self.plain_tensors:
            checks.choose(tensor).slots_are(_array=array, _requires_grad=False, _grad=None)
        for tensor, array, flag, node, hooks in self.tracked_tensors:
            checks.choose(tensor).slots_are(
                _array=array, _requires_grad=flag, _node=node, _hooks=hooks
            )
        if rest.values or rest.sequences or rest.mappings:
            checks.is_true(rest.holds)

    def holds(self) -> bool:
        for each in self.modules:
            is_untouched = each.module._changes == each.changes and len(each.members) == each.size
            if not (is_untouched or each.catch_up()):
                return False
        for get, key, value in self.entries:
            if get(key, ABSENT) is not value:
                return False
        for mapping, pairs in self.mappings:
            if len(mapping) != len(pairs):
                return False
            for (key, value), (old_key, old) in zip(mapping.items(), pairs, strict=False):
                if key is not old_key or (value is not old and old is not ABSENT):
                    return False
        for collection, size in self.sizes:
            if len(collection) != size:
                return False
        for collection, items in self.sequences:
            if len(collection) != len(items) or not all(map(is_, collection, items)):
                return False
        for holder, name, value in self.attributes:
            if _attribute(holder, name) is not value:
                return False
        for tensor, array in self.plain_tensors:
            if tensor._array is not array or tensor._requires_grad or tensor._grad is not None:
                return False
        for tensor, array, requires_grad, node, hooks in self.tracked_tensors:
            if (
                tensor._array is not array
                or tensor._requires_grad is not requires_grad
                or tensor._node is not node
                or tensor._hooks is not hooks
            ):
                return False
        for read, value in self.values:  # noqa: SIM110
            if read() != value:
                return False
        return True


def _attribute(holder: Any, name: str) -> Any:
    try:
        return object.__getattribute__(holder, name)
    except (AttributeError, ValueError):  # An empty slot, or an empty cell.
        return ABSENT


def _contents(buffer: Any) -> tuple[Any, ...]:
    held = np.asarray(buffer)
    return held.shape, held.strides, held.dtype, held.tobytes()


def _referents(value: Any) -> list[Any]:
    return [each for each in gc.get_referents(value) if not isinstance(each, type)]


def _are_identical(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return len(first) == len(second) and all(map(is_, first, second))
