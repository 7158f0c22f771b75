"""Arrays as safetensors describes them, and their bytes, a block at a time."""

from __future__ import annotations

import dataclasses
import math
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograd_core._size import Size
from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes, layout
from autograd_core.backends.base import HostArray
from autograd_core.backends.layout import Order, Shape
from autograd_core.serialization._limits import FormatError, expect

BLOCK_BYTES = 4 * 2**20

_MAX_DIMENSIONS = 64  # NumPy's limit.
_CODES = {
    "bool": "BOOL",
    "uint8": "U8",
    "uint16": "U16",
    "uint32": "U32",
    "uint64": "U64",
    "int8": "I8",
    "int16": "I16",
    "int32": "I32",
    "int64": "I64",
    "float16": "F16",
    "bfloat16": "BF16",
    "float32": "F32",
    "float64": "F64",
    "complex64": "C64",
}
_NAMES = {code: name for name, code in _CODES.items()}
# Byte-swapped numbers, text and times. Nothing here holds a pointer or depends on the platform.
_PLAIN_TYPESTR = re.compile(
    r">([iuf][248]|c8|c16)|(\|S|[<>]U)[1-9]\d{0,7}|[<>][Mm]8(\[([1-9]\d{0,8})?[A-Za-z]{1,2}\])?",
    re.ASCII,
)
_NUMBER_TYPESTR = re.compile(r"[<|](b1|[iu][1248]|f[248]|c8|c16)")


def spell_dtype(dtype: np.dtype[Any]) -> str | None:
    """Return the name that a file gives a NumPy dtype, or None if it cannot hold it."""
    if _PLAIN_TYPESTR.fullmatch(dtype.str):
        return dtype.str
    return dtype.name if dtype.name in dtypes.BY_NAME else None


def parse_dtype(name: Any) -> np.dtype[Any]:
    if expect(name, str, "dtype") in dtypes.BY_NAME:
        return dtypes.BY_NAME[name].numpy
    try:
        if _PLAIN_TYPESTR.fullmatch(name):
            dtype: np.dtype[Any] = np.dtype(name)
            return dtype
    except TypeError:
        pass
    raise FormatError(f"it has the unknown dtype {name!r:.40}")


def parse_typestr(text: str) -> np.dtype[Any]:
    """Return the dtype for NumPy's own spelling, such as `<f4`, if it is one of plain values."""
    if _NUMBER_TYPESTR.fullmatch(text):
        dtype: np.dtype[Any] = np.dtype(text)
        return dtype
    if not _PLAIN_TYPESTR.fullmatch(text):
        kind = {"O": "Python objects", "V": "records"}.get(text[1:2], "values")
        raise FormatError(
            f"it has an array of {kind} (dtype {text!r:.40}); only numbers, text and times are read"
        )
    return parse_dtype(text)


def is_shape(sizes: Any) -> bool:
    return (
        type(sizes) in (list, tuple, Size)
        and len(sizes) <= _MAX_DIMENSIONS
        and all(type(size) is int and 0 <= size < 2**63 for size in sizes)
    )


def check_values(array: HostArray) -> HostArray:
    """Return the array, once its bytes are known to be booleans or characters if it says so."""
    if array.dtype.kind in "bU" and array.size:
        unit, largest = ("u1", 1) if array.dtype.kind == "b" else ("u4", sys.maxunicode)
        if array.ravel("K").view(array.dtype.str[0] + unit).max() > largest:
            raise FormatError(f"it has impossible values of dtype {array.dtype}, so it is damaged")
    return array


@dataclasses.dataclass(frozen=True)
class Entry:
    """An array in a file. Its elements are stored row-major, whatever `order` it has in memory."""

    dtype: np.dtype[Any]
    shape: Shape
    order: Order = None

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def alignment(self) -> int:
        return dtypes.BY_NAME[_NAMES[self.describe()["dtype"]]].itemsize

    def describe(self) -> dict[str, Any]:
        """Return the dtype and shape that safetensors sees."""
        name = spell_dtype(self.dtype)
        if name in _CODES:
            return {"dtype": _CODES[name], "shape": [*self.shape]}
        if name == "complex128":
            return {"dtype": "F64", "shape": [*self.shape, 2]}
        return {"dtype": "U8", "shape": [*self.shape, self.dtype.itemsize]}

    def notes(self) -> dict[str, Any]:
        """Return what `describe` leaves out."""
        name = spell_dtype(self.dtype)
        notes: dict[str, Any] = {} if name in _CODES else {"dtype": name}
        return notes if self.order is None else {**notes, "order": [*self.order]}

    @classmethod
    def parse(cls, description: dict[str, Any], notes: dict[str, Any]) -> Entry:
        code = expect(description.get("dtype"), str, "dtype")
        stored = expect(description.get("shape"), list, "shape")
        shape = tuple(stored[:-1] if "dtype" in notes else stored)
        if not is_shape(shape):
            raise FormatError("it has an impossible shape, so the file is damaged")
        order = None
        if "order" in notes:
            order = tuple(
                expect(dim, int, "order") for dim in expect(notes["order"], list, "order")
            )
            if sorted(order) != list(range(len(shape))):
                raise FormatError("it has an impossible memory order, so the file is damaged")
        entry = cls(parse_dtype(notes.get("dtype", _NAMES.get(code, code))), shape, order)
        if entry.describe() != {"dtype": code, "shape": stored}:
            raise FormatError("its header contradicts itself, so the file is damaged")
        return entry

    def allocate(self, name: str) -> HostArray:
        try:
            if self.order is None:
                return np.empty(self.shape, self.dtype)
            memory = np.empty([self.shape[dim] for dim in self.order], self.dtype)
        except (ValueError, MemoryError):
            raise FormatError(
                f"{name!r:.80}, of shape {self.shape}, does not fit in memory"
            ) from None
        return memory.transpose(layout.inverse(self.order))

    def blocks(self) -> Iterator[tuple[Any, ...]]:
        """Yield keys that cover the array in row-major order, about BLOCK_BYTES at a time."""
        if self.nbytes == 0:
            return
        if self.nbytes <= BLOCK_BYTES or not self.shape:
            yield (...,)
            return
        dim, slab = len(self.shape) - 1, self.dtype.itemsize
        while slab * self.shape[dim] <= BLOCK_BYTES:
            slab *= self.shape[dim]
            dim -= 1
        step = max(BLOCK_BYTES // slab, 1)
        for outer in np.ndindex(self.shape[:dim]):
            for start in range(0, self.shape[dim], step):
                yield (*outer, slice(start, min(start + step, self.shape[dim])))


def entry_of(source: Tensor | HostArray) -> Entry:
    if isinstance(source, Tensor):
        order = source._backend.order_of(source._array)
        return Entry(source.dtype.numpy, tuple(source.shape), order)
    order = (
        None if source.flags.c_contiguous else layout.result_order(source.shape, [source.strides])
    )
    return Entry(source.dtype, source.shape, order)


def as_bytes(array: HostArray) -> memoryview:
    """Return the memory of a row-major array."""
    return array.reshape(-1).view(np.uint8).data


def bytes_of(source: Tensor | HostArray, entry: Entry) -> Iterator[memoryview]:
    """Yield the elements in row-major order, in blocks that later writes cannot change."""
    for key in entry.blocks():
        block = source[key]
        host = block.numpy(force=True) if isinstance(block, Tensor) else block
        yield as_bytes(np.array(host, order="C"))
