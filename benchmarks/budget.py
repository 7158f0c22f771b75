"""Sharing a limited time among workloads."""

from __future__ import annotations

from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

from autograd_core.benchmarks.workloads import LARGE

_LARGE_WEIGHT = 4
_TO_GET_READY = 0.8  # Of a workload's share.
_OUR_SHARES = 3  # Ours may run into the time of later workloads, but one hang must not take it all.


class Deadlines(NamedTuple):
    """By `perf_counter`: when peers and our own contenders must be ready, and when all ends."""

    peers: float
    ours: float
    end: float


class Budget:
    """What one workload leaves unused goes to those after it."""

    def __init__(self, seconds: float) -> None:
        self._end = perf_counter() + seconds

    def deadlines(self, remaining: Sequence[str]) -> Deadlines | None:
        """Return those of the first of these workloads, or None if no time is left."""
        now = perf_counter()
        if now >= self._end:
            return None
        weights = [_LARGE_WEIGHT if name in LARGE else 1 for name in remaining]
        share = (self._end - now) * weights[0] / sum(weights)
        ours = min(_OUR_SHARES * share, self._end - now)
        return Deadlines(now + _TO_GET_READY * share, now + _TO_GET_READY * ours, now + ours)
