"""The text of `explain()`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from autograd_core.compiler._plan import Plan
from autograd_core.compiler._program import Program

if TYPE_CHECKING:
    from autograd_core.compiler._function import Stats


def explain(
    name: str, stats: Stats, walks: int, events: Iterable[str], plans: Iterable[Plan]
) -> str:
    lines = [
        f"{name}: {stats.recordings} recordings, {stats.replays} replays, "
        f"{stats.fallbacks} fallbacks; its reachable state was searched {walks} times",
        *(f"  {event}" for event in events),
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
