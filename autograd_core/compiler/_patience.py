"""When to stop recording a function whose calls cannot be reused, and when to try again."""

from __future__ import annotations

import math
from typing import Any

from autograd_core.compiler._refusal import Unreplayable

# A call may set things up, as an optimizer's first step does. One that always does is left eager.
MAX_CHANGING_CALLS = 3
# Recording costs a few eager calls. After so many in a row, each must be paid for by some replays.
RECORDINGS_IN_A_ROW, REPLAYS_PER_RECORDING = 16, 8
CALLS_BEFORE_RETRY = 256
_MAX_REMEMBERED = 64

ALL_CALLS = "all calls that need a new snapshot"


def put_bounded(cache: dict[Any, Any], key: Any, value: Any, limit: int) -> bool:
    """Add an entry, and tell whether the oldest had to go."""
    cache.pop(key, None)
    cache[key] = value
    is_full = len(cache) > limit
    if is_full:
        cache.pop(next(iter(cache)), None)
    return is_full


class Patience:
    """Calls are told apart by an outline: their arguments, whatever the state."""

    def __init__(self) -> None:
        self._credit, self._replays_counted = RECORDINGS_IN_A_ROW * REPLAYS_PER_RECORDING, 0
        self._changing: dict[Any, tuple[int, int]] = {}  # How often, and the replays until then.
        self._suspended: dict[Any, tuple[Unreplayable, float]] = {}

    def suspend(self, outline: Any, refusal: Unreplayable, for_good: bool = False) -> None:
        entry = refusal.detached(), math.inf if for_good else CALLS_BEFORE_RETRY
        put_bounded(self._suspended, outline, entry, _MAX_REMEMBERED)

    def why_suspended(self, outline: Any) -> Unreplayable | None:
        """Return why such a call is not even looked at, and count it."""
        refusal, calls_left = self._suspended.pop(outline, (None, 0))
        if refusal is not None and calls_left > 1:
            self._suspended[outline] = refusal, calls_left - 1
        return refusal

    def may_record(self, replays: int) -> bool:
        earned, self._replays_counted = max(replays - self._replays_counted, 0), replays
        self._credit = min(self._credit + earned, RECORDINGS_IN_A_ROW * REPLAYS_PER_RECORDING)
        if self._credit < REPLAYS_PER_RECORDING:
            return False
        self._credit -= REPLAYS_PER_RECORDING
        self._replays_counted += 1  # The recorded call's own replay earns nothing.
        return True

    def refund(self) -> None:
        """Forget a recording that ended in an error."""
        self._credit += REPLAYS_PER_RECORDING

    def keeps_changing(self, outline: Any, replays: int) -> bool:
        """Count a call that changed state. Tell whether too many have, with no replay between."""
        count, replays_then = self._changing.get(outline, (0, replays))
        count = count + 1 if replays == replays_then else 1
        put_bounded(self._changing, outline, (count, replays), _MAX_REMEMBERED)
        return count >= MAX_CHANGING_CALLS
