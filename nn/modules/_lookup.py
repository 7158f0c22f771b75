"""Finding the members of a Module by their dotted names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core import Tensor
from autograd_core.nn.parameter import Parameter

if TYPE_CHECKING:
    from autograd_core.nn.modules.module import Module


def _is_module(value: object) -> bool:
    from autograd_core.nn.modules.module import Module

    return isinstance(value, Module)


def _child(op: str, module: Module, name: str, target: str) -> Module:
    if not _is_module(getattr(module, name, None)):
        raise AttributeError(
            f"{op}: {type(module).__name__} has no child {name!r}, on the way to {target!r}; it "
            f"has {list(module._modules)}."
        )
    child: Module = getattr(module, name)
    return child


def _owner_and_name(op: str, module: Module, target: str) -> tuple[Module, str]:
    *path, name = target.split(".")
    for step in path:
        module = _child(op, module, step, target)
    return module, name


def get_submodule(self: Module, target: str) -> Module:
    """Return the module with this dotted name."""
    op = "get_submodule"
    return _child(op, *_owner_and_name(op, self, target), target) if target else self


def set_submodule(self: Module, target: str, module: Module, strict: bool = False) -> None:
    """Put a module under this dotted name. If `strict`, it must replace one."""
    op = "set_submodule"
    if not (target and _is_module(module)):
        raise ValueError(
            f"{op}: got the name {target!r} and a {type(module).__name__}; pass a name that is not "
            "empty, and a Module."
        )
    owner, name = _owner_and_name(op, self, target)
    if strict or hasattr(owner, name):
        _child(op, owner, name, target)
    setattr(owner, name, module)


def get_parameter(self: Module, target: str) -> Parameter:
    """Return the parameter with this dotted name."""
    owner, name = _owner_and_name("get_parameter", self, target)
    param = getattr(owner, name, None)
    if not isinstance(param, Parameter):
        raise AttributeError(
            f"get_parameter: {target!r} is no parameter; {type(owner).__name__} has "
            f"{list(dict(owner.named_parameters(recurse=False)))}."
        )
    return param


def get_buffer(self: Module, target: str) -> Tensor | None:
    """Return the buffer with this dotted name."""
    owner, name = _owner_and_name("get_buffer", self, target)
    if name not in owner._buffers:
        raise AttributeError(
            f"get_buffer: {target!r} is no buffer; {type(owner).__name__} has "
            f"{list(owner._buffers)}."
        )
    return owner._buffers[name]
