"""Finding the tensors that a step function holds, in any library with PyTorch's API."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FunctionType, MethodType
from typing import Any

_DEEPEST = 12
_LONGEST = 10_000  # A longer list is data, and not part of a model.
_HELD = "model", "optimizers", "dataset", "datasets", "tensors"  # By Trainers and loaders.


def tensors(step: object, library: Any) -> dict[str, Any]:
    """Return each tensor once, by the path to it."""
    return {path: each for path, each in reach(step, library) if isinstance(each, library.Tensor)}


def reach(step: object, library: Any) -> Iterator[tuple[str, Any]]:
    """Yield what a function reaches through its variables, containers, Modules and optimizers."""
    seen: dict[int, object] = {}  # Holding each keeps its id from being used again.

    def walk(path: str, value: object, depth: int) -> Iterator[tuple[str, Any]]:
        if id(value) not in seen and depth < _DEEPEST:
            seen[id(value)] = value
            yield path, value
            for name, part in _parts(value, library):
                yield from walk(f"{path}.{name}", part, depth + 1)

    return walk("step", step, 0)


def _parts(value: Any, library: Any) -> Iterable[tuple[object, Any]]:
    if isinstance(value, library.nn.Module):
        # By kind, since the libraries need not keep their attributes in the same order.
        named = *value.named_parameters(), *value.named_buffers(), *value.named_modules()
        plain = {name: x for name, x in vars(value).items() if isinstance(x, library.Tensor)}
        return [*named, *sorted(plain.items())]
    if isinstance(value, library.optim.Optimizer):
        weights = [each for group in value.param_groups for each in group["params"]]
        return [("params", weights), ("state", list(value.state.values()))]
    if isinstance(value, FunctionType):
        return [] if _is_in_a_library(value, library) else _variables(value)
    if isinstance(value, MethodType):
        return [("self", value.__self__), ("function", value.__func__)]
    if isinstance(value, functools.partial):
        return [("function", value.func), *enumerate(value.args), *value.keywords.items()]
    if isinstance(value, list | tuple | Mapping) and len(value) <= _LONGEST:
        return list(value.items() if isinstance(value, Mapping) else enumerate(value))
    if inspect.ismodule(value) or inspect.isclass(value):
        return []
    attributes = sorted(getattr(value, "__dict__", {}).items())
    if _is_in_a_library(type(value), library):
        return [(name, each) for name, each in attributes if name in _HELD]
    return attributes


def _variables(function: FunctionType) -> list[tuple[str, Any]]:
    code, found = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value yet.
            found[name] = cell.cell_contents
    found |= {name: function.__globals__.get(name) for name in _names(code)}
    defaults = {"defaults": function.__defaults__} | (function.__kwdefaults__ or {})
    return sorted((found | defaults).items())


def _names(code: CodeType) -> Iterator[str]:
    """Yield the names in some code, and in its comprehensions, lambdas and inner functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_in_a_library(definition: Any, library: Any) -> bool:
    module = definition.__module__ or ""
    is_workload = module.startswith(__package__)
    return module.partition(".")[0] in (library.__name__, "numpy") and not is_workload
