"""What a compiled function tells its user: counts, warnings, and the text of `explain()`."""

from __future__ import annotations

import collections
import dataclasses
import warnings
from collections.abc import Iterable, Iterator, Sequence

from autograd_core.compiler._plan import Plan
from autograd_core.compiler._program import Program
from autograd_core.compiler._refusal import user_depth

_MAX_EVENTS = 64


@dataclasses.dataclass
class Stats:
    """How many calls were recorded, answered from a plan, and left to run eagerly."""

    recordings: int = 0
    replays: int = 0
    fallbacks: int = 0


class Log:
    """Why one function's calls were recorded or were slow. Each cause warns only once."""

    def __init__(self, name: str) -> None:
        self.walks = 0
        self._name = name
        self._events: collections.deque[str] = collections.deque(maxlen=_MAX_EVENTS)
        self._warned: set[str] = set()

    def note_recording(self, reason: str) -> None:
        self._events.append(f"recorded: {reason}")

    def note_fallback(self, reason: str) -> None:
        self._warn_once("runs eagerly", "ran eagerly", reason)

    def note_devices(self, devices: Sequence[str], first_transfer: str | None) -> None:
        if len(devices) > 1:
            place = "" if first_transfer is None else f" (at {first_transfer})"
            reason = (
                f"it works on {' and '.join(devices)}{place}; make tensors with device=, and move "
                "arguments and results outside it"
            )
            self._warn_once("is replayed op by op", "not fused", reason)

    def _warn_once(self, outcome: str, event: str, reason: str) -> None:
        if reason not in self._warned and len(self._warned) < _MAX_EVENTS:
            self._warned.add(reason)
            self._events.append(f"{event}: {reason}")
            warnings.warn(
                f"compile: {self._name} {outcome}, because {reason}.", stacklevel=user_depth()
            )

    def explain(self, stats: Stats, plans: Iterable[Plan]) -> str:
        lines = [
            f"{self._name}: {stats.recordings} recordings, {stats.replays} replays, "
            f"{stats.fallbacks} fallbacks; its reachable state was searched {self.walks} times",
            *(f"  {event}" for event in self._events),
        ]
        for number, plan in enumerate(plans, 1):
            lines += _describe(f"Plan {number}", plan.executable.forward)
            for backward in plan.executable.backwards.values():
                lines += _describe(f"Plan {number}, backward", backward.program)
        return "\n".join(lines)


def _describe(title: str, program: Program) -> Iterator[str]:
    in_python = sum(step.function is not None for step in program.steps)
    yield ""
    yield (
        f"{title}: {len(program.steps)} kernels, {in_python} of them run from Python; "
        f"native calls: {len(program.stages) - in_python}"
    )
    yield (
        f"  memory: an arena of {_size(program.arena_bytes)} for "
        f"{_size(program.unshared_bytes)} of temporaries, and {_size(program.kept_bytes)} that "
        "outlives the call"
    )
    if program.counts:
        launches, flops, product_bytes, other_bytes = program.counts
        yield (
            f"  counted: {launches} launches; {flops / 1e9:.3g} GFLOP and {_size(product_bytes)} "
            f"moved in matrix products, and {_size(other_bytes)} moved outside them"
        )
    for number, step in enumerate(program.steps, 1):
        yield f"  {number:4}  {step.label}{'' if step.function is None else '  (Python)'}"


def _size(nbytes: int) -> str:
    return f"{nbytes / 2**20:.1f} MB" if nbytes >= 2**20 else f"{nbytes / 2**10:.1f} kB"
