"""The page of `bench ops`."""

from __future__ import annotations

from collections.abc import Sequence

from autograd_core.benchmarks.pages import _common
from autograd_core.benchmarks.pages._common import bar, grouped, time_bar, verdicts, versus
from autograd_core.benchmarks.pages.figures import MISSING, duration, speedup
from autograd_core.benchmarks.pages.model import Chart, Page, Section, Table
from autograd_core.benchmarks.saved import Timing, TimingRun


def describe(run: TimingRun) -> Page:
    shown = [row for row in run.results if row.is_ours] or run.results
    summary, sections = [], []
    for contender, rows in grouped((row.contender, row) for row in shown).items():
        speedups = {row.workload: row.speedup for row in rows if row.is_ours and row.speedup}
        summary += verdicts(contender, "PyTorch", speedups, "case")
        sections.append(_contender(contender, rows))
    times = Section(
        "Time per call",
        "Forward and backward: the median, with a whisker between the quartiles. Shorter is "
        "better. Each case has its own scale.",
        Chart(grouped((row.workload, time_bar(row)) for row in run.results)),
    )
    return _common.page(run, "Operators of autograd-core", summary, [*sections, times])


def _contender(name: str, rows: Sequence[Timing]) -> Section:
    ops: dict[str, dict[str, Timing]] = {}
    for row in rows:
        op, _, size = row.workload.partition("/")
        ops.setdefault(op, {})[size] = row
    sizes = list(dict.fromkeys(size for each in ops.values() for size in each))
    width = 2 if any(row.speedup for row in rows) else 1
    headings = [each for size in sizes for each in (size, "vs PyTorch")[:width]]
    cells = [
        [op, *(x for size in sizes for x in _cells(by.get(size))[:width])] for op, by in ops.items()
    ]
    bars = (
        (op, bar(row, row.speedup, speedup, size))
        for op, by_size in ops.items()
        for size, row in by_size.items()
        if row.is_ours and row.speedup
    )
    chart = Chart(grouped(bars), "ratio")
    sides = " Right of the line at 1x we are faster, and left of it slower."
    return Section(
        f"Operators on {name}{', against PyTorch' if chart.groups else ''}",
        f"One eager call and its backward pass.{sides if chart.groups else ''}",
        chart,
        Table(["op"], headings, cells),
    )


def _cells(row: Timing | None) -> tuple[str, str]:
    if row is None:
        return MISSING, MISSING
    return duration(row.median_seconds), versus(row, row.speedup)
