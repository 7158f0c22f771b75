"""One contender on one workload, in a process of its own.

Each line of standard input is a JSON list that calls a method of `Worker`, and is answered by
one line of JSON. Between calls the process sleeps.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any, TypeVar

import numpy as np

from autograd_core.benchmarks.agreement import fingerprint, norm
from autograd_core.benchmarks.contenders import JAX, OURS, PEER, BenchmarkError, Contender
from autograd_core.benchmarks.gpu_timer import GpuTimer
from autograd_core.benchmarks.jax_trainer import JaxTrainer
from autograd_core.benchmarks.memory import PeakGrowth
from autograd_core.benchmarks.tasks import Task, read_start
from autograd_core.benchmarks.trainers import TorchStyleTrainer, Trainer

T = TypeVar("T")

CHECKED_STEPS = 3
LONG_STEP_SECONDS = 0.25  # Beside this, waking up and cold caches cost nothing.
# What each library would import on first use. It belongs to the import, not to training's memory.
LAZY_MODULES = {
    OURS: [
        *(f"{OURS}.nn", f"{OURS}.optim", f"{OURS}.compiler", "numpy.random"),
        *(f"{OURS}.backends.cpu.native.backend", f"{OURS}.backends.cpu.native.ahead"),
    ],
    PEER: [f"{PEER}._dynamo", f"{PEER}.profiler._cupti_monitor"],
    JAX: [f"{OURS}.nn", "numpy.random"],
}


class _Stopwatch:
    seconds = 0.0

    def time(self, function: Callable[..., T], *args: Any) -> T:
        start = time.perf_counter()
        result = function(*args)
        self.seconds += time.perf_counter() - start
        return result


class Worker:
    _trainer: Trainer
    _gpu: GpuTimer | None = None

    def __init__(self, contender: Contender) -> None:
        self._contender = contender
        importlib.import_module(contender.library)
        for name in LAZY_MODULES[contender.library]:
            with contextlib.suppress(ModuleNotFoundError):  # PyTorch's vary with its version.
                importlib.import_module(name)

    def wait(self) -> None:
        """Answer, to show that the imports are over."""

    def get_ready(self, task: Sequence[Any], start_file: str) -> float:
        """Build the workload and take the first steps; return how many seconds that took."""
        contender, watch = self._contender, _Stopwatch()
        library = sys.modules[OURS if contender.library == JAX else contender.library]
        with np.load(start_file) as saved:
            self._memory = PeakGrowth()
            workload = watch.time(Task.from_json(task).build, library, contender.device)
            with self._memory.paused():
                read_start(saved, workload, library)
        self._units_per_step = workload.units_per_step
        self._trainer = trainer = watch.time(self._trainer_for, workload)

        def checked_step() -> list[float]:
            return list(map(fingerprint, watch.time(lambda: trainer.outcome(trainer.step()))))

        results = checked_step()
        # Later gradients will not do: a rounding error that flips a ReLU sends them apart.
        gradient_norm = norm(trainer.gradients())
        for _ in range(CHECKED_STEPS - 1):
            results += checked_step()
        self._first_steps = [*results, gradient_norm]
        if contender.device == "cuda":
            self._gpu = GpuTimer(library.cuda, trainer.step)
        return watch.seconds

    def _trainer_for(self, workload: Any) -> Trainer:
        if self._contender.library == JAX:
            return JaxTrainer(workload)
        return TorchStyleTrainer(self._contender, workload)

    def step(self) -> None:
        self._trainer.step()

    def first_steps(self) -> list[float]:
        """Return the first results, then the first gradient's norm, whose scale Adam would hide."""
        return self._first_steps

    def time_slot(self, seconds: float) -> float:
        """Take steps for about this long, and return the seconds per unit of work."""
        if self._gpu is not None:
            return self._gpu.time_slot(seconds) / self._units_per_step
        trainer = self._trainer
        return time_steps(trainer.step, seconds, trainer.synchronize) / self._units_per_step

    def summary(self) -> dict[str, Any]:
        # Checking JAX's gradient takes a second compilation, which would be counted.
        on_host = None if self._contender.library == JAX else self._memory.read()
        peak = on_host if self._gpu is None else self._gpu.peak_bytes or None
        return {"threads": self._trainer.threads(), "peak_memory_bytes": peak}


def time_steps(
    step: Callable[[], object], seconds: float, synchronize: Callable[[], None] = lambda: None
) -> float:
    """Take steps for about this long, and return the seconds for each."""
    clock = time.perf_counter
    start = clock()
    step()  # Wakes the threads, and refills the caches that other contenders have used.
    synchronize()
    if (first := clock() - start) > LONG_STEP_SECONDS:
        return first
    steps, start = 0, clock()
    while not steps or clock() - start < seconds:
        step()
        steps += 1
    synchronize()
    return (clock() - start) / steps


def wait_until_idle(patience: float = 1.0, glance: float = 0.02) -> None:
    """Let spinning thread pools fall asleep, or they would slow the next contender."""
    for _ in range(round(patience / glance)):
        before = time.process_time()
        time.sleep(glance)
        if time.process_time() - before < glance / 10:
            return


def _set_aside(descriptor: int, mode: str) -> IO[str]:
    """Return a standard stream for our use alone, and leave other code the null device."""
    stream = os.fdopen(os.dup(descriptor), mode)
    with open(os.devnull, mode) as nothing:
        os.dup2(nothing.fileno(), descriptor)
    return stream


def serve(
    make_worker: Callable[[Contender], object], requests: Iterable[str] | None = None
) -> None:
    answers, requests = _set_aside(1, "w"), requests or _set_aside(0, "r")
    worker = make_worker(Contender(*json.loads(sys.argv[1])))
    for line in requests:
        method, *arguments = json.loads(line)
        try:
            answer = getattr(worker, method)(*arguments)
        except SystemExit as stop:
            raise BenchmarkError(
                f"it called sys.exit({stop.code!r}); keep a script's own work, such as parsing "
                'its arguments, under `if __name__ == "__main__":`.'
            ).with_traceback(stop.__traceback__) from None
        wait_until_idle()
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    serve(Worker)
