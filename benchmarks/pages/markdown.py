"""A page in GitHub's Markdown. Losses are bold."""

from __future__ import annotations

import re
from collections.abc import Iterable

from autograd_core.benchmarks.pages.figures import plain
from autograd_core.benchmarks.pages.model import Loss, Page, Table

# Inline markup, what would begin a list, and what would make a link of a bare address.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#@]|^[-+](?=[- ])|(?<=\d)[.)](?= )|:(?=\S*[:/])|(?<=www)\.")


def render(page: Page) -> str:
    blocks = [f"# {_text(page.title)}", *map(_text, page.setting), _list(page.summary)]
    for section in page.sections:
        if section.table and section.table.rows:
            blocks += [f"## {_text(section.title)}", _table(section.table)]
    if page.omissions:
        blocks += [f"## {page.omissions_title}", _list(page.omissions)]
    blocks += ["## Setup", _list(f"{name}: {fact}" for name, fact in page.facts.items())]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(table: Table) -> str:
    rule = "|" + "---|" * len(table.labels) + "--:|" * len(table.figures)
    return "\n".join([_row([*table.labels, *table.figures]), rule, *map(_row, table.rows)])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_text(line)}" for line in lines)


def _text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", plain(text))
    return f"**{escaped}**" if isinstance(text, Loss) else escaped
