"""`autograd-core bench`."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from autograd_core.backends import settings
from autograd_core.benchmarks import report, timing
from autograd_core.benchmarks.budget import Budget
from autograd_core.benchmarks.contenders import (
    CONTENDERS,
    OURS,
    PEER,
    BenchmarkError,
    Contender,
    with_plugins,
)
from autograd_core.benchmarks.workloads import LARGE, STANDARD, UNSCALED, VARIANTS, Scale
from autograd_core.cli._bench_output import Output
from autograd_core.cli._bench_shared import (
    check_device,
    chosen,
    usable,
    warn_if_busy,
)
from autograd_core.cli._errors import CommandError
from autograd_core.cli._terminal import progress_bar, say

SCHEDULE = timing.Schedule()
SLOW_TO_BUILD = "torch-compile"
_ROUNDS_ON_A_BUDGET = 5


def run(
    workloads: Sequence[str],
    output: Output,
    *,
    device: str | None = None,
    only: Sequence[str] = (),
    torch_compile: bool = False,
    cold_starts: bool = True,
    scale: Scale = UNSCALED,
    budget_seconds: float | None = None,
) -> None:
    budget = None if budget_seconds is None else Budget(budget_seconds)
    check_device(device)
    names, wanted = _workloads(workloads, device), _contenders(only, device, torch_compile)
    schedule = dataclasses.replace(SCHEDULE, cold_starts=SCHEDULE.cold_starts and cold_starts)
    if budget is not None:
        rounds = min(schedule.rounds, _ROUNDS_ON_A_BUDGET)
        schedule = dataclasses.replace(schedule, cold_starts=False, rounds=rounds)
    output.prepare()
    warn_if_busy()

    measurements: list[timing.Measurement] = []
    failures: dict[str, str] = {}
    dropped: list[report.Dropped] = []

    def findings() -> dict[str, Any]:
        return report.report(measurements, unavailable, failures, scale, dropped) | {
            "kind": "steps"
        }

    with progress_bar(animated=False) as bar:  # An animation would run during the timed slots.

        def announce(name: str, starting: Contender | None) -> None:
            doing = f"timing {name}" if starting is None else f"{name}: starting {starting.name}"
            if starting is not None and starting.library == PEER and starting.compiled:
                doing = f"{name}: waiting for torch.compile, which may take a minute"
                if bar.disable:
                    say(doing, sys.stderr)
            bar.update(task, description=doing, completed=names.index(name), refresh=True)

        def drop(name: str, contender: Contender, reason: str) -> None:
            if not (budget or device == "cuda" or contender.is_plugin):
                raise BenchmarkError(reason)
            dropped.append(report.Dropped(name, contender.name, reason))

        task = bar.add_task("looking for backends", total=len(names))
        contenders, unavailable = usable(wanted)
        for place, name in enumerate(names):
            deadlines = None if budget is None else budget.deadlines(names[place:])
            if budget and not deadlines:
                failures[name] = f"{name} was not timed, because the budget was spent"
                continue
            progress = partial(announce, name)
            progress(None)
            excuse = partial(drop, name)
            try:
                measurements += timing.measure(
                    name, contenders, schedule, scale, progress, excuse, deadlines
                )
            except BenchmarkError as error:
                failures[name] = str(error)
            if budget:  # Whoever set it may not wait.
                output.keep(findings())

    if any(each.name == "torch" for each in contenders) and not (only or torch_compile):
        unavailable[SLOW_TO_BUILD] = "its builds take minutes; --torch-compile includes it"
    ours = {each.name for each in contenders if each.library == OURS}
    output.publish(findings())
    if errors := [*failures.values(), *(x.reason for x in dropped if x.contender in ours)]:
        raise CommandError("\n".join(errors))


def _workloads(given: Sequence[str], device: str | None) -> list[str]:
    everywhere = [name for name in timing.NAMES if name not in LARGE]
    groups: dict[str, Iterable[str]] = {
        "standard": timing.DEFAULT_NAMES,
        "variants": VARIANTS,
        "large": LARGE,
        "all": timing.NAMES if device == "cuda" else everywhere,
    }
    default = [*LARGE, *STANDARD] if device == "cuda" else ["standard"]
    return chosen("workload", given or default, timing.NAMES, groups)


def _contenders(only: Sequence[str], device: str | None, torch_compile: bool) -> list[Contender]:
    every = with_plugins()
    known = [each.name for each in every if device in (None, each.device)]
    if device == "cuda":
        default = [name for name in known if name != "cupy" or settings.is_native_off()]
    else:
        default = [each.name for each in CONTENDERS if each.device == "cpu"]
        default = [name for name in default if name != SLOW_TO_BUILD]
        default += ["cupy" if settings.is_native_off() else "cuda", "torch-cuda"]
        default += [each.name for each in every if each.is_plugin]
    names = {*(chosen("contender", only, known, {}) or default)}
    if torch_compile:
        names.add("torch-cuda-compile" if device == "cuda" else SLOW_TO_BUILD)
    return [each for each in every if each.name in names and each.name in known]
