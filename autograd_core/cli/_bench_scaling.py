"""`autograd-core bench scaling`."""

from __future__ import annotations

from collections.abc import Sequence

from autograd_core.backends import settings
from autograd_core.benchmarks import report
from autograd_core.benchmarks.contenders import CONTENDERS, JAX, BenchmarkError, Contender
from autograd_core.benchmarks.scaling import timing
from autograd_core.benchmarks.workloads import Scale
from autograd_core.cli._bench_output import Output
from autograd_core.cli._bench_shared import (
    chosen,
    usable,
    warn_if_busy,
)
from autograd_core.cli._errors import CommandError
from autograd_core.cli._terminal import progress_bar


def run(workloads: Sequence[str], output: Output, only: Sequence[str], scale: Scale) -> None:
    names, wanted = chosen("workload", workloads, timing.NAMES, {}) or ["resnet"], _contenders(only)
    output.prepare()
    warn_if_busy()
    contenders, unavailable = usable(wanted)

    rows, failures = [], {}
    with progress_bar(animated=False) as bar:
        task = bar.add_task("starting", total=len(names))
        for place, name in enumerate(names):
            bar.update(task, description=f"timing {name}", completed=place, refresh=True)
            try:
                rows += timing.measure(name, contenders, timing.SCHEDULE, scale)
            except BenchmarkError as error:
                failures[name] = str(error)

    findings = report.report("scaling", [], unavailable, failures, scale=scale)
    output.publish(findings | {"results": rows})
    if failures:
        raise CommandError("\n".join(dict.fromkeys(failures.values())))


def _contenders(only: Sequence[str]) -> list[Contender]:
    known = {each.name: each for each in CONTENDERS if each.device == "cpu" and each.library != JAX}
    ours = ["numpy"] if settings.is_native_off() else ["native", "compiled"]
    return [known[name] for name in chosen("contender", only, list(known), {}) or [*ours, "torch"]]
