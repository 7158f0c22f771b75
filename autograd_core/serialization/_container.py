"""The safetensors layout, with a format version and a checksum in its metadata.

A file is the header's length in 8 bytes, the header as JSON, and the arrays end to end. The
safetensors package is not used: it needs every array contiguous in host memory at once.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from typing import IO, Any, NamedTuple

import numpy as np

from autograd_core._tensor import Tensor
from autograd_core.backends.base import HostArray
from autograd_core.serialization._arrays import Entry, as_bytes, bytes_of, entry_of
from autograd_core.serialization._files import bytes_left, read_into, write_all
from autograd_core.serialization._limits import (
    FormatError,
    LaterFormat,
    check_header_size,
    check_json,
    expect,
    parse_json,
)

METADATA = "__metadata__"
START_BYTES = 9  # The length of the header, and its opening brace.

_VERSION = "1"
_PREFIX = "autograd_core."
_CHECKSUM, _FORMAT, _STRUCTURE, _ARRAYS = (
    _PREFIX + key for key in ("crc32", "format", "structure", "arrays")
)
# The checksum has a fixed place, and covers the whole file with zeros in that place.
_OPENING = f'{{"{METADATA}":{{"{_CHECKSUM}":"'.encode()
_BLANK = b"00000000"
_DIGITS = slice(8 + len(_OPENING), 8 + len(_OPENING) + len(_BLANK))


def _dump_json(value: Any) -> str:
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    check_header_size(len(text))
    check_json(text.encode())
    return text


class Writer:
    """A file that is ready to be written: making one checks every limit."""

    def __init__(self, structure: Any, sources: Mapping[str, Tensor | HostArray]) -> None:
        entries = {name: entry_of(source) for name, source in sources.items()}
        notes = {name: note for name, entry in entries.items() if (note := entry.notes())}
        header: dict[str, Any] = {
            METADATA: {
                _CHECKSUM: _BLANK.decode(),
                _FORMAT: _VERSION,
                _STRUCTURE: _dump_json(structure),
                _ARRAYS: _dump_json(notes),
            }
        }
        self._arrays = []
        offset = 0
        # Widest first keeps every array aligned, for readers that map the file.
        for name, entry in sorted(entries.items(), key=lambda item: -item[1].alignment):
            header[name] = {**entry.describe(), "data_offsets": [offset, offset + entry.nbytes]}
            self._arrays.append((sources[name], entry))
            offset += entry.nbytes
        text = _dump_json(header).encode()
        text += b" " * (-len(text) % 8)
        self._head = len(text).to_bytes(8, "little") + text

    def write_and_patch(self, file: IO[bytes]) -> None:
        """Write to a new file in one pass, then go back for the checksum."""
        write_all(file, self._head)
        digits = self._checksum(copy_to=file)
        file.seek(_DIGITS.start)
        write_all(file, digits)

    def write_forwards(self, stream: IO[bytes]) -> None:
        """Write without seeking, which takes a first pass for the checksum."""
        digits = self._checksum()
        write_all(stream, self._head[: _DIGITS.start] + digits + self._head[_DIGITS.stop :])
        if self._checksum(copy_to=stream) != digits:
            raise RuntimeError(
                "save: a tensor changed while it was being written, so the output is not valid; "
                "save a clone, or pause the thread that changes it."
            )

    def _checksum(self, copy_to: IO[bytes] | None = None) -> bytes:
        crc = zlib.crc32(self._head)
        for source, entry in self._arrays:
            for block in bytes_of(source, entry):
                crc = zlib.crc32(block, crc)
                if copy_to is not None:
                    write_all(copy_to, block)
        return b"%08x" % crc


class Contents(NamedTuple):
    arrays: dict[str, HostArray]
    is_ours: bool
    structure: Any = None


def recognises(start: bytes) -> bool:
    """Tell whether a file's first bytes could be those of safetensors."""
    return len(start) < START_BYTES or (
        start[8:] == b"{" and int.from_bytes(start[:8], "little") > 1
    )


def read(start: bytes, stream: IO[bytes]) -> Contents:
    """Read the rest of any safetensors file. One of ours must have the right checksum."""
    left = bytes_left(stream)
    available = None if left is None else len(start) + left
    head = _read_head(start, stream, available)
    header = expect(parse_json(bytes(head[8:])), dict, "table of tensors")
    metadata = _own_metadata(header.pop(METADATA, None))
    notes = expect(_embedded_json(metadata, _ARRAYS), dict, "notes") if metadata else {}
    entries = _entries(header, notes)
    needed = len(head) + sum(entry.nbytes for entry in entries.values())
    if available is not None and available < needed:
        raise FormatError(f"it is truncated: it has {available:,} of {needed:,} bytes")

    recorded, head[_DIGITS] = head[_DIGITS], _BLANK
    crc = zlib.crc32(head)
    arrays = {}
    for name, entry in entries.items():
        array = arrays[name] = entry.allocate(name)
        for key in entry.blocks():
            target = array[key]
            block = target if target.flags.c_contiguous else np.empty(target.shape, entry.dtype)
            _fill(stream, as_bytes(block))
            crc = zlib.crc32(as_bytes(block), crc)
            if block is not target:
                target[...] = block
    if not metadata:
        return Contents({name: arrays[name] for name in header}, is_ours=False)
    if b"%08x" % crc != recorded:
        raise FormatError("its checksum is wrong, so it was damaged or changed after it was saved")
    return Contents(arrays, is_ours=True, structure=_embedded_json(metadata, _STRUCTURE))


def _read_head(start: bytes, stream: IO[bytes], available: int | None) -> bytearray:
    if not start:
        raise FormatError("it is empty")
    size = int.from_bytes(start[:8], "little") if len(start) == START_BYTES else 0
    check_header_size(size)
    if size == 0 or (available is not None and available < 8 + size):
        raise FormatError("it is truncated: it ends within its header")
    head = bytearray(8 + size)
    head[: len(start)] = start
    _fill(stream, memoryview(head)[len(start) :])
    return head


def _fill(stream: IO[bytes], buffer: memoryview) -> None:
    if read_into(stream, buffer) < len(buffer):
        raise FormatError("it is truncated: it ends before all that its header lists")


def _own_metadata(metadata: Any) -> dict[str, Any]:
    # Any one of our keys marks the file as ours, so that damage to another cannot disguise it.
    if not (isinstance(metadata, dict) and any(key.startswith(_PREFIX) for key in metadata)):
        return {}
    version = expect(metadata.get(_FORMAT), str, "format version")
    if version != _VERSION:
        raise LaterFormat(
            f"it is in format {version!r:.20}, but this release reads format {_VERSION}; "
            "upgrade autograd-core"
        )
    return metadata


def _embedded_json(metadata: dict[str, Any], key: str) -> Any:
    return parse_json(expect(metadata.get(key), str, key).encode(errors="replace"))


def _entries(header: dict[str, Any], notes: dict[str, Any]) -> dict[str, Entry]:
    """Return the arrays in the order of their data, which may have no gaps or overlaps."""
    listed = []
    for name, description in header.items():
        entry = Entry.parse(
            expect(description, dict, "tensor"), expect(notes.get(name, {}), dict, "notes")
        )
        offsets = expect(description.get("data_offsets"), list, "offsets")
        listed.append(([expect(each, int, "offsets") for each in offsets], name, entry))
    entries, offset = {}, 0
    for offsets, name, entry in sorted(listed):
        if offsets != [offset, offset + entry.nbytes]:
            raise FormatError(
                f"the offsets of {name!r:.80} are wrong, so it was damaged or changed after it "
                "was saved"
            )
        offset += entry.nbytes
        entries[name] = entry
    return entries
