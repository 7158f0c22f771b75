"""Times each operator on every contender in turns, once they have been seen to agree."""

from __future__ import annotations

import contextlib
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from autograd_core.benchmarks.agreement import GPU_TOLERANCE, TOLERANCE, check_agreement
from autograd_core.benchmarks.contenders import BenchmarkError, Contender
from autograd_core.benchmarks.ops.cases import SIZES
from autograd_core.benchmarks.process import Process
from autograd_core.benchmarks.timing import Measurement, Schedule, interleave

SCHEDULE = Schedule(rounds=7, slot_seconds=0.04, warm_up_seconds=0.04)


def measure(
    ops: Sequence[str],
    contenders: Sequence[Contender],
    schedule: Schedule,
    refuse: Callable[[str, str], None],
) -> Iterator[Measurement]:
    """Yield a measurement for each op, size and contender. Its workload is named `op/size`.

    One on which they disagree is passed to `refuse` with the reason, and the rest go on.
    """
    tolerance = GPU_TOLERANCE if any(each.device == "cuda" for each in contenders) else TOLERANCE
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        start = partial(Process, own_cache=False, module=f"{__package__}.worker")
        workers = [stack.enter_context(start(each, "ops", folder)) for each in contenders]
        threads = [worker.call("threads") for worker in workers]
        for op, size in ((op, size) for op in ops for size in SIZES):
            name = f"{op}/{size}"
            figures = {each.contender.name: each.call("get_ready", op, size) for each in workers}
            try:
                check_agreement(name, figures, tolerance, "the results and the gradients")
            except BenchmarkError as error:
                refuse(name, str(error))
                continue
            for worker in workers:
                worker.call("time_slot", schedule.warm_up_seconds)
            timers = [partial(each.call, "time_slot", schedule.slot_seconds) for each in workers]
            for each, count, samples in zip(
                contenders, threads, interleave(timers, schedule.rounds), strict=True
            ):
                yield Measurement(name, each, "call", samples, count)


def summary(speedups: dict[str, float]) -> dict[str, float | str]:
    """Return the geometric mean of some speed-ups, and the worst of them."""
    slowest = min(speedups, key=speedups.__getitem__)
    return {
        "geometric_mean": statistics.geometric_mean(speedups.values()),
        "slowest": slowest,
        "slowest_speedup": speedups[slowest],
    }
