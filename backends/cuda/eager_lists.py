"""Eager calls of the ops that work in place on lists of arrays, as an optimizer's update does."""

from __future__ import annotations

import functools
import itertools
import operator
import weakref
from typing import Any

import cupy

from autograd_core.backends.cuda.card import Card
from autograd_core.backends.cuda.eager import Described, Varying, form_of
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.placeholders import PLANNER

_device_of, _address_of = operator.attrgetter("data.device_id"), operator.attrgetter("data.ptr")
_MAX_REMEMBERED = 1024


class ListKernel:
    """Checks what glue cannot see, and lets each float vary, so that a schedule never retraces.

    It declines arrays of other devices, and a first list whose arrays overlap: blocks would race.
    """

    def __init__(self, card: Card, call: Kernel, polls_errors: bool) -> None:
        self._card, self._call, self._polls_errors = card, call, polls_errors

    def __call__(self, *args: Any) -> Any:
        if PLANNER.get() is not None:  # A plan's guards keep its buffers apart.
            return self._call(*args)
        if self._polls_errors:
            self._card.errors.poll()
        given = list(args)
        for place, arg in enumerate(args):
            if type(arg) is float:
                given[place] = Varying(arg)
            elif type(arg) is list and arg:
                facts = _facts_about(arg)
                if facts is None or facts.devices != {self._card.index}:
                    return None
                if place == 0 and facts.overlap(arg):
                    return None
                given[place] = Described(arg, facts.form)
        return self._call(*given)


class _Facts:
    """What is worked out once for a list that comes again, as parameters and their state do."""

    def __init__(self, arrays: list[Array], references: list[weakref.ref[Array]]) -> None:
        self._references = references
        self._overlap: bool | None = None
        self.devices = set(map(_device_of, arrays))
        self.form = _token_for(form_of(arrays, []))

    def overlap(self, arrays: list[Array]) -> bool:
        if self._overlap is None:
            spans = sorted(zip(map(_address_of, arrays), [x.nbytes for x in arrays], strict=True))
            pairs = itertools.pairwise(spans)
            self._overlap = any(start + size > later for (start, size), (later, _) in pairs)
        return self._overlap


# By the ids of the weak references that each holds. Unlike an array's id, these are not used again.
_remembered: dict[tuple[int, ...], _Facts] = {}


def _facts_about(arrays: list[Array]) -> _Facts | None:
    if set(map(type, arrays)) != {cupy.ndarray}:
        return None
    references = list(map(weakref.ref, arrays))
    key = tuple(map(id, references))
    facts = _remembered.get(key)
    if facts is None:
        if len(_remembered) >= _MAX_REMEMBERED:
            _remembered.clear()
        forget = weakref.ref(arrays[0], functools.partial(_remembered.pop, key))
        facts = _remembered[key] = _Facts(arrays, [*references, forget])
    return facts


@functools.lru_cache(maxsize=_MAX_REMEMBERED)
def _token_for(form: tuple[Any, ...]) -> object:
    """Return what stands for a form, and takes no time to hash."""
    return object()
