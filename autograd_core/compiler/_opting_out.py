"""How a function keeps a part of itself out of a plan."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, overload

from autograd_core._state import refuse_replay, state
from autograd_core.compiler._members import is_module_class

P = ParamSpec("P")
R = TypeVar("R")


def is_compiling() -> bool:
    """Tell whether this thread is recording a call for a plan, which a fallback is not."""
    return state.recorder is not None and state.recorder.refusal is None


@overload
def disable(
    fn: Callable[P, R], recursive: bool = True, *, reason: str | None = None
) -> Callable[P, R]: ...
@overload
def disable(
    fn: None = None, recursive: bool = True, *, reason: str | None = None
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def disable(fn: Any = None, recursive: bool = True, *, reason: str | None = None) -> Any:
    """Mark a function whose Python must run at each call. A compiled caller then falls back.

    The warning of that gives the `reason`. `recursive` is a hint.
    """
    if fn is None:
        return functools.partial(disable, reason=reason)
    name = getattr(fn, "__name__", type(fn).__name__)
    if not callable(fn) or isinstance(fn, type) or is_module_class(fn.__class__):
        raise TypeError(f"disable: {name} is not a function; of a Module, decorate `forward`.")
    why = f"it calls {name}, which compiler.disable marks" + (f" ({reason})" if reason else "")

    @functools.wraps(fn)
    def eagerly(*args: Any, **kwargs: Any) -> Any:
        refuse_replay(why)
        return fn(*args, **kwargs)

    return eagerly
