"""Tensors of a Module that are computed from others, each time they are read."""

from __future__ import annotations

import contextlib
import functools
import threading
import types
from collections.abc import Iterator
from typing import Any, TypeVar

from autograd_core import Tensor, is_grad_enabled, no_grad
from autograd_core._missing import explain_missing
from autograd_core.nn.modules.container import ModuleDict
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter
from autograd_core.nn.utils._parametrization_list import ParametrizationList, register_tensor

__all__ = [
    "ParametrizationList",
    "cached",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "type_before_parametrizations",
]
explain_missing(globals())

M = TypeVar("M", bound=Module)


class _Cache(threading.local):
    values: dict[tuple[ParametrizationList, bool], Tensor] | None = None


_cache = _Cache()


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Compute each parametrized tensor only once inside this block."""
    outer = _cache.values
    _cache.values = {} if outer is None else outer
    try:
        yield
    finally:
        _cache.values = outer


def register_parametrization(
    module: M, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> M:
    """Make a parameter or buffer the result of `parametrization`, after any that it has already.

    What is trained and saved is then `module.parametrizations[tensor_name].original`. Unless
    `unsafe`, the shape and dtype must stay as they are.
    """
    if not isinstance(parametrization, Module):
        raise TypeError(
            f"register_parametrization: got a {type(parametrization).__name__}; pass a Module."
        )
    parametrization.train(module.training)
    lists = _lists_of(module)
    if tensor_name in lists:
        lists[tensor_name]._add(parametrization, unsafe)
        return module
    original = {**module._parameters, **module._buffers}.get(tensor_name)
    if original is None:
        raise ValueError(
            f"register_parametrization: {type(module).__name__} has no parameter or buffer named "
            f"{tensor_name!r}."
        )
    added = ParametrizationList([parametrization], original, unsafe)
    if tensor_name in module._non_persistent_buffers_set:
        added._non_persistent_buffers_set.update(added._buffers)
    if not lists:
        module.add_module("parametrizations", lists)
    delattr(module, tensor_name)
    lists[tensor_name] = added
    _update_class(module)
    return module


def remove_parametrizations(module: M, tensor_name: str, leave_parametrized: bool = True) -> M:
    """Make a tensor an ordinary one again, with its current value or else with its original's."""
    lists = _lists_of(module)
    if tensor_name not in lists:
        raise ValueError(
            f"remove_parametrizations: {tensor_name!r} of {type(module).__name__} is not "
            f"parametrized; these are: {list(lists)}."
        )
    removed = lists[tensor_name]
    if not (leave_parametrized or removed.is_tensor):
        raise ValueError(
            f"remove_parametrizations: {tensor_name!r} is made from {removed.ntensors} tensors, so "
            "it has no one original to go back to; pass leave_parametrized=True."
        )
    tensor = removed._originals()[0]
    if leave_parametrized:
        with no_grad():
            value = getattr(module, tensor_name)
        if removed.is_tensor:
            tensor.data = value  # An optimizer may hold this object.
        else:
            is_trained = any(each.requires_grad for each in removed._originals())
            tensor = Parameter(value, is_trained) if isinstance(tensor, Parameter) else value
    del lists[tensor_name]
    if not lists:
        delattr(module, "parametrizations")
    _update_class(module)
    register_tensor(module, tensor_name, tensor, not removed._non_persistent_buffers_set)
    return module


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Tell whether this tensor of the module, or else any, has a parametrization."""
    lists = _lists_of(module)
    return bool(lists) if tensor_name is None else tensor_name in lists


def type_before_parametrizations(module: Module) -> type[Module]:
    """Return the class that the module was made as."""
    kind = type(module)
    return kind.__bases__[0] if "_parametrized_names" in vars(kind) else kind


def _lists_of(module: Module) -> Any:
    lists = getattr(module, "parametrizations", None)
    return lists if isinstance(lists, ModuleDict) else ModuleDict()


def _update_class(module: Module) -> None:
    base: type = type_before_parametrizations(module)
    names = tuple(_lists_of(module))
    module.__class__ = _class_with(base, names) if names else base


@functools.cache
def _class_with(base: type[Module], names: tuple[str, ...]) -> type[Module]:
    """Return the subclass with these properties. It never changes, so copies can share it."""

    def __reduce_ex__(module: Module, _: int) -> tuple[Any, ...]:
        return _blank, (base, names), module.__getstate__()

    members = {name: _property(name) for name in names} | {
        "__module__": __name__,
        "__reduce_ex__": __reduce_ex__,
        "_parametrized_names": names,
    }
    return types.new_class(
        f"Parametrized{base.__name__}", (base,), None, lambda x: x.update(members)
    )


def _blank(base: type, names: tuple[str, ...]) -> Module:
    return object.__new__(_class_with(base, names))


def _property(name: str) -> property:
    def read(module: Any) -> Any:
        compute, values = module.parametrizations[name], _cache.values
        if values is None:
            return compute()
        key = compute, is_grad_enabled()  # A value from under `no_grad` would train nothing.
        if key not in values:
            values[key] = compute()
        return values[key]

    def assign(module: Any, value: Tensor) -> None:
        module.parametrizations[name].right_inverse(value)

    return property(read, assign)
