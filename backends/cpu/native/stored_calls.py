"""Kernel calls written as the words that stored_call.h reads."""

from __future__ import annotations

import ctypes
import dataclasses
import enum
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Buffer, Placeholder, Setting, Unplannable

_Entry = ctypes.PYFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_void_p)


class _Tag(enum.IntEnum):
    NONE, BOOL, INTEGER, REAL, SETTING, LIST, ARRAY, CONSTANT = range(8)


class Spread(NamedTuple):
    """An array or a number seen through exactly these byte strides."""

    source: Placeholder | np.generic
    shape: Shape
    strides: Shape


@dataclasses.dataclass
class Symbol:
    """A generated function, whose address is known once it has been built."""

    address: int = 0


class StoredCall(NamedTuple):
    name: str
    entry: int
    args: tuple[Any, ...]

    def buffers(self) -> list[Buffer]:
        return [array.buffer for array in self.arrays()]

    def arrays(self) -> list[Placeholder]:
        return list(_arrays_in(self.args))

    def is_readable(self) -> bool:
        """Ask the kernel whether the arguments have its types."""
        words = np.array(_encode(list(self.args), []), np.int64)
        return bool(_Entry(self.entry)(words.ctypes.data, None))

    def words(self) -> list[int]:
        words = _encode(list(self.args), [0, self.entry])
        words[0] = len(words)
        return words


def _arrays_in(items: Any) -> Iterator[Placeholder]:
    for item in items:
        if type(item) is Spread:
            item = item.source
        if type(item) is Placeholder:
            yield item
        elif type(item) is list:
            yield from _arrays_in(item)


def _encode(value: Any, words: list[int]) -> list[int]:
    if type(value) is Placeholder:
        _encode_array(Spread(value, value.shape, value.strides), value.c_contiguous, words)
    elif type(value) is Spread:
        _encode_array(value, False, words)
    elif type(value) is list:
        words += _Tag.LIST, len(value)
        for item in value:
            _encode(item, words)
    elif value is None:
        words.append(_Tag.NONE)
    elif type(value) is bool:
        words += _Tag.BOOL, value
    elif isinstance(value, int | np.integer) and -(2**63) <= value < 2**63:
        words += _Tag.INTEGER, int(value)
    elif type(value) is Symbol:
        words += _Tag.INTEGER, value.address
    elif type(value) is Setting:
        words += _Tag.SETTING, value.slot
    elif isinstance(value, float | np.floating):
        words += _Tag.REAL, _as_word(struct.pack("d", value))
    else:
        raise Unplannable(f"a kernel is given a {type(value).__name__}")
    return words


def _encode_array(array: Spread, is_contiguous: bool, words: list[int]) -> None:
    source = array.source
    if isinstance(source, Placeholder):
        words += _Tag.ARRAY, source.buffer.slot or 0, source.buffer.offset + source.offset
    else:
        words += _Tag.CONSTANT, 0, _as_word(source.tobytes())
    words += ord(source.dtype.char), is_contiguous, len(array.shape), *array.shape, *array.strides


def _as_word(raw: bytes) -> int:
    word: int = struct.unpack("q", raw.ljust(8, b"\0"))[0]
    return word
