"""Finding the Python state that a function can reach, and describing it."""

from __future__ import annotations

import array
import collections
import enum
import functools
import gc
import hashlib
import io
import operator
import random
import sys
import types
import weakref
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from autograd_core._generator import Generator, default_generator
from autograd_core._sites import Instrument
from autograd_core._tensor import Tensor
from autograd_core.backends.base import Backend
from autograd_core.compiler._code import ANY_NAME, is_named, names_in
from autograd_core.compiler._containers import constant_key
from autograd_core.compiler._members import (
    Filter,
    Wrapper,
    class_filter,
    has_attributes,
    imported_as,
    instance_filter,
    is_module_class,
    is_table,
    slots_of,
)
from autograd_core.compiler._paths import ATTRIBUTE, KEY, VARIABLE, WITHIN, Path, path_text
from autograd_core.compiler._refusal import Unreplayable, is_array_library, is_library
from autograd_core.compiler._tensor_facts import describe
from autograd_core.compiler._watch import ABSENT, ModuleWatch, Watch
from autograd_core.optim._elementwise import ElementwiseOptimizer
from autograd_core.optim.optimizer import Group, Optimizer

MAX_OBJECTS = 200_000
MAX_ARRAY_BYTES = 1 << 20  # An array's contents are compared on every call.

_CACHED_FUNCTION: Any = type(functools.cache(len))
_BY_ADDRESS: tuple[Any, ...] = (None, object.__hash__)  # Such a hash says nothing of the contents.
_SEQUENCES = (list, set, collections.deque)
_BUFFERS = (np.ndarray, bytearray, array.array, memoryview)
_TAKE_ANY_NAME = frozenset(map(id, (getattr, hasattr, setattr, vars)))
_WRAPPERS = {
    types.MethodType: ("__func__", "__self__"),
    types.BuiltinMethodType: ("__name__", "__self__"),
    types.MethodWrapperType: ("__name__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset"),
    functools.partial: ("func", "args", "keywords"),
    functools.partialmethod: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    slice: ("start", "stop", "step"),
}


class Walk:
    """Visits all that some roots can reach, and gives each thing a token that describes it."""

    def __init__(self, roots: Sequence[Any], names: set[str]) -> None:
        self.names = names
        self.watch = Watch()
        self.tokens: list[Hashable] = []
        self.paths: list[Path] = []
        self.kept: list[Any] = []
        self.tensors: list[Tensor] = []
        self.instances: list[tuple[Any, Path]] = []
        self.array_numbers: dict[int, int] = {}
        self.groups: list[Group] = []
        self.generators = {default_generator}
        self.host_generators: list[Any] = []
        self.codes: list[types.CodeType] = []
        self.seen: dict[int, tuple[int, Any]] = {}
        self._searched: set[tuple[type, bool]] = set()
        self._reported: set[int] = set()  # Tables that a Module's counter answers for.
        self._live: dict[int, ElementwiseOptimizer] = {}  # By the ids of their groups.
        self._pending: collections.deque[tuple[Any, Path]] = collections.deque()
        for root in roots:
            name = (root if isinstance(root, type | types.FunctionType) else type(root)).__name__
            self._pending.append((root, (None, VARIABLE, name)))
        while self._pending:
            value, path = self._pending.popleft()
            if len(self.tokens) + len(self._pending) > MAX_OBJECTS:
                raise Unreplayable(
                    f"it can reach more than {MAX_OBJECTS} Python objects, such as "
                    f"`{path_text(path)}`; pass in only what one call needs"
                )
            self.paths.append(path)
            self.tokens.append(
                (path[2] if path[1] == ATTRIBUTE else None, self._visit(value, path))
            )

    def _follow(self, value: Any, parent: Path, form: str, argument: Any) -> None:
        self._pending.append((value, (parent, form, argument)))

    def _identity(self, value: Any) -> Hashable:
        self.kept.append(value)
        return id(value)

    def _visit(self, value: Any, path: Path) -> Hashable:
        key = constant_key(value)
        if isinstance(value, enum.Enum):
            self._visit_class(type(value), path, is_called=False)
        if key is not None or value is ABSENT:
            return key
        kind: Any = type(value)
        if kind in (tuple, frozenset):
            return kind, self._visit_items(value, path)
        if id(value) in self.seen:
            if id(value) in self._live:  # The user's code has a way of its own to the groups.
                self.names.add("param_groups")
            return "again", self.seen[id(value)][0]
        self.seen[id(value)] = len(self.seen), value
        if id(value) in _TAKE_ANY_NAME:  # Code calls it by another name, or through a partial.
            self.names.add(ANY_NAME)
        if kind in _WRAPPERS:
            for name in _WRAPPERS[kind]:
                self._follow(getattr(value, name), path, "", None)
            return (kind,)
        if kind is types.FunctionType:
            return self._visit_function(value, path)
        if isinstance(value, type):
            self._visit_class(value, path, is_called=True)
            return self._identity(value)
        if isinstance(value, types.ModuleType):
            if not is_library(value.__name__):
                self._visit_members(vars(value), path)
            return self._identity(value)
        if isinstance(value, Wrapper):
            self._follow(value.__wrapped__, path, "", None)
            if not is_module_class(kind):
                own = value._own_attributes
                self._visit_members(vars(value), path, lambda name, _: name not in own)
            return Wrapper
        if id(value) in self._reported:
            return kind, self._visit_mapping(value, path)
        if self._is_opaque(value):
            return self._identity(value)
        return kind, self._visit_contents(value, path), self._visit_object(value, path)

    def _is_opaque(self, value: Any) -> bool:
        if isinstance(value, Generator):
            self.generators.add(value)
            return True
        module = type(value).__module__
        if isinstance(value, random.Random) or module.startswith("numpy.random"):
            self.host_generators.append(value)
            return True
        if isinstance(value, io.IOBase):  # Writing is noticed as it happens, but `next` is not.
            is_standard = any(value is each for each in (sys.stdin, sys.stdout, sys.stderr))
            return is_standard or value.closed or not value.readable()
        return isinstance(value, Backend | Instrument) or module in ("logging", "typing")

    def _visit_contents(self, value: Any, path: Path) -> Hashable:
        """Follow what an object holds other than in attributes."""
        if isinstance(value, Tensor):
            return self._visit_tensor(value, path)
        if isinstance(value, dict | types.MappingProxyType):
            return self._visit_mapping(value, path)
        if isinstance(value, _SEQUENCES):
            self.watch.sequences.append((value, tuple(value)))
        if isinstance(value, (*_SEQUENCES, tuple, frozenset)):
            return self._visit_items(value, path)
        if isinstance(value, _BUFFERS):
            return self._visit_buffer(value, path)
        if isinstance(value, int | float | str | bytes):
            return repr(value)
        if isinstance(value, weakref.ref):
            self._follow(value(), path, "()", None)
        elif isinstance(value, Optimizer):
            self._visit_optimizer(value)
        elif isinstance(value, _CACHED_FUNCTION):
            self.watch.add_value(lambda: value.cache_info()[1:])
            return self._visit_items(filter(_holds_tensor, gc.get_referents(value)), path)
        elif isinstance(value, io.IOBase) or not has_attributes(value):
            return self._visit_built_in(value, path)
        return None

    def _visit_built_in(self, value: Any, path: Path) -> Hashable:
        """Describe an object whose state Python code cannot see."""
        kind: Any = type(value)
        if hasattr(kind, "__next__"):
            what = "weak proxy" if kind in weakref.ProxyTypes else "iterator"
            raise Unreplayable(f"it can reach the {what} `{path_text(path)}`")
        if kind in (operator.attrgetter, operator.methodcaller):
            self.names.add(ANY_NAME)
        if is_library(kind.__module__) and kind.__hash__ not in _BY_ADDRESS:
            return value  # type: ignore[no-any-return]
        if not (is_array_library(kind.__module__) or hasattr(kind, "__get__")):
            self._visit_items(self.watch.add_referents(value), path)
        return self._identity(value)

    def _visit_items(self, items: Iterable[Any], path: Path) -> int:
        count = 0
        for count, item in enumerate(items, 1):
            self._follow(item, path, KEY, count - 1)
        return count

    def _visit_mapping(self, mapping: Mapping[Any, Any], path: Path) -> Hashable:
        optimizer, keys = self._live.get(id(mapping)), []
        if id(mapping) not in self._reported:
            self.watch.add_mapping(mapping, optimizer._numbers if optimizer else ())
        for key, item in mapping.items():
            keys.append(constant_key(key))
            step = (WITHIN, None) if keys[-1] is None else (KEY, key)  # A path outlives its key.
            if keys[-1] is None or isinstance(key, enum.Enum):
                self._follow(key, path, *step)
            if optimizer is None or key not in optimizer._numbers:
                self._follow(item, path, *step)
            elif key in optimizer._switches:
                is_on = self.watch.add_value(lambda key=key: bool(mapping[key]))  # type: ignore[misc]
                self._follow(is_on, path, KEY, key)
        return tuple(keys)

    def _visit_buffer(self, buffer: Any, path: Path) -> Hashable:
        held = np.asarray(buffer)
        if held.nbytes > MAX_ARRAY_BYTES or held.dtype.hasobject:
            raise Unreplayable(
                f"it can reach `{path_text(path)}`, an array of objects or of more than "
                f"{MAX_ARRAY_BYTES >> 20} MB, which is too much to compare; make it a tensor"
            )
        *form, contents = self.watch.add_buffer(buffer)
        return *form, hashlib.sha256(contents).digest()

    def _visit_tensor(self, tensor: Tensor, path: Path) -> Hashable:
        *token, _ = describe(tensor)
        array, hooks = tensor._array, tensor._hooks
        alias = self.array_numbers.setdefault(id(array), len(self.tensors))
        self.tensors.append(tensor)
        if tensor._requires_grad or tensor._grad is not None:
            tracked = tensor, array, tensor._requires_grad, tensor._node, hooks
            self.watch.tracked_tensors.append(tracked)
            token.append("may have a gradient")
        else:
            self.watch.plain_tensors.append((tensor, array))
        if tensor._view is not None:
            self.watch.add_attribute(tensor._view.base, "_node")
        if hooks is not None:
            self._follow(hooks.on_gradient, path, ATTRIBUTE, "hooks")
            self._follow(hooks.after_accumulation, path, ATTRIBUTE, "hooks")
        return *token, alias, getattr(getattr(array, "flags", None), "writeable", True)

    def _visit_optimizer(self, optimizer: Optimizer) -> None:
        """Leave out the numbers that a replay reads afresh, unless the user's code may use them."""
        self.groups += optimizer.param_groups
        if (
            isinstance(optimizer, ElementwiseOptimizer)
            and "param_groups" not in self.names
            and is_library(type(optimizer)._update.__module__)
        ):
            groups = optimizer.param_groups
            self._live.update(dict.fromkeys(map(id, [groups, *groups]), optimizer))

    def _visit_object(self, value: Any, path: Path) -> Hashable:
        """Follow the attributes that reachable code names, in the object and in its class."""
        kind: Any = type(value)
        self._visit_class(kind, path, is_called=False)
        if not has_attributes(value):
            return None
        self.instances.append((value, path))
        is_wanted = instance_filter(value, self.names)
        if is_module_class(kind):
            return self._visit_module(value, path, is_wanted)
        found = [name for name in slots_of(kind) if is_wanted(name, callable)]
        for name in found:
            self._follow(self.watch.add_attribute(value, name), path, ATTRIBUTE, name)
        if kind.__dictoffset__:
            found += self._visit_dict(vars(value), path, is_wanted)
        if not is_library(kind.__module__) and not isinstance(value, Tensor):
            self.watch.add_attribute(value, "__class__")
            self.watch.add_attribute(value, "__dict__")
        return tuple(found)

    def _visit_module(self, module: Any, path: Path, is_wanted: Filter) -> Hashable:
        members = vars(module)

        def read() -> list[Any]:
            pairs = [pair for pair in members.items() if is_wanted(*pair)]
            tables = [member.items() for _, member in pairs if is_table(member)]
            flat = [each for items in (pairs, *tables) for pair in items for each in pair]
            return [type(module), *flat]

        if not self.watch.modules:  # They are the same for all.
            self._follow(module._global_hooks, path, ATTRIBUTE, "global hooks")
        self.watch.modules.append(ModuleWatch(module, read))
        wanted = {name: member for name, member in members.items() if is_wanted(name, member)}
        for name, member in wanted.items():
            if is_table(member):
                self._reported.add(id(member))
            self._follow(member, path, ATTRIBUTE, name)
        return tuple(wanted)

    def _visit_dict(self, members: Mapping[str, Any], path: Path, is_wanted: Filter) -> list[str]:
        self.watch.sizes.append((members, len(members)))
        wanted = [name for name, member in members.items() if is_wanted(name, member)]
        for name in wanted:
            self._follow(self.watch.add_entry(members, name), path, ATTRIBUTE, name)
        return wanted

    def _visit_members(
        self, members: Mapping[str, Any], path: Path, also: Filter = lambda *_: True
    ) -> None:
        """Follow what reachable code names in a Python module or on a function."""
        self._visit_dict(
            members,
            path,
            lambda name, member: is_named(name, member, self.names) and also(name, member),
        )

    def _visit_class(self, kind: type, path: Path, is_called: bool) -> None:
        if (kind, is_called) in self._searched:
            return
        self._searched.add((kind, is_called))
        is_wanted = class_filter(kind, self.names, is_called)
        for base in (*kind.__mro__, *type(kind).__mro__):
            if not is_library(base.__module__):
                self._visit_dict(vars(base), (path, VARIABLE, base.__name__), is_wanted)

    def _visit_function(self, function: types.FunctionType, path: Path) -> Hashable:
        code, watch = function.__code__, self.watch
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name != "__class__":
                self._follow(watch.add_attribute(cell, "cell_contents"), path, VARIABLE, name)
        if is_library(function.__globals__.get("__name__")):
            return self._identity(code)
        self.codes.append(watch.add_attribute(function, "__code__"))
        names = names_in(code)
        self.names |= names.attributes
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                self._follow(watch.add_attribute(function, name), path, ATTRIBUTE, name)
        for name in names.globals:
            self._follow(watch.add_entry(function.__globals__, name), path, VARIABLE, name)
        for name in names.imports:
            for module in imported_as(name, function.__globals__.get("__package__")):
                self._follow(module, path, VARIABLE, name)
        self._visit_members(vars(function), path)
        return self._identity(code)


def _holds_tensor(value: Any) -> bool:
    items = value.values() if type(value) is dict else value if type(value) in (tuple, list) else ()
    return isinstance(value, Tensor) or any(map(_holds_tensor, items))
