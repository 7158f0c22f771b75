"""One stretch of collection. The core reports to it through `Profiling.session`."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any, NamedTuple

from autograd_core._sites import Profiling, Site, Twins, follow, here, unfollow
from autograd_core.backends.base import Backend, Mark
from autograd_core.backends.devices import watching_backends
from autograd_core.profiler._flops import flops_of
from autograd_core.profiler._kernels import observed
from autograd_core.profiler._memory import Ledger
from autograd_core.profiler._replay import Replay
from autograd_core.profiler._spans import Kind, Span, Track, now

if TYPE_CHECKING:
    from autograd_core.autograd._tape import Node
    from autograd_core.backends.planning import Table
    from autograd_core.compiler._program import Program

MAX_EVENTS = 1_000_000
MAX_FRAMES, MAX_SHAPES = 32, 16
_OWN_PACKAGE = f"{__name__.partition('.')[0]}."


class Options(NamedTuple):
    times_devices: bool
    record_shapes: bool
    profile_memory: bool
    with_stack: bool
    with_flops: bool
    with_modules: bool


class _Tracks(threading.local):
    def __init__(self) -> None:
        self.own = Track()


class Session:
    def __init__(self, options: Options, room: int) -> None:
        self.options, self._room = options, room
        self.spans: list[Span] = []
        self.ledger = Ledger() if options.profile_memory else None
        self.is_full = False
        self.clocks: dict[Backend, tuple[Mark, int]] = {}  # A mark, and the host's time at it.
        self._timed: set[Backend] = set()
        self._tracks = _Tracks()
        self._undo = undo = contextlib.ExitStack()
        if self.ledger:
            self.ledger.survey()
            undo.callback(self.ledger.close)
        backends = undo.enter_context(contextlib.ExitStack())
        undo.enter_context(watching_backends(lambda each: backends.enter_context(observed(each))))
        follow(self)
        undo.callback(unfollow, self)
        self.start = self.end = now()
        Profiling.session = self

    def stop(self) -> None:
        if Profiling.session is self:
            Profiling.session = None
        self.end = now()
        self._undo.close()

    def read_clocks(self) -> None:
        """Wait for each device that was timed, to find a moment that its clock shares with ours."""
        for backend in list(self._timed):
            if mark := backend.mark():
                mark.wait()
                self.clocks[backend] = mark, now()

    def open(self, kind: Kind, name: str, *sites: Site, riders: Sequence[Site] = ()) -> Span | None:
        """Begin a span. Its sites are final, as another thread may read it before it closes."""
        track = self._tracks.own
        if track.is_muted or self.is_full:
            return None
        if len(self.spans) >= self._room:
            self.is_full = True
            if self.ledger:
                self.ledger.close()
            return None
        stack = _user_stack() if self.options.with_stack else None
        span = Span(kind, name, sites or (here.site,), track)
        if riders:
            span.riders = riders
        if stack:
            span.stack = stack
        self.spans.append(span)
        return span

    # What the core reports

    def enter_label(self, name: str) -> Span | None:
        return self.open(Kind.LABEL, name)

    def enter_module(self) -> Span | None:
        site = here.site
        if site.place is None or not self.options.with_modules:
            return None
        return self.open(Kind.MODULE, f"nn.Module: {site.place.kind}", site)

    def enter_node(self, node: Node) -> Span | None:
        return self.open(Kind.NODE, node.name())

    @contextlib.contextmanager
    def compiling(self, site: Site) -> Iterator[None]:
        span = self.open(Kind.PLAN, "compile: record", site)
        if span is None:
            yield
            return
        span.track.is_muted = True
        try:
            yield
        finally:
            span.track.is_muted = False
            span.close()
            if self.ledger:  # The call may have made an optimizer's state.
                self.ledger.survey()

    def kernel(
        self,
        backend: Backend,
        name: str,
        run: Callable[..., Any],
        args: Sequence[Any],
        skip: int,
        may_decline: bool,
    ) -> Any:
        """Call a backend. The operands begin after `skip` arguments."""
        span = self.open(Kind.OP, name)
        if span is None:
            return run(*args)
        result = self.time(span, backend, run, args)
        if may_decline and (result is None or result is False):
            span.is_void = True
            return None
        self.describe(span, name, args[skip:])
        if self.ledger:
            self.ledger.charge(span, backend, result, args)
        return result

    def time(
        self, span: Span, backend: Backend | None, run: Callable[..., Any], args: Sequence[Any]
    ) -> Any:
        """Fill an open span with a call, whose own calls are not shown, and close it."""
        track = span.track
        track.is_muted = True
        try:
            before = backend.mark() if backend and self.options.times_devices else None
            span.start = now()
            result = run(*args)
            if backend and before and (after := backend.mark()):
                span.marks = backend, before, after
                self._timed.add(backend)
            return result
        finally:
            span.close()
            track.is_muted = False

    def replay(self, program: Program, table: Table, fresh: list[Any], twins: Twins) -> None:
        """Run a plan step by step. `fresh` are the arrays that it has been given for results."""
        replay, whole = Replay(self, program, table, twins), self.open(Kind.PLAN, "compile: replay")
        try:
            if whole and self.ledger and program.backend:
                self.ledger.charge(whole, program.backend, fresh, ())
                self.ledger.charge_arena(whole, program.backend, table[-1])
            program.run_stepwise(table, replay.perform)
        finally:
            replay.label(())
            if whole:
                whole.close()

    def describe(self, span: Span, kernel: str, operands: Sequence[Any]) -> None:
        if self.options.record_shapes:
            span.shapes = _shapes_in(operands)
        if self.options.with_flops:
            span.flops = flops_of(kernel, operands)


def _shapes_in(args: Sequence[Any]) -> list[list[int]]:
    """Return the shapes of the arrays among some arguments, and in lists of them."""
    flat = [each for arg in args for each in (arg if type(arg) is list else [arg])]
    shapes = [getattr(each, "shape", None) for each in flat]
    return [list(shape) for shape in shapes if type(shape) is tuple][:MAX_SHAPES]


def _user_stack() -> list[str]:
    lines: list[str] = []
    frame: FrameType | None = sys._getframe()
    while frame is not None and len(lines) < MAX_FRAMES:
        if not frame.f_globals.get("__name__", "").startswith(_OWN_PACKAGE):
            lines.append(_line(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name))
        frame = frame.f_back
    return lines


@functools.lru_cache(maxsize=4096)  # So that events share their strings.
def _line(file: str, number: int, function: str) -> str:
    return f"{file}({number}): {function}"


def _stop_in_child() -> None:
    """Nobody would read what a forked worker collects."""
    if Profiling.session is not None:
        Profiling.session.stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stop_in_child)
