"""Reading other programs' files, whose declared lengths are not believed."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import shutil
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from autograd_core.backends.base import HostArray
from autograd_core.serialization._arrays import BLOCK_BYTES, Entry, as_bytes
from autograd_core.serialization._files import bytes_left, read_into
from autograd_core.serialization._limits import FormatError, expansion_limit

_TRUNCATED = "it is truncated or damaged: it ends before all that it lists"
# What zipfile, gzip and pickletools raise for bad input.
_DAMAGE = (
    *(ValueError, EOFError, OverflowError, RuntimeError, OSError),
    *(zipfile.BadZipFile, zlib.error, struct.error),
)


@contextlib.contextmanager
def reporting_damage() -> Iterator[None]:
    """Turn the many errors of the standard library's parsers into one."""
    try:
        yield
    except FormatError:
        raise
    except MemoryError:
        raise FormatError("it does not fit in memory") from None
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # The disk's fault, unlike a seek to an impossible place.
        raise FormatError(f"it is truncated or damaged ({str(error)[:120]!r})") from None


class Bounded:
    """A stream that refuses a read past its limit before it allocates anything for it."""

    def __init__(self, stream: Any, limit: int, complaint: str = _TRUNCATED) -> None:
        self.stream, self._limit, self._complaint = stream, limit, complaint
        self.taken = 0

    @property
    def left(self) -> int:
        return self._limit - self.taken

    def count(self, size: int) -> None:
        """Count bytes that are about to be read, or that were read from `stream` itself."""
        self.taken += size
        if self.taken > self._limit:
            raise FormatError(self._complaint)

    def read(self, count: int) -> bytes:
        self.count(count)
        data: bytes = self.stream.read(count)
        return data

    def read_all(self, count: int) -> bytes:
        data = self.read(count)
        if len(data) < count:
            raise FormatError(_TRUNCATED)
        return data

    def readline(self) -> bytes:
        line: bytes = self.stream.readline(self.left + 1)
        self.count(len(line))
        return line

    def read_array(self, name: str, entry: Entry) -> HostArray:
        """Read a row-major array, a block at a time."""
        self.count(entry.nbytes)
        array = entry.allocate(name)
        for start in range(0, entry.nbytes, BLOCK_BYTES):
            block = as_bytes(array)[start : start + BLOCK_BYTES]
            if read_into(self.stream, block) < len(block):
                raise FormatError(_TRUNCATED)
        return array


def buffered(stream: Any) -> io.BufferedReader:
    """Spare a pickle's many short reads the Python code of a zip or gzip stream."""
    return io.BufferedReader(stream)


@contextlib.contextmanager
def rewound(start: bytes, stream: IO[bytes]) -> Iterator[tuple[IO[bytes], int]]:
    """Give a file that can seek, from before `start` was read, and its size."""
    if (left := bytes_left(stream)) is not None:
        stream.seek(-len(start), os.SEEK_CUR)
        yield stream, len(start) + left
        return
    with tempfile.SpooledTemporaryFile(4 * BLOCK_BYTES) as copy:
        copy.write(start)
        shutil.copyfileobj(stream, copy)
        size = copy.tell()
        copy.seek(0)
        yield copy, size


@contextlib.contextmanager
def open_archive(file: IO[bytes], size: int) -> Iterator[zipfile.ZipFile]:
    """Give a zip archive whose members, all together, keep to the limit on expansion."""
    with reporting_damage():
        archive = zipfile.ZipFile(file)
    with archive:
        members = archive.infolist()
        limit, complaint = expansion_limit(size)
        if sum(member.file_size for member in members) > limit:
            raise FormatError(complaint)
        # zipfile cannot bound how much the other methods expand in one step.
        if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise FormatError("it is compressed with another method than deflate, or damaged")
        if len(set(archive.namelist())) < len(members):
            raise FormatError("it has two members of one name, so it is damaged")
        # A damaged length can hide the members that follow it, and zipfile would not notice.
        if any(b"PK\x01\x02" in each.comment + each.extra[32:] for each in members):
            raise FormatError("its list of members is damaged")
        yield archive
    file.seek(0, os.SEEK_END)


@contextlib.contextmanager
def open_member(archive: zipfile.ZipFile, name: str) -> Iterator[Bounded]:
    """Give a member, which must be read to its end: only there is its checksum compared."""
    try:
        info = archive.getinfo(name)
    except KeyError:
        raise FormatError(f"it lacks its member {name!r:.80}, so it is damaged") from None
    with reporting_damage(), archive.open(info) as member:
        source = Bounded(buffered(member), info.file_size)
        yield source
        if source.left:
            raise FormatError(f"its member {name!r:.80} has the wrong size, so it is damaged")
