"""`autograd-core bench`."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

from autograd_core.benchmarks import report, timing, user_step
from autograd_core.benchmarks.budget import Budget, Deadlines
from autograd_core.benchmarks.contenders import OURS, PEER, BenchmarkError, Contender
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.workloads import UNSCALED, Scale
from autograd_core.cli import _bench_choice
from autograd_core.cli._bench_choice import Lineup
from autograd_core.cli._bench_output import Output
from autograd_core.cli._bench_shared import stopping_cleanly, usable, warn_if_busy
from autograd_core.cli._errors import CommandError
from autograd_core.cli._terminal import progress_bar, say

SCHEDULE = timing.Schedule()
_ROUNDS_ON_A_BUDGET = 5


def run(
    workloads: Sequence[str],
    lineup: Lineup,
    output: Output,
    *,
    scale: Scale = UNSCALED,
    dtype: str | None = None,
    cold_starts: bool = True,
    budget_seconds: float | None = None,
) -> None:
    budget = None if budget_seconds is None else Budget(budget_seconds)
    wanted = lineup.contenders()
    tasks = _bench_choice.tasks(workloads, wanted, scale, dtype)
    schedule = dataclasses.replace(SCHEDULE, cold_starts=SCHEDULE.cold_starts and cold_starts)
    if budget is not None:
        rounds = min(schedule.rounds, _ROUNDS_ON_A_BUDGET)
        schedule = dataclasses.replace(schedule, cold_starts=False, rounds=rounds)
    output.prepare(*(user_step.locate(each.name)[0] for each in tasks if each.is_users))
    warn_if_busy()

    session = _Session(lineup, wanted, schedule, tasks)
    with stopping_cleanly(), session.bar:
        for place, task in enumerate(tasks):
            remaining = [each.name for each in tasks[place:]]
            deadlines = None if budget is None else budget.deadlines(remaining)
            if budget and not deadlines:
                session.fail(task, f"{task.name} was not timed, because the budget was spent")
            else:
                session.time(task, deadlines)
            if budget:  # Whoever set it may not wait.
                output.keep(session.findings())
    output.publish(session.findings())
    if session.errors:
        raise CommandError("\n".join(session.errors))


class _Session:
    """What has been measured so far, and what has gone wrong."""

    def __init__(
        self,
        lineup: Lineup,
        wanted: Sequence[Contender],
        schedule: timing.Schedule,
        tasks: Sequence[Task],
    ) -> None:
        self._lineup, self._schedule, self._tasks = lineup, schedule, tasks
        self._contenders, self._unavailable = usable(wanted)
        if not (lineup.only or lineup.torch_compile):
            for name in {each.name for each in self._contenders} & {"torch", "torch-cuda"}:
                reason = "its builds take minutes; --torch-compile includes it"
                self._unavailable[f"{name}-compile"] = reason
        self._measurements: list[timing.Measurement] = []
        self._failed: dict[str, str] = {}
        self._dropped: list[report.Dropped] = []
        self.errors: list[str] = []
        self.bar = progress_bar(animated=False)  # An animation would run during the timed slots.
        self._line = self.bar.add_task("starting", total=len(tasks))

    def time(self, task: Task, deadlines: Deadlines | None) -> None:
        announce, excuse = partial(self._announce, task), partial(self._drop, task)
        announce(None)
        try:
            found = timing.measure(
                task, self._contenders, self._schedule, announce, excuse, deadlines
            )
        except BenchmarkError as error:
            return self.fail(task, str(error))
        self._measurements += found
        if not found:
            tried = {each.contender for each in self._dropped if each.workload == task.name}
            scopes = "".join(
                f"; {x.name}: {x.scope}" for x in self._contenders if x.name not in tried
            )
            self.fail(task, f"{task.name} was not timed, because no contender could run it{scopes}")

    def fail(self, task: Task, reason: str) -> None:
        self._failed[task.name] = reason
        self.errors.append(reason)

    def findings(self) -> dict[str, Any]:
        _, scale, dtype = self._tasks[0]
        parts = (
            self._measurements,
            self._unavailable | self._unsuited(),
            self._failed,
            self._dropped,
        )
        return report.report(
            "steps", *parts, scale=scale, dtype=dtype, threads=self._lineup.threads
        )

    def _unsuited(self) -> dict[str, str]:
        """Return why each contender that can run here has had nothing to do."""
        timed = {each.contender.name for each in self._measurements if each.unit != "import"}
        seen = timed | {each.contender for each in self._dropped}
        idle = [each for each in self._contenders if each.name not in seen]
        return {each.name: each.scope for each in idle} if timed and not self._failed else {}

    def _drop(self, task: Task, contender: Contender, reason: str) -> None:
        self._dropped.append(report.Dropped(task.name, contender.name, reason))
        # A user's step need not compile, or run on every backend, unless they asked for that.
        lineup = self._lineup
        is_asked = lineup.only or (lineup.modes if contender.compiled else lineup.backends)
        if contender.library == OURS and (is_asked or not task.is_users):
            self.errors.append(reason)

    def _announce(self, task: Task, starting: Contender | None) -> None:
        name = task.name
        doing = f"timing {name}" if starting is None else f"{name}: starting {starting.name}"
        if starting is not None and starting.library == PEER and starting.compiled:
            doing = f"{name}: waiting for torch.compile, which may take a minute"
            if self.bar.disable:
                say(doing, sys.stderr)
        place = self._tasks.index(task)
        self.bar.update(self._line, description=doing, completed=place, refresh=True)
