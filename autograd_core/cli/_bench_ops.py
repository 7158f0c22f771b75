"""`autograd-core bench ops`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from autograd_core.benchmarks import report
from autograd_core.benchmarks.contenders import OURS, BenchmarkError
from autograd_core.benchmarks.ops import timing
from autograd_core.benchmarks.ops.cases import CASES, SIZES
from autograd_core.cli._bench_choice import Lineup
from autograd_core.cli._bench_output import Output
from autograd_core.cli._bench_shared import chosen, stopping_cleanly, usable, warn_if_busy
from autograd_core.cli._errors import CommandError
from autograd_core.cli._terminal import progress_bar


def run(ops: Sequence[str], lineup: Lineup, output: Output) -> None:
    if not (lineup.device or lineup.backends or lineup.only):
        lineup = replace(lineup, device="cpu")
    names = chosen("op", ops, list(CASES), {}) or list(CASES)
    wanted = lineup.among(lambda each: not (each.compiled or each.fused), "bench ops")
    output.prepare()
    warn_if_busy()
    contenders, unavailable = usable(wanted)

    measurements, failures = [], dict[str, str]()
    with stopping_cleanly(), progress_bar(animated=False) as bar:
        task = bar.add_task("starting", total=len(names) * len(SIZES) * len(contenders))
        try:
            for found in timing.measure(names, contenders, timing.SCHEDULE, failures.__setitem__):
                measurements.append(found)
                bar.update(task, description=found.workload, advance=1, refresh=True)
        except BenchmarkError as error:
            failures["ops"] = str(error)

    findings = report.report("ops", measurements, unavailable, failures, threads=lineup.threads)
    findings["summary"] = {}
    for contender in [each for each in contenders if each.library == OURS] or contenders:
        rows = {x["workload"]: x for x in findings["results"] if x["contender"] == contender.name}
        if speedups := {name: row["speedup"] for name, row in rows.items() if row["speedup"]}:
            findings["summary"][contender.name] = timing.summary(speedups)
    output.publish(findings)
    if failures:
        raise CommandError("\n".join(failures.values()))
