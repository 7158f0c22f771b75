"""From the spans of stopped sessions to events, and to sums by Module."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterable, Iterator, Sequence

from autograd_core._sites import Place
from autograd_core.backends.base import Backend, Mark
from autograd_core.profiler._events import (
    COSTS,
    DeviceWork,
    EventList,
    FunctionEvent,
    Interval,
    ModuleAvg,
)
from autograd_core.profiler._session import Session
from autograd_core.profiler._spans import Kind, Span

NO_MODULE = "(no Module)"


class Results:
    """What some sessions collected. It is worked out on first use, since that takes a while."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self.sessions, self.origin = sessions, sessions[0].start

    def microseconds(self, time: int) -> float:
        return max(time - self.origin, 0) / 1000

    @functools.cached_property
    def _spans(self) -> dict[Span, Session]:
        return {
            span: session
            for session in self.sessions
            for span in session.spans
            if not span.is_void and span.start <= session.end
        }

    @functools.cached_property
    def _paths(self) -> dict[Place, str]:
        sites = (site for span in self._spans for site in (*span.sites, *span.riders))
        return _paths_of(site.place for site in sites)

    @functools.cached_property
    def _events(self) -> dict[Span, FunctionEvent]:
        events: dict[Span, FunctionEvent] = {}
        for span, session in self._spans.items():
            events[span] = event = self._event(span, session)
            parent = span.parent
            while parent is not None and parent.is_async:
                parent = parent.parent
            if parent in events and not span.is_async:
                event.cpu_parent, event._is_top_level = events[parent], False
                events[parent].cpu_children.append(event)
        for event in reversed(events.values()):
            if (outer := event.cpu_parent) is not None:
                outer.self_cpu_time_total -= event.cpu_time_total
                outer.device_time_total += event.device_time_total
                outer.cpu_memory_usage += event.cpu_memory_usage
                outer.device_memory_usage += event.device_memory_usage
        return events

    def _event(self, span: Span, session: Session) -> FunctionEvent:
        end = min(span.end or session.end, session.end)
        start = min(span.start, end)  # Its thread may only now have begun the call.
        event = FunctionEvent(span.name, count=1, flops=span.flops, thread=span.track.thread)
        event.time_range = Interval(self.microseconds(start), self.microseconds(end))
        event.cpu_time_total = (end - start) / 1000
        event.self_cpu_time_total = 0 if span.is_async else event.cpu_time_total
        event.cpu_memory_usage = event.self_cpu_memory_usage = span.host_bytes
        event.device_memory_usage = event.self_device_memory_usage = span.device_bytes
        event.input_shapes, event.stack = list(span.shapes), list(span.stack)
        event.is_async, event._is_top_level = span.is_async, True
        event._kind, event._args = span.kind, span.args
        if session.options.with_modules:
            places = [site.place for site in (*span.sites, *span.riders) if site.place]
            event.modules = list(dict.fromkeys(map(self._paths.__getitem__, places)))
        if span.marks is not None:
            event._device_work = work = self._device_work(*span.marks, session)
            event.device_time_total = event.self_device_time_total = work.time_range.elapsed_us()
        return event

    def _device_work(
        self, backend: Backend, before: Mark, after: Mark, session: Session
    ) -> DeviceWork:
        after.wait()
        anchor, anchored_at = session.clocks.get(backend, (after, session.end))
        start = self.microseconds(anchored_at) - before.microseconds_to(anchor)
        times = Interval(start, start + before.microseconds_to(after))
        return DeviceWork(str(backend.device), before.queue, times)

    @functools.cached_property
    def events(self) -> EventList[FunctionEvent]:
        return EventList(self._events.values())

    def thread_names(self) -> dict[int, str]:
        return {span.track.thread: span.track.name for span in self._spans}

    def live_memory(self) -> Iterator[tuple[float, str, int]]:
        """Yield a time, a device and the bytes that are alive on it from then on."""
        for session in self.sessions:
            live = collections.Counter[str]()
            changes = session.ledger.changes if session.ledger else []
            for time, device, nbytes in changes:
                live[device] += nbytes
                yield self.microseconds(max(time, session.start)), device, live[device]

    def by_module(self) -> EventList[ModuleAvg]:
        rows = {path: ModuleAvg(path, type_name=place.kind) for place, path in self._paths.items()}
        outside = ModuleAvg(NO_MODULE, _is_top_level=True)
        for span, event in self._events.items():
            costs = {name: getattr(event, f"self_{name}") for name in COSTS}
            if len(span.sites) > 1:  # Only loops are shared, and they allocate nothing.
                costs = {name: cost and cost / len(span.sites) for name, cost in costs.items()}
            worked: set[ModuleAvg] = set()
            for site in span.sites:
                lineage = [rows[self._paths[each]] for each in _lineage(site.place)] or [outside]
                lineage[-1]._is_top_level = True
                _charge(lineage, costs, site.is_backward)
                worked.update(lineage)
            for row in worked:
                row.flops += event.flops
            for site in span.riders:
                worked.update(rows[self._paths[each]] for each in _lineage(site.place))
            for row in worked:
                row.count += span.kind is Kind.OP
        return EventList([*rows.values(), outside] if outside.cpu_time_total else rows.values())


def _charge(lineage: Sequence[ModuleAvg], costs: dict[str, float], is_backward: bool) -> None:
    for name, cost in costs.items():
        if cost:
            names = [name, f"backward_{name}"] if is_backward and "time" in name else [name]
            charged = [(row, each) for row in lineage for each in names]
            for row, attribute in (*charged, (lineage[0], f"self_{name}")):
                setattr(row, attribute, getattr(row, attribute) + cost)


def _lineage(place: Place | None) -> Iterator[Place]:
    while place is not None:
        yield place
        place = place.parent


def _paths_of(places: Iterable[Place | None]) -> dict[Place, str]:
    """Name places as `named_modules` does, parents first. An outermost one goes by its class.

    Paths begin with that if several of those have children, as a generator and a critic do, or if
    a child is named as one of them is.
    """
    ordered = dict.fromkeys(
        each for place in dict.fromkeys(places) for each in reversed(list(_lineage(place)))
    )
    parents = {id(p.parent.module) for p in ordered if p.parent and not p.parent.parent}
    children = {p.name for p in ordered if p.parent and not p.parent.parent}
    is_clear = len(parents) == 1 and children.isdisjoint(p.kind for p in ordered if not p.parent)
    namesakes = collections.Counter[str]()
    roots: dict[int, str] = {}
    paths: dict[Place, str] = {}
    for place in ordered:
        if place.parent is not None:
            is_bare = place.parent.parent is None and is_clear
            paths[place] = place.name if is_bare else f"{paths[place.parent]}.{place.name}"
            continue
        if id(place.module) not in roots:
            namesakes[place.kind] += 1
            count = namesakes[place.kind]
            roots[id(place.module)] = place.kind if count == 1 else f"{place.kind}#{count}"
        paths[place] = roots[id(place.module)]
    return paths
