"""The Python types that a file can hold, and their names in it.

A name keeps its meaning for good. Adding one needs no new format version, because a release that
lacks it refuses just the files that use it.
"""

from __future__ import annotations

import argparse
import collections
import datetime
import importlib
import operator
import pathlib
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from autograd_core._size import Size
from autograd_core._tensor import Tensor
from autograd_core.backends import devices, dtypes

COLLECTIONS: dict[str, type[Any]] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "Size": Size,
}
MAPPINGS: dict[str, type[Any]] = {
    "dict": dict,
    "OrderedDict": collections.OrderedDict,
    "Counter": collections.Counter,
    "defaultdict": collections.defaultdict,
}
DEFAULT_FACTORIES: dict[str | None, Any] = {
    None: None,
    **{kind.__name__: kind for kind in (bool, dict, float, int, list, set, str, tuple)},
}
NAMESPACES: dict[str, type[Any]] = {
    "Namespace": argparse.Namespace,
    "SimpleNamespace": types.SimpleNamespace,
}
BUFFERS: dict[str, type[Any]] = {"bytes": bytes, "bytearray": bytearray}

# An object of these types that is saved twice is loaded once.
SHARED = (
    list,
    set,
    dict,
    collections.deque,
    bytes,
    bytearray,
    np.ndarray,
    Tensor,
    *NAMESPACES.values(),
)


class Spelling(NamedTuple):
    """A type whose values are written as text."""

    kind: type[Any]
    write: Callable[[Any], str]
    read: Callable[[str], Any]


SPELLINGS = {
    "int": Spelling(int, hex, lambda text: int(text, 16)),  # Python limits long decimals.
    "float": Spelling(float, repr, float),
    "complex": Spelling(complex, repr, complex),
    "str": Spelling(
        str,
        lambda text: text.encode(errors="surrogatepass").hex(),
        lambda text: bytes.fromhex(text).decode(errors="surrogatepass"),
    ),
    "dtype": Spelling(dtypes.dtype, lambda dtype: dtype.name, dtypes.BY_NAME.__getitem__),
    "device": Spelling(devices.device, str, devices.device),
    "Path": Spelling(type(pathlib.Path()), pathlib.Path.as_posix, pathlib.Path),
    "PurePosixPath": Spelling(pathlib.PurePosixPath, str, pathlib.PurePosixPath),
    "PureWindowsPath": Spelling(pathlib.PureWindowsPath, str, pathlib.PureWindowsPath),
    "date": Spelling(datetime.date, str, datetime.date.fromisoformat),
    "datetime": Spelling(datetime.datetime, str, datetime.datetime.fromisoformat),
}


class Record(NamedTuple):
    """A type whose values are made from a few others."""

    kind: type[Any]
    fields: Callable[[Any], tuple[Any, ...]]
    make: Callable[..., Any]


_BOUNDS = operator.attrgetter("start", "stop", "step")
RECORDS = {
    "range": Record(range, _BOUNDS, range),
    "slice": Record(slice, _BOUNDS, slice),
    "timedelta": Record(
        datetime.timedelta,
        operator.attrgetter("days", "seconds", "microseconds"),
        datetime.timedelta,
    ),
    "deque": Record(
        collections.deque,
        lambda queue: (queue.maxlen, *queue),
        lambda maxlen, *items: collections.deque(items, maxlen),
    ),
}


def nn_class(name: str) -> type[Any]:
    """Return `Parameter` or `Buffer`, which live a layer above this one."""
    found: type[Any] = getattr(importlib.import_module("autograd_core").nn, name)
    return found
