"""Rows of costs as plain text. A column that would hold nothing is left out."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.cells import cell_len, set_cell_size

from autograd_core._text import printable

if TYPE_CHECKING:
    from autograd_core.profiler._events import Costs

_TIME_UNITS = {"s": 1e6, "ms": 1e3, "us": 1.0}
_BYTE_UNITS = {"GB": 2**30, "MB": 2**20, "KB": 2**10}


class _Column(NamedTuple):
    title: str
    attribute: str
    show: Callable[[Any], str]
    is_text: bool = False


def render(
    rows: Sequence[Costs],
    total: Costs,
    *,
    sort_by: str | None,
    row_limit: int,
    widths: tuple[int, int, int],
    header: str | None,
    time_unit: str | None,
) -> str:
    if time_unit is not None and time_unit not in _TIME_UNITS:
        raise ValueError(f"table: time_unit={time_unit!r}; use 's', 'ms', 'us' or None.")
    if not rows:
        return ""
    time = functools.partial(_time, time_unit)
    columns = [
        column
        for column in _columns(total, time, widths, is_by_module=hasattr(rows[0], "type_name"))
        if any(getattr(row, column.attribute, None) for row in rows)
    ]
    if sort_by is not None:
        rows = sorted(rows, key=_sort_key(sort_by, rows[0]), reverse=True)
    shown = rows if row_limit < 0 else rows[:row_limit]
    padded = []
    for title, attribute, show, is_text in columns:
        cells = [title, *(show(getattr(row, attribute)) for row in shown)]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        padded.append([set_cell_size(c, width) if is_text else c.rjust(width) for c in cells])
    lines = [] if header is None else [_one_line(header)]
    lines += ["  ".join(cells).rstrip() for cells in zip(*padded, strict=True)]
    lines += ["", f"Self CPU time total: {time(total.self_cpu_time_total)}"]
    if total.self_device_time_total:
        lines.append(f"Self CUDA time total: {time(total.self_device_time_total)}")
    return "\n".join(lines) + "\n"


def _columns(
    total: Costs, time: Callable[[float], str], widths: Sequence[int], is_by_module: bool
) -> list[_Column]:
    name, shapes, source = (functools.partial(_shortened, width) for width in widths)
    columns = [_Column("Name", "key", name, True), _Column("Type", "type_name", name, True)]
    for title, kind in ("CPU", "cpu"), ("CUDA", "device"):
        share = functools.partial(_share, getattr(total, f"self_{kind}_time_total"))
        columns += [
            _Column(f"Self {title} %", f"self_{kind}_time_total", share),
            _Column(f"Self {title}", f"self_{kind}_time_total", time),
            _Column(f"{title} total %", f"{kind}_time_total", share),
            _Column(f"{title} total", f"{kind}_time_total", time),
            _Column(f"{title} backward", f"backward_{kind}_time_total", time)
            if is_by_module
            else _Column(f"{title} time avg", f"{kind}_time", time),
        ]
    for title, kind in ("CPU", "cpu"), ("CUDA", "device"):
        columns += [
            _Column(f"{title} Mem", f"{kind}_memory_usage", _bytes),
            _Column(f"Self {title} Mem", f"self_{kind}_memory_usage", _bytes),
        ]
    return [
        *columns,
        _Column("# of Ops" if is_by_module else "# of Calls", "count", str),
        _Column("Total MFLOPs", "flops", lambda flops: f"{flops / 1e6:.3f}" if flops else "--"),
        _Column("Input Shapes", "input_shapes", lambda each: shapes(str(list(each))), True),
        _Column("Source Location", "stack", lambda lines: " < ".join(map(source, lines)), True),
    ]


def _sort_key(sort_by: str, sample: Costs) -> Callable[[Costs], Any]:
    names = [name for name in dir(sample) if name[0] != "_"]
    numbers = [name for name in names if type(getattr(sample, name)) in (int, float)]
    name = str(sort_by).replace("cuda", "device")
    if name not in (*numbers, "key"):
        raise ValueError(f"table: cannot sort by {sort_by!r}; use one of {', '.join(numbers)}.")
    return attrgetter(name)


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def _shortened(width: int, text: str) -> str:
    """Cut the middle, since paths differ at either end."""
    text, kept = _one_line(text), max(width - 3, 2)
    return text if len(text) <= kept + 3 else f"{text[: kept // 2]}...{text[kept // 2 - kept :]}"


def _share(whole: float, part: float) -> str:
    return f"{part / whole:.2%}" if whole else "--"


def _time(unit: str | None, microseconds: float) -> str:
    unit = unit or next((u for u, size in _TIME_UNITS.items() if microseconds >= size), "us")
    return f"{microseconds / _TIME_UNITS[unit]:.3f}{unit}"


def _bytes(count: int) -> str:
    unit = next((unit for unit, size in _BYTE_UNITS.items() if count >= size), None)
    return f"{count} B" if unit is None else f"{count / _BYTE_UNITS[unit]:.2f} {unit}"
