"""What the pages of all kinds of run have in common."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from autograd_core.benchmarks.pages.figures import counted, duration, ratio, speedup
from autograd_core.benchmarks.pages.model import Bar, Loss, Page, Section
from autograd_core.benchmarks.saved import AnyRun, Row, Timing

T = TypeVar("T")


def page(run: AnyRun, title: str, summary: Sequence[str], sections: Iterable[Section]) -> Page:
    """Return the page of a run, without the sections for which nothing was measured."""
    filled = [x for x in sections if x.chart.groups or (x.table and x.table.rows)]
    summary = summary if run.results else [Loss("Nothing was timed.")]
    if run.failed:
        summary = [*summary, Loss(f"Failed, and so not counted: {', '.join(run.failed)}.")]
    return Page(title, setting(run), summary, filled, omissions(run), facts(run))


def setting(run: AnyRun) -> list[str]:
    hardware, settings = run.hardware, run.settings
    chosen = [
        f"{hardware.cpu} (usable CPUs: {hardware.usable_cpus})",
        settings.dtype,
        settings.threads and counted(settings.threads, "thread"),
        settings.batch_size and f"batches of {settings.batch_size}",
    ]
    lines = [", ".join(str(each) for each in chosen if each)]
    if any(row.device == "cuda" for row in run.results):
        lines.append(f"GPU: {next(iter(hardware.gpus), 'one that only PyTorch finds')}")
    if settings.scale_batch != 1:
        lines.append(f"Batches are {settings.scale_batch} times as large.")
    if settings.scale_depth != 1:
        lines.append(f"Models are {settings.scale_depth} times as deep.")
    return lines


def omissions(run: AnyRun) -> list[str]:
    def naming(name: str, reason: str) -> str:
        return reason if name in reason else f"{name}: {reason}"

    return [
        *(Loss(naming(workload, reason)) for workload, reason in run.failed.items()),
        *(naming(each.workload, naming(each.contender, each.reason)) for each in run.dropped),
        *(f"{name} was not timed: {reason}" for name, reason in run.unavailable.items()),
    ]


def facts(run: AnyRun) -> dict[str, str]:
    hardware = run.hardware
    return {
        "Command": run.command,
        "Date": run.date,
        "Hardware": ", ".join(
            [hardware.cpu, counted(hardware.usable_cpus, "usable CPU"), *hardware.gpus]
        ),
        "System": hardware.system,
        "Versions": ", ".join(f"{name} {version}" for name, version in run.versions.items()),
    }


def verdicts(who: str, rival: str, speedups: Mapping[str, float], noun: str) -> list[str]:
    """Sum up some speed-ups in a sentence, and name every loss among them in another."""
    if not speedups:
        return []
    ranked = sorted(speedups, key=speedups.__getitem__)
    named = {name: f"{name} ({ratio(speedups[name])})" for name in ranked}
    mean = statistics.geometric_mean(speedups.values())
    sentence = f"{who}: {ratio(mean)} {rival}'s speed"
    if len(ranked) == 1:
        sentence += f" on {ranked[0]}."
        return [Loss(sentence) if isinstance(speedup(mean), Loss) else sentence]
    sentence += (
        f" in geometric mean over {counted(len(ranked), noun)}, from {named[ranked[0]]} to "
        f"{named[ranked[-1]]}."
    )
    losses = [named[name] for name in ranked if isinstance(speedup(speedups[name]), Loss)]
    slower = Loss(f"{who} is slower than {rival} on {len(losses)} of them: {', '.join(losses)}.")
    return [sentence, slower] if losses else [sentence]


def grouped(pairs: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for name, member in pairs:
        groups.setdefault(name, []).append(member)
    return groups


def series(row: Row) -> str:
    if row.is_ours:
        return "compiled" if row.compiled else "eager"
    return "jax" if row.library == "jax" else "torch"


def bar(row: Row, value: float, write: Callable[[float], str], label: str = "") -> Bar:
    return Bar(label or row.contender, value, write(value), series(row))


def time_bar(row: Timing) -> Bar:
    median = row.median_seconds
    return Bar(row.contender, median, duration(median), series(row), row.quartile_seconds)


def versus(row: Row, value: float | None) -> str:
    return speedup(value) if row.is_ours else ratio(value)
