"""A page in GitHub's Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterable

from autograd_core.benchmarks.pages.model import Page


def render(page: Page) -> str:
    blocks = [f"# {page.title}", *map(_text, [*page.setting, *page.summary])]
    for table in page.tables:
        rule = "|" + "---|" * len(table.labels) + "--:|" * len(table.figures)
        lines = [_row([*table.labels, *table.figures]), rule, *map(_row, table.rows)]
        blocks += [f"## {_text(table.title)}", "\n".join(lines)]
    return "\n\n".join([*blocks, *map(_text, page.omissions)]) + "\n"


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", " ".join(text.split()))
