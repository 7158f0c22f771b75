"""Times two training processes on the same two cores, alone and together in turns.

python -m autograd_core.benchmarks.sharing [WORKLOAD...]

Each has the default number of threads. It fails unless each keeps 40% of its speed.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from autograd_core.backends.cpu.threads import allowed_cpus
from autograd_core.benchmarks.contenders import CONTENDERS, BenchmarkError, Contender
from autograd_core.benchmarks.process import Process
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.timing import interleave
from autograd_core.benchmarks.workloads import STANDARD

LEAST_SHARE = 0.4
DEFAULT_WORKLOADS = ["mlp", "cnn", "resnet", "gpt", "lstm"]
EAGER_AND_COMPILED = [each for each in CONTENDERS if each.name in ("native", "compiled")]


class Times(NamedTuple):
    """One process's seconds per step, in each round."""

    alone: list[float]
    together: list[float]

    def share(self) -> float:
        """Return the speed that it keeps, by each round's own ratio, which a drift leaves alone."""
        return statistics.median(a / b for a, b in zip(self.alone, self.together, strict=True))


def measure(name: str, contender: Contender, rounds: int, seconds: float) -> list[Times]:
    """Return the times of both processes. Each round has a slot for each, and one for the two."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        callers = stack.enter_context(ThreadPoolExecutor(2))
        pair = [stack.enter_context(Process(contender, name, folder, False)) for _ in range(2)]
        Task(name).write_start(start_file := str(folder / "start.npz"))
        for process in pair:
            process.call("get_ready", Task(name), start_file)

        def slot(*processes: Process) -> list[float]:
            return list(callers.map(lambda each: each.call("time_slot", seconds), processes))

        slot(*pair)
        timers = [partial(slot, *who) for who in (pair[:1], pair[1:], pair)]
        *alone, together = interleave(timers, rounds)
    return [
        Times([each for (each,) in own], [both[place] for both in together])
        for place, own in enumerate(alone)
    ]


def report(pair: list[Times]) -> str:
    return "; ".join(
        f"{1e3 * statistics.median(times.alone):.3f} ms alone, "
        f"{1e3 * statistics.median(times.together):.3f} together, keeps {times.share():.0%}"
        for times in pair
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=DEFAULT_WORKLOADS, metavar="WORKLOAD")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.0, help="in each slot")
    given = parser.parse_args()
    if unknown := [name for name in given.workloads if name not in STANDARD]:
        parser.error(f"there is no workload {unknown[0]!r}; choose from {', '.join(STANDARD)}")
    if given.rounds < 1 or not 0 < given.seconds <= 60:
        parser.error("give at least 1 round, and slots of up to 60 seconds")
    if not hasattr(os, "sched_setaffinity") or len(allowed_cpus()) < 2:
        parser.error("this needs Linux, and two cores")
    os.sched_setaffinity(0, sorted(allowed_cpus())[:2])  # The two processes inherit it.
    os.environ.pop("OMP_NUM_THREADS", None)
    least = 1.0
    for name in given.workloads:
        for contender in EAGER_AND_COMPILED:
            try:
                pair = measure(name, contender, given.rounds, given.seconds)
            except BenchmarkError as error:
                sys.exit(f"error: {error}")
            print(f"{name}, {contender.name}: {report(pair)}", flush=True)
            least = min(least, *(times.share() for times in pair))
    if least < LEAST_SHARE:
        sys.exit(f"A process kept only {least:.0%} of its speed; the target is {LEAST_SHARE:.0%}.")


if __name__ == "__main__":
    main()
