"""Which members of an object or a class the guards follow, and how it holds them."""

from __future__ import annotations

import functools
import importlib.util
import sys
import types
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

from autograd_core._tensor import Tensor
from autograd_core.compiler._code import RAN, is_named, library_names
from autograd_core.compiler._refusal import is_library
from autograd_core.optim.lbfgs import LBFGS
from autograd_core.optim.optimizer import Optimizer

Filter: TypeAlias = Callable[[str, Any], bool]
"""Tells by its name and value whether a member is followed."""

_BOOKKEEPING = {"_changes", "_owner", "_non_persistent_buffers_set", "_abc_impl"}
_BOOKKEEPING |= {"__slotnames__", "__dict__", "__weakref__"}
_BOOKKEEPING |= {"__annotate_func__"}  # Of Python 3.14. Its closure holds the whole class.
_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})
# Special methods that tend to mention every attribute. They are followed once they are seen to run.
_RARE_METHODS = _CONSTRUCTORS | {"__repr__", "__str__", "__del__", "__init_subclass__"}
_RARE_METHODS |= {"__getstate__", "__setstate__", "__reduce__", "__deepcopy__", "__replace__"}
_RARE_METHODS |= {"__eq__", "__hash__", "__lt__", "__le__", "__gt__", "__ge__"}


class Wrapper:
    """Base of compiled functions. Inside another, one is just the function that it wraps."""

    __slots__ = ()
    __wrapped__: Any
    _own_attributes: Collection[str]  # The others are the user's.


def instance_filter(value: Any, names: set[str]) -> Filter:
    """Choose the attributes that the library, or code with these names, may use."""
    kind: Any = type(value)
    known = frozenset() if isinstance(value, Tensor) else library_names(kind)
    if isinstance(value, Optimizer):
        known -= {"defaults"}  # They matter only when a group is added.
    if isinstance(value, LBFGS) and names.isdisjoint(("step", "state_dict")):
        known -= {"state"}  # It changes between the calls of a closure, which only zeroes.

    def is_wanted(name: str, member: Any) -> bool:
        is_used = name in known or name == "__wrapped__" or is_named(name, member, names)
        return is_used and name not in _BOOKKEEPING

    return is_wanted


def class_filter(kind: type, names: set[str], is_called: bool) -> Filter:
    """Choose the same in a class, and the special methods, which no code needs to name."""
    known = library_names(kind)

    def is_wanted(name: str, member: Any) -> bool:
        if name in _RARE_METHODS:
            return RAN.format(name) in names or (is_called and name in _CONSTRUCTORS)
        is_special = name.startswith("__") and callable(getattr(member, "__func__", member))
        is_used = is_special or name in known or is_named(name, member, names)
        return is_used and name not in _BOOKKEEPING

    return is_wanted


def is_table(member: Any) -> bool:
    """Tell whether this is a dict that reports its changes to a Module."""
    return isinstance(member, dict) and hasattr(type(member), "adopted_by")


def has_attributes(value: Any) -> bool:
    kind: Any = type(value)
    return bool(kind.__dictoffset__ or slots_of(kind))


@functools.lru_cache(maxsize=1024)
def is_module_class(kind: type) -> bool:
    """Tell whether `_changes` grows whenever an attribute, member or hook of an instance does."""
    return any("_changes" in vars(base) and is_library(base.__module__) for base in kind.__mro__)


@functools.lru_cache(maxsize=1024)
def slots_of(kind: type) -> tuple[str, ...]:
    return tuple(
        name
        for base in kind.__mro__
        if "__slots__" in vars(base) and base is not Tensor
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    )


def imported_as(name: str, package: str | None) -> list[types.ModuleType]:
    """Return the loaded modules that an import statement with this name may mean."""
    candidates = [name, name.partition(".")[0]]
    if package:
        candidates.append(importlib.util.resolve_name(f".{name}", package))
    return [sys.modules[each] for each in dict.fromkeys(candidates) if each in sys.modules]
