"""`save` and `load`."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

from autograd_core.serialization import _container, _files, _formats
from autograd_core.serialization._encode import Encoder
from autograd_core.serialization._limits import ForbiddenName, FormatError, LaterFormat
from autograd_core.serialization._placement import MapLocation, placement

FileLike: TypeAlias = str | bytes | os.PathLike[str] | IO[bytes]


class UnpicklingError(RuntimeError, pickle.UnpicklingError):
    """A file names something outside the allow-list. PyTorch raises the second base for this."""


class LaterFormatError(RuntimeError):
    """A file needs a later release. Unlike a damaged one, it must not be set aside."""


_RAISED_FOR: dict[type, type[RuntimeError]] = {
    ForbiddenName: UnpicklingError,
    LaterFormat: LaterFormatError,
}


def save(
    obj: object,
    f: FileLike,
    *,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Write tensors, NumPy arrays and plain values, nested in any way, as one safetensors file.

    A path is replaced in one step, so a failed save leaves the old file whole. A value that cannot
    be saved raises TypeError before anything is written. The two options choose among PyTorch's
    encodings of the same value; there is only one here, so they change nothing.
    """
    write(obj, f, Encoder())


def load(
    f: FileLike,
    map_location: MapLocation = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
) -> Any:
    """Read what `save` wrote, or a safetensors, `.npz`, PyTorch or gzipped pickle file.

    The contents decide which it is. A damaged file raises RuntimeError, and no file can run code.

    Args:
        f: A path or a binary file object. One that holds several saves is left at the next.
        map_location: Where tensors go, in place of the devices they were saved from: a device, a
            dict from old devices to new, or a function of a CPU tensor and its old device's name
            that returns the moved tensor, or None for the old device.
        weights_only: Every load is as safe as True asks for, so it changes nothing.
        mmap: A hint about speed. The file is always read in full, to verify its checksum.
    """
    with reading("load", f) as stream:
        return _formats.read(stream, placement(map_location))


def write(obj: object, f: FileLike, encoder: Encoder) -> None:
    _check_file(encoder.op, f, "write")
    try:
        writer = _container.Writer(*encoder.split(obj))
    except FormatError as error:
        raise ValueError(
            f"{encoder.op}: cannot write {_name_of(f)}: {error}. Put long lists of numbers in "
            "tensors."
        ) from None
    if not isinstance(f, str | bytes | os.PathLike):
        writer.write_forwards(f)
        if hasattr(f, "flush"):
            f.flush()
    elif _files.can_replace(path := os.fsdecode(f)):
        with _files.replacing(path) as file:
            writer.write_and_patch(file)
    else:
        with open(path, "wb") as file:
            writer.write_forwards(file)


@contextlib.contextmanager
def reading(op: str, f: FileLike) -> Iterator[IO[bytes]]:
    """Give a stream to read, and put the file's name in any complaint about it."""
    _check_file(op, f, "read")
    try:
        if not isinstance(f, str | bytes | os.PathLike):
            yield f
            return
        with _files.open_to_read(op, f) as file:
            yield file
            if file.read(1):
                raise FormatError("it has more bytes than its header lists")
    except FormatError as error:
        kind = _RAISED_FOR.get(type(error), RuntimeError)
        raise kind(f"{op}: cannot read {_name_of(f)}: {error}.") from None


def _check_file(op: str, f: Any, method: str) -> None:
    if isinstance(f, io.TextIOBase):
        raise TypeError(f"{op}: {_name_of(f)} is open as text; open it with mode '{method[0]}b'.")
    if isinstance(f, bytes) and b"\0" in f:
        raise TypeError(f"{op}: got a file's contents in place of a path; wrap them in BytesIO.")
    if not (isinstance(f, str | bytes | os.PathLike) or hasattr(f, method)):
        usage = f"{op}(obj, f)" if method == "write" else f"{op}(f)"
        raise TypeError(
            f"{op}: in {usage}, f must be a path or a binary file, but is a {type(f).__name__}."
        )


def _name_of(f: Any) -> str:
    name = f if isinstance(f, str | bytes | os.PathLike) else getattr(f, "name", None)
    if name and isinstance(name, str | bytes | os.PathLike):
        return repr(os.fsdecode(name))
    return f"the {type(f).__name__} object"
