"""The page of `bench compare`."""

from __future__ import annotations

from collections.abc import Iterator

from autograd_core.benchmarks.compare import Change, Comparison, Verdict
from autograd_core.benchmarks.pages import _common
from autograd_core.benchmarks.pages.figures import MISSING, counted, duration
from autograd_core.benchmarks.pages.model import Bar, Chart, Loss, Page, Section, Table

_DOUBTS = {
    Verdict.DRIFT: "Slower, but so was the machine",
    Verdict.MASKED: "Not clearly slower, but the machine was faster, which may hide a slowdown",
    Verdict.NOISY: "Perhaps slower, but too noisy to tell",
}


def describe(comparison: Comparison) -> Page:
    changes = comparison.changes
    bars = (
        (each.workload, Bar(each.contender, 1 / each.ratio, _change(each), "eager"))
        for each in changes
    )
    headings = ["old", "new", "change", "noise", "machine", "verdict"]
    section = Section(
        "Change in time",
        "As measured, with the machine's drift left in. Right of the line the new run is faster, "
        "and left of it slower.",
        Chart(_common.grouped(bars), "ratio"),
        Table(["workload", "contender"], headings, [_cells(each) for each in changes]),
    )
    facts = {
        f"{name}, {age}": fact
        for age, run in (("old", comparison.old), ("new", comparison.new))
        for name, fact in _common.facts(run).items()
    }
    return Page(
        "Changes in autograd-core's speed",
        _common.setting(comparison.new),
        [*_warnings(comparison), *_findings(comparison)],
        [section] if changes else [],
        list(_left_out(comparison)),
        facts,
        "Not compared",
    )


def _percent(factor: float | None) -> str:
    if factor is None:
        return MISSING
    return f"{round(100 * (factor - 1)):+d}%" if factor < 100 else ">100x"


def _change(change: Change) -> str:
    text = _percent(change.ratio)
    return Loss(text) if change.verdict in (Verdict.SLOWER, Verdict.DRIFT) else text


def _cells(change: Change) -> list[str]:
    verdict = change.verdict.value
    return [
        change.workload,
        change.contender,
        duration(change.old_seconds),
        duration(change.new_seconds),
        _change(change),
        _percent(change.noise).removeprefix("+"),
        _percent(change.drift),
        Loss(verdict) if change.verdict is Verdict.SLOWER else verdict,
    ]


def _findings(comparison: Comparison) -> Iterator[str]:
    def listed(verdict: Verdict) -> str:
        return ", ".join(
            f"{x.contender} on {x.workload} ({_percent(x.ratio)}"
            + (")" if x.drift is None else f", machine {_percent(x.drift)})")
            for x in comparison.having(verdict)
        )

    for verdict, doubt in _DOUBTS.items():
        if names := listed(verdict):
            yield Loss(f"{doubt}: {names}. Time both again on a quiet machine.")
    rows = counted(len(comparison.changes), "row")
    least = f"{100 * comparison.threshold:g}%"
    if slower := comparison.having(Verdict.SLOWER):
        yield Loss(f"Slower by over {least} in {len(slower)} of {rows}: {listed(Verdict.SLOWER)}.")
    elif comparison.changes:
        yield f"In {rows}, no slowdown of over {least} stands out from the noise and the drift."
    if comparison.unchecked:
        yield Loss(f"{counted(len(comparison.unchecked), 'row')} could not be compared.")
    elif not comparison.changes:
        yield Loss("Nothing was compared: the old run has no contender of ours.")


def _warnings(comparison: Comparison) -> Iterator[str]:
    old, new = comparison.old, comparison.new
    before, after = (_common.facts(run)["Hardware"] for run in (old, new))
    if before != after:
        yield Loss(f"The hardware differs, so the changes may mean little: {before}; now {after}.")
    versions = [
        f"{name} {version} to {new.versions[name]}"
        for name, version in old.versions.items()
        if new.versions.get(name, version) != version
    ]
    if versions:
        yield f"Versions changed: {', '.join(versions)}."
    if old.results and old.results == new.results:
        yield Loss("Both files hold the very same timings, so this shows nothing.")
    if blind := sum(each.drift is None for each in comparison.changes):
        yield f"The machine's drift is unknown for {counted(blind, 'row')}, and counts as ours."


def _left_out(comparison: Comparison) -> Iterator[str]:
    yield from map(Loss, comparison.unchecked)
    if comparison.added:
        yield f"Only in the new run: {', '.join(comparison.added)}."
    new, said = comparison.new, "\n".join(comparison.unchecked)
    for reason in [*new.failed.values(), *(each.reason for each in new.dropped)]:
        if reason not in said:
            yield f"Failed in the new run: {reason}"
