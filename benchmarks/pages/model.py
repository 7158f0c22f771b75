"""A page as plain text and figures, which knows nothing of how it will be shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal


class Loss(str):
    """Text that tells of a loss of ours, and that each format makes stand out."""


@dataclass(frozen=True)
class Table:
    """Columns of `labels`, then columns of `figures`. A heading may break at its `\\n`."""

    labels: Sequence[str]
    figures: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Bar:
    label: str
    value: float
    text: str
    series: str  # Decides the colour: eager, compiled, torch or jax.
    quartiles: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    """Named groups of bars.

    On the scale `own`, each group runs from zero to its own maximum. On `shared`, all run from
    zero to one maximum, with a mark at `line`. On `ratio`, bars leave a line at 1 to either side,
    logarithmically, so that half the speed looks as large as twice the speed.
    """

    groups: Mapping[str, Sequence[Bar]]
    scale: Literal["own", "shared", "ratio"] = "own"
    line: float = 1.0


@dataclass(frozen=True)
class Section:
    """One subject. The caption explains the chart, and is shown only with it."""

    title: str
    caption: str
    chart: Chart
    table: Table | None = None


@dataclass(frozen=True)
class Page:
    """The first section is the headline. `facts` are what it takes to repeat the run."""

    title: str
    setting: Sequence[str]
    summary: Sequence[str]
    sections: Sequence[Section]
    omissions: Sequence[str]
    facts: Mapping[str, str] = field(default_factory=dict)
    omissions_title: str = "Not timed"
