"""The page of `bench scaling`."""

from __future__ import annotations

from functools import partial

from autograd_core.benchmarks.pages import _common
from autograd_core.benchmarks.pages._common import bar, grouped, verdicts, versus
from autograd_core.benchmarks.pages.figures import counted, ratio
from autograd_core.benchmarks.pages.model import Chart, Page, Section, Table
from autograd_core.benchmarks.saved import Scaling, ScalingRun


def describe(run: ScalingRun) -> Page:
    rows = run.results
    torch = {x.workload: x.samples_per_second.two_ranks for x in rows if x.contender == "torch"}

    def over_torch(row: Scaling) -> float | None:
        theirs = torch.get(row.workload)
        return theirs and row.samples_per_second.two_ranks / theirs

    summary = []
    for contender, own in grouped((row.contender, row) for row in rows if row.is_ours).items():
        who = f"{contender} on two ranks"
        summary += verdicts(who, "one rank", {row.workload: row.scaling for row in own}, "workload")
        speedups = {row.workload: value for row in own if (value := over_torch(row))}
        summary += verdicts(who, "PyTorch", speedups, "workload")

    cells, gains, rates = [], [], []
    for row in rows:
        one, two = row.samples_per_second.one_rank, row.samples_per_second.two_ranks
        ratios = versus(row, row.scaling), ratio(row.scaling_apart), versus(row, over_torch(row))
        cells.append([row.workload, row.contender, _rate(one), _rate(two), *ratios])
        gains.append((row.workload, bar(row, row.scaling, partial(versus, row))))
        for ranks, rate in (("one rank", one), ("two ranks", two)):
            rates.append((row.workload, bar(row, rate, _rate, f"{row.contender}, {ranks}")))
    headings = ["one\nrank", "two\nranks", "scaling", "two\napart", "two vs\nPyTorch"]
    threads = counted(run.settings.threads or 1, "thread")
    sections = [
        Section(
            "Two ranks against one",
            "How many times as many samples two ranks train on. The line at 2x is the ideal.",
            Chart(grouped(gains), "shared", line=2),
        ),
        Section(
            "Samples per second",
            f"With {threads} and the same batch on each rank. Longer is better.",
            Chart(grouped(rates)),
            Table(["workload", "contender"], headings, cells),
        ),
    ]
    return _common.page(run, "Scaling of autograd-core", summary, sections)


def _rate(samples: float) -> str:
    return f"{samples:,.0f}" if samples >= 10 else f"{samples:.2f}"
