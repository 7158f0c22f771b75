"""Turns measurements into plain data, with the machine that they came from."""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
import platform
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import autograd_core as ag
from autograd_core.backends.cpu.threads import usable_cpus
from autograd_core.benchmarks.contenders import JAX, PEER
from autograd_core.benchmarks.roofline import Roofline
from autograd_core.benchmarks.timing import Measurement
from autograd_core.benchmarks.workloads import UNSCALED, Scale

FORMAT = 1
_PACKAGES = ("numpy", "scipy", "cupy", "cupy-cuda12x", "cupy-cuda13x", PEER, JAX)


class Dropped(NamedTuple):
    """A contender that failed on a workload, which the others went on with."""

    workload: str
    contender: str
    reason: str


def report(
    kind: str,
    measurements: Sequence[Measurement],
    unavailable: Mapping[str, str],
    failed: Mapping[str, str],
    dropped: Sequence[Dropped] = (),
    *,
    scale: Scale = UNSCALED,
    dtype: str | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Return a run ready for JSON, with the reason for whatever was not timed."""
    return {
        "format": FORMAT,
        "kind": kind,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "hardware": hardware(),
        "versions": versions(),
        "command": shlex.join(["autograd-core", *sys.argv[1:]]),
        "settings": {
            "dtype": dtype,
            "threads": threads,
            "scale_batch": scale.batch,
            "scale_depth": scale.depth,
            "batch_size": scale.batch_size,
        },
        "unavailable": dict(unavailable),
        "failed": dict(failed),
        "dropped": [each._asdict() for each in dropped],
        "results": results(measurements),
    }


def results(measurements: Sequence[Measurement]) -> list[dict[str, Any]]:
    """Return one row per measurement. Speed-ups are over peers on the same device."""
    rows = []
    for each in measurements:
        lower, median, upper = np.percentile(each.samples, [25, 50, 75]).tolist()
        ratios = {
            other.contender: float(np.median(other.samples)) / median
            for other in measurements
            if (other.workload, other.contender.device) == (each.workload, each.contender.device)
        }
        torch = {peer: ratio for peer, ratio in ratios.items() if peer.library == PEER}
        eager = next((ratio for peer, ratio in torch.items() if not peer.fused), None)
        fastest = min(torch, key=torch.__getitem__, default=None)
        jax = next((ratio for peer, ratio in ratios.items() if peer.library == JAX), None)
        rows.append(
            {
                "workload": each.workload,
                "contender": each.contender.name,
                "library": each.contender.library,
                "compiled": each.contender.compiled,
                "device": each.contender.device,
                "threads": each.threads,
                "unit": each.unit,
                "median_seconds": median,
                "quartile_seconds": [lower, upper],
                "speedup": eager,
                "fastest_torch": fastest and fastest.name,
                "speedup_over_fastest_torch": fastest and torch[fastest],
                "speedup_over_jax": jax,
                "cold_ready_seconds": each.cold_ready_seconds,
                "warm_ready_seconds": each.warm_ready_seconds,
                "peak_memory_bytes": each.peak_memory_bytes,
                **_against_the_limit(each.roofline, median),
                "sample_seconds": each.samples,
            }
        )
    return rows


def _against_the_limit(roofline: Roofline | None, seconds: float) -> dict[str, Any]:
    if roofline is None:
        return dict.fromkeys([*Roofline._fields, "limit", "share_of_limit"])
    floor, limit = roofline.floor()
    return roofline._asdict() | {"limit": limit, "share_of_limit": floor / seconds}


def machine_is_busy() -> bool:
    """Tell whether other work has lately taken over half of the CPUs."""
    return hasattr(os, "getloadavg") and os.getloadavg()[0] > (os.cpu_count() or 1) / 2


def hardware() -> dict[str, Any]:
    return {
        "system": platform.platform(),
        "cpu": _processor(),
        "usable_cpus": usable_cpus(),
        "gpus": [ag.cuda.get_device_name(index) for index in range(ag.cuda.device_count())],
    }


def versions() -> dict[str, str]:
    """Return the versions of this package, Python, and those of its peers that are installed."""
    found = {"autograd-core": ag.__version__, "python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[package] = importlib.metadata.version(package)
    return found


def _processor() -> str:
    with contextlib.suppress(OSError):
        if match := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()
