"""Times contenders in turns, so that a machine's drift falls on all of them alike."""

from __future__ import annotations

import contextlib
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, Self

import numpy as np

import autograd_core as ag
from autograd_core.benchmarks.contenders import BenchmarkError, Contender, cause, run_python
from autograd_core.benchmarks.workloads import STANDARD, UNSCALED, WORKLOADS, Scale, Workload

NAMES = (*WORKLOADS, "import")
DEFAULT_NAMES = (*STANDARD, "import")
TOLERANCE = 1e-3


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


def measure(
    name: str,
    contenders: Sequence[Contender],
    schedule: Schedule,
    scale: Scale = UNSCALED,
    announce: Callable[[Contender | None], None] = lambda _: None,
) -> list[Measurement]:
    """Time a workload, once the contenders that suit it have been seen to compute the same.

    `announce` is given each contender that is about to get ready, and None when timing starts.
    """
    if name == "import":
        return _measure_import(contenders, schedule.import_rounds)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        start_file = folder / "start.npz"
        workload = _write_start(name, scale, start_file)
        found = [
            Measurement(name, each, workload.unit, [])
            for each in contenders
            if each.suits(workload)
        ]
        get_ready = "get_ready", name, scale, str(start_file)
        workers = [
            stack.enter_context(_Process(each.contender, name, folder, schedule.cold_starts))
            for each in found
        ]
        for worker in workers:
            worker.call("wait")
        for each, worker in zip(found, workers, strict=True):
            announce(each.contender)
            if each.contender.cache_variable is not None:
                # This fills the cache, which is empty only if it is a new one.
                with _Process(each.contender, name, folder, schedule.cold_starts) as first:
                    seconds = first.call(*get_ready)
                    first.finish()
                each.cold_ready_seconds = seconds if schedule.cold_starts else None
            each.warm_ready_seconds = worker.call(*get_ready)
        if not workers:
            return []
        check_agreement(name, {each.contender.name: each.call("first_steps") for each in workers})

        announce(None)
        for worker in workers:
            worker.call("time_slot", schedule.warm_up_seconds)
        timers = [partial(worker.call, "time_slot", schedule.slot_seconds) for worker in workers]
        samples = interleave(
            timers, schedule.rounds, schedule.patience_seconds, schedule.fewest_rounds
        )
        return [
            replace(each, samples=slots, **worker.call("summary"))
            for each, slots, worker in zip(found, samples, workers, strict=True)
        ]


def interleave(
    timers: Sequence[Callable[[], float]], rounds: int, patience: float = math.inf, fewest: int = 1
) -> list[list[float]]:
    """Call each timer once a round, a different one first each time; return each one's results.

    One that has had the `fewest` turns and taken `patience` seconds has no more.
    """
    samples: list[list[float]] = [[] for _ in timers]
    spent = [0.0] * len(timers)
    for first in range(rounds):
        for turn in range(first, first + len(timers)):
            place, start = turn % len(timers), perf_counter()
            if first < fewest or spent[place] < patience:
                samples[place].append(timers[place]())
                spent[place] += perf_counter() - start
    return samples


def check_agreement(workload: str, values: Mapping[str, Sequence[float]]) -> None:
    """Refuse to go on unless every contender has the same finite values."""
    expected = next(iter(values.values()))
    pairs = (pair for found in values.values() for pair in zip(found, expected, strict=True))
    if not all(math.isfinite(a) and math.isclose(a, b, rel_tol=TOLERANCE) for a, b in pairs):
        found = "; ".join(f"{name} {[round(x, 5) for x in row]}" for name, row in values.items())
        raise BenchmarkError(
            f"{workload} was not timed, because the first losses and the gradient's norm differ "
            f"between contenders: {found}"
        )


def _write_start(name: str, scale: Scale, path: Path) -> Workload:
    """Save the weights and data that every contender starts from, and return their workload."""
    ag.manual_seed(0)
    workload = WORKLOADS[name](ag, scale)
    arrays: dict[str, Any] = {key: x.numpy(force=True) for key, x in workload.tensors()}
    np.savez(path, **arrays)
    return workload


def _measure_import(contenders: Sequence[Contender], rounds: int) -> list[Measurement]:
    def seconds(contender: Contender) -> float:
        code = (
            "import time, numpy; start = time.perf_counter(); "
            f"import {contender.library}; print(time.perf_counter() - start)"
        )
        return float(run_python(contender, code))

    # An import opens no backend, so one contender stands for each library.
    by_library = {each.library: Contender(each.library, each.library, "cpu") for each in contenders}
    timers = [partial(seconds, each) for each in by_library.values()]
    return [
        Measurement("import", each, "import", samples[1:])  # The first fills the disk's cache.
        for each, samples in zip(by_library.values(), interleave(timers, rounds + 1), strict=True)
    ]


class _Process:
    """The near end of a `worker.Worker`."""

    def __init__(self, contender: Contender, workload: str, folder: Path, own_cache: bool) -> None:
        self.contender, self._workload = contender, workload
        self._log = folder / f"{contender.name}.log"
        cache = folder / f"{contender.name}-cache" if own_cache else None
        module = f"{__package__}.worker"
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, json.dumps(contender)],
                env=contender.environment(cache),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
            )

    def call(self, *request: object) -> Any:
        process = self._process
        assert process.stdin is not None and process.stdout is not None
        with contextlib.suppress(OSError):  # A process that has died gives no answer, below.
            process.stdin.write(json.dumps(request).encode() + b"\n")
        if answer := process.stdout.readline():
            return json.loads(answer)
        exit_code = process.wait()
        why = cause(self._log.read_text(errors="replace"), exit_code)
        raise BenchmarkError(f"{self.contender.name} failed on {self._workload}: {why}")

    def finish(self) -> None:
        """Let it exit by itself, and so end any compiler that it has started."""
        self._process.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._process:
            self._process.kill()
