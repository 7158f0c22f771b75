"""`compile`: record a call, optimise its graph, and replay it.

Its submodules are internal.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ParamSpec, TypedDict, TypeVar, Unpack, overload

from autograd_core._missing import explain_missing
from autograd_core.compiler._function import Compiled, CompiledTransform
from autograd_core.compiler._members import Wrapper, is_module_class
from autograd_core.compiler._module import compiled_module
from autograd_core.compiler._opting_out import disable, is_compiling

if TYPE_CHECKING:
    from autograd_core.nn import Module

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound="Module")

_MODES = (None, "default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs")


class _Options(TypedDict, total=False):
    fullgraph: bool
    dynamic: bool | None
    backend: str
    mode: str | None
    options: Mapping[str, Any] | None
    disable: bool


@overload
def compile(model: M, **options: Unpack[_Options]) -> M: ...  # type: ignore[overload-overlap]
@overload
def compile(model: Callable[P, R], **options: Unpack[_Options]) -> Compiled[P, R]: ...
@overload
def compile(**options: Unpack[_Options]) -> Callable[[Callable[P, R]], Compiled[P, R]]: ...
def compile(model: Any = None, **options: Unpack[_Options]) -> Any:
    """Return a faster form of a function or a Module, which gives the same results to rounding.

    The function may be a whole training step. What cannot be replayed runs eagerly after one
    warning, or with `fullgraph=True` raises. `disable=True` returns `model` itself. `dynamic`,
    `backend`, `mode` and `options` are hints. The result has `stats` and `explain()`.
    """
    unknown = sorted(options.keys() - _Options.__optional_keys__)
    if unknown:
        raise TypeError(f"compile: got an unexpected keyword argument {unknown[0]!r}.")
    if options.get("mode") not in _MODES:
        raise RuntimeError(f"compile: mode={options['mode']!r}; use one of {_MODES}.")
    if not isinstance(options.get("backend", ""), str):
        raise TypeError("compile: there are no custom backends; leave `backend` out.")
    if model is None:
        return lambda function: compile(function, **options)
    if not callable(model):
        raise TypeError(f"compile: expected a function or a Module, not {type(model).__name__}.")
    if isinstance(model, Wrapper):
        model = model.__wrapped__
    if options.get("disable"):
        return model
    if "_prepare_call" in getattr(model, "__dict__", ()):
        return CompiledTransform(model, bool(options.get("fullgraph")))
    make = compiled_module if is_module_class(model.__class__) else Compiled
    return make(model, bool(options.get("fullgraph")))


__all__ = ["compile", "disable", "is_compiling"]
explain_missing(globals())
