"""Walking over the members of a Module, and finding them by their dotted names."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from autograd_core import Tensor
from autograd_core.nn.modules._registration import gives_way
from autograd_core.nn.modules._tables import table_of
from autograd_core.nn.parameter import Parameter

if TYPE_CHECKING:
    from autograd_core.nn.modules.module import Module


def named_modules(
    self: Module, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
) -> Iterator[tuple[str, Module]]:
    """Yield this module and all below it, with their dotted names."""
    seen = set() if memo is None else memo
    if self in seen:
        return
    if remove_duplicate:
        seen.add(self)
    yield prefix, self
    for name, child in self._modules.items():
        if child is not None:
            yield from child.named_modules(seen, _join(prefix, name), remove_duplicate)


def named_children(self: Module) -> Iterator[tuple[str, Module]]:
    """Yield each direct child once, with its name."""
    return _present(iter(self._modules.items()), remove_duplicate=True)


def named_parameters(
    self: Module, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
) -> Iterator[tuple[str, Parameter]]:
    """Yield the parameters with their dotted names, a tied one only under its first."""
    return _named_tensors(self, "_parameters", prefix, recurse, remove_duplicate)


def named_buffers(
    self: Module, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
) -> Iterator[tuple[str, Tensor]]:
    """Like `named_parameters`, for buffers."""
    return _named_tensors(self, "_buffers", prefix, recurse, remove_duplicate)


def _named_tensors(
    self: Module, table: str, prefix: str, recurse: bool, remove_duplicate: bool
) -> Iterator[tuple[str, Any]]:
    owners = self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
    members = (
        (_join(path, name), tensor)
        for path, owner in owners
        for name, tensor in table_of(owner, table).items()
    )
    return _present(members, remove_duplicate)


def modules(self: Module, remove_duplicate: bool = True) -> Iterator[Module]:
    """Yield this module and all below it, parents first."""
    return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))


def children(self: Module) -> Iterator[Module]:
    """Yield each direct child once."""
    return (child for _, child in self.named_children())


def parameters(self: Module, recurse: bool = True) -> Iterator[Parameter]:
    """Yield each parameter once, with those of the modules below if `recurse`."""
    return (param for _, param in self.named_parameters(recurse=recurse))


def buffers(self: Module, recurse: bool = True) -> Iterator[Tensor]:
    """Yield each buffer once, with those of the modules below if `recurse`."""
    return (buffer for _, buffer in self.named_buffers(recurse=recurse))


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _present(
    members: Iterator[tuple[str, Any]], remove_duplicate: bool
) -> Iterator[tuple[str, Any]]:
    seen = {id(None)}
    for name, member in members:
        if id(member) not in seen:
            if remove_duplicate:
                seen.add(id(member))
            yield name, member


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
    if strict or (hasattr(owner, name) and not gives_way(owner, name)):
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
