"""Eager calls of the ops that work in place on lists of arrays, as an optimizer's update does."""

from __future__ import annotations

import itertools
import operator
from typing import Any

import cupy

from autograd_core.backends.cuda.card import Card
from autograd_core.backends.cuda.eager import Varying
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.placeholders import PLANNER

_device_of, _address_of = operator.attrgetter("data.device_id"), operator.attrgetter("data.ptr")


class ListKernel:
    """Checks what glue cannot see, and lets each float vary, so that a schedule never retraces.

    It declines arrays of other devices, and a first list whose arrays overlap: blocks would race.
    """

    def __init__(self, card: Card, call: Kernel, polls_errors: bool) -> None:
        self._card, self._call, self._polls_errors = card, call, polls_errors

    def __call__(self, *args: Any) -> Any:
        if PLANNER.get() is not None:  # A plan's guards have made these checks.
            return self._call(*args)
        if self._polls_errors:
            self._card.errors.poll()
        listed = list(itertools.chain(*[arg for arg in args if type(arg) is list]))
        if not self._are_here(listed) or _overlap(args[0]):
            return None
        return self._call(*[Varying(arg) if type(arg) is float else arg for arg in args])

    def _are_here(self, arrays: list[Array]) -> bool:
        are_cupy = set(map(type, arrays)) == {cupy.ndarray}
        return are_cupy and set(map(_device_of, arrays)) == {self._card.index}


def _overlap(arrays: list[Array]) -> bool:
    spans = sorted(zip(map(_address_of, arrays), [each.nbytes for each in arrays], strict=True))
    return any(start + size > later for (start, size), (later, _) in itertools.pairwise(spans))
