"""How numbers are written. A figure that was not measured is a dash."""

from __future__ import annotations

MISSING = "-"


def ratio(value: float | None) -> str:
    return MISSING if value is None else f"{value:.2f}x"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    if seconds < 1e-3:
        return f"{seconds * 1e6:.2f} us"
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.2f} s"


def memory(size: float | None) -> str:
    return MISSING if size is None else f"{size / 2**20:.1f} MiB"
