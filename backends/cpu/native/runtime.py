"""Starting the native runtime, and loading kernel libraries as they are needed."""

from __future__ import annotations

import contextlib
import contextvars
import ctypes
import functools
import os
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd_core.backends import settings
from autograd_core.backends.base import quiet_context
from autograd_core.backends.cpu import threads
from autograd_core.backends.generic import Kernel
from autograd_core.backends.locks import fork_safe_lock
from autograd_core.backends.placeholders import PLANNER

CONTEXT: contextvars.Context = quiet_context()
"""Kernels run in copies of this. Once the runtime starts, NumPy allocates from the pool in it."""

_SET_HANDLER = 304  # The place of PyDataMem_SetHandler in NumPy's C API.
_HANDLER_NAME = b"mem_handler"  # The capsule keeps a pointer to it.

_lock = fork_safe_lock()
_has_notified = False
_bound: list[tuple[Library, str]] = []  # The kernels that have become attributes.
_watchers: list[set[str]] = []


class _Loaded(NamedTuple):
    handle: ctypes.PyDLL
    kernels: dict[str, Kernel]


class _Runtime(NamedTuple):
    address: int
    library: _Loaded


def problem() -> str | None:
    """Return why the native kernels are not used, or None if they are."""
    with _lock:
        started = _start()
    return started if isinstance(started, str) else None


def pool_usage() -> tuple[int, int]:
    """Return the bytes that the buffer pool has lent, and those that it keeps for reuse."""
    usage = np.zeros(2, np.int64)
    Library("runtime").pool_usage(usage)
    return int(usage[0]), int(usage[1])


class Library:
    """The kernels of one source file, as attributes. Each returns None to decline a call."""

    def __init__(self, name: str, defines: Sequence[str] = ()) -> None:
        self._source: tuple[str, tuple[str, ...], str | None] = name, tuple(defines), None

    @classmethod
    def from_source(cls, text: str) -> Library:
        """Return the library made from generated C++, which may include the headers in src/.

        Only with EXPORT_KERNELS does it have kernels as attributes, and a `runtime` to call.
        """
        library = cls("generated")
        library._source = "generated", (), text
        return library

    def address_of(self, name: str) -> int | None:
        """Return where an exported symbol is, or None if the library could not be built."""
        with _lock:
            loaded = _load(*self._source)
        return None if loaded is None else ctypes.cast(loaded.handle[name], ctypes.c_void_p).value

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        with _lock:
            loaded = _load(*self._source)
        kernel = _decline if loaded is None else loaded.kernels[name]
        if _watchers:
            return functools.partial(_watched, self._source[0], kernel)
        _bound.append((self, name))
        setattr(self, name, kernel)
        return kernel


@contextlib.contextmanager
def watching() -> Iterator[set[str]]:
    """Yield a set that gets the name of each library whose kernel takes a call."""
    _watchers.append(set())
    try:
        while _bound:
            library, name = _bound.pop()
            vars(library).pop(name, None)
        yield _watchers[-1]
    finally:
        _watchers.pop()


def _watched(library: str, kernel: Kernel, *args: Any) -> Any:
    result = kernel(*args)
    if result is not None and _watchers:
        _watchers[-1].add(library)
    return result


def _decline(*_: Any) -> None:
    return None


@functools.cache
def _load(name: str, defines: tuple[str, ...], text: str | None) -> _Loaded | None:
    from autograd_core.backends.cpu.native import ahead, build

    started = _start()
    if isinstance(started, str):
        _notify_once(started)
        return None
    if name == "runtime":
        return started.library
    ahead.expect_after(name)
    try:
        handle = build.load_library(build.Source(name, defines, text))
    except build.BuildError as error:
        _notify_once(str(error))
        return None
    has_kernels = hasattr(handle, "kernels")
    return _Loaded(handle, _kernels_of(handle, started.address) if has_kernels else {})


def _notify_once(reason: str) -> None:
    global _has_notified
    if not _has_notified:
        import logging

        _has_notified = True
        logging.getLogger("autograd_core").warning(
            "autograd-core: running on NumPy, which is slower than the native kernels, because %s. "
            "AUTOGRAD_CORE_NATIVE=0 silences this.",
            reason,
        )


@functools.cache
def _start() -> _Runtime | str:
    from autograd_core.backends.cpu.native import build

    if settings.is_native_off():
        return "AUTOGRAD_CORE_NATIVE=0 is set"
    if os.name != "posix" or sys.implementation.name != "cpython" or object.__basicsize__ != 16:
        return "they need a standard 64-bit CPython on Linux or macOS"
    try:
        library = build.load_library(build.Source("runtime"))
    except build.BuildError as error:
        return str(error)
    address = _function(library, "shared_runtime", ctypes.c_void_p)()
    kernels = _kernels_of(library, address)

    sample, seen = np.zeros((3, 5), np.float32), np.zeros(4, np.int64)
    kernels["describe"](sample, seen)
    if seen.tolist() != [sample.ctypes.data, 2, 5, 5]:
        return f"the arrays of NumPy {np.__version__} have a layout that they do not know"
    threads.follow(kernels["set_threads"])
    _give_to_numpy(_function(library, "allocator", ctypes.c_void_p)())
    return _Runtime(address, _Loaded(library, kernels))


def _function(library: ctypes.PyDLL, name: str, result: Any, *params: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *params)((name, library))


def _kernels_of(library: ctypes.PyDLL, runtime: int) -> dict[str, Kernel]:
    obj = ctypes.py_object
    entry = _function(library, "kernels", obj, ctypes.c_void_p, obj, obj)
    kernels: dict[str, Kernel] = entry(runtime, np.ndarray, _offer_to_planner)
    return kernels


def _offer_to_planner(name: str, entry: int, args: tuple[Any, ...]) -> bool | None:
    """Take a call whose arguments a kernel could not read. They may be placeholders."""
    planner = PLANNER.get()
    return None if planner is None else planner.add_call(name, entry, args) or None


def _give_to_numpy(allocator: int) -> None:
    """Make the pool NumPy's allocator in CONTEXT alone. The user's own arrays are not affected."""
    api = sys.modules["numpy._core._multiarray_umath"]._ARRAY_API
    python, pointer, text, obj = (
        ctypes.pythonapi,
        ctypes.c_void_p,
        ctypes.c_char_p,
        ctypes.py_object,
    )
    table = _function(python, "PyCapsule_GetPointer", ctypes.POINTER(pointer), obj, text)(api, None)
    new_capsule = _function(python, "PyCapsule_New", obj, pointer, text, pointer)
    set_handler = ctypes.PYFUNCTYPE(obj, obj)(table[_SET_HANDLER])
    CONTEXT.run(set_handler, new_capsule(allocator, _HANDLER_NAME, None))
