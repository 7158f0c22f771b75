"""`autograd-core bench scaling`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from autograd_core.backends.cpu.native import runtime
from autograd_core.benchmarks import report
from autograd_core.benchmarks.contenders import JAX, BenchmarkError
from autograd_core.benchmarks.scaling import timing
from autograd_core.benchmarks.workloads import Scale
from autograd_core.cli._bench_choice import Lineup
from autograd_core.cli._bench_output import Output
from autograd_core.cli._bench_shared import chosen, stopping_cleanly, usable, warn_if_busy
from autograd_core.cli._errors import CommandError
from autograd_core.cli._terminal import progress_bar


def run(workloads: Sequence[str], lineup: Lineup, output: Output, scale: Scale) -> None:
    if not (lineup.backends or lineup.only):
        lineup = replace(lineup, backends=["numpy" if runtime.problem() else "native"])
    names = chosen("workload", workloads, timing.NAMES, {}) or ["resnet"]
    wanted = lineup.among(lambda each: each.library != JAX, "bench scaling")
    output.prepare()
    warn_if_busy()
    contenders, unavailable = usable(wanted)

    rows, failures = [], {}
    with stopping_cleanly(), progress_bar(animated=False) as bar:
        task = bar.add_task("starting", total=len(names))
        for place, name in enumerate(names):
            bar.update(task, description=f"timing {name}", completed=place, refresh=True)
            try:
                rows += timing.measure(name, contenders, timing.SCHEDULE, scale)
            except BenchmarkError as error:
                failures[name] = str(error)

    findings = report.report(
        "scaling", [], unavailable, failures, scale=scale, threads=lineup.threads
    )
    output.publish(findings | {"results": rows})
    if failures:
        raise CommandError("\n".join(dict.fromkeys(failures.values())))
