"""Device names, and the backend that serves each."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Self, TypeAlias

from autograd_core.backends.locks import fork_safe_lock

if TYPE_CHECKING:
    from autograd_core.backends.base import Backend


class _Entered(threading.local):
    """The devices of the `with` blocks that this thread is in."""

    def __init__(self) -> None:
        self.innermost: str | None = None
        self.outer: list[str | None] = []


entered = _Entered()


class device:
    """Where a tensor lives: `"cpu"`, `"cuda"`, `"cuda:1"`, or `"auto"` for CUDA when it works."""

    __slots__ = ("index", "type")
    type: str
    index: int | None

    def __init__(self, type: DeviceLike, index: int | None = None) -> None:
        name = f"cuda:{type}" if isinstance(type, int) else str(type)
        if name == "auto":
            name = _automatic_choice()
        if index is not None:
            name = f"{name}:{index}"
        parsed = _parse(name)
        if parsed is None:
            raise RuntimeError(f"device: {_not_a_device(name)}")
        self.type, self.index = parsed

    def __enter__(self) -> Self:
        """Make this the thread's default device, until the block ends."""
        entered.outer.append(entered.innermost)
        entered.innermost = sys.intern(str(self))  # Guards compare it by identity.
        return self

    def __exit__(self, *_: object) -> None:
        entered.innermost = entered.outer.pop()

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and (self.type, self.index) == (other.type, other.index)

    def __hash__(self) -> int:
        return hash((self.type, self.index))

    def __reduce__(self) -> tuple[object, ...]:
        return device, (str(self),)


DeviceLike: TypeAlias = device | str | int
Opener: TypeAlias = Callable[[int | None], "Backend"]


def _builtin_opener(kind: str) -> Opener:
    def open_backend(index: int | None) -> Backend:
        module = importlib.import_module(f"autograd_core.backends.{kind}.backend")
        backend: Backend = module.open_backend(index)
        return backend

    return open_backend


_OPENERS: dict[str, Opener] = {kind: _builtin_opener(kind) for kind in ("cpu", "cuda")}
_opening = fork_safe_lock()
_opened: dict[DeviceLike, Backend] = {}
_backends: list[Backend] = []
_watchers: list[Callable[[Backend], None]] = []


def register(kind: str, opener: Opener) -> None:
    """Add a kind of device. `opener(index)` must give the same backend for the same device."""
    _OPENERS[kind] = opener


def backend_for(where: DeviceLike) -> Backend:
    """Return the backend of a device, or raise an error that says why it cannot be used."""
    backend = _opened.get(where)
    if backend is None:
        parsed = device(where)
        with _opening:
            backend = _OPENERS[parsed.type](parsed.index)
            if backend not in _backends:
                _backends.append(backend)
                for watch in _watchers:
                    watch(backend)
        # "cuda" and "auto" may mean another device next time.
        if backend.device == parsed and where != "auto":
            _opened[where] = backend
    return backend


@contextlib.contextmanager
def watching_backends(watch: Callable[[Backend], None]) -> Iterator[None]:
    """Call `watch` with each backend that is open, and with each that opens in the block."""
    with _opening:
        _watchers.append(watch)
        for backend in _backends:
            watch(backend)
    try:
        yield
    finally:
        with _opening:
            _watchers.remove(watch)


def _parse(name: str) -> tuple[str, int | None] | None:
    match = re.fullmatch(r"([a-z_][a-z0-9_]*)(?::([0-9]{1,9}))?", name)
    if match is None or not (match[1] in _OPENERS or match[1] in _with_plugins()):
        return None
    return match[1], None if match[2] is None else int(match[2])


def _with_plugins() -> dict[str, Opener]:
    """Reading the installed packages' metadata takes a while, so only an unknown name does."""
    from autograd_core.backends import plugins

    for kind in plugins.names():
        _OPENERS.setdefault(kind, functools.partial(plugins.open_backend, kind))
    return _OPENERS


def _not_a_device(name: str) -> str:
    offered = [repr(kind) for kind in _with_plugins() if not kind.startswith("_")]
    return (
        f"{name!r} is not a device; use 'auto' or one of {', '.join(offered)}, "
        "with an optional index as in 'cuda:1'."
    )


def _automatic_choice() -> str:
    chosen = os.environ.get("AUTOGRAD_CORE_DEVICE", "").strip().lower()
    if chosen not in ("", "auto"):
        if _parse(chosen) is None:
            raise RuntimeError(f"AUTOGRAD_CORE_DEVICE: {_not_a_device(chosen)}")
        return chosen
    from autograd_core.backends.cuda import availability

    return "cuda" if availability.problem() is None else "cpu"
