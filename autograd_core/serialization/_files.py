"""Reading and writing streams in full, and replacing a file in one step."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterator
from typing import IO, Any


class MissingFolderError(FileNotFoundError, RuntimeError):
    """A file has no folder to be written in. PyTorch raises the second base for this."""


def write_all(stream: IO[bytes], data: bytes | memoryview) -> None:
    remaining = memoryview(data)
    while remaining:
        written: int | None = stream.write(remaining)
        if written is None and not isinstance(stream, io.RawIOBase):
            return  # Simple writers take everything and report nothing.
        if not written:
            raise BlockingIOError(errno.EAGAIN, "save: the stream takes no more data")
        remaining = remaining[written:]


def read_into(stream: Any, buffer: memoryview) -> int:
    """Fill the buffer unless the stream ends first, and return the number of bytes read."""
    filled = 0
    while filled < len(buffer):
        if isinstance(stream, io.BufferedIOBase | io.FileIO):
            count = stream.readinto(buffer[filled:])
        else:
            data = stream.read(len(buffer) - filled) or b""
            count = len(data)
            buffer[filled : filled + count] = data
        if not count:
            break
        filled += count
    return filled


def bytes_left(stream: Any) -> int | None:
    """Return how much a stream has left, if that is cheap to find out."""
    cheap = io.BytesIO | io.FileIO | io.BufferedReader | io.BufferedRandom
    if not (isinstance(stream, cheap) and stream.seekable()):
        return None
    position = stream.tell()
    end = stream.seek(0, os.SEEK_END)
    stream.seek(position)
    return end - position


def open_to_read(op: str, path: str | bytes | os.PathLike[Any]) -> IO[bytes]:
    try:
        return open(path, "rb")
    except FileNotFoundError as error:
        error.add_note(f"{op}: check the path, which from here means {os.path.abspath(path)!r}.")
        raise


def can_replace(path: str) -> bool:
    """Tell whether the path is new or an ordinary file, not a pipe, a device or a folder."""
    try:
        return stat.S_ISREG(os.stat(path).st_mode)
    except FileNotFoundError:
        return bool(os.path.basename(path))


@contextlib.contextmanager
def replacing(path: str) -> Iterator[IO[bytes]]:
    """Give a new file, which takes the place of `path` only once it is whole and on disk."""
    if not can_replace(path):
        raise ValueError(f"{path!r} is a folder, a pipe or a device; name a file.")
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        old = _status_if_writable(target)
        mode = 0o666 if old is None else 0o600
        with open(temporary, "xb", opener=lambda at, flags: os.open(at, flags, mode)) as file:
            yield file
            file.flush()
            if old is not None:
                _copy_access(old, temporary)
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.errno is not None:
            is_missing = error.errno == errno.ENOENT and not os.path.exists(folder)
            kind = MissingFolderError if is_missing else OSError
            renamed = kind(error.errno, error.strerror, path)  # The name that was given.
            if is_missing:
                renamed.add_note(f"The folder {folder!r} is missing; make it with os.makedirs().")
            raise renamed from None
        raise
    _sync_folder(folder)


def _status_if_writable(path: str) -> os.stat_result | None:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    if not os.access(path, os.W_OK):  # A rename would not ask.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return status


def _copy_access(old: os.stat_result, path: str) -> None:
    """Copy the group, owner and mode, as far as this user and this file system allow."""
    if hasattr(os, "chown"):
        with contextlib.suppress(OSError):
            os.chown(path, -1, old.st_gid)
            os.chown(path, old.st_uid, -1)
    with contextlib.suppress(OSError):
        os.chmod(path, stat.S_IMODE(old.st_mode))


def _sync_folder(folder: str) -> None:
    """Make the rename durable, on systems that can."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
