"""Parsing a pickle into a description of its value. Nothing is imported, called or hashed.

`pickle.Unpickler` is not used, even with `find_class`: it sets state on whatever is on its stack,
sizes its memo by the largest index, and hashes keys of any depth.
"""

from __future__ import annotations

import collections
from collections.abc import Callable, Container
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from autograd_core.serialization._limits import FEWER_VALUES, ForbiddenName, FormatError, step_limit
from autograd_core.serialization._pickle_opcodes import OPCODES
from autograd_core.serialization._streams import Bounded

_Action: TypeAlias = Callable[[Any], None]

_LITERALS = (
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT", "NONE"),
    *("UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8"),
    *("SHORT_BINBYTES", "BINBYTES", "BINBYTES8", "BYTEARRAY8"),
)
_PYTHON_2_STRINGS = ("STRING", "BINSTRING", "SHORT_BINSTRING")
_EMPTY = {"EMPTY_LIST": list, "EMPTY_TUPLE": tuple, "EMPTY_DICT": dict, "EMPTY_SET": set}
_FROM_MARK = {"LIST": list, "TUPLE": tuple, "DICT": dict, "FROZENSET": frozenset}
_ADD_FROM_MARK = {"APPENDS": list, "SETITEMS": dict, "ADDITEMS": set}
# Other spellings of one name: those of Python 2 (which protocols 0 to 2 use), 3.13 and NumPy 1.
_MODULES = {
    "__builtin__": "builtins",
    "pathlib._local": "pathlib",
    "numpy.core.multiarray": "numpy._core.multiarray",
    "numpy.core.numeric": "numpy._core.numeric",
}
_BUILTINS = {"long": "int", "unicode": "str", "xrange": "range"}


class Name:
    """A class, function or constant that is on the allow-list."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


class Node:
    """A container. A dict's `items` are its keys and values in turn."""

    __slots__ = ("items", "kind", "result")

    def __init__(self, kind: type[Any] | None, items: list[Any]) -> None:
        self.kind, self.items = kind, items
        self.result: Any = None


class Call(Node):
    """What a name makes of some arguments, with the state and the items that were then given it."""

    __slots__ = ("args", "name", "state")

    def __init__(self, name: str, args: Any) -> None:
        super().__init__(None, [])
        self.name, self.args = name, args
        self.state: Any = None


PERSISTENT = "a reference to data outside the pickle"


class Graph(NamedTuple):
    root: Any
    references: list[Call]  # Those named PERSISTENT.
    calls: collections.Counter[str]  # How often each name is called.


def parse(source: Bounded, file_size: int, allowed: Container[str], remedy: str) -> Graph:
    """Read one pickle, and refuse the first name in it that is not allowed."""
    parser = _Parser(allowed, remedy)
    try:
        _run(source, parser.actions(), step_limit(file_size))
        root = parser.stack.pop()
    except LookupError:
        raise FormatError("its pickle uses a value that is not there, so it is damaged") from None
    if parser.stack:
        raise FormatError("its pickle ends with more than one value, so it is damaged")
    return Graph(root, parser.references, collections.Counter(parser.called))


def _run(source: Bounded, actions: dict[str, _Action], limit: int) -> None:
    """Give each instruction's argument to its action, up to STOP."""
    table = {
        code: (actions.get(opcode.name) or partial(_refuse, opcode.name), *opcode[1:])
        for code, opcode in OPCODES.items()
        if opcode.name != "STOP"
    }
    read, steps_left, size = source.stream.read, limit, 1
    while entry := table.get(code := read(1)):
        action, steps, width, unpack, read_rest = entry
        argument = unpack(read(width))[0] if width else None
        if read_rest:
            argument = read_rest(source, argument)
            if type(argument) is int:  # A long decimal takes quadratic time to read.
                steps += argument.bit_length() // 16
        size += 1 + width
        steps_left -= steps
        if steps_left < 0:
            raise FormatError(
                f"its pickle has more than the limit of {limit:,} steps; {FEWER_VALUES}"
            )
        action(argument)
    if code not in OPCODES:
        raise FormatError("it is truncated or damaged: its pickle breaks off")
    source.count(size)


def _refuse(opcode: str, _: Any) -> None:
    if opcode in ("POP", "POP_MARK"):  # A pickler writes these only to undo a cycle.
        raise FormatError("it holds a value that contains itself, or is damaged")
    raise FormatError(f"its pickle uses the instruction {opcode}, which is not allowed")


class _Parser:
    """The pickle machine, which makes descriptions where the real one makes objects."""

    def __init__(self, allowed: Container[str], remedy: str) -> None:
        self._allowed, self._remedy = allowed, remedy
        self.stack: list[Any] = []
        self.references: list[Call] = []
        self.called: list[str] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def actions(self) -> dict[str, _Action]:
        stack, push, memo, marks = self.stack, self.stack.append, self._memo, self._marks

        def empty(kind: type[Any]) -> _Action:
            return lambda _: push(Node(kind, []))

        def gather(kind: type[Any]) -> _Action:
            return lambda _: push(Node(kind, self._since_mark()))

        def tuple_of(count: int) -> _Action:
            return lambda _: push(Node(tuple, self._pop(count)))

        def extend(kind: type[Any]) -> _Action:
            return lambda _: self._add(kind, self._since_mark())

        return {
            **dict.fromkeys(_LITERALS, push),
            **dict.fromkeys(_PYTHON_2_STRINGS, lambda text: push(_python_2_string(text))),
            "NEWTRUE": lambda _: push(True),
            "NEWFALSE": lambda _: push(False),
            **dict.fromkeys(("MEMOIZE", "BINPUT", "LONG_BINPUT", "PUT"), self._remember),
            **dict.fromkeys(("BINGET", "LONG_BINGET", "GET"), lambda index: push(memo[index])),
            "MARK": lambda _: marks.append(len(stack)),
            **{name: empty(kind) for name, kind in _EMPTY.items()},
            **{name: gather(kind) for name, kind in _FROM_MARK.items()},
            **{f"TUPLE{count}": tuple_of(count) for count in (1, 2, 3)},
            **{name: extend(kind) for name, kind in _ADD_FROM_MARK.items()},
            "APPEND": lambda _: self._add(list, self._pop(1)),
            "SETITEM": lambda _: self._add(dict, self._pop(2)),
            "GLOBAL": lambda text: push(self._name(*text.split(" ", 1))),
            "STACK_GLOBAL": lambda _: push(self._name(*self._pop(2))),
            "INST": self._refuse_instance,
            **dict.fromkeys(("REDUCE", "NEWOBJ"), self._call),
            "BUILD": self._set_state,
            "BINPERSID": self._refer,
            **dict.fromkeys(("PROTO", "FRAME"), lambda _: None),
        }

    def _remember(self, index: int | None) -> None:
        if index is not None and not 0 <= index < 2**32:
            raise FormatError("its pickle has an impossible index, so it is damaged")
        self._memo[len(self._memo) if index is None else index] = self.stack[-1]

    def _call(self, _: None) -> None:
        name, args = self._pop(2)
        if type(name) is not Name:
            raise FormatError("its pickle calls something that is not a name")
        self.called.append(name.text)
        self.stack.append(Call(name.text, args))

    def _set_state(self, _: None) -> None:
        (state,) = self._pop(1)
        target = self.stack[-1]
        if type(target) is not Call or target.state is not None:
            raise FormatError("its pickle sets the state of something that takes none")
        target.state = state

    def _refer(self, _: None) -> None:
        self.references.append(Call(PERSISTENT, *self._pop(1)))
        self.stack.append(self.references[-1])

    def _refuse_instance(self, text: str) -> None:
        """Nothing that is allowed is made by INST, but the error should name what it asks for."""
        module, name = text.split(" ", 1)
        self._name(module, name, is_refused=True)

    def _name(self, module: Any, name: Any, is_refused: bool = False) -> Name:
        if type(module) is not str or type(name) is not str:
            raise FormatError("its pickle has a name that is not text, so it is damaged")
        home = _MODULES.get(module, module)
        text = f"{home}.{_BUILTINS.get(name, name)}"
        if is_refused or text not in self._allowed:
            shown = f"{home:.100}.{name:.100}"
            raise ForbiddenName(f"it refers to {shown!r}, which is not allowed; {self._remedy}")
        return Name(text)

    def _pop(self, count: int) -> list[Any]:
        if len(self.stack) - count < (self._marks[-1] if self._marks else 0):
            raise IndexError
        items = self.stack[-count:]
        del self.stack[-count:]
        return items

    def _since_mark(self) -> list[Any]:
        mark = self._marks.pop()
        items = self.stack[mark:]
        del self.stack[mark:]
        return items

    def _add(self, kind: type[Any], items: list[Any]) -> None:
        target = self.stack[-1]
        if not isinstance(target, Node) or target.kind not in (kind, None):
            raise FormatError("its pickle adds items to something that takes none")
        target.kind = kind
        target.items += items


def _python_2_string(text: str) -> str | bytes:
    """Python 2 had one type for text and for data."""
    data = text.encode("latin-1")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data
