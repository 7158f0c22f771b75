"""Adding a parameter, buffer or child to a Module."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from autograd_core._missing import from_pytorch, is_pytorchs
from autograd_core.nn.modules._hooks import GLOBAL_HOOKS, global_hooks
from autograd_core.nn.modules._tables import table_of
from autograd_core.ops._arguments import not_a_tensor

if TYPE_CHECKING:
    from autograd_core.nn.modules.module import Module

# PyTorch's Module lacks these methods, so its models use the names for their own ends.
FREE_NAMES = frozenset({"freeze", "num_parameters", "unfreeze"})


def gives_way(module: Module, name: str) -> bool:
    """Tell whether the name means no more here than one of the methods that a member may hide."""
    if name not in FREE_NAMES or name in vars(module):
        return False
    from autograd_core.nn.modules.module import Module

    return getattr(type(module), name) is getattr(Module, name)


def register(
    module: Module, table: str, kind: type, name: str, value: Any, replace: bool = False
) -> None:
    owner, attributes = type(module).__name__, vars(module)
    if table not in attributes:
        raise AttributeError(
            f"{owner}: cannot assign {name!r} before Module.__init__(); call "
            "super().__init__() first."
        )
    if not isinstance(name, str):
        raise TypeError(f"{owner}: a name must be a string, but got {name!r}.")
    if not name or "." in name:
        raise KeyError(f"{owner}: the name {name!r} must not be empty or contain a dot.")
    if not (value is None or isinstance(value, kind)):
        raise TypeError(
            f"{owner}: {name!r} takes a {kind.__name__} or None, but got {_misfit(table, value)}."
        )
    members = table_of(module, table)
    if name not in members and _has_own(module, name) and not gives_way(module, name):
        if not replace or hasattr(getattr(type(module), name, None), "__set__"):
            raise KeyError(f"{owner}: attribute {name!r} already exists; use another name.")
        if name in attributes:
            delattr(module, name)
    for hook in global_hooks(table) if GLOBAL_HOOKS else ():
        replacement = hook.function(module, name, value)
        value = value if replacement is None else replacement
    members[name] = value


def _misfit(table: str, value: object) -> str:
    """Name a value that cannot be a member, and say what was probably meant."""
    if is_pytorchs(value):
        return from_pytorch(value)
    given = type(value).__name__
    if table == "_buffers":
        return not_a_tensor(value)
    if table == "_parameters":
        return f"a {given}; wrap it in nn.Parameter(), or copy_() it in under no_grad()"
    if isinstance(value, type):
        return f"the class {value.__name__}; make an instance, as in {value.__name__}()"
    if isinstance(value, Iterable):
        return f"a {given}; unpack layers, as in Sequential(*layers), or put them in a ModuleList"
    return f"a {given}; use a layer, such as nn.ReLU() for relu, or call it in forward"


def _has_own(module: Module, name: str) -> bool:
    """Do not ask a wrapper's `__getattr__`, which may need the member that is being added."""
    return name in vars(module) or (hasattr(type(module), name) and hasattr(module, name))
