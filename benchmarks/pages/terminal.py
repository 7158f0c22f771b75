"""A page as plain text. The tables are laid out here, as Rich's would cut figures to fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.cells import cell_len

from autograd_core.benchmarks.pages.figures import plain
from autograd_core.benchmarks.pages.model import Page, Table

WIDTH = 80
_GAP = "  "


def render(page: Page, width: int = WIDTH) -> str:
    """Return the tables and then the summary, which is what stays on the screen."""
    blocks = [[plain(line) for line in page.setting]]
    for section in page.sections:
        if section.table and section.table.rows:
            blocks.append([plain(section.title), *_table(section.table, width)])
    blocks += [[plain(line) for line in lines] for lines in (page.omissions, page.summary)]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _table(table: Table, width: int) -> Iterator[str]:
    headings = [[plain(x) for x in each.split("\n")] for each in (*table.labels, *table.figures)]
    height = max(map(len, headings))
    head = list(zip(*([""] * (height - len(each)) + each for each in headings), strict=True))
    rows = [[plain(cell) for cell in row] for row in table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*head, *rows, strict=True)]
    # A name in the first column that would make the table too wide gets a line of its own.
    room = width - sum(widths[1:]) - len(_GAP) * (len(widths) - 1)
    widths[0] = max((cell_len(x[0]) for x in (*head, *rows) if cell_len(x[0]) <= room), default=0)

    def line(cells: Sequence[str]) -> str:
        padded = []
        for place, (cell, size) in enumerate(zip(cells, widths, strict=True)):
            space = " " * (size - cell_len(cell))
            if place == 0 and cell_len(cell) > size:
                padded.append(" " * size)
            else:
                padded.append(cell + space if place < len(table.labels) else space + cell)
        return _GAP.join(padded).rstrip()

    yield from map(line, head)
    yield "-" * (sum(widths) + len(_GAP) * (len(widths) - 1))
    groups = [(name, list(members)) for name, members in groupby(rows, lambda row: row[0])]
    for place, (name, members) in enumerate(groups):
        if place and len(groups) < len(rows):
            yield ""
        if cell_len(name) > widths[0]:
            yield name
        yield from map(line, members)
