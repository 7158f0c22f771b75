"""How numbers and names are written. A figure that was not measured is a dash."""

from __future__ import annotations

import re

from autograd_core._text import printable
from autograd_core.benchmarks.pages.model import Loss

MISSING = "-"


def plain(text: str) -> str:
    """Return one line, with nothing in it that steers a terminal or that XML forbids."""
    return re.sub("[\ufffe\uffff]", "\ufffd", " ".join(printable(text).split()))


def ratio(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value:.2f}x" if value >= 0.1 else f"{value:.2g}x"


def speedup(value: float | None) -> str:
    """Write a ratio of our speed to another's, which is a loss if it reads as less than 1."""
    return Loss(ratio(value)) if value is not None and round(value, 2) < 1 else ratio(value)


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    if seconds < 1e-3:
        return f"{seconds * 1e6:.2f} us"
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.2f} s"


def memory(size: float | None) -> str:
    return MISSING if size is None else f"{size / 2**20:.1f} MiB"


def share(fraction: float | None) -> str:
    if fraction is None:
        return MISSING
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
