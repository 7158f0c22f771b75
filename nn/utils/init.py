"""Making a Module whose values are about to be replaced."""

from __future__ import annotations

from typing import Any, TypeVar

from autograd_core.nn.modules.module import Module
from autograd_core.random import fork_rng

M = TypeVar("M", bound=Module)


def skip_init(module_cls: type[M], *args: Any, **kwargs: Any) -> M:
    """Make a module with unspecified values, leaving the random generator where it was."""
    if not (isinstance(module_cls, type) and issubclass(module_cls, Module)):
        raise RuntimeError(f"skip_init: expected a subclass of Module, but got {module_cls!r}.")
    with fork_rng():
        return module_cls(*args, **kwargs)
