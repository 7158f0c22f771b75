"""One GPU: what glue may ask about it, and the state that all calls on it share."""

from __future__ import annotations

import functools
import threading
from collections.abc import Hashable

from autograd_core.backends.cuda.cublas import Cublas
from autograd_core.backends.cuda.errors import ErrorFlag
from autograd_core.backends.cuda.in_flight import InFlight
from autograd_core.backends.cuda.memory import Memory
from autograd_core.backends.cuda.trust import Trust
from autograd_core.backends.locks import fork_safe_lock

_PER_THREAD_STREAM = 2


class Card:
    """Made with its device current."""

    def __init__(self, index: int) -> None:
        import cupy

        self._current_stream = cupy.cuda.get_current_stream
        self._synchronize = cupy.cuda.runtime.deviceSynchronize
        properties = cupy.cuda.runtime.getDeviceProperties(index)
        self.index = index
        self.name: str = properties["name"].decode()
        self.architecture: int = 10 * properties["major"] + properties["minor"]  # 90 is sm_90.
        self.processors: int = properties["multiProcessorCount"]
        self.max_shared_bytes: int = properties["sharedMemPerBlockOptin"]
        # Held while calls that share scratch memory are put on a stream.
        self.lock = fork_safe_lock()
        self.capture_lock = fork_safe_lock()  # Taken after `lock`, if both are.
        self.errors = ErrorFlag(self.synchronize)
        self.memory = Memory(self)
        self.in_flight = InFlight()
        self.trust = Trust(self)

    @functools.cached_property
    def cublas(self) -> Cublas:
        return Cublas(self)

    @property
    def has_mma(self) -> bool:
        """Whether its tensor cores take TF32 and bfloat16, and the instructions of mma.cuh."""
        return self.architecture >= 80

    def synchronize(self) -> None:
        """Wait for the device, but not while any thread captures a graph: both would fail."""
        with self.capture_lock:
            self._synchronize()

    def is_capturing(self) -> bool:
        """Tell whether the current stream is recording a graph. The default one never is."""
        stream = self._current_stream()
        return bool(stream.ptr and stream.is_capturing())

    def stream_key(self) -> Hashable:
        """Return what tells the current stream from every other."""
        handle: int = self._current_stream().ptr
        return (handle, threading.get_ident()) if handle == _PER_THREAD_STREAM else handle
