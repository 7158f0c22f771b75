"""The allow-lists for pickles: our own functions in place of those that a file names.

Each checks its arguments, and makes a value from plain data alone. Whatever one raises is reported
as arguments that are not valid.
"""

from __future__ import annotations

import collections
import datetime
import functools
import math
import os
import pathlib
from typing import Any, TypeVar

import numpy as np

from autograd_core.backends.base import HostArray
from autograd_core.serialization import _kinds
from autograd_core.serialization._arrays import check_values, is_shape, parse_typestr
from autograd_core.serialization._limits import check_keys
from autograd_core.serialization._pickle_graph import Name

T = TypeVar("T")

_MAX_PATH = 2**15


def require(condition: object) -> None:
    if not condition:
        raise ValueError


def exactly(kind: type[T], value: Any) -> T:
    require(type(value) is kind)
    return value  # type: ignore[no-any-return]


def with_attributes(value: T, state: Any) -> T:
    """Set an instance's attributes, none of which may hide one of its class."""
    if state is not None:
        require(not any(hasattr(type(value), name) for name in exactly(dict, state)))
        vars(value).update(state)
    return value


def _of(kind: type[Any], *accepted: type[Any]) -> Any:
    """Return a stand-in for a class that is safe with any arguments of the accepted types."""

    def make(*args: Any) -> Any:
        require(all(type(each) in accepted for each in args))
        return kind(*args)

    return make


def _encode(text: Any, encoding: Any) -> bytes:
    require(exactly(str, encoding) in ("latin1", "latin-1"))
    return exactly(str, text).encode("latin-1")


def _bytearray(data: Any = b"", encoding: Any = None) -> bytearray:
    return bytearray(exactly(bytes, data) if encoding is None else _encode(data, encoding))


def _set(kind: type[Any], items: Any) -> Any:
    check_keys(exactly(list, items))
    return kind(items)


def _ordered_dict(pairs: Any = None, *, state: Any = None) -> Any:
    pairs = [] if pairs is None else exactly(list, pairs)  # Python 2 passed the items here.
    check_keys([exactly(list, pair)[0] for pair in pairs])
    return with_attributes(collections.OrderedDict(pairs), state)


def _dtype(code: Any, align: Any, copy: Any, *, state: Any) -> np.dtype[Any]:
    typestr = exactly(str, exactly(tuple, state)[1]) + exactly(str, code)
    if code in ("M8", "m8"):
        unit, count, *_ = exactly(tuple, exactly(tuple, state[8])[1])
        unit = _data(unit).decode()
        typestr += "" if unit == "generic" else f"[{exactly(int, count)}{unit}]"
    if code in ("S0", "U0"):  # That of an empty string, as a scalar.
        return np.dtype(exactly(str, code))
    return parse_typestr(typestr)


def _data(data: Any) -> bytes | bytearray:
    require(type(data) in (bytes, bytearray, str))
    return data.encode() if type(data) is str else data


def _from_buffer(data: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> HostArray:
    require(isinstance(dtype, np.dtype) and is_shape(shape) and (axes is None or is_shape(axes)))
    require(exactly(str, order) in (("C", "F") if axes is None else ("K",)))
    data = _data(data)
    require(dtype.itemsize and len(data) == math.prod(shape) * dtype.itemsize)
    flat = check_values(np.frombuffer(data, dtype))
    flat = flat if flat.flags.writeable and flat.flags.aligned else flat.copy()
    return flat.reshape(shape, order=order) if axes is None else flat.reshape(shape).transpose(axes)


def _array(kind: Any, empty_shape: Any, code: Any, *, state: Any) -> HostArray:
    require(exactly(Name, kind).text == "numpy.ndarray")
    _, shape, dtype, is_fortran, data = exactly(tuple, state)
    require(type(is_fortran) in (bool, int))
    return _from_buffer(data, dtype, shape, "F" if is_fortran else "C")


def _scalar(dtype: Any, data: Any = b"") -> Any:
    require(isinstance(dtype, np.dtype))
    return _from_buffer(data, dtype, (), "C")[()] if dtype.itemsize else dtype.type()


def _default_dict(factory: Any = None) -> Any:
    name = None if factory is None else exactly(Name, factory).text.removeprefix("builtins.")
    return collections.defaultdict(_kinds.DEFAULT_FACTORIES[name])


def _deque(items: Any = (), maxlen: Any = None) -> Any:
    require(not exactly(tuple, items))
    return collections.deque(maxlen=None if maxlen is None else exactly(int, maxlen))


def _namespace(kind: type[Any], *, state: Any = None) -> Any:
    return with_attributes(kind(), state)


def _path(kind: type[pathlib.PurePath], *parts: Any) -> pathlib.PurePath:
    require(sum(len(exactly(str, part)) + 1 for part in parts) < _MAX_PATH)
    return kind(*parts)


def _moment(kind: Any, packed: Any, *zone: Any) -> Any:
    # The constructor checks the fields only when they come one by one.
    raw = _of(kind, bytes, datetime.timezone)(exactly(bytes, packed), *zone)
    fields = ["year", "month", "day"]
    if kind is datetime.datetime:
        fields += ["hour", "minute", "second", "microsecond", "tzinfo"]
    return kind(*(getattr(raw, field) for field in fields))


ARRAYS: dict[str, Any] = {
    "_codecs.encode": _encode,
    "builtins.bytearray": _bytearray,
    "builtins.bytes": _of(bytes),
    "builtins.complex": _of(complex, float),
    "builtins.frozenset": functools.partial(_set, frozenset),
    "builtins.set": functools.partial(_set, set),
    "collections.OrderedDict": _ordered_dict,
    "numpy.dtype": _dtype,
    "numpy.ndarray": None,
    "numpy._core.multiarray._reconstruct": _array,
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _from_buffer,
}

# A path from the other kind of system can be read, but not opened.
_PATHS = {
    "PosixPath": pathlib.PurePosixPath if os.name == "nt" else pathlib.Path,
    "WindowsPath": pathlib.Path if os.name == "nt" else pathlib.PureWindowsPath,
    "PurePosixPath": pathlib.PurePosixPath,
    "PureWindowsPath": pathlib.PureWindowsPath,
}
CHECKPOINTS: dict[str, Any] = {
    **{f"builtins.{name}": None for name in _kinds.DEFAULT_FACTORIES if name},
    **ARRAYS,
    **{f"pathlib.{name}": functools.partial(_path, kind) for name, kind in _PATHS.items()},
    **{
        f"{kind.__module__}.{name}": functools.partial(_namespace, kind)
        for name, kind in _kinds.NAMESPACES.items()
    },
    "builtins.range": _of(range, int),
    "builtins.slice": _of(slice, int, type(None)),
    "collections.Counter": _of(collections.Counter, dict),
    "collections.defaultdict": _default_dict,
    "collections.deque": _deque,
    "datetime.date": functools.partial(_moment, datetime.date),
    "datetime.datetime": functools.partial(_moment, datetime.datetime),
    "datetime.timedelta": _of(datetime.timedelta, int),
    "datetime.timezone": _of(datetime.timezone, datetime.timedelta, str),
}
