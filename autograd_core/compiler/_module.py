"""A compiled Module: the same attributes and members, behind a compiled call."""

from __future__ import annotations

import types
from typing import Any

from autograd_core.compiler._function import Compiled
from autograd_core.compiler._members import Wrapper


class _CompiledCall(Wrapper):
    """Comes before the module's own class. The two objects share one `__dict__`."""

    __slots__ = ()
    _call: Compiled[..., Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """Make an ordinary module, as `type(self)(...)` does for a slice of a Sequential."""
        return cls.__bases__[1](*args, **kwargs)

    def __init_subclass__(cls) -> None:
        """Keep the module's own hook from taking the twin class for a new one."""

    @property
    def __wrapped__(self) -> Any:
        return self._call.__wrapped__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name in ("stats", "explain"):  # Unless the module has its own.
            return getattr(self._call, name)
        return self.__wrapped__ if name == "_orig_mod" else getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self.__wrapped__, name)

    def __reduce_ex__(self, _: Any) -> tuple[Any, ...]:
        return compiled_module, (self.__wrapped__, self._call._fullgraph)


def compiled_module(module: Any, fullgraph: bool) -> Any:
    kind = type(module)
    namespace = {"__slots__": ("_call",), "__module__": kind.__module__}
    bases = _CompiledCall, kind
    subclass = types.new_class(kind.__name__, bases, exec_body=lambda body: body.update(namespace))
    twin: Any = object.__new__(subclass)
    object.__setattr__(twin, "__dict__", vars(module))
    object.__setattr__(twin, "_call", Compiled(module, fullgraph))
    return twin
