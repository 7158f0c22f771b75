"""Modules that hold parameters by position or by name."""

from __future__ import annotations

import collections
import operator
from collections.abc import Iterable, Iterator, KeysView, Mapping
from typing import Any, Self, TypeAlias

from autograd_core import Tensor
from autograd_core.nn.modules._registration import gives_way
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter

_Entries: TypeAlias = "Mapping[str, Any] | ParameterDict | Iterable[tuple[str, Any]]"


def position_in(container: Any, index: int) -> int:
    size = len(container)
    if not -size <= operator.index(index) < size:
        raise IndexError(f"{type(container).__name__}: index {index} is out of range for {size}.")
    return int(index) % size


class _Parameters(Module):
    def _store(self, name: str, value: Any) -> None:
        is_plain = isinstance(value, Tensor) and not isinstance(value, Parameter)
        setattr(self, name, Parameter(value) if is_plain else value)

    def _describe(self, value: Tensor) -> str:
        return str(value.dtype)

    def _line(self, name: object, value: Any) -> str:
        if not isinstance(value, Tensor):
            return f"  ({name}): Object of type: {type(value).__name__}"
        kind = "Parameter" if isinstance(value, Parameter) else "Tensor"
        size, place = "x".join(map(str, value.shape)), "" if value.is_cpu else f" ({value.device})"
        return f"  ({name}): {kind} containing: [{self._describe(value)} of size {size}{place}]"

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(f"A {type(self).__name__} cannot be called; index it.")


class ParameterList(_Parameters):
    """A list whose tensors are registered as parameters."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        self.extend(() if values is None else values)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, str(position)) for position in range(self._size))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return getattr(self, str(position_in(self, index)))

    def __setitem__(self, index: int, value: Any) -> None:
        self._store(str(position_in(self, index)), value)

    def append(self, value: Any) -> Self:
        """Add a value at the end. A tensor becomes a Parameter."""
        self._store(str(self._size), value)
        self._size += 1
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Add values at the end."""
        if isinstance(values, Tensor):
            raise TypeError("ParameterList: got one tensor; pass a list of them, or use append().")
        for value in list(values):
            self.append(value)
        return self

    __iadd__ = extend

    def extra_repr(self) -> str:
        return "\n".join(self._line(*entry) for entry in enumerate(self))


class ParameterDict(_Parameters):
    """A dict whose tensors are registered as parameters. A plain dict is added in sorted order."""

    def __init__(self, parameters: _Entries | None = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        self.update(() if parameters is None else parameters)

    def __getitem__(self, key: str) -> Any:
        if key not in self._keys:
            raise _NoEntry(f"ParameterDict: there is no {key!r} among {list(self)}.")
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"ParameterDict: a key must be a string, but got {key!r}.")
        is_new = key not in self._keys and key not in self._parameters
        if is_new and hasattr(self, key) and not gives_way(self, key):
            raise KeyError(f"ParameterDict: attribute {key!r} already exists; use another key.")
        self._store(key, value)
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def keys(self) -> KeysView[str]:
        """Return the keys, in the order in which they were added."""
        return self._keys.keys()

    def values(self) -> Iterator[Any]:
        """Yield the values, in the order of `keys`."""
        return (self[key] for key in self)

    def items(self) -> Iterator[tuple[str, Any]]:
        """Yield each key with its value, in the order of `keys`."""
        return ((key, self[key]) for key in self)

    def get(self, key: str, default: Any = None) -> Any:
        """Return the value under `key`, or `default` if there is none."""
        return getattr(self, key) if key in self else default

    def setdefault(self, key: str, default: Any = None) -> Any:
        """Return the value under `key`, after storing `default` there if there is none."""
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str) -> Any:
        """Remove the value under `key`, and return it."""
        value = self[key]
        del self[key]
        return value

    def popitem(self) -> tuple[str, Any]:
        """Remove the entry that was added last, and return its key and value."""
        if not self._keys:
            raise KeyError("popitem: the ParameterDict is empty.")
        key = next(reversed(self))
        return key, self.pop(key)

    def clear(self) -> None:
        """Remove every entry."""
        for key in list(self):
            del self[key]

    def copy(self) -> ParameterDict:
        """Return a new ParameterDict that shares these parameters."""
        return ParameterDict(self)

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> ParameterDict:
        """Return a new ParameterDict with `default` under each of `keys`."""
        return ParameterDict((key, default) for key in keys)

    def update(self, parameters: _Entries) -> None:
        """Add or replace entries: a mapping's sorted by key, unless it is an OrderedDict."""
        entries = dict(parameters)
        is_ordered = isinstance(parameters, collections.OrderedDict)
        # The order decides which parameter each entry of an optimizer's saved state belongs to.
        sorts = isinstance(parameters, Mapping) and not is_ordered
        for key in sorted(entries) if sorts else entries:
            self[key] = entries[key]

    def __ior__(self, other: _Entries) -> Self:
        self.update(other)
        return self

    def __or__(self, other: _Entries) -> ParameterDict:
        return self.copy().__ior__(other)

    def __ror__(self, other: _Entries) -> ParameterDict:
        return ParameterDict(other).__ior__(self)

    def _describe(self, value: Tensor) -> str:
        return value.type()

    def extra_repr(self) -> str:
        return "\n".join(self._line(*entry) for entry in self.items())


class _NoEntry(KeyError, AttributeError):
    """A dict raises the first, and PyTorch the second."""
