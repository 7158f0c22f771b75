"""The page of plain `bench`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from autograd_core.benchmarks.pages import _common
from autograd_core.benchmarks.pages._common import bar, grouped, time_bar, verdicts, versus
from autograd_core.benchmarks.pages.figures import MISSING, duration, memory, ratio, share, speedup
from autograd_core.benchmarks.pages.model import Chart, Loss, Page, Section, Table
from autograd_core.benchmarks.saved import Timing, TimingRun

_USUAL = {"native": "eager", "compiled": "compiled", "cuda": "eager", "cuda-compiled": "compiled"}


class _Match(NamedTuple):
    """The two of our contenders that stand for us on one workload and device."""

    name: str
    eager: Timing | None
    compiled: Timing | None

    @property
    def speedups(self) -> tuple[float | None, float | None, float | None]:
        """Over eager PyTorch, over the fastest PyTorch, and over JAX."""
        eager = self.eager.speedup if self.eager else None
        if self.compiled is None:
            return eager, None, None
        return eager, self.compiled.speedup_over_fastest_torch, self.compiled.speedup_over_jax


def describe(run: TimingRun) -> Page:
    rows = run.results
    matches = list(_matches(rows))
    sections = [_speedups(matches), _times(rows), _memory(rows), _readiness(rows), _limits(rows)]
    summary = [*_summary(matches), *_costs(matches, rows)]
    return _common.page(run, "Benchmarks of autograd-core", summary, sections)


def _matches(rows: Sequence[Timing]) -> Iterator[_Match]:
    # An import is no step, and its ratio would flatter every mean.
    ours = [row for row in rows if row.is_ours and row.unit != "import"]
    ours.sort(key=lambda row: row.device != "cpu")
    several = len({row.device for row in ours if row.device in ("cpu", "cuda")}) > 1
    named = (
        (f"{row.workload} on {row.device}" if several else row.workload, row)
        for row in ours
        if row.device in ("cpu", "cuda")  # A plug-in's device has no peer.
    )
    for name, group in grouped(named).items():
        group.sort(key=lambda row: row.contender not in _USUAL)
        eager = next((row for row in group if not row.compiled), None)
        yield _Match(name, eager, next((row for row in group if row.compiled), None))


def _label(row: Timing) -> str:
    """Return the mode, or the full name of a contender that stands in for the usual one."""
    return _USUAL.get(row.contender, row.contender)


def _subject(rows: Iterable[Timing | None], mode: str) -> str:
    labels = {_label(row) for row in rows if row} - {mode}
    return f"{mode.capitalize()} mode" + (f" ({', '.join(sorted(labels))})" if labels else "")


def _summary(matches: Sequence[_Match]) -> list[str]:
    eager = _subject((each.eager for each in matches), "eager")
    compiled = _subject((each.compiled for each in matches), "compiled")
    contests = (eager, "eager PyTorch"), (compiled, "the fastest PyTorch"), (compiled, "JAX")
    lines = []
    for place, (who, rival) in enumerate(contests):
        found = {each.name: value for each in matches if (value := each.speedups[place])}
        lines += verdicts(who, rival, found, "workload")
    gains = {
        each.name: each.eager.median_seconds / each.compiled.median_seconds
        for each in matches
        if each.eager and each.compiled
    }
    return lines or verdicts(compiled, "eager mode", gains, "workload")


def _costs(matches: Sequence[_Match], rows: Sequence[Timing]) -> Iterator[str]:
    """Say what the speed is paid with: more memory than PyTorch, and building kernels."""
    ours = [row for each in matches for row in (each.eager, each.compiled) if row]
    peaks = {
        (row.workload, row.device): row.peak_memory_bytes
        for row in rows
        if row.contender in ("torch", "torch-cuda")
    }
    hungrier = [
        f"{row.contender} on {row.workload} ({ratio(factor)})"
        for row in ours
        if (theirs := peaks.get((row.workload, row.device)))
        and round(factor := (row.peak_memory_bytes or 0) / theirs, 2) > 1
    ]
    if hungrier:
        yield Loss(f"More peak memory than eager PyTorch: {', '.join(hungrier)}.")
    if cold := [row.cold_ready_seconds for row in ours if row.cold_ready_seconds]:
        yield f"With no kernels built yet, our first steps take up to {duration(max(cold))}."


def _speedups(matches: Sequence[_Match]) -> Section:
    bars, rows = [], []
    for each in matches:
        over_eager, over_fastest, _ = each.speedups
        if each.eager and over_eager:
            bars.append((each.name, bar(each.eager, over_eager, speedup, _label(each.eager))))
        if each.compiled and over_fastest:
            bars.append(
                (each.name, bar(each.compiled, over_fastest, speedup, _label(each.compiled)))
            )
        if any(each.speedups) and (either := each.eager or each.compiled):
            rows.append([each.name, either.fastest_torch or MISSING, *map(speedup, each.speedups)])
    headings = ["eager vs\neager PyTorch", "compiled vs\nfastest PyTorch", "compiled\nvs JAX"]
    return Section(
        "Speed-up over PyTorch",
        "Our eager mode against eager PyTorch, and our compiled mode against the fastest PyTorch "
        "that was timed. Right of the line at 1x we are faster, and left of it slower.",
        Chart(grouped(bars), "ratio"),
        Table(["workload", "fastest PyTorch"], headings, rows),
    )


def _times(rows: Sequence[Timing]) -> Section:
    def name(row: Timing) -> str:
        usual = row.unit in ("step", row.workload)
        return row.workload if usual else f"{row.workload}, per {row.unit}"

    cells = [
        [
            row.workload,
            row.contender,
            duration(row.median_seconds),
            f"{(row.quartile_seconds[1] - row.quartile_seconds[0]) / row.median_seconds:.0%}",
            versus(row, row.speedup),
            memory(row.peak_memory_bytes),
            share(row.share_of_limit),
        ]
        for row in rows
    ]
    units = grouped((row.unit, row.workload) for row in rows if name(row) != row.workload)
    exceptions = [f"per {unit} for {', '.join(dict.fromkeys(x))}" for unit, x in units.items()]
    headings = ["median", "spread", "vs\nPyTorch", "peak\nmemory", "of\nlimit"]
    return Section(
        f"Time per step ({'; '.join(exceptions)})" if exceptions else "Time per step",
        "The median, with a whisker between the quartiles. Shorter is better. Each workload has "
        "its own scale.",
        Chart(grouped((name(row), time_bar(row)) for row in rows)),
        Table(["workload", "contender"], headings, cells),
    )


def _memory(rows: Sequence[Timing]) -> Section:
    bars = (
        (row.workload, bar(row, row.peak_memory_bytes, memory))
        for row in rows
        if row.peak_memory_bytes is not None
    )
    caption = "The most that each used beyond its import, pools included. Shorter is better."
    return Section("Peak memory", caption, Chart(grouped(bars)))


def _readiness(rows: Sequence[Timing]) -> Section:
    bars, cells = [], []
    for row in rows:
        cold, warm = row.cold_ready_seconds, row.warm_ready_seconds
        if warm is None and cold is None:
            continue
        cells.append([row.workload, row.contender, duration(cold), duration(warm)])
        if warm is not None:
            bars.append((row.workload, bar(row, warm, duration)))
        if cold is not None:
            bars.append((row.workload, bar(row, cold, duration, f"{row.contender}, cold")))
    return Section(
        "Time to first step",
        "From building the model to the end of its third step, so that all compiling is over: "
        "with the kernel cache filled, or cold with an empty one. Shorter is better.",
        Chart(grouped(bars)),
        Table(["workload", "contender"], ["cold cache", "warm cache"], cells),
    )


def _limits(rows: Sequence[Timing]) -> Section:
    def name(row: Timing) -> str:
        flops = row.limit == "flops"
        rate = row.machine_flops_per_second if flops else row.machine_bytes_per_second
        if rate is None:
            return row.workload
        return f"{row.workload}, of {rate / 1e9:,.0f} {'GFLOP/s' if flops else 'GB/s'}"

    bars = (
        (name(row), bar(row, row.share_of_limit, share))
        for row in rows
        if row.share_of_limit is not None
    )
    return Section(
        "Share of the machine's limit",
        "Against the arithmetic or the bandwidth measured in the same rounds, whichever binds. "
        "Longer is better. The line is 100%, which Winograd's method and caches can pass.",
        Chart(grouped(bars), "shared"),
    )
