"""Ranges that the user names."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

from autograd_core._sites import Instrument, Profiling, here
from autograd_core._state import state
from autograd_core.profiler._spans import Span

F = TypeVar("F", bound=Callable[..., Any])


class record_function(Instrument):
    """Name a block or a function in a profile. `args` is text that the trace shows with it.

    Inside a compiled function it marks the steps of the plan that come from the block.
    """

    def __init__(self, name: str, args: str | None = None) -> None:
        if not isinstance(name, str) or not isinstance(args, str | None):
            raise TypeError(
                f"record_function: name and args must be text, but got {name!r} and {args!r}; "
                'write record_function("name").'
            )
        self.name, self.args = name, args
        self._entries: list[tuple[int, Span | None]] = []  # With their threads.

    def __enter__(self) -> Self:
        if state.recorder is not None:
            here.site = here.site._replace(labels=(*here.site.labels, self.name))
        session = Profiling.session
        span = session.enter_label(self.name) if session else None
        if span and self.args is not None:
            span.args = self.args
        self._entries.append((threading.get_ident(), span))
        return self

    def __exit__(self, *_: object) -> None:
        own = [each for each in self._entries if each[0] == threading.get_ident()]
        entry = (own or self._entries)[-1]  # A generator may be resumed by another thread.
        self._entries.remove(entry)
        if entry[1]:
            entry[1].close()
        if state.recorder is not None and self.name in (labels := here.site.labels):
            last = len(labels) - 1 - labels[::-1].index(self.name)
            here.site = here.site._replace(labels=labels[:last] + labels[last + 1 :])

    def __call__(self, function: F) -> F:
        name, text = self.name, self.args

        @functools.wraps(function)
        def labelled(*args: Any, **kwargs: Any) -> Any:
            with record_function(name, text):
                return function(*args, **kwargs)

        return cast(F, labelled)
