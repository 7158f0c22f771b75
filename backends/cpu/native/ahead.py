"""Building, on idle cores, the libraries that a model is about to need.

Nothing here runs unless a library is missing from the cache. The results reach the rest of the
process only through that cache, so a wrong guess or an abandoned build changes no number.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import signal
import subprocess
import threading
from collections import deque
from typing import Any

from autograd_core.backends.cpu import threads
from autograd_core.backends.cpu.native import build

_TRAINING = ("products", "softmax", "optimizers")
FOLLOWERS = {
    "random": ("elementwise", *_TRAINING),  # A model is being initialised.
    "products": _TRAINING,
    "convolution": ("winograd", "winograd_gradients", "filter_gradients", *_TRAINING),
    "batch_norm": ("reductions",),  # Such nets end in an average.
    "depthwise": ("convolution", "filter_gradients", *_TRAINING),
    "lookups": ("layer_norm", "attention", *_TRAINING),
    "layer_norm": ("attention", *_TRAINING),
    "attention": ("layer_norm", *_TRAINING, "copies", "reductions"),
    "recurrent": ("copies", *_TRAINING),
    "plan": ("copies",),
}
"""The libraries that usually come soon after each, the soonest first."""


def expect_after(name: str) -> None:
    """If this library has yet to be built, start on those that usually follow it."""
    if name in FOLLOWERS and not build.is_cached(build.Source(name)):
        cores = min(threads.get_num_threads(), threads.usable_cpus())
        if cores > 1:
            _builders().add([each for each in FOLLOWERS[name] if each != name], cores)


class _Builders:
    """Threads that each wait for one compiler at a time, and end when nothing is left to build."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: deque[str] = deque()
        self._threads: set[threading.Thread] = set()
        self._compilers: list[subprocess.Popen[bytes]] = []
        self._pauses = 0

    def add(self, names: list[str], most_threads: int) -> None:
        with self._lock:
            if self._pauses:
                return
            self._waiting = deque(dict.fromkeys([*names, *self._waiting]))
            for _ in range(min(most_threads - len(self._threads), len(self._waiting))):
                thread = threading.Thread(target=self._work, name="kernel builder", daemon=True)
                with contextlib.suppress(RuntimeError):  # The system has no thread to spare.
                    thread.start()
                    self._threads.add(thread)

    def pause(self) -> None:
        """Abandon all builds, and return once no thread, compiler or file lock is left."""
        with self._lock:
            self._pauses += 1
            self._waiting.clear()
            working = list(self._threads)
            for compiler in self._compilers:
                if compiler.returncode is None:
                    with contextlib.suppress(OSError):
                        os.killpg(compiler.pid, signal.SIGKILL)
        for thread in working:
            thread.join()

    def resume(self) -> None:
        with self._lock:
            self._pauses -= 1

    def _work(self) -> None:
        while name := self._next_name():
            # Whoever needs the library will meet the failure again, and report it.
            with contextlib.suppress(OSError, build.BuildError):
                build.build_unless_begun(build.Source(name), self._launch)

    def _next_name(self) -> str | None:
        with self._lock:
            if self._waiting:
                return self._waiting.popleft()
            self._threads.discard(threading.current_thread())
            return None

    def _launch(self, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._pauses:
                raise build.BuildError("the build was abandoned")
            # A group of its own, because a compiler is a driver with children.
            compiler = subprocess.Popen(command, process_group=0, **options)
            self._compilers.append(compiler)
            return compiler


@functools.cache
def _builders() -> _Builders:
    import filelock  # noqa: F401  Its own fork hooks must be registered first, to run after ours.

    builders = _Builders()
    atexit.register(builders.pause)
    # A child would inherit the file locks, but not the threads that release them.
    os.register_at_fork(
        before=builders.pause,
        after_in_parent=builders.resume,
        after_in_child=builders.__init__,  # type: ignore[misc]
    )
    return builders
