"""Finding the Python state that a function can reach, and describing it."""

from __future__ import annotations

import array
import collections
import functools
import hashlib
import importlib.util
import io
import random
import sys
import types
import weakref
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from autograd_core._generator import Generator, default_generator
from autograd_core._tensor import Tensor
from autograd_core.backends.base import Backend
from autograd_core.compiler._code import library_names, names_in
from autograd_core.compiler._containers import constant_key
from autograd_core.compiler._refusal import Unreplayable, is_library
from autograd_core.compiler._watch import ABSENT, Watch
from autograd_core.optim._elementwise import ElementwiseOptimizer
from autograd_core.optim.optimizer import Group, Optimizer

MAX_OBJECTS = 200_000
MAX_ARRAY_BYTES = 1 << 20  # An array's contents are compared on every call.

Path: TypeAlias = "tuple[Path | None, str, Any]"
"""How something was reached: from where, and a format with its argument."""

_BOOKKEEPING = frozenset({"_changes", "_owner", "__slotnames__", "__dict__", "__weakref__"})
_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})
# Special methods that no step runs by accident, and that tend to mention every attribute.
_UNUSED_METHODS = _CONSTRUCTORS | {"__repr__", "__str__", "__del__", "__init_subclass__"}
_UNUSED_METHODS |= {"__getstate__", "__setstate__", "__reduce__", "__deepcopy__"}
_SEQUENCES = (list, set, collections.deque)
_BUFFERS = (np.ndarray, bytearray, array.array, memoryview)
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


class Wrapper:
    """Base of compiled functions. Inside another, one is just the function that it wraps."""

    __slots__ = ()
    __wrapped__: Any


class Signature:
    """All that a plan may depend on in the reachable state, with tensors by their metadata."""

    def __init__(self, tokens: Sequence[Hashable], paths: Sequence[Path], kept: list[Any]) -> None:
        self.tokens, self.paths = tuple(tokens), paths
        self._kept = kept  # What the tokens name by address.
        self._hash = hash(self.tokens)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Signature) and self.tokens == other.tokens

    def first_difference(self, other: Signature) -> Path | None:
        pairs = zip(self.tokens, other.tokens, self.paths, strict=False)
        return next((path for own, theirs, path in pairs if own != theirs), None)


def path_text(path: Path | None) -> str:
    parts = []
    while path is not None:
        path, form, argument = path
        shown = "..." if isinstance(argument, Tensor) else argument
        parts.append(form.format(shown)[:40])
        if form == "{}":  # A variable, which needs no more to be found.
            break
    return "".join(reversed(parts)).replace("['...']", "[...]")


def last_name(path: Path | None) -> str:
    while path is not None and path[1] not in ("{}", ".{}"):
        path = path[0]
    return "" if path is None else str(path[2])


class Snapshot:
    """The state that some roots can reach, as it is now.

    An attribute is followed only if some reachable code names it. `names` are those found so far,
    and grows.
    """

    def __init__(self, roots: Sequence[Any], names: set[str]) -> None:
        count = -1
        while count != len(names):
            count = len(names)
            walk = _Walk(roots, names)
        self.roots = roots
        self.signature = Signature(walk.tokens, walk.paths, walk.kept)
        self.watch = walk.watch
        self.tensors, self.tensor_paths = walk.tensors, walk.tensor_paths
        self.array_numbers = walk.array_numbers
        self.graded = [entry[0] for entry in walk.watch.tracked_tensors]  # May have a `.grad`.
        self.groups = walk.groups
        self.generators = walk.generators
        self.host_generators = walk.host_generators
        self.codes = walk.codes
        self.bindings: dict[Any, Any] = {}

    def change_since(self, before: Snapshot) -> Path | None:
        """Return something that has changed, or now names another tensor."""
        path = self.signature.first_difference(before.signature)
        arrays = before.array_numbers
        for new, old, where in zip(self.tensors, before.tensors, self.tensor_paths, strict=False):
            if path is None and (new is not old or id(new._array) not in arrays):
                path = where
        return path


def describe(tensor: Tensor) -> tuple[Any, ...]:
    """Return all that a plan assumes about a tensor, but for what it shares memory with."""
    array = tensor._array
    return (
        type(tensor),
        array.shape,
        array.strides,
        tensor.dtype,
        tensor._backend,
        tensor._requires_grad if tensor._view is None else tensor.requires_grad,
        tensor._node is None,
        tensor._hooks is None,
        tensor._grad is None,
    )


class _Walk:
    def __init__(self, roots: Sequence[Any], names: set[str]) -> None:
        self.names = names
        self.watch = Watch()
        self.tokens: list[Hashable] = []
        self.paths: list[Path] = []
        self.kept: list[Any] = []
        self.tensors: list[Tensor] = []
        self.tensor_paths: list[Path] = []
        self.array_numbers: dict[int, int] = {}
        self.groups: list[Group] = []
        self.generators = {default_generator}
        self.host_generators: list[Any] = []
        self.codes: list[types.CodeType] = []
        self._seen: dict[int, tuple[int, Any]] = {}
        self._searched: set[tuple[type, bool]] = set()
        self._reported: set[int] = set()  # Tables that a Module's counter answers for.
        self._live: dict[int, ElementwiseOptimizer] = {}  # By the ids of their groups.
        self._pending: collections.deque[tuple[Any, Path]] = collections.deque()
        for number, root in enumerate(roots):
            name = "an argument" if number else getattr(root, "__name__", type(root).__name__)
            self._pending.append((root, (None, "{}", name)))
        while self._pending:
            value, path = self._pending.popleft()
            if len(self.tokens) + len(self._pending) > MAX_OBJECTS:
                raise Unreplayable(
                    f"it can reach more than {MAX_OBJECTS} Python objects, such as "
                    f"`{path_text(path)}`; pass in only what one call needs"
                )
            self.paths.append(path)
            self.tokens.append(self._visit(value, path))

    def _follow(self, value: Any, parent: Path, form: str, argument: Any) -> None:
        self._pending.append((value, (parent, form, argument)))

    def _identity(self, value: Any) -> Hashable:
        self.kept.append(value)
        return id(value)

    def _visit(self, value: Any, path: Path) -> Hashable:
        key = constant_key(value)
        if key is not None or value is ABSENT:
            return key
        kind: Any = type(value)
        if kind in (tuple, frozenset):
            return kind, self._visit_items(value, path)
        if id(value) in self._seen:
            if id(value) in self._live:  # The user's code has a way of its own to the groups.
                self.names.add("param_groups")
            return "again", self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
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
                self._visit_attributes(vars(value), path, self.names)
            return self._identity(value)
        if isinstance(value, Wrapper):
            self._follow(value.__wrapped__, path, "", None)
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
        return isinstance(value, Backend | io.IOBase) or module in ("logging", "typing")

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
        elif not _has_attributes(value):
            if hasattr(type(value), "__next__"):
                raise Unreplayable(f"it can reach the iterator `{path_text(path)}`")
            if is_library(type(value).__module__) and type(value).__hash__ not in _BY_ADDRESS:
                return value  # type: ignore[no-any-return]
            return self._identity(value)
        return None

    def _visit_items(self, items: Iterable[Any], path: Path) -> int:
        count = 0
        for count, item in enumerate(items, 1):
            self._follow(item, path, "[{}]", count - 1)
        return count

    def _visit_mapping(self, mapping: Mapping[Any, Any], path: Path) -> Hashable:
        optimizer, keys = self._live.get(id(mapping)), []
        if id(mapping) not in self._reported:
            self.watch.add_mapping(mapping, optimizer._numbers if optimizer else ())
        for key, item in mapping.items():
            keys.append(constant_key(key))
            if keys[-1] is None:
                self._follow(key, path, "[{!r}]", key)
            if optimizer is None or key not in optimizer._numbers:
                self._follow(item, path, "[{!r}]", key)
            elif key in optimizer._switches:
                is_on = self.watch.add_value(lambda key=key: bool(mapping[key]))  # type: ignore[misc]
                self._follow(is_on, path, "[{!r}]", key)
        return tuple(keys)

    def _visit_buffer(self, buffer: Any, path: Path) -> Hashable:
        held = np.asarray(buffer)
        if held.nbytes > MAX_ARRAY_BYTES or held.dtype.hasobject:
            raise Unreplayable(
                f"it can reach `{path_text(path)}`, an array of objects or of more than "
                f"{MAX_ARRAY_BYTES >> 20} MB, which is too much to compare; make it a tensor"
            )
        *form, contents = self.watch.add_value(functools.partial(_contents, buffer))
        return *form, hashlib.sha256(contents).digest()

    def _visit_tensor(self, tensor: Tensor, path: Path) -> Hashable:
        *token, _ = describe(tensor)
        array, hooks = tensor._array, tensor._hooks
        alias = self.array_numbers.setdefault(id(array), len(self.tensors))
        self.tensors.append(tensor)
        self.tensor_paths.append(path)
        if tensor._requires_grad or tensor._grad is not None:
            tracked = tensor, array, tensor._requires_grad, tensor._node, hooks
            self.watch.tracked_tensors.append(tracked)
            token.append("may have a gradient")
        else:
            self.watch.plain_tensors.append((tensor, array))
        if tensor._view is not None:
            self.watch.add_attribute(tensor._view.base, "_node")
        if hooks is not None:
            self._follow(hooks.on_gradient, path, ".{}", "hooks")
            self._follow(hooks.after_accumulation, path, ".{}", "hooks")
        return *token, alias, getattr(array.flags, "writeable", True)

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
        members = getattr(value, "__dict__", None) if kind.__dictoffset__ else None
        known = frozenset() if isinstance(value, Tensor) else library_names(kind)
        if isinstance(value, Optimizer):
            known -= {"defaults"}  # They matter only when a group is added.
        is_all = _ANY_NAME in self.names and not isinstance(value, dict)
        wanted = [
            name
            for name in (*(members or ()), *_slots_of(kind))
            if (is_all or name in self.names or name in known or name == "__wrapped__")
            and name not in _BOOKKEEPING
        ]
        if members is not None and is_module_class(kind):
            self.watch.modules.append((value, value._changes))
            for name in wanted:
                member = members.get(name, ABSENT)
                if getattr(type(member), "_owner", ABSENT) is None:
                    self._reported.add(id(member))
                if name != "_non_persistent_buffers_set":
                    self._follow(member, path, ".{}", name)
            return tuple(wanted)
        if members is not None and (is_all or wanted or not isinstance(value, Tensor)):
            self.watch.sizes.append((members, len(members)))
        for name in wanted:
            if members is not None and name in members:
                self._follow(self.watch.add_entry(members, name), path, ".{}", name)
            else:
                self._follow(self.watch.add_attribute(value, name), path, ".{}", name)
        return tuple(wanted)

    def _visit_attributes(self, members: Mapping[str, Any], path: Path, names: set[str]) -> None:
        self.watch.sizes.append((members, len(members)))
        for name in [each for each in members if each in names and each not in _BOOKKEEPING]:
            self._follow(self.watch.add_entry(members, name), path, ".{}", name)

    def _visit_class(self, kind: type, path: Path, is_called: bool) -> None:
        if (kind, is_called) in self._searched:
            return
        self._searched.add((kind, is_called))
        for base in kind.__mro__:
            if not is_library(base.__module__):
                members, known = vars(base), library_names(kind)
                special = {name for name, member in members.items() if _is_special(name, member)}
                wanted = (self.names | known | special) - _UNUSED_METHODS
                if _ANY_NAME in self.names:
                    wanted |= {name for name in members if not name.startswith("_")}
                if is_called:
                    wanted |= _CONSTRUCTORS
                self._visit_attributes(members, (path, "{}", base.__name__), wanted)

    def _visit_function(self, function: types.FunctionType, path: Path) -> Hashable:
        code, watch = function.__code__, self.watch
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if name != "__class__":
                self._follow(watch.add_attribute(cell, "cell_contents"), path, "{}", name)
        if is_library(function.__globals__.get("__name__")):
            return self._identity(code)
        self.codes.append(watch.add_attribute(function, "__code__"))
        names = names_in(code)
        self.names |= names.attributes
        if names.is_reflective:
            self.names.add(_ANY_NAME)
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name):
                self._follow(watch.add_attribute(function, name), path, ".{}", name)
        for name in names.globals:
            self._follow(watch.add_entry(function.__globals__, name), path, "{}", name)
        for name in names.imports:
            for module in _imported_as(name, function.__globals__.get("__package__")):
                self._follow(module, path, "{}", name)
        if vars(function):
            self._visit_attributes(vars(function), path, self.names)
        return self._identity(code)


_ANY_NAME = "*"  # Among the names, it stands for all.
_BY_ADDRESS: tuple[Any, ...] = (None, object.__hash__)


def _contents(buffer: Any) -> tuple[Any, ...]:
    held = np.asarray(buffer)
    return held.shape, held.strides, held.dtype, held.tobytes()


def _is_special(name: str, member: Any) -> bool:
    return name.startswith("__") and isinstance(member, types.FunctionType)


def _has_attributes(value: Any) -> bool:
    kind: Any = type(value)
    return bool(kind.__dictoffset__ or _slots_of(kind))


@functools.lru_cache(maxsize=1024)
def is_module_class(kind: type) -> bool:
    """Tell whether `_changes` grows whenever an attribute, member or hook of an instance does."""
    return any("_changes" in vars(base) and is_library(base.__module__) for base in kind.__mro__)


@functools.lru_cache(maxsize=1024)
def _slots_of(kind: type) -> tuple[str, ...]:
    return tuple(
        name
        for base in kind.__mro__
        if "__slots__" in vars(base) and base is not Tensor
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    )


def _imported_as(name: str, package: str | None) -> list[types.ModuleType]:
    """Return the loaded modules that an import statement with this name may mean."""
    candidates = [name, name.partition(".")[0]]
    if package:
        candidates.append(importlib.util.resolve_name(f".{name}", package))
    return [sys.modules[each] for each in dict.fromkeys(candidates) if each in sys.modules]
