"""`autograd-core bench ops`."""

from __future__ import annotations

from collections.abc import Sequence

from autograd_core.backends import settings
from autograd_core.benchmarks import report
from autograd_core.benchmarks.contenders import OURS, BenchmarkError, Contender, with_plugins
from autograd_core.benchmarks.ops import timing
from autograd_core.benchmarks.ops.cases import CASES, SIZES
from autograd_core.cli._bench_output import Output
from autograd_core.cli._bench_shared import (
    check_device,
    chosen,
    usable,
    warn_if_busy,
)
from autograd_core.cli._errors import CommandError
from autograd_core.cli._terminal import progress_bar

_USUAL = {"cpu": ("native", "numpy", "torch"), "cuda": ("cuda", "cupy", "torch-cuda")}


def run(ops: Sequence[str], output: Output, device: str | None, only: Sequence[str]) -> None:
    check_device(device)
    names, wanted = chosen("op", ops, list(CASES), {}) or list(CASES), _contenders(only, device)
    output.prepare()
    warn_if_busy()
    contenders, unavailable = usable(wanted)

    measurements, failures = [], {}
    with progress_bar(animated=False) as bar:
        task = bar.add_task("starting", total=len(names) * len(SIZES) * len(contenders))
        try:
            for found in timing.measure(names, contenders, timing.SCHEDULE):
                measurements.append(found)
                bar.update(task, description=found.workload, advance=1, refresh=True)
        except BenchmarkError as error:
            failures["ops"] = str(error)

    findings = report.report("ops", measurements, unavailable, failures)
    findings["summary"] = {}
    for contender in [each for each in contenders if each.library == OURS] or contenders:
        rows = {x["workload"]: x for x in findings["results"] if x["contender"] == contender.name}
        if speedups := {name: row["speedup"] for name, row in rows.items() if row["speedup"]}:
            findings["summary"][contender.name] = timing.summary(speedups)
    output.publish(findings)
    if failures:
        raise CommandError(failures["ops"])


def _contenders(only: Sequence[str], device: str | None) -> list[Contender]:
    eager = [
        each
        for each in with_plugins()
        if not (each.compiled or each.fused) and device in (None, each.device)
    ]
    if device is not None and device not in _USUAL:
        chosen("contender", only, [device], {})
        return eager
    own, plain, peer = _USUAL[device or "cpu"]
    default = [plain if settings.is_native_off() else own, peer]
    names = chosen("contender", only, [each.name for each in eager], {}) or default
    return [each for each in eager if each.name in names]
