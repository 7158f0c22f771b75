"""Times contenders in turns, so that a machine's drift falls on all of them alike."""

from __future__ import annotations

import contextlib
import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

from autograd_core.benchmarks.agreement import check_agreement, tolerance_for
from autograd_core.benchmarks.budget import Deadlines
from autograd_core.benchmarks.contenders import (
    JAX,
    OURS,
    PEER,
    BenchmarkError,
    Contender,
    run_python,
)
from autograd_core.benchmarks.process import Process, Start
from autograd_core.benchmarks.roofline import REFEREE, Gauge, Roofline
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.workloads import STANDARD, WORKLOADS, Traits

NAMES = (*WORKLOADS, "import")
DEFAULT_NAMES = (*STANDARD, "import")
_TO_AGREE = (
    "Seed what the file draws outside the library, and return no timings. PyTorch draws other "
    "numbers than we do, so beside it a step cannot use dropout or shuffle."
)

T = TypeVar("T")


@dataclass(frozen=True)
class Schedule:
    """How long to measure: each round gives each contender one slot."""

    rounds: int = 15
    slot_seconds: float = 0.1
    warm_up_seconds: float = 0.3
    import_rounds: int = 5
    patience_seconds: float = 5.0  # Once its slots have taken this long, a contender sits out.
    fewest_rounds: int = 3
    cold_starts: bool = True
    limits: bool = True  # Whether the machine's own speed is measured in the same rounds.


@dataclass
class Measurement:
    """One contender on one workload. `samples` has the seconds per unit in each slot."""

    workload: str
    contender: Contender
    unit: str
    samples: list[float]
    threads: int | None = None
    peak_memory_bytes: int | None = None
    cold_ready_seconds: float | None = None
    warm_ready_seconds: float | None = None
    roofline: Roofline | None = None


def measure(
    task: Task,
    contenders: Sequence[Contender],
    schedule: Schedule,
    announce: Callable[[Contender | None], None] = lambda _: None,
    excuse: Callable[[Contender, str], None] | None = None,
    deadlines: Deadlines | None = None,
) -> list[Measurement]:
    """Time a workload, once the contenders that suit it have been seen to compute the same.

    `announce` is given each contender that is about to get ready, and None when timing starts.
    With `excuse`, one that fails is passed to that with the reason, and the others go on.
    With `deadlines` they all get ready at once, so how long each takes is not measured.
    """
    if task.name == "import":
        return _measure_import(contenders, schedule.import_rounds, deadlines)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        start = partial(Process, workload=task.name, folder=folder, own_cache=schedule.cold_starts)
        start_file = str(folder / "start.npz")
        traits = _write_start(task, start_file, contenders[0], start, deadlines)
        field = _Field(excuse)
        for each in contenders:
            if each.suits(traits):
                worker = stack.enter_context(start(each))
                field.running[worker] = Measurement(task.name, each, traits.unit, [])
            elif excuse is not None and each.library == PEER and not traits.runs_in_torch:
                excuse(each, f"{each.name} cannot run {task.name}: it has no `library` parameter")

        get_ready = "get_ready", task, start_file
        if deadlines is None:
            _get_ready_in_turn(field, get_ready, start, announce, schedule.cold_starts)
        else:
            _get_ready_at_once(field, get_ready, deadlines)
        first_steps = field.call_each("first_steps")
        if not first_steps:
            return []
        named = {worker.contender.name: values for worker, values in first_steps.items()}
        remedy = _TO_AGREE if task.is_users else ""
        check_agreement(task.name, named, tolerance_for(traits, contenders), remedy=remedy)

        announce(None)
        referees = {each.contender.referee for each in field.running if schedule.limits}
        gauges = [Gauge(each, start, deadlines) for each in referees if each is not None]
        for gauge in gauges:
            stack.enter_context(gauge).prepare(task, traits)
        field.call_each("time_slot", schedule.warm_up_seconds)
        timers = [partial(field.time_slot, each, schedule.slot_seconds) for each in field.running]
        timers += [partial(each.time_slot, schedule.slot_seconds) for each in gauges]
        interleave(timers, schedule.rounds, schedule.patience_seconds, schedule.fewest_rounds)
        rooflines = {each.device: each.roofline() for each in gauges}
        return [
            replace(field.running[each], **summary, roofline=rooflines.get(each.contender.device))
            for each, summary in field.call_each("summary").items()
        ]


def _write_start(
    task: Task, path: str, first: Contender, start: Start, deadlines: Deadlines | None
) -> Traits:
    if not task.is_users:
        return task.write_start(path)
    # A user's code may print, crash or hang.
    with start((first.referee or first)._replace(name="setup"), module=REFEREE) as process:
        process.deadline = deadlines and deadlines.ours
        return Traits(*process.call("write_start", task, path))


class _Field:
    """The contenders that are still in the running, with what has been measured of each."""

    def __init__(self, excuse: Callable[[Contender, str], None] | None) -> None:
        self.running: dict[Process, Measurement] = {}
        self._excuse = excuse

    @contextlib.contextmanager
    def excusing(self, worker: Process) -> Iterator[None]:
        try:
            yield
        except BenchmarkError as error:
            if self._excuse is None:
                raise
            del self.running[worker]
            self._excuse(worker.contender, str(error))

    def call_each(self, *request: object) -> dict[Process, Any]:
        answers = {}
        for worker in list(self.running):
            with self.excusing(worker):
                answers[worker] = worker.call(*request)
        return answers

    def time_slot(self, worker: Process, seconds: float) -> None:
        if worker in self.running:
            with self.excusing(worker):
                self.running[worker].samples.append(worker.call("time_slot", seconds))


def _get_ready_in_turn(
    field: _Field,
    get_ready: Sequence[object],
    start: Start,
    announce: Callable[[Contender], None],
    is_cold: bool,
) -> None:
    field.call_each("wait")
    for worker, found in list(field.running.items()):
        announce(worker.contender)
        with field.excusing(worker):
            if worker.contender.cache_variables:  # Another process fills its cache first.
                with start(worker.contender) as first:
                    seconds = first.call(*get_ready)
                    first.finish()
                found.cold_ready_seconds = seconds if is_cold else None
            seconds = worker.call(*get_ready)
            if worker.contender.library == JAX:  # By default it keeps nothing that it compiles.
                found.cold_ready_seconds = seconds
            else:
                found.warm_ready_seconds = seconds


def _get_ready_at_once(field: _Field, get_ready: Sequence[object], deadlines: Deadlines) -> None:
    workers = list(field.running)
    for worker in workers:
        worker.deadline = deadlines.ours if worker.contender.library == OURS else deadlines.peers
    pool = ThreadPoolExecutor(max(len(workers), 1))
    calls = [pool.submit(worker.call, *get_ready) for worker in workers]
    pool.shutdown(wait=False)  # After an interrupt, each call ends when its process is killed.
    for worker, call in zip(workers, calls, strict=True):
        with field.excusing(worker):
            call.result()
        worker.deadline = deadlines.end


def interleave(
    timers: Sequence[Callable[[], T]], rounds: int, patience: float = math.inf, fewest: int = 1
) -> list[list[T]]:
    """Call each timer once a round, a different one first each time; return each one's results.

    One that has had the `fewest` turns and taken `patience` seconds has no more.
    """
    samples: list[list[T]] = [[] for _ in timers]
    spent = [0.0] * len(timers)
    for first in range(rounds):
        for turn in range(first, first + len(timers)):
            place, start = turn % len(timers), perf_counter()
            if first < fewest or spent[place] < patience:
                samples[place].append(timers[place]())
                spent[place] += perf_counter() - start
    return samples


def _measure_import(
    contenders: Sequence[Contender], rounds: int, deadlines: Deadlines | None
) -> list[Measurement]:
    def seconds(contender: Contender) -> float:
        code = (
            "import time, numpy; start = time.perf_counter(); "
            f"import {contender.library}; print(time.perf_counter() - start)"
        )
        return float(run_python(contender, code))

    # An import opens no backend, so one contender stands for each library.
    plain = (Contender(x.library, x.library, "cpu", threads=x.threads) for x in contenders)
    libraries = list(dict.fromkeys(plain))
    patience = (deadlines.peers - perf_counter()) / len(libraries) if deadlines else math.inf
    found = interleave([partial(seconds, each) for each in libraries], rounds + 1, patience, 2)
    return [
        Measurement("import", each, "import", samples[1:])  # The first fills the disk's cache.
        for each, samples in zip(libraries, found, strict=True)
    ]
