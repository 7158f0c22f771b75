"""Timing a GPU's work by events."""

from __future__ import annotations

from autograd_core.backends.generic import Namespace


class EventMark:
    """An event on the current stream."""

    __slots__ = ("_cuda", "_event", "queue")

    def __init__(self, cupy: Namespace) -> None:
        self._cuda = cuda = cupy.cuda
        self._event, stream = cuda.Event(), cuda.get_current_stream()
        self._event.record(stream)
        self.queue: int = stream.ptr

    def wait(self) -> None:
        self._event.synchronize()

    def microseconds_to(self, later: EventMark) -> float:
        return 1000 * float(self._cuda.get_elapsed_time(self._event, later._event))
