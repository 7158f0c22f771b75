"""`autograd-core bench report` and `bench compare`, which work on saved runs."""

from __future__ import annotations

import math
from pathlib import Path

from autograd_core.benchmarks import compare, pages, saved
from autograd_core.benchmarks.pages import changes
from autograd_core.cli._bench_output import Output
from autograd_core.cli._errors import CommandError, explained

_SLOWER, _UNUSABLE = 1, 2


def report(path: Path, output: Output) -> None:
    with explained(ValueError):
        run = saved.load(path)
    output.prepare(path)
    output.show(pages.describe(run))


def guard(old: Path, new: Path, percent: float, output: Output) -> None:
    """Show what has changed. Only a slowdown ends with code 1, so that a script can tell."""
    try:
        if not math.isfinite(percent):
            raise CommandError(f"--threshold is {percent}; give a percentage, such as 10.")
        with explained(ValueError):
            found = compare.compare(saved.load(old), saved.load(new), percent / 100)
        output.prepare(old, new)
        output.show(changes.describe(found))
    except CommandError as error:
        raise CommandError(str(error), exit_code=_UNUSABLE) from None
    if found.having(compare.Verdict.SLOWER):
        raise CommandError(f"{new} is slower than {old}.", exit_code=_SLOWER)
    if found.unchecked or not found.changes:
        raise CommandError(
            f"{new} does not cover {old}; time both with the same workloads and contenders."
            if found.unchecked
            else f"{old} has no timing of ours to compare with; time it again.",
            exit_code=_UNUSABLE,
        )
