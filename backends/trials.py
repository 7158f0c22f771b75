"""Private devices, on which fast kernels are compared with the generic path."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from autograd_core.backends import devices

if TYPE_CHECKING:
    from autograd_core.backends.base import Backend
    from autograd_core.backends.planning import Planner

LOOPS, PLANS = "loops", "plans"
"""The names under which generated loops, and the replay of a compiled plan, are compared."""


class Trial:
    """A twin of a device that shares none of its state, and runs only the admitted fast kernels.

    So a wrong result has one suspect, and the device's own users see nothing of it.
    """

    backend: Backend
    names: Collection[str]  # Of the ops that have fast kernels.
    takes_many_dtypes = True  # Or else only float32, and int64 as indices.
    compares_everything = False  # Or else only the ops that `names` lists.
    routes: Collection[str] = ()  # Between which the glue of some ops chooses.

    def __init__(self) -> None:
        self.admitted: Collection[str] = ()
        self.route: str | None = None
        self._reached: set[str] = set()
        self._declined: set[str] = set()

    @contextlib.contextmanager
    def admitting(self, names: Collection[str], route: str | None = None) -> Iterator[None]:
        self.admitted, self.route, self._reached, self._declined = names, route, set(), set()
        try:
            yield
        finally:
            self.admitted = ()

    def build_ahead(self, rehearse: Callable[[], None]) -> None:
        """If it saves time, call a function only to learn its kernels, and build them all at once.

        Its results and its errors then mean nothing.
        """

    def note(self, name: str, was_taken: bool) -> None:
        """Record whether the fast kernels of an op took a call."""
        (self._reached if was_taken else self._declined).add(name)

    def has_reached(self, name: str) -> bool:
        """Tell whether an op's kernels ran: for a fused op, both forward and backward."""
        is_partial = name in self._declined and name in self.backend.fused
        return name in self._reached and not is_partial

    def is_inconclusive(self, error: Exception) -> bool:
        """Tell whether an error says nothing of a kernel."""
        return isinstance(error, MemoryError | RecursionError | OSError | Warning)

    def watched(self, planner: Planner | None) -> Planner | None:
        """Return the planner, if plans are admitted, and note whether it comes to make one."""
        if planner is None or PLANS not in self.admitted:
            return None
        make_runner = planner.runner

        def runner(*args: Any) -> Any:
            made = make_runner(*args)
            self.note(PLANS, True)
            return made

        planner.runner = runner  # type: ignore[method-assign, assignment]
        return planner


def make_private(backend: Backend, kind: str) -> Backend:
    """Move a new backend to a device of its own, whose name no user is offered."""
    devices.register(f"_{kind}", lambda index: _private[kind, index])
    backend.device = devices.device(f"_{kind}", backend.device.index)
    return _private.setdefault((kind, backend.device.index), backend)


_private: dict[tuple[str, int | None], Backend] = {}


@functools.cache
def reference() -> Backend:
    """Return the generic path: NumPy, with every fused op left to its composite."""
    from autograd_core.backends.cpu.backend import NumPyBackend

    backend = NumPyBackend(devices.device("cpu"))
    backend.fused.clear()
    return make_private(backend, "reference")


class Exam(NamedTuple):
    """The comparison of one op, in one dtype, before its first use."""

    key: str  # Tells it from any other.
    find_fault: Callable[[Trial], str | None]


class Examiner:
    """The probes are written in Tensor ops, so the layers above put theirs here."""

    exam_for: Callable[[str, str], Exam | None] = staticmethod(lambda name, dtype_name: None)
