"""Where the bars of a chart go, as fractions of its width."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from autograd_core.benchmarks.pages.model import Bar, Chart

_FAR_OUT = 5  # A bar this many times its group's median would flatten the rest, so it is cut.
_MOST_TICKS = 8

Scale = Callable[[float], float]


class Placed(NamedTuple):
    bar: Bar
    start: float
    end: float
    whisker: tuple[float, float] | None
    is_cut: bool


class Layout(NamedTuple):
    groups: dict[str, list[Placed]]
    line: float | None
    ticks: dict[str, float]

    @property
    def has_cuts(self) -> bool:
        return any(each.is_cut for group in self.groups.values() for each in group)


def lay_out(chart: Chart) -> Layout:
    if chart.scale == "own":
        groups = {name: _place(bars, _own_scale(bars), 0) for name, bars in chart.groups.items()}
        return Layout(groups, None, {})
    values = [chart.line, *(bar.value for bars in chart.groups.values() for bar in bars)]
    if chart.scale == "ratio":
        scale, ticks = _logarithmic(min(values), max(values))
    else:
        scale, ticks = _linear(1.03 * max(values)), {}
    line = scale(chart.line)
    origin = line if chart.scale == "ratio" else 0
    groups = {name: _place(bars, scale, origin) for name, bars in chart.groups.items()}
    return Layout(groups, line, ticks)


def _place(bars: Sequence[Bar], scale: Scale, origin: float) -> list[Placed]:
    placed = []
    for bar in bars:
        tip, whisker = scale(bar.value), None
        if bar.quartiles and tip <= 1:
            whisker = min(scale(bar.quartiles[0]), 1), min(scale(bar.quartiles[1]), 1)
        placed.append(Placed(bar, min(origin, tip), min(max(origin, tip), 1), whisker, tip > 1))
    return placed


def _linear(most: float) -> Scale:
    return lambda value: value / (most or 1)


def _own_scale(bars: Sequence[Bar]) -> Scale:
    reach = _FAR_OUT * statistics.median(bar.value for bar in bars) or math.inf
    near = [bar for bar in bars if bar.value <= reach]
    longest = max(bar.value for bar in near)
    most = min(max(longest, *(max(bar.quartiles or [0]) for bar in near)), 2 * longest)
    return _linear(most if len(near) == len(bars) else min(2 * most, reach))


def _logarithmic(least: float, most: float) -> tuple[Scale, dict[str, float]]:
    """Span at least a half to two, so that the losing side shows even when it is empty."""
    low, high = min(math.log2(least) - 0.05, -1), max(math.log2(most) + 0.05, 1)

    def scale(value: float) -> float:
        return (math.log2(value) - low) / (high - low)

    step = math.ceil((high - low) / _MOST_TICKS)
    powers = [2.0**n for n in range(math.ceil(low), math.floor(high) + 1) if n % step == 0]
    return scale, {f"{x:g}x" if x >= 0.25 else f"1/{1 / x:g}x": scale(x) for x in powers}
