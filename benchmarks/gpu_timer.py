"""Timing steps on a GPU by its own events, in any library with PyTorch's `cuda` module."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

# After its memory has moved, a compiled step captures its graph again on the second call.
_SETTLING_STEPS = 2
_MOST_KEPT_BYTES = 2 << 30
_SHORTEST_STEP_SECONDS = 1e-6


class GpuTimer:
    def __init__(self, cuda: Any, step: Callable[[], Any]) -> None:
        self._cuda, self._step = cuda, step
        self._step_seconds: float | None = None
        self.peak_bytes = 0
        cuda.empty_cache()  # What the first steps needed for tuning is not counted.

    def time_slot(self, seconds: float) -> float:
        """Take steps for about this long, and return the seconds for each.

        They are counted out beforehand, since the host may run far ahead of the device.
        """
        self._time(_SETTLING_STEPS)
        estimate = max(self._step_seconds or self._time(1), _SHORTEST_STEP_SECONDS)
        self._step_seconds = self._time(max(math.ceil(seconds / estimate), 1))
        # A graph's temporaries are reserved but not allocated, so only this is fair to all.
        reserved = self._cuda.memory_reserved()
        self.peak_bytes = max(self.peak_bytes, reserved)
        if reserved > _MOST_KEPT_BYTES:  # The contenders share one card.
            self._cuda.empty_cache()
        return self._step_seconds

    def _time(self, steps: int) -> float:
        step = self._step
        start, end = (self._cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(steps):
            step()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1000 / steps
