"""Noticing what a call does outside tensors and reachable state: clocks, files, random numbers."""

from __future__ import annotations

import contextlib
import gc
import pickle
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FrameType
from typing import Any

from autograd_core.compiler._refusal import is_library

_CLOCK, _OUTSIDE = "it reads a clock", "it prints, or uses a file or the operating system"
_HOST_RANDOM = "it draws from Python's or NumPy's random numbers; use rand() and its kin"
_BY_MODULE = {
    "time": _CLOCK,
    **dict.fromkeys(["posix", "nt", "io", "_io", "_socket", "select"], _OUTSIDE),
    "_random": _HOST_RANDOM,
}
_BY_NAME = {
    **dict.fromkeys(["print", "input", "open", "breakpoint"], _OUTSIDE),
    **dict.fromkeys(["datetime.now", "datetime.utcnow", "datetime.today", "date.today"], _CLOCK),
    **dict.fromkeys(
        ["eval", "exec", "globals"], "it runs code or reads globals by a computed name"
    ),
    **dict.fromkeys(["start_new_thread", "start_joinable_thread"], "it starts a thread"),
    "urandom": _HOST_RANDOM,
}
_HARMLESS = frozenset({"fspath", "getpid"})
# What these do on first use is no part of the call.
_EXCUSED = ("importlib", "autograd_core.backends", "warnings", "_py_warnings")


@contextlib.contextmanager
def watching_calls(refuse: Callable[[str], None], ran: set[CodeType]) -> Iterator[None]:
    """Report the built-in functions that a replay would have had to call.

    The user's own functions that run are added to `ran`.
    """

    def on_event(frame: FrameType, event: str, function: Any) -> None:
        if event == "c_call" and (reason := _objection(function)) and not _is_excused(frame):
            refuse(reason)
        elif event == "call" and not is_library(frame.f_globals.get("__name__")):
            if frame.f_code in ran or _is_excused(frame):
                return
            ran.add(frame.f_code)

    outer, was_collecting = sys.getprofile(), gc.isenabled()
    gc.disable()  # Its callbacks and finalizers are no part of the call.
    sys.setprofile(on_event)
    try:
        yield
    finally:
        sys.setprofile(outer if callable(outer) else None)
        if was_collecting:
            gc.enable()
        if outer is not None and not callable(outer):
            outer.enable()  # cProfile, whose hook is not Python's to put back.


def _objection(function: Any) -> str | None:
    name = function.__qualname__
    if name in _BY_NAME or name in _HARMLESS:
        return _BY_NAME.get(name)
    module = function.__module__
    if module is None:  # A method, perhaps of a subclass.
        kinds = type(function.__self__).__mro__
        module = next((k for k in kinds if function.__name__ in vars(k)), object).__module__
    return _BY_MODULE.get(module)


def _is_excused(frame: FrameType | None) -> bool:
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.startswith(_EXCUSED):
            return True
        if module == "autograd_core.compiler._recording":
            return False
        frame = frame.f_back
    return False


class HostRandomness:
    """The states of Python's and NumPy's generators, whose methods a profiler does not all see."""

    reason = _HOST_RANDOM

    def __init__(self, generators: Sequence[Any]) -> None:
        self._generators = generators
        self._before = self._states()

    def was_used(self) -> bool:
        return self._states() != self._before

    def _states(self) -> list[Any]:
        import numpy.random  # Now, or a first use would not be seen.

        own = [each for each in self._generators if not isinstance(each, random.SystemRandom)]
        return [pickle.dumps(each) for each in (random.getstate(), numpy.random.get_state(), *own)]
