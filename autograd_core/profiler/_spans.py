"""What is written down while a profiler runs: stretches of time, nested on their threads."""

from __future__ import annotations

import enum
import functools
import threading
import time
from collections.abc import Sequence

from autograd_core._sites import Site
from autograd_core.backends.base import Backend, Mark

# Through `partial`, `compile` does not take it for a clock that the recorded function reads.
now = functools.partial(time.perf_counter_ns)


class Kind(enum.Enum):
    """The values are the categories in a trace."""

    OP = "cpu_op"  # A backend's kernel, or a step of a plan.
    NODE = "backward"
    PLAN = "compile"
    MODULE = "module"
    LABEL = "user_annotation"


class Track:
    """One thread's open spans."""

    def __init__(self) -> None:
        self.thread, self.name = threading.get_native_id(), threading.current_thread().name
        self.open: list[Span] = []
        self.is_muted = False  # Inside an event whose parts are not shown.


class Span:
    """Opens when it is made. Most spans have few details, so the class holds their defaults."""

    end = 0
    is_async = False  # Whether it overlaps others without nesting, and so is nobody's parent.
    is_void = False  # A call that the kernel declined.
    sites: Sequence[Site]  # They share its time equally.
    riders: Sequence[Site] = ()  # Whose work is fused into it, and costs little.
    shapes: Sequence[Sequence[int]] = ()
    stack: Sequence[str] = ()
    args: str | None = None
    flops = host_bytes = device_bytes = 0
    marks: tuple[Backend, Mark, Mark] | None = None

    def __init__(self, kind: Kind, name: str, sites: Sequence[Site], track: Track) -> None:
        self.kind, self.name, self.sites, self.track = kind, name, sites, track
        self.parent = track.open[-1] if track.open else None
        track.open.append(self)
        self.start = now()

    def close(self) -> None:
        self.end, spans = now(), self.track.open
        if spans and spans[-1] is self:
            spans.pop()
        elif self.kind is Kind.LABEL:  # As in a generator, which is left and resumed.
            self._detach()
        else:
            while spans[-1] is not self:
                spans[-1]._detach()
            spans.pop()

    def _detach(self) -> None:
        if not self.is_async:
            self.is_async = True
            self.track.open.remove(self)
