"""Giving each temporary buffer a place in one arena."""

from __future__ import annotations

import bisect
import collections
from collections.abc import Sequence

from autograd_core.backends.placeholders import Buffer
from autograd_core.compiler._steps import Step


def plan_memory(
    steps: Sequence[Step], slot: int, fresh_slots: set[int], alignment: int
) -> tuple[int, int]:
    """Place every buffer that has no slot. Return the arena's size, and what they add up to.

    `fresh_slots` hold arrays that are new for each replay, and are free until a step fills them.
    """
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}
    for time, step in enumerate(steps):
        for buffer in step.buffers:
            first.setdefault(buffer, time)
            last[buffer] = time
    total = sum(buffer.nbytes for buffer in first if buffer.slot is None)

    # A result may take the place of an operand that nothing reads afterwards.
    heirs: dict[Buffer, Buffer] = {}
    for time, step in reversed(list(enumerate(steps))):
        taken: set[Buffer] = set()
        for old, new in step.may_share:
            heir = heirs.get(new, new)
            is_open = heir.slot is None or heir.slot in fresh_slots
            ends_here = old.slot is None and last[old] == time == first[new]
            if ends_here and is_open and taken.isdisjoint((old, new)):
                taken.update((old, new))
                heirs[old] = heir
    for old, heir in heirs.items():
        first[heir] = min(first[heir], first[old])

    births, deaths = collections.defaultdict(list), collections.defaultdict(list)
    for buffer in first:
        if buffer.slot is None and buffer not in heirs:
            births[first[buffer]].append(buffer)
            deaths[last[buffer]].append(buffer)
    arena = _Arena()
    for time in range(len(steps)):
        for buffer in sorted(births[time], key=lambda each: -each.nbytes):
            buffer.slot, buffer.offset = slot, arena.take(_padded(buffer, alignment))
        for buffer in deaths[time]:
            arena.give_back(buffer.offset, _padded(buffer, alignment))
    for old, heir in heirs.items():
        old.slot, old.offset = heir.slot, heir.offset
    return arena.size, total


def _padded(buffer: Buffer, alignment: int) -> int:
    """Leave a line spare, since arrays a multiple of 4 KB apart would contend for cache sets."""
    return (-(-buffer.nbytes // alignment) + 1) * alignment


class _Arena:
    def __init__(self) -> None:
        self.size = 0
        self._gaps: list[tuple[int, int]] = []  # Starts and ends, in order.

    def take(self, size: int) -> int:
        """Return the start of the smallest gap that will do, or else grow."""
        gaps = self._gaps
        fitting = [(end - start, n) for n, (start, end) in enumerate(gaps) if end - start >= size]
        if not fitting:
            start = gaps.pop()[0] if gaps and gaps[-1][1] == self.size else self.size
            self.size = start + size
            return start
        place = min(fitting)[1]
        start, end = gaps[place]
        gaps[place : place + 1] = [(start + size, end)] if end - start > size else []
        return start

    def give_back(self, start: int, size: int) -> None:
        gaps, end = self._gaps, start + size
        place = bisect.bisect(gaps, (start, end))
        if place < len(gaps) and gaps[place][0] == end:
            end = gaps.pop(place)[1]
        if place and gaps[place - 1][1] == start:
            place -= 1
            start = gaps.pop(place)[0]
        gaps.insert(place, (start, end))
