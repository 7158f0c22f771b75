"""`autograd-core bench`."""

from __future__ import annotations

import dataclasses
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

from autograd_core.benchmarks import report, timing
from autograd_core.benchmarks.contenders import CONTENDERS, BenchmarkError, Contender
from autograd_core.benchmarks.workloads import UNSCALED, VARIANTS, Scale
from autograd_core.cli import _files
from autograd_core.cli._errors import CommandError
from autograd_core.cli._terminal import progress_bar, say, show

SCHEDULE = timing.Schedule()
SLOW_TO_BUILD = "torch-compile"
Row = dict[str, Any]


def run(
    workloads: Sequence[str],
    json_file: Path | None,
    *,
    only: Sequence[str] = (),
    torch_compile: bool = False,
    cold_starts: bool = True,
    scale: Scale = UNSCALED,
) -> None:
    groups = {"standard": timing.DEFAULT_NAMES, "variants": VARIANTS, "all": timing.NAMES}
    names = _chosen("workload", workloads or ["standard"], timing.NAMES, groups)
    known = [each.name for each in CONTENDERS]
    wanted = _chosen("contender", only, known, {}) or [x for x in known if x != SLOW_TO_BUILD]
    if torch_compile:
        wanted.append(SLOW_TO_BUILD)
    schedule = dataclasses.replace(SCHEDULE, cold_starts=SCHEDULE.cold_starts and cold_starts)
    if json_file is not None:
        _files.prepare(json_file)
    if report.machine_is_busy():
        warnings.warn(
            "the machine has been busy in the last minute; if it still is, thread pools will "
            "stall and the figures will mislead.",
            stacklevel=1,
        )

    measurements: list[timing.Measurement] = []
    failures: dict[str, str] = {}
    with progress_bar(animated=False) as bar:  # An animation would run during the timed slots.

        def announce(name: str, starting: Contender | None) -> None:
            doing = f"timing {name}" if starting is None else f"{name}: starting {starting.name}"
            if starting is not None and starting.name == SLOW_TO_BUILD:
                doing = f"{name}: waiting for torch.compile, which may take a minute"
                if bar.disable:
                    say(doing, sys.stderr)
            bar.update(task, description=doing, completed=names.index(name), refresh=True)

        task = bar.add_task("looking for backends", total=len(names))
        candidates = [each for each in CONTENDERS if each.name in wanted]
        unavailable = {each.name: problem for each in candidates if (problem := each.problem())}
        contenders = [each for each in candidates if each.name not in unavailable]
        if not contenders:
            raise CommandError("\n".join(_excuses(unavailable)))
        for name in names:
            progress = partial(announce, name)
            progress(None)
            try:
                measurements += timing.measure(name, contenders, schedule, scale, progress)
            except BenchmarkError as error:
                failures[name] = str(error)

    findings = report.report(measurements, unavailable, failures, scale)
    say(f"{findings['hardware']['cpu']} (usable CPUs: {findings['hardware']['usable_cpus']})")
    if scale != UNSCALED:
        say(f"Batches are {scale.batch} times as large, and models {scale.depth} times as deep.")
    for make in (_times, _readiness, _speedups):
        if (table := make(findings["results"])).row_count:
            show(table)
    if SLOW_TO_BUILD not in wanted and not only and "torch" not in unavailable:
        unavailable[SLOW_TO_BUILD] = "its builds take minutes; --torch-compile includes it"
    for excuse in _excuses(unavailable):
        say(excuse)
    if json_file is not None:
        _files.write_json(json_file, findings)
    if failures:
        raise CommandError("\n".join(failures.values()))


def _chosen(
    kind: str, given: Sequence[str], known: Sequence[str], groups: Mapping[str, Iterable[str]]
) -> list[str]:
    words = [word.strip().lower() for each in given for word in each.split(",")]
    names = list(dict.fromkeys(name for word in words for name in groups.get(word, [word])))
    if unknown := [name for name in names if name not in known]:
        raise CommandError(
            f"there is no {kind} {unknown[0]!r}; choose from {', '.join([*known, *groups])}."
        )
    return names


def _excuses(unavailable: Mapping[str, str]) -> list[str]:
    return [f"{name} was not timed: {problem}" for name, problem in unavailable.items()]


def _table(labels: Sequence[str], figures: Sequence[str]) -> Table:
    table = Table(*labels, box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in figures:
        table.add_column(heading, justify="right")
    return table


def _times(results: Sequence[Row]) -> Table:
    table = _table(["workload", "contender"], ["median", "spread", "vs PyTorch", "peak memory"])
    for workload, rows in groupby(results, lambda row: row["workload"]):
        for row in rows:
            median, (lower, upper) = row["median_seconds"], row["quartile_seconds"]
            memory = row["peak_memory_bytes"]
            table.add_row(
                workload,
                row["contender"],
                _duration(median),
                f"{(upper - lower) / median:.0%}",
                _ratio(row["speedup"]),
                "-" if memory is None else f"{memory / 2**20:.1f} MiB",
            )
        table.add_section()
    return table


def _readiness(results: Sequence[Row]) -> Table:
    table = _table(["workload", "contender"], ["ready, cold", "ready, warm"])
    builders = {each.name for each in CONTENDERS if each.compiled or each.cache_variable}
    for row in results:
        cold, warm = row["cold_ready_seconds"], row["warm_ready_seconds"]
        if row["contender"] in builders and warm is not None:
            times = "-" if cold is None else _duration(cold), _duration(warm)
            table.add_row(row["workload"], row["contender"], *times)
    return table


def _speedups(results: Sequence[Row]) -> Table:
    headings = ["eager vs\neager PyTorch", "compiled vs\nfastest PyTorch", "compiled\nvs JAX"]
    table = _table(["workload", "fastest PyTorch"], headings)
    for workload, rows in groupby(results, lambda row: row["workload"]):
        named = {row["contender"]: row for row in rows}
        eager, compiled = named.get("native", {}), named.get("compiled", {})
        ratios = [
            eager.get("speedup"),
            compiled.get("speedup_over_fastest_torch"),
            compiled.get("speedup_over_jax"),
        ]
        if any(ratios):
            fastest = (eager or compiled)["fastest_torch"]
            table.add_row(workload, fastest or "-", *map(_ratio, ratios))
    return table


def _ratio(speedup: float | None) -> str:
    return "-" if speedup is None else f"{speedup:.2f}x"


def _duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.2f} us"
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.2f} s"
