"""A page as plain text and figures, which knows nothing of how it will be shown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """Columns of `labels`, and then columns of `figures`, which are never cut or wrapped."""

    title: str
    labels: Sequence[str]
    figures: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Page:
    title: str
    setting: Sequence[str]
    tables: Sequence[Table]
    summary: Sequence[str]
    omissions: Sequence[str]
