"""A page for a terminal."""

from __future__ import annotations

from collections.abc import Iterator

import rich.table
from rich import box

from autograd_core._text import printable
from autograd_core.benchmarks.pages.model import Page


def render(page: Page) -> Iterator[str | rich.table.Table]:
    yield from page.setting
    for table in page.tables:
        shown = rich.table.Table(*table.labels, box=box.SIMPLE_HEAD, pad_edge=False)
        for heading in table.figures:
            shown.add_column(heading, justify="right")
        for row in table.rows:
            shown.add_row(*map(printable, row))
        yield from (table.title, shown)
    yield from (*page.summary, *page.omissions)
