"""The comparison that an op's kernels must pass before they are first used."""

from __future__ import annotations

from autograd_core.backends.trials import Exam
from autograd_core.checks._comparison import compare
from autograd_core.checks._table import PROBES

_MAIN_PROBES = {probe.name: probe for probe in PROBES if probe.title is None}


def exam_for(name: str, dtype_name: str) -> Exam | None:
    """Return None for an op that has no probe."""
    probe = _MAIN_PROBES.get(name)
    if probe is None:
        return None
    dtype = next((each for each in probe.dtypes if each.name == dtype_name), probe.dtypes[0])
    key = f"{name} {dtype.name}"
    return Exam(key, lambda trial: compare(trial, probe, probe.first, dtype).fault)
