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

from autograd_core._sites import NOWHERE, Place, Profiling, Site, Twins, follow, here, unfollow
from autograd_core.backends.base import Backend
from autograd_core.backends.devices import watching_backends
from autograd_core.profiler._flops import flops_of
from autograd_core.profiler._kernels import observed
from autograd_core.profiler._memory import Ledger
from autograd_core.profiler._spans import Kind, Span, Track, now

if TYPE_CHECKING:
    from autograd_core.autograd._tape import Node
    from autograd_core.backends.planning import Table
    from autograd_core.compiler._program import Program
    from autograd_core.compiler._steps import Step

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

    def _open(self, kind: Kind, name: str, site: Site) -> Span | None:
        track = self._tracks.own
        if track.is_muted or self.is_full:
            return None
        if len(self.spans) >= self._room:
            self.is_full = True
            if self.ledger:
                self.ledger.close()
            return None
        stack = _user_stack() if self.options.with_stack else None
        span = Span(kind, name, site, track)
        if stack:
            span.stack = stack
        self.spans.append(span)
        return span

    # What the core reports

    def enter_label(self, name: str) -> Span | None:
        return self._open(Kind.LABEL, name, here.site)

    def enter_module(self) -> Span | None:
        site = here.site
        if site.place is None or not self.options.with_modules:
            return None
        return self._open(Kind.MODULE, f"nn.Module: {site.place.kind}", site)

    def enter_node(self, node: Node) -> Span | None:
        return self._open(Kind.NODE, node.name(), here.site)

    @contextlib.contextmanager
    def compiling(self, site: Site) -> Iterator[None]:
        span = self._open(Kind.PLAN, "compile: record", site)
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
        span = self._open(Kind.OP, name, here.site)
        if span is None:
            return run(*args)
        result, options = self._time(span, backend, run, args), self.options
        if may_decline and (result is None or result is False):
            span.is_void = True
            return None
        if options.record_shapes:
            span.shapes = _shapes_in(args[skip:])
        if options.with_flops:
            span.flops = flops_of(name, args[skip:])
        if self.ledger:
            self.ledger.charge(span, backend, result, args)
        return result

    def _time(
        self, span: Span, backend: Backend | None, run: Callable[..., Any], args: Sequence[Any]
    ) -> Any:
        track = span.track
        track.is_muted = True
        try:
            before = backend.mark() if backend and self.options.times_devices else None
            span.start = now()
            result = run(*args)
            if backend and before and (after := backend.mark()):
                span.marks = backend, before, after
            return result
        finally:
            span.close()
            track.is_muted = False

    def replay(self, program: Program, table: Table, fresh: list[Any], twins: Twins) -> None:
        """Run a plan step by step. `fresh` are the arrays that it has been given for results."""
        caller, places = here.site, dict[Place, Place]()
        ranges: list[tuple[str, Span | None]] = []  # The `record_function`s that it has recorded.

        @functools.cache
        def replayed(site: Site) -> Site:
            place = site.place and site.place.replayed(caller.place, twins, places)
            return Site(place or caller.place, site.is_backward or caller.is_backward)

        def perform(step: Step, run: Callable[[], Any]) -> Any:
            recorded = [node.site for node in step.nodes] or [NOWHERE]
            if step.nodes and (ranges or recorded[0].labels):
                self._change_ranges(ranges, recorded[0].labels)
            span = self._open(Kind.OP, step.label, caller)
            if span is None:
                return run()
            sites = list(dict.fromkeys(map(replayed, recorded)))
            sharing = 1 if step.nodes and step.nodes[0].kind == "matmul" else len(sites)
            span.sites, span.riders = sites[:sharing], sites[sharing:]
            backend = step.nodes[0].backend if step.nodes else program.backend
            result = self._time(span, backend, run, ())
            self._describe_step(span, step, table)
            return result

        whole = self._open(Kind.PLAN, "compile: replay", caller)
        if whole and self.ledger and program.backend:
            self.ledger.charge(whole, program.backend, fresh, ())
            self.ledger.charge_arena(whole, program.backend, table[-1])
        try:
            program.run_stepwise(table, perform)
        finally:
            self._change_ranges(ranges, ())
            if whole:
                whole.close()

    def _change_ranges(self, ranges: list[tuple[str, Span | None]], labels: Sequence[str]) -> None:
        while [name for name, _ in ranges] != list(labels[: len(ranges)]):
            if span := ranges.pop()[1]:
                span.close()
        ranges += [(name, self.enter_label(name)) for name in labels[len(ranges) :]]

    def _describe_step(self, span: Span, step: Step, table: Table) -> None:
        if not step.nodes:
            return
        first = step.nodes[0]
        if self.options.record_shapes:
            span.shapes = _shapes_in(first.args)
        if self.options.with_flops:
            span.flops = flops_of(first.kind, first.args)
        if self.ledger and step.results:
            slots = [each.slot for each in step.results if each and each.slot is not None]
            self.ledger.charge(span, first.backend, [table[slot] for slot in slots], ())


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
