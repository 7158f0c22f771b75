"""What a run looks like: one description of each kind, shown in a terminal, Markdown or HTML."""

from __future__ import annotations

from autograd_core.benchmarks.pages import _ops, _scaling, _steps
from autograd_core.benchmarks.pages.model import Page
from autograd_core.benchmarks.saved import AnyRun, ScalingRun


def describe(run: AnyRun) -> Page:
    if isinstance(run, ScalingRun):
        return _scaling.describe(run)
    return _ops.describe(run) if run.kind == "ops" else _steps.describe(run)
