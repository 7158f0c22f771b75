"""A pickle's instructions: how each one's argument is read, and how many steps it counts as.

`pickletools.genops` takes several times as long, and so would refusing a flood of instructions.
"""

from __future__ import annotations

import functools
import pickletools
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from autograd_core.serialization._streams import Bounded

_NUMBERS = {"uint1": "B", "uint2": "<H", "int4": "<i", "uint4": "<I", "uint8": "<Q", "float8": ">d"}
_LENGTHS = {
    pickletools.TAKEN_FROM_ARGUMENT1: "B",
    pickletools.TAKEN_FROM_ARGUMENT4: "<I",  # A negative one is refused as too long.
    pickletools.TAKEN_FROM_ARGUMENT4U: "<I",
    pickletools.TAKEN_FROM_ARGUMENT8U: "<Q",
}
_DECODERS: dict[str, Callable[[bytes], Any]] = {
    "bytes": bytes,
    "bytearray": bytearray,
    "long": functools.partial(int.from_bytes, byteorder="little", signed=True),
    "string": lambda data: data.decode("latin-1"),
    "unicodestring": lambda data: data.decode(errors="surrogatepass"),
}

# Steps are about in proportion to the time that parsing takes.
_NUMBER_STEPS, _SIZED_STEPS, _CONTAINER_STEPS, _CALL_STEPS, _LINE_STEPS = 2, 4, 5, 8, 8
_CONTAINERS = ("LIST", "TUPLE", "DICT", "FROZENSET", "EMPTY_SET", "TUPLE1", "TUPLE2", "TUPLE3")
_STEPS = {
    **dict.fromkeys(("EMPTY_LIST", "EMPTY_TUPLE", "EMPTY_DICT", *_CONTAINERS), _CONTAINER_STEPS),
    **dict.fromkeys(("REDUCE", "NEWOBJ", "BINPERSID", "STACK_GLOBAL"), _CALL_STEPS),
    **dict.fromkeys(("APPEND", "APPENDS", "SETITEM", "SETITEMS", "ADDITEMS", "BUILD"), 3),
    **dict.fromkeys(("BINPUT", "LONG_BINPUT"), 3),
    "MEMOIZE": 2,
    "GLOBAL": 2 * _LINE_STEPS,
}


class Opcode(NamedTuple):
    """It is followed by any number of `width` bytes, and then by what `read_rest` takes."""

    name: str
    steps: int
    width: int = 0
    unpack: Any = None
    read_rest: Callable[[Bounded, Any], Any] | None = None


def _describe(info: pickletools.OpcodeInfo) -> Opcode:
    name, argument = info.name, info.arg
    if argument is None:
        return Opcode(name, _STEPS.get(name, 1))
    if argument.n == pickletools.UP_TO_NEWLINE:
        read_line: Any = argument.reader
        return Opcode(
            name, _STEPS.get(name, _LINE_STEPS), read_rest=lambda source, _: read_line(source)
        )
    if argument.name in _NUMBERS:
        number = struct.Struct(_NUMBERS[argument.name])
        return Opcode(name, _STEPS.get(name, _NUMBER_STEPS), number.size, number.unpack)
    length, decode = struct.Struct(_LENGTHS[argument.n]), _DECODERS[argument.name[:-1]]
    return Opcode(
        name, _SIZED_STEPS, length.size, length.unpack, lambda source, n: decode(source.read_all(n))
    )


OPCODES = {info.code.encode("latin-1"): _describe(info) for info in pickletools.opcodes}
