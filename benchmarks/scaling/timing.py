"""Times one rank and two in turns, for each contender, under the real mpiexec."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import autograd_core as ag
from autograd_core.benchmarks import timing
from autograd_core.benchmarks.agreement import check_agreement, tolerance_for
from autograd_core.benchmarks.contenders import BenchmarkError, Contender
from autograd_core.benchmarks.process import Process
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.workloads import INFERENCE, WORKLOADS, Scale

# Those that train on samples.
NAMES = [name for name in WORKLOADS if name not in ("add", "spectral", *INFERENCE)]
SCHEDULE = timing.Schedule(rounds=9, slot_seconds=0.5, patience_seconds=7.0)
ONE, TOGETHER, APART = "one_rank", "two_ranks", "two_apart"
RANKS = {ONE: 1, TOGETHER: 2, APART: 2}


def launcher() -> list[str]:
    """Return the command that starts two ranks."""
    folders = [str(Path(sys.executable).parent), *os.get_exec_path()]
    mpiexec = shutil.which("mpiexec", path=os.pathsep.join(folders))
    if mpiexec is None or importlib.util.find_spec("mpi4py") is None:
        raise BenchmarkError(
            "this needs mpi4py and mpiexec; install them with "
            "`pip install 'autograd-core[distributed]'`."
        )
    return [mpiexec, "-n", "2"]


def measure(
    name: str, contenders: Sequence[Contender], schedule: timing.Schedule, scale: Scale
) -> list[dict[str, Any]]:
    """Return a row of plain data for each contender, once they have been seen to agree."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        task, start_file = Task(name, scale), str(folder / "start.npz")
        traits = task.write_start(start_file)
        start = partial(Process, module=f"{__package__}.worker", launcher=launcher())
        jobs = [stack.enter_context(start(each, name, folder, False)) for each in contenders]
        first_steps: dict[str, list[float]] = {}
        for job in jobs:
            found = job.call("get_ready", task, start_file)
            first_steps |= {job.contender.name: found[0], f"two of {job.contender.name}": found[1]}
        check_agreement(name, first_steps, tolerance_for(traits, contenders))

        timers = []
        for job in jobs:
            count = max(round(schedule.slot_seconds / job.call("time_steps", TOGETHER, 2)), 1)
            timers += [partial(job.call, "time_steps", way, count) for way in RANKS]
        turns = schedule.rounds, schedule.patience_seconds, schedule.fewest_rounds
        samples = iter(timing.interleave(timers, *turns))
        for job in jobs:
            job.finish()
    batch = len(WORKLOADS[name](ag, scale).input)
    return [_row(name, each, batch, {way: next(samples) for way in RANKS}) for each in contenders]


def _row(
    name: str, contender: Contender, batch: int, seconds: dict[str, list[float]]
) -> dict[str, Any]:
    rates = {way: RANKS[way] * batch / statistics.median(each) for way, each in seconds.items()}
    return {
        "workload": name,
        "contender": contender.name,
        "library": contender.library,
        "compiled": contender.compiled,
        "device": contender.device,
        "batch_per_rank": batch,
        "samples_per_second": rates,
        "scaling": rates[TOGETHER] / rates[ONE],
        "scaling_apart": rates[APART] / rates[ONE],
        "step_seconds": seconds,
    }
