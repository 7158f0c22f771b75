"""Tells a change of speed between two runs from noise, and from the machine's own drift."""

from __future__ import annotations

import enum
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from scipy.special import stdtrit

from autograd_core.benchmarks.saved import AnyRun, Row, ScalingRun

FALSE_ALARMS = 0.05  # The chance that noise alone takes any row of a table past its margin.
_TRIMMED = 0.2
_MEDIAN_ERROR = 1.17  # A median's standard error over that of the trimmed mean, for normal noise.


class Verdict(enum.Enum):
    SLOWER = "SLOWER"
    DRIFT = "drift?"  # Slower, but so was the machine.
    MASKED = "masked?"  # No slower, but the machine was faster.
    NOISY = "noisy"  # Past the threshold, but by less than the noise.
    SAME = "same"
    FASTER = "faster"


@dataclass(frozen=True)
class Change:
    """One of our rows in both runs. `noise` and `drift` are factors of time, like `ratio`."""

    workload: str
    contender: str
    old_seconds: float
    new_seconds: float
    noise: float
    drift: float | None
    verdict: Verdict

    @property
    def ratio(self) -> float:
        return self.new_seconds / self.old_seconds


@dataclass(frozen=True)
class Comparison:
    old: AnyRun
    new: AnyRun
    threshold: float
    changes: list[Change]
    unchecked: list[str]  # Why each of our rows of `old` that has no change could not be compared.
    added: list[str]

    def having(self, verdict: Verdict) -> list[Change]:
        return [each for each in self.changes if each.verdict is verdict]


@dataclass(frozen=True)
class _Series:
    """The slots of one thing that was timed, in a run of any kind."""

    name: str
    row: Row
    seconds: Sequence[float]
    conditions: dict[str, object]
    machine_rates: Sequence[float | None] = ()

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


_Pair = tuple[_Series, _Series]


def compare(old: AnyRun, new: AnyRun, threshold: float) -> Comparison:
    """Judge each of our rows. `threshold` is the least change that counts, as a fraction."""
    _check_alike(old, new)
    before, after = ({(x.name, x.row.contender): x for x in _series(run)} for run in (old, new))
    pairs, unchecked = [], []
    for key, series in before.items():
        if not (obstacle := _obstacle(series, after.get(key), new)):
            pairs.append((series, after[key]))
        elif series.row.is_ours:
            unchecked.append(f"{series.row.contender} on {series.name} {obstacle}")

    ours = [pair for pair in pairs if pair[0].row.is_ours]
    # A peer that was upgraded in between says nothing about the machine.
    steady = {name for name, version in old.versions.items() if new.versions.get(name) == version}
    peers = [pair for pair in pairs if not pair[0].row.is_ours and pair[0].row.library in steady]
    changes = []
    for (a, b), drift in zip(ours, _drifts(ours, peers), strict=True):
        margin = noise(a.seconds, b.seconds, FALSE_ALARMS / len(ours))
        verdict = judge(b.median / a.median, margin, drift or 1.0, threshold)
        changes.append(Change(a.name, a.row.contender, a.median, b.median, margin, drift, verdict))
    added = [
        f"{series.row.contender} on {series.name}"
        for key, series in after.items()
        if series.row.is_ours and key not in before
    ]
    return Comparison(old, new, threshold, changes, unchecked, added)


def judge(ratio: float, noise: float, drift: float, threshold: float) -> Verdict:
    """A change counts only if it shows both as measured and with the drift taken out."""
    least = (1 + threshold) * noise
    measured, adjusted = ratio > least, ratio / drift > least
    if measured:
        return Verdict.SLOWER if adjusted else Verdict.DRIFT
    if adjusted:
        return Verdict.MASKED
    if ratio > 1 + threshold or ratio / drift > 1 + threshold:
        return Verdict.NOISY
    return Verdict.FASTER if max(ratio, ratio / drift) < 1 / least else Verdict.SAME


def noise(old: Sequence[float], new: Sequence[float], chance: float) -> float:
    """Return the ratio of medians that noise alone passes with this chance.

    This is Yuen's test on the logarithms, which a few stalled slots do not upset. A test of ranks
    would be as robust, but with the three slots of a slow workload it can never find anything.
    """
    (a, a_freedom), (b, b_freedom) = _squared_error(old), _squared_error(new)
    if a + b == 0:
        return 1.0
    freedom = (a + b) ** 2 / (a**2 / a_freedom + b**2 / b_freedom)
    margin = stdtrit(freedom, 1 - chance) * _MEDIAN_ERROR * math.sqrt(a + b)
    return math.exp(margin) if margin < 100 else math.inf


def _squared_error(seconds: Sequence[float]) -> tuple[float, int]:
    """Return that of the logarithms' trimmed mean, and its degrees of freedom."""
    logs, cut = np.sort(np.log(np.asarray(seconds, float))), int(_TRIMMED * len(seconds))
    kept = len(logs) - 2 * cut
    winsorized = logs.clip(logs[cut], logs[-1 - cut])
    return float(winsorized.var()) * len(logs) / (kept * (kept - 1)), kept - 1


def _drifts(ours: Sequence[_Pair], peers: Iterable[_Pair]) -> list[float | None]:
    """Return for each pair how many times slower the machine was, by its worst yardstick.

    Which of them a workload follows is unknown, and the worst one raises no false alarm.
    """
    peer_ratios = defaultdict(list)
    for a, b in peers:
        peer_ratios[a.name, a.row.device].append(b.median / a.median)
    found, by_device = [], defaultdict(list)
    for a, b in ours:
        ratios = [x / y for x, y in zip(a.machine_rates, b.machine_rates, strict=True) if x and y]
        if of_peers := peer_ratios[a.name, a.row.device]:
            ratios.append(statistics.median(of_peers))
        found.append(max(ratios, default=None))
        if ratios:
            by_device[a.row.device].append(max(ratios))
    usual = {device: statistics.median(each) for device, each in by_device.items()}
    return [own or usual.get(a.row.device) for own, (a, _) in zip(found, ours, strict=True)]


def _check_alike(old: AnyRun, new: AnyRun) -> None:
    before, after = ({"kind": run.kind, **asdict(run.settings)} for run in (old, new))
    if differences := _differences(before, after):
        raise ValueError(f"the runs cannot be compared: {differences}. Time both with one command.")


def _obstacle(old: _Series, new: _Series | None, run: AnyRun) -> str | None:
    if new is None:
        workload, contender = old.row.workload, old.row.contender
        reason = (
            {each[:2]: each.reason for each in run.dropped}.get((workload, contender))
            or run.failed.get(workload)
            or run.unavailable.get(contender)
            or run.failed.get(run.kind)  # All operators share a process, so one failure ends all.
        )
        return f"is missing from the new run: {reason or 'it was not chosen'}"
    if differences := _differences(old.conditions, new.conditions):
        return f"was timed in another way: {differences}"
    if min(len(old.seconds), len(new.seconds)) < 2:
        return "has only one slot, so its noise is unknown"
    return None


def _differences(old: dict[str, object], new: dict[str, object]) -> str:
    return ", ".join(
        f"{name} was {old[name] or 'the default'} and is {new[name] or 'the default'}"
        for name in old
        if old[name] != new[name]
    )


def _series(run: AnyRun) -> Iterator[_Series]:
    if isinstance(run, ScalingRun):
        for job in run.results:
            slots = job.step_seconds
            for way, seconds in (("1 rank", slots.one_rank), ("2 ranks", slots.two_ranks)):
                yield _Series(f"{job.workload}/{way}", job, seconds, {"batch": job.batch_per_rank})
        return
    for row in run.results:
        conditions: dict[str, object] = {"threads": row.threads, "unit": row.unit}
        rates = row.machine_flops_per_second, row.machine_bytes_per_second
        yield _Series(row.workload, row, row.sample_seconds, conditions, rates)
