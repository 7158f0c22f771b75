"""Which names a piece of Python code can read or write."""

from __future__ import annotations

import dis
import functools
import itertools
import re
import types
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from autograd_core.compiler._refusal import is_library

# Bytecode changes with each Python, so an instruction that is not listed here guards more.
_GLOBAL_OPS = frozenset({"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"})
_ATTRIBUTE_OPS = frozenset({"LOAD_ATTR", "STORE_ATTR", "DELETE_ATTR", "LOAD_METHOD", "IMPORT_FROM"})
_ATTRIBUTE_OPS |= {"LOAD_SUPER_ATTR", "STORE_NAME", "DELETE_NAME"}  # The last two in a class body.
_LOADS_OF_ONE = frozenset({"LOAD_CONST", "LOAD_SMALL_INT", "LOAD_DEREF", "LOAD_GLOBAL"})
_LOADS_OF_ONE |= {"LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW"}
_BY_COMPUTED_NAME = frozenset({"getattr", "hasattr", "setattr", "__setattr__"})
_REFLECTION = frozenset({"vars", "__dict__", "attrgetter", "methodcaller", "asdict", "astuple"})
_REFLECTION |= {"__getattribute__", "__getstate__", "getattr_static", "getmembers"}

ANY_NAME = "*"
"""Among attributes, it stands for all. One that is only ever called has "()" after its name."""
RAN = "{}!"
"""Among attributes, a method that was seen to run."""


class Names(NamedTuple):
    globals: tuple[str, ...]
    attributes: frozenset[str]
    imports: tuple[str, ...]


def is_named(name: str, member: object, names: Collection[str]) -> bool:
    """Tell whether code with these attribute names may use a member of an object."""
    if name in names or (ANY_NAME in names and not name.startswith("__")):
        return True
    return f"{name}()" in names and (callable(member) or hasattr(type(member), "__get__"))


def nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested(constant)


def _texts(constants: Iterable[object]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, str) and constant.isidentifier():
            yield constant
        elif isinstance(constant, str):  # A format such as "{0.mode}" reads attributes.
            fields = " ".join(re.findall(r"\{[^{}]*\}", constant))
            yield from re.findall(r"\.(\w+)", fields)
        elif isinstance(constant, tuple | frozenset):
            yield from _texts(constant)


@functools.lru_cache(maxsize=4096)
def names_in(function_code: types.CodeType) -> Names:
    """Return the names in a function, and in the functions that it defines."""
    variables, imports, attributes = list[str](), list[str](), set[str]()
    for code in nested(function_code):
        attributes.update(_texts(code.co_consts))
        instructions = list(dis.get_instructions(code))
        for place, instruction in enumerate(instructions):
            name, op = instruction.argval, instruction.opname
            if instruction.opcode not in dis.hasname:
                continue
            is_computed = name in _BY_COMPUTED_NAME and not _names_a_literal(instructions, place)
            if is_computed and name == code.co_name == "__setattr__":
                is_computed = not _passes_name_on(code, instructions, place)
            if is_computed or name in _REFLECTION:
                attributes.add(ANY_NAME)
            if op == "IMPORT_NAME":
                imports.append(name)
                continue
            if op not in _ATTRIBUTE_OPS:
                variables.append(name)
            if op not in _GLOBAL_OPS:
                is_call = op == "LOAD_METHOD" or (op == "LOAD_ATTR" and "|" in instruction.argrepr)
                attributes.add(f"{name}()" if is_call else name)
    return Names(tuple(dict.fromkeys(variables)), frozenset(attributes), tuple(imports))


def _names_a_literal(instructions: list[dis.Instruction], place: int) -> bool:
    """Tell whether the call that starts here is as plain as `getattr(a.b, "c", None)`."""
    rest = [each for each in instructions[place + 1 : place + 12] if each.opname != "PUSH_NULL"]
    if not rest or rest[0].opname not in _LOADS_OF_ONE:
        return False
    rest = list(itertools.dropwhile(lambda each: each.opname == "LOAD_ATTR", rest[1:]))
    if len(rest) < 3 or rest[0].opname != "LOAD_CONST" or type(rest[0].argval) is not str:
        return False
    count = 3 if rest[1].opname in _LOADS_OF_ONE else 2
    # With fewer arguments it is an inner call, as in `getattr(find("a"), name)`.
    return rest[count - 1].opname in ("PRECALL", "CALL") and rest[count - 1].arg == count


def _passes_name_on(code: types.CodeType, instructions: list[dis.Instruction], place: int) -> bool:
    """Tell whether the call that starts here sets the attribute that this method's caller named."""
    loaded: list[str] = []
    for each in instructions[place + 1 :]:
        if not each.opname.startswith("LOAD_FAST"):
            break
        loaded += _texts([each.argval])  # One instruction may load two variables.
    stored = _texts(other.argval for other in instructions if "STORE_FAST" in other.opname)
    unchanged = set(code.co_varnames[1:2]).difference(stored)
    return each.opname in ("PRECALL", "CALL") and not unchanged.isdisjoint(loaded[-2:-1])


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
                for code in nested(part.__code__):
                    names.update(code.co_names, _texts(code.co_consts))
    return frozenset(names)


def line_naming(name: str, codes: Iterable[types.CodeType]) -> str | None:
    """Return the first line in these functions that assigns to a name, or else that uses it."""
    uses = [
        (not instruction.opname.startswith("STORE"), code.co_filename, instruction.positions.lineno)
        for outer in codes
        for code in nested(outer)
        for instruction in dis.get_instructions(code)
        if instruction.argval == name and instruction.positions and instruction.positions.lineno
    ]
    first = min(uses, key=lambda use: use[0], default=None)
    return first and f"{first[1]}:{first[2]}"
