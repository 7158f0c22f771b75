"""Which steps of a long run are recorded."""

from __future__ import annotations

import enum
from collections.abc import Callable


class ProfilerAction(enum.Enum):
    """What a profiler does during one step. It needs no warming up, so `WARMUP` is like `NONE`."""

    NONE = 0
    WARMUP = 1
    RECORD = 2
    RECORD_AND_SAVE = 3


def schedule(
    *,
    wait: int,
    warmup: int,
    active: int,
    repeat: int = 0,
    skip_first: int = 0,
    skip_first_wait: int = 0,
) -> Callable[[int], ProfilerAction]:
    """Return a schedule of `repeat` cycles, or with 0 endless ones, after `skip_first` steps.

    A cycle records its last `active` steps. With `skip_first_wait`, the first cycle does not wait.
    """
    counts = {"wait": wait, "warmup": warmup, "repeat": repeat, "skip_first": skip_first}
    for name, count in (counts | {"active": active}).items():
        if count < (least := int(name == "active")) or count % 1:
            raise ValueError(f"schedule: {name}={count}; use a whole number, at least {least}.")
    cycle = [(wait, ProfilerAction.NONE), (wait + warmup, ProfilerAction.WARMUP)]
    length = wait + warmup + active
    cycle.append((length - 1, ProfilerAction.RECORD))

    def action_at(step: int) -> ProfilerAction:
        done, position = divmod(step - skip_first + (wait if skip_first_wait else 0), length)
        if step < skip_first or 0 < repeat <= done:
            return ProfilerAction.NONE
        return next((act for end, act in cycle if position < end), ProfilerAction.RECORD_AND_SAVE)

    return action_at
