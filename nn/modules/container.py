"""Modules that hold others, or parameters."""

from __future__ import annotations

import collections
import itertools
import operator
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, Self

from autograd_core.nn.modules._parameter_containers import ParameterDict, ParameterList, position_in
from autograd_core.nn.modules.module import Module

__all__ = ["Container", "ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


class Container(Module):
    """An old spelling of a Module with these children."""

    def __init__(self, **kwargs: Module) -> None:
        super().__init__()
        for name, module in kwargs.items():
            self.add_module(name, module)


class _ModuleSequence(Module):
    """Children in order, named by their positions."""

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def _name_at(self, index: int) -> str:
        return next(itertools.islice(self._modules, position_in(self, index), None))

    def _slice(self, part: slice) -> Self:
        raise NotImplementedError

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._slice(index)
        return self._modules[self._name_at(index)]

    def __setitem__(self, index: int, module: Module) -> None:
        self.add_module(self._name_at(index), module)

    def __delitem__(self, index: int | slice) -> None:
        kept = list(self)
        del kept[index if isinstance(index, slice) else position_in(self, index)]
        self._renumber(kept)

    def _renumber(self, modules: list[Module]) -> None:
        self._modules.clear()
        self.extend(modules)

    def append(self, module: Module) -> Self:
        """Add a module at the end."""
        # A slice keeps its names, so the name of the next position may be taken.
        names = map(str, itertools.count(len(self)))
        self.add_module(next(name for name in names if name not in self._modules), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Add modules at the end."""
        if isinstance(modules, Module) and not isinstance(modules, Iterable):
            raise TypeError(
                f"{type(self).__name__}: got one {type(modules).__name__}; pass a list of modules."
            )
        for module in list(modules):
            self.append(module)
        return self

    def insert(self, index: int, module: Module) -> Self:
        """Add a module before this position, and number the children afresh."""
        position = index if index == len(self) else position_in(self, index)
        *modules, added = self.append(module)
        self._renumber([*modules[:position], added, *modules[position:]])
        return self

    def pop(self, key: int | slice) -> Any:
        """Remove and return a module, and number the others afresh."""
        removed = self[key]
        del self[key]
        return removed

    __iadd__ = extend


class Sequential(_ModuleSequence):
    """Pass the input through each module in turn. One dict of modules gives them names."""

    def __init__(self, *args: Module | Mapping[str, Module]) -> None:
        super().__init__()
        if len(args) == 1 and isinstance(args[0], Mapping):
            for name, module in args[0].items():
                self.add_module(name, module)
        else:
            self.extend(args)  # type: ignore[arg-type]

    def _slice(self, part: slice) -> Self:
        named: list[Any] = list(self._modules.items())
        return type(self)(collections.OrderedDict(named[part]))

    def __add__(self, other: Sequential) -> Sequential:
        return Sequential(*self, *other)

    def _repeated(self, count: int) -> list[Module]:
        if operator.index(count) < 1:
            raise ValueError(f"Sequential: cannot repeat {count} times; use at least 1.")
        return list(self) * count

    def __mul__(self, other: int) -> Sequential:
        """Repeat the same modules, which therefore share their weights."""
        return Sequential(*self._repeated(other))

    __rmul__ = __mul__

    def __imul__(self, other: int) -> Self:
        return self.extend(self._repeated(other)[len(self) :])

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input


class ModuleList(_ModuleSequence):
    """A list whose modules are registered."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)

    def _slice(self, part: slice) -> Self:
        return type(self)(list(self)[part])

    def __add__(self, other: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *other])

    def _child_lines(self) -> list[str]:
        lines, first = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            label = f"({first}-{first + count - 1}): {count} x" if count > 1 else f"({first}):"
            lines.append(f"{label} {text}")
            first += count
        return lines


class ModuleDict(Module):
    """A dict whose modules are registered."""

    def __init__(
        self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None
    ) -> None:
        super().__init__()
        self.update(() if modules is None else modules)

    def __getitem__(self, key: str) -> Any:
        return self._modules[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        del self._modules[key]

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __contains__(self, key: str) -> bool:
        return key in self._modules

    def keys(self) -> KeysView[str]:
        """Return the keys, in the order in which they were added."""
        return self._modules.keys()

    def values(self) -> ValuesView[Any]:
        """Return the modules, in the order of `keys`."""
        return self._modules.values()

    def items(self) -> ItemsView[str, Any]:
        """Return each key with its module, in the order of `keys`."""
        return self._modules.items()

    def pop(self, key: str) -> Any:
        """Remove the module under `key`, and return it."""
        return self._modules.pop(key)

    def clear(self) -> None:
        """Remove every module."""
        self._modules.clear()

    def update(
        self, modules: Mapping[str, Module] | ModuleDict | Iterable[tuple[str, Module]]
    ) -> None:
        """Add or replace modules, in the order given."""
        for key, module in dict(modules).items():
            self[key] = module
