"""Streams and events. They are CuPy's, whose current stream every op follows."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, Self

from autograd_core._state import refuse_replay
from autograd_core.backends import devices
from autograd_core.backends.cuda.backend import CudaBackend
from autograd_core.backends.devices import DeviceLike
from autograd_core.cuda._devices import gpu

_UNREPLAYABLE = "it uses a CUDA stream or event; do that around the compiled call"


class Stream:
    """A queue of work on a GPU, which runs beside the default one. Lower priorities go first."""

    def __init__(self, device: DeviceLike | None = None, priority: int = 0) -> None:
        self._backend = backend = gpu("Stream", device)
        make = backend.xp.cuda.Stream
        self._stream = backend.run(lambda: make(non_blocking=True, priority=priority))

    @classmethod
    def _around(cls, backend: CudaBackend, stream: Any) -> Self:
        self = cls.__new__(cls)
        self._backend, self._stream = backend, stream
        return self

    @property
    def device(self) -> devices.device:
        """The GPU that runs this stream's work."""
        return self._backend.device

    @property
    def cuda_stream(self) -> int:
        """The `cudaStream_t`."""
        return int(self._stream.ptr)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"<cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"

    def _key(self) -> tuple[devices.device, int]:
        return self.device, self.cuda_stream

    def __enter__(self) -> Self:
        """Make this stream and its device the current ones."""
        refuse_replay(_UNREPLAYABLE)
        self._backend.run(self._backend.transfers.follow_uploads, self._stream)
        self._backend.xp.cuda.Device(self.device.index).__enter__()
        self._stream.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.__exit__()
        self._backend.xp.cuda.Device(self.device.index).__exit__()

    def record_event(self, event: Event | None = None) -> Event:
        """Record an event, by default a new one, after the work given so far."""
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """Make the work given from now on wait for an event. The host does not wait."""
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        """Make the work given from now on wait for what another stream has been given so far."""
        self.wait_event(stream.record_event())

    def query(self) -> bool:
        """Tell whether all the work is done."""
        refuse_replay(_UNREPLAYABLE)
        return bool(self._backend.run(lambda: self._stream.done))

    def synchronize(self) -> None:
        """Wait for all the work."""
        refuse_replay(_UNREPLAYABLE)
        self._backend.run(self._stream.synchronize)
        self._backend.card.errors.poll()


def current_stream(device: DeviceLike | None = None) -> Stream:
    """Return the stream that this thread's ops on a GPU go to."""
    backend = gpu("current_stream", device)
    return Stream._around(backend, backend.run(backend.xp.cuda.get_current_stream))


def default_stream(device: DeviceLike | None = None) -> Stream:
    """Return the stream that ops go to unless another is chosen."""
    backend = gpu("default_stream", device)
    return Stream._around(backend, backend.default_stream)


@contextlib.contextmanager
def stream(stream: Stream | None) -> Iterator[None]:
    """Send ops to a stream inside a `with` block. None changes nothing."""
    with stream or contextlib.nullcontext():
        yield


class Event:
    """A point in a stream. It belongs to the device on which it is first recorded."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        if interprocess:
            raise NotImplementedError("cuda.Event: cannot be shared; pass interprocess=False.")
        self._is_timed, self._sleeps = enable_timing, blocking
        self._backend: CudaBackend | None = None
        self._event: Any = None

    @property
    def device(self) -> devices.device | None:
        """The GPU that the event was recorded on, or None before its first `record`."""
        return None if self._backend is None else self._backend.device

    def record(self, stream: Stream | None = None) -> None:
        """Mark the work given so far to a stream, by default the current one."""
        refuse_replay(_UNREPLAYABLE)
        stream = stream or current_stream()
        backend = stream._backend
        if self._backend is None:
            self._event = backend.run(backend.xp.cuda.Event, self._sleeps, not self._is_timed)
            self._backend = backend
        if backend is not self._backend:
            raise RuntimeError(
                f"Event.record: the event belongs to {self.device}, but the stream to "
                f"{stream.device}; use one event for each device."
            )
        backend.run(self._event.record, stream._stream)

    def wait(self, stream: Stream | None = None) -> None:
        """Make a stream's later work wait for the marked work. The host does not wait."""
        refuse_replay(_UNREPLAYABLE)
        stream = stream or current_stream()
        if self._backend is not None:
            stream._backend.run(stream._stream.wait_event, self._event)

    def query(self) -> bool:
        """Tell whether the marked work is done."""
        refuse_replay(_UNREPLAYABLE)
        return self._backend is None or bool(self._backend.run(lambda: self._event.done))

    def synchronize(self) -> None:
        """Wait for the marked work."""
        refuse_replay(_UNREPLAYABLE)
        if self._backend is not None:
            self._backend.run(self._event.synchronize)
            self._backend.card.errors.poll()

    def elapsed_time(self, end_event: Event) -> float:
        """Return the milliseconds from this event to another. Both must have been reached."""
        op, backend = "Event.elapsed_time", self._backend
        if not (self._is_timed and end_event._is_timed):
            raise ValueError(f"{op}: both events must be made with enable_timing=True.")
        if backend is None or backend is not end_event._backend:
            raise ValueError(f"{op}: both events must have been recorded, on one device.")
        if not (self.query() and end_event.query()):
            raise RuntimeError(f"{op}: an event has not been reached; call its synchronize().")
        return float(backend.run(backend.xp.cuda.get_elapsed_time, self._event, end_event._event))
