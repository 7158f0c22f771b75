"""This process's resident memory, in bytes, on systems that have /proc."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

_PROCESS = Path("/proc/self")


class PeakGrowth:
    """How far resident memory has ever risen above its level when this was made.

    That counts pools and code paged in, but no child process such as a compiler.
    """

    def __init__(self) -> None:
        _forget_peak()
        self._baseline, self._earlier_peak = _status("VmRSS"), 0

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out whatever is taken and given back inside."""
        self._earlier_peak = max(self._earlier_peak, _status("VmHWM") or 0)
        yield
        _forget_peak()

    def read(self) -> int | None:
        # `getrusage` will not do: its peak is inherited from the parent process.
        peak = _status("VmHWM")
        if peak is None or self._baseline is None:
            return None
        return max(peak, self._earlier_peak) - self._baseline


def _forget_peak() -> None:
    with contextlib.suppress(OSError):
        (_PROCESS / "clear_refs").write_text("5")


def _status(field: str) -> int | None:
    try:
        match = re.search(rf"^{field}:\s*(\d+) kB", (_PROCESS / "status").read_text(), re.MULTILINE)
    except OSError:
        return None
    return None if match is None else int(match[1]) * 1024
