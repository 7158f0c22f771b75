"""How near a step comes to what the machine can do."""

from __future__ import annotations

import contextlib
import statistics
import warnings
from collections.abc import Iterator
from typing import NamedTuple, Self

from autograd_core.benchmarks.budget import Deadlines
from autograd_core.benchmarks.contenders import BenchmarkError, Contender
from autograd_core.benchmarks.process import Process, Start
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.workloads import Traits

REFEREE = f"{__package__}.referee"


class Roofline(NamedTuple):
    """The least work in one unit of a workload, and the machine's rates while it was timed."""

    flops: float
    bytes: float
    machine_flops_per_second: float
    machine_bytes_per_second: float

    def floor(self) -> tuple[float, str]:
        """Return the least seconds that the work could take, and the limit that sets them."""
        return max(
            (self.flops / self.machine_flops_per_second, "flops"),
            (self.bytes / self.machine_bytes_per_second, "bandwidth"),
        )


class Gauge:
    """The near end of a `Referee`. If that fails, the contenders are timed all the same."""

    def __init__(self, referee: Contender, start: Start, deadlines: Deadlines | None) -> None:
        self.device = referee.device
        self._referee, self._start, self._deadlines = referee, start, deadlines
        self._process: Process | None = None
        self._rates: list[list[float]] = []
        self._stack = contextlib.ExitStack()

    def prepare(self, task: Task, traits: Traits) -> None:
        with self._warning_of_failure():
            with self._started() as counter:  # Its memory is given back before any timing.
                self._work = counter.call("count_work", task)
            self._process = self._stack.enter_context(self._started())
            self._process.call("choose_probes", traits.dtype)

    def time_slot(self, seconds: float) -> None:
        if self._process is not None:
            with self._warning_of_failure():
                self._rates.append(self._process.call("time_slot", seconds))

    def roofline(self) -> Roofline | None:
        if not (self._rates and any(self._work)):
            return None
        return Roofline(*self._work, *map(statistics.median, zip(*self._rates, strict=True)))

    def _started(self) -> Process:
        process = self._start(self._referee, module=REFEREE, own_cache=False)
        process.deadline = self._deadlines and self._deadlines.ours
        return process

    @contextlib.contextmanager
    def _warning_of_failure(self) -> Iterator[None]:
        try:
            yield
        except BenchmarkError as error:
            self._process = None
            warnings.warn(f"the share of the machine's limit is unknown: {error}", stacklevel=1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
