"""Which Module the running code belongs to. It is followed only while somebody asks.

The profiler asks, and so does `compile` while it records, since a plan may be profiled later.
"""

from __future__ import annotations

import collections
import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from autograd_core.autograd import _tape
from autograd_core.backends.locks import fork_safe_lock

if TYPE_CHECKING:
    from autograd_core.profiler._session import Session

T = TypeVar("T")

Twins: TypeAlias = Mapping[int, "weakref.ref[Any]"]
"""For the id of a `Place.module` in a plan, the Module that has its part in one replay."""


class Place:
    """A Module, and its name in the one that it was called within. It keeps neither alive."""

    __slots__ = ("kind", "module", "name", "parent")

    def __init__(self, parent: Place | None, name: str, kind: str, module: weakref.ref[Any]):
        self.parent, self.name, self.kind, self.module = parent, name, kind, module

    @classmethod
    def of(cls, module: Any, caller: Place | None) -> Place:
        kind = type(module).__name__
        found = caller and caller._search(vars(module))
        return found or cls(caller, kind, kind, weakref.ref(module))

    def _search(self, members: dict[str, Any]) -> Place | None:
        """Find a descendant by its `__dict__`, which a compiled Module shares with the original."""
        pending, seen = collections.deque([(self, self.module())]), set()
        while pending:
            place, holder = pending.popleft()
            children = getattr(holder, "_modules", {}).items()
            for name, child in children:
                if child is not None and vars(child) is members:
                    return place._child(name, child)
            for name, child in children:  # A ModuleList is never called itself.
                if getattr(child, "_modules", None) and id(child) not in seen:
                    seen.add(id(child))
                    pending.append((place._child(name, child), child))
        return None

    def _child(self, name: str, module: Any) -> Place:
        return Place(self, name, type(module).__name__, weakref.ref(module))

    def replayed(self, caller: Place | None, twins: Twins, known: dict[Place, Place]) -> Place:
        """Return what a place in a plan means for one replay. `known` remembers the answers."""
        if self not in known:
            module = twins.get(id(self.module), self.module)
            if self.parent is not None:
                parent = self.parent.replayed(caller, twins, known)
                known[self] = Place(parent, self.name, self.kind, module)
            elif (alive := module()) is not None:
                known[self] = Place.of(alive, caller)
            else:
                known[self] = Place(caller, self.name, self.kind, module)
        return known[self]


class Site(NamedTuple):
    """Where an op comes from. In backward, the place is that of the forward op."""

    place: Place | None = None
    is_backward: bool = False
    labels: tuple[str, ...] = ()  # Of `record_function`, outermost first. Only plans keep them.


NOWHERE = Site()


class _Here(threading.local):
    site = NOWHERE


class Instrument:
    """Its state changes no result, so that guards need not follow it."""


class Profiling:
    session: Session | None = None


here = _Here()
FOLLOWERS: list[object] = []
"""Who asks. A Module call, a backward pass and a replay each test that this is empty."""
SURVEYING = fork_safe_lock()
"""Held while a profiler refers to every tensor, which keeps alive those that others let go."""
_lock = fork_safe_lock()


def follow(follower: object) -> None:
    with _lock:
        FOLLOWERS.append(follower)
        _tape.trace_nodes("place", lambda: here.site.place)


def unfollow(follower: object) -> None:
    with _lock:
        FOLLOWERS.remove(follower)
        if not FOLLOWERS:
            _tape.trace_nodes("place", None)


@contextlib.contextmanager
def compiling() -> Iterator[None]:
    """Follow a recording from its start. To a profiler, it and its planning are one event."""
    outer, here.site, session = here.site, NOWHERE, Profiling.session
    follow(here)
    try:
        with session.compiling(outer) if session else contextlib.nullcontext():
            yield
    finally:
        unfollow(here)
        here.site = outer


def in_module(module: Any, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    """Call a function as a Module's forward."""
    outer, session = here.site, Profiling.session
    here.site = Site(Place.of(module, outer.place), outer.is_backward, outer.labels)
    span = session and session.enter_module()
    try:
        return function(*args, **kwargs)
    finally:
        here.site = outer
        if span:
            span.close()


def in_node(node: _tape.Node, function: Callable[..., T], /, *args: Any) -> T:
    """Call a function as a node's backward."""
    outer, session = here.site, Profiling.session
    here.site = Site(getattr(node.rank, "place", None), True, outer.labels)
    span = session and session.enter_node(node)
    try:
        return function(*args)
    finally:
        here.site = outer
        if span:
            span.close()
