"""Memory that must not be reused yet, because a stream other than its owner's may still use it."""

from __future__ import annotations

import sys
from typing import Any

from autograd_core.backends.base import HostArray
from autograd_core.backends.locks import fork_safe_lock

MOST_HELD = 1 << 30
"""A host that is this many pinned bytes ahead of the device waits, rather than lock ever more."""


class InFlight:
    """Holds memory until events have passed. It is polled, so nothing is called back."""

    def __init__(self) -> None:
        self._lock = fork_safe_lock()
        self._held: list[tuple[Any, Any]] = []  # An event, and what is held until then.
        self._shared: dict[int, tuple[Any, dict[int, Any]]] = {}  # By id: memory and its streams.

    def hold(self, host: HostArray, stream: Any) -> None:
        """Keep a pinned array alive until the work now on a stream is done."""
        with self._lock:
            self._held.append((record(stream), host))
            self.release_finished()
            is_far_ahead = (
                sum(getattr(each, "nbytes", 0) for _, each in self._held[:-1]) > MOST_HELD
            )
            oldest = self._held[0][0] if is_far_ahead else None
        if oldest is not None:
            oldest.synchronize()

    def share(self, memory: Any, stream: Any) -> None:
        """Keep device memory until the work is done that a stream has once all else lets go."""
        self.release_finished()
        with self._lock:
            self._shared.setdefault(id(memory), (memory, {}))[1][stream.ptr] = stream

    def release_finished(self) -> None:
        with self._lock:
            for key, entry in list(self._shared.items()):
                if _holders(entry) == _SOLE_HOLDER:
                    del self._shared[key]
                    self._held += [(record(stream), entry[0]) for stream in entry[1].values()]
            self._held = [pair for pair in self._held if not pair[0].done]


def record(stream: Any) -> Any:
    """Return an event for the work now on a stream of the current device."""
    import cupy

    return stream.record(cupy.cuda.Event(disable_timing=True))


def _holders(entry: tuple[Any, Any]) -> int:
    return sys.getrefcount(entry[0])


_SOLE_HOLDER = _holders((object(), None))
