"""The page of each kind of run."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from autograd_core.benchmarks.contenders import CONTENDERS
from autograd_core.benchmarks.ops.cases import SIZES
from autograd_core.benchmarks.pages.figures import duration, memory, ratio
from autograd_core.benchmarks.pages.model import Page, Table

Row = dict[str, Any]
_OUR_FASTEST = {"cpu": ("native", "compiled"), "cuda": ("cuda", "cuda-compiled")}


def describe(run: Row) -> Page:
    rows, hardware = run["results"], run["hardware"]
    setting = [f"{hardware['cpu']} (usable CPUs: {hardware['usable_cpus']})"]
    if any(row["device"] == "cuda" for row in rows):
        setting.append(f"GPU: {next(iter(hardware['gpus']), 'one that only PyTorch finds')}")
    scale = {f"scale_{key}": x for key, x in run.get("scale", {}).items()} or run["settings"]
    if (factors := (scale["scale_batch"], scale["scale_depth"])) != (1, 1):
        setting.append(
            "Batches are {} times as large, and models {} times as deep.".format(*factors)
        )
    if run["kind"] == "steps":
        tables = [_times(rows), _readiness(rows), _speedups(rows)]
    elif run["kind"] == "ops":
        names = run["summary"] or dict.fromkeys(row["contender"] for row in rows)
        tables = [_ops(name, rows) for name in names]
    else:
        tables = [_scaling(rows)]
    summary = [
        f"{name}: {total['geometric_mean']:.2f}x PyTorch's speed in geometric mean, and "
        f"{total['slowest_speedup']:.2f}x at worst ({total['slowest']})"
        for name, total in run.get("summary", {}).items()
    ]
    omissions = [f"{name} was not timed: {why}" for name, why in run["unavailable"].items()]
    omissions += [*run["failed"].values(), *(each["reason"] for each in run["dropped"])]
    return Page("autograd-core bench", setting, [x for x in tables if x.rows], summary, omissions)


def _times(results: Sequence[Row]) -> Table:
    rows = []
    for row in results:
        median, (lower, upper) = row["median_seconds"], row["quartile_seconds"]
        figures = f"{(upper - lower) / median:.0%}", ratio(row["speedup"])
        peak = memory(row["peak_memory_bytes"])
        rows.append([row["workload"], row["contender"], duration(median), *figures, peak])
    headings = ["median", "spread", "vs PyTorch", "peak memory"]
    return Table("Time per step", ["workload", "contender"], headings, rows)


def _readiness(results: Sequence[Row]) -> Table:
    builders = {each.name for each in CONTENDERS if each.compiled or each.cache_variables}
    times = itemgetter("cold_ready_seconds", "warm_ready_seconds")
    rows = [
        [row["workload"], row["contender"], *map(duration, times(row))]
        for row in results
        if row["contender"] in builders and row["warm_ready_seconds"] is not None
    ]
    return Table("Time to first step", ["workload", "contender"], ["cold", "warm"], rows)


def _speedups(results: Sequence[Row]) -> Table:
    rows = []
    for (workload, device), group in groupby(results, itemgetter("workload", "device")):
        named = {row["contender"]: row for row in group}
        eager, compiled = (named.get(name, {}) for name in _OUR_FASTEST.get(device, ("", "")))
        ratios = [
            eager.get("speedup"),
            compiled.get("speedup_over_fastest_torch"),
            compiled.get("speedup_over_jax"),
        ]
        if any(ratios):
            fastest = (eager or compiled)["fastest_torch"]
            rows.append([workload, fastest or "-", *map(ratio, ratios)])
    headings = ["eager vs\neager PyTorch", "compiled vs\nfastest PyTorch", "compiled\nvs JAX"]
    return Table("Speed-up", ["workload", "fastest PyTorch"], headings, rows)


def _ops(contender: str, results: Sequence[Row]) -> Table:
    rows: dict[str, list[str]] = {}
    for row in results:
        if row["contender"] == contender:
            op = row["workload"].partition("/")[0]
            rows.setdefault(op, [op]).extend(
                [duration(row["median_seconds"]), ratio(row["speedup"])]
            )
    headings = [each for size in SIZES for each in (size, "vs PyTorch")]
    return Table(contender, ["op"], headings, list(rows.values()))


def _scaling(results: Sequence[Row]) -> Table:
    rows = [
        [
            row["workload"],
            row["contender"],
            *(f"{row['samples_per_second'][way]:,.0f}" for way in ("one_rank", "two_ranks")),
            *map(ratio, (row["scaling"], row["scaling_apart"])),
        ]
        for row in results
    ]
    headings = ["one rank", "two ranks", "scaling", "two apart"]
    return Table("Samples per second", ["workload", "contender"], headings, rows)
