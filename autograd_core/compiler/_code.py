"""Which names a piece of Python code can read or write."""

from __future__ import annotations

import dis
import functools
import types
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from autograd_core.compiler._refusal import is_library

_GLOBAL_OPS = frozenset({"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"})
_REFLECTION = frozenset({"getattr", "hasattr", "setattr", "vars", "__dict__", "attrgetter"})


class Names(NamedTuple):
    globals: tuple[str, ...]
    attributes: frozenset[str]
    imports: tuple[str, ...]
    is_reflective: bool  # Whether it may use attributes that it does not name.


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _texts(constants: Iterable[object]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, str) and constant.isidentifier():
            yield constant
        elif isinstance(constant, tuple | frozenset):
            yield from _texts(constant)


@functools.lru_cache(maxsize=4096)
def names_in(function_code: types.CodeType) -> Names:
    """Return the names in a function, and in the functions that it defines."""
    found: dict[str, dict[str, None]] = {"global": {}, "import": {}, "attribute": {}}
    for code in _nested(function_code):
        found["attribute"].update(dict.fromkeys(_texts(code.co_consts)))
        for instruction in dis.get_instructions(code):
            if instruction.opcode in dis.hasname:
                op = instruction.opname
                kind = "global" if op in _GLOBAL_OPS else "import" if op == "IMPORT_NAME" else None
                found[kind or "attribute"][instruction.argval] = None
    is_reflective = not _REFLECTION.isdisjoint([*found["global"], *found["attribute"]])
    return Names(
        tuple(found["global"]), frozenset(found["attribute"]), tuple(found["import"]), is_reflective
    )


@functools.lru_cache(maxsize=1024)
def library_names(kind: type) -> frozenset[str]:
    """Return the attributes that a class's library bases define, or that their methods use."""
    return frozenset().union(*map(_own_names, kind.__mro__[:-1]))


@functools.lru_cache(maxsize=1024)
def _own_names(kind: type) -> frozenset[str]:
    if not is_library(kind.__module__):
        return frozenset()
    names = set(vars(kind))
    for member in vars(kind).values():
        for part in (member, *(getattr(member, each, None) for each in ("fget", "__wrapped__"))):
            if isinstance(part, types.FunctionType):
                for code in _nested(part.__code__):
                    names.update(code.co_names, _texts(code.co_consts))
    return frozenset(names)


def line_naming(name: str, codes: Iterable[types.CodeType]) -> str | None:
    """Return the first line in these functions that assigns to a name, or else that uses it."""
    uses = [
        (not instruction.opname.startswith("STORE"), code.co_filename, instruction.positions.lineno)
        for outer in codes
        for code in _nested(outer)
        for instruction in dis.get_instructions(code)
        if instruction.argval == name and instruction.positions and instruction.positions.lineno
    ]
    first = min(uses, key=lambda use: use[0], default=None)
    return first and f"{first[1]}:{first[2]}"
