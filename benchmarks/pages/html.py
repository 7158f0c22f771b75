"""A page as one HTML file, and its headline chart as one SVG file. Neither has a script."""

from __future__ import annotations

import textwrap

import jinja2
from rich.cells import cell_len, set_cell_size

from autograd_core.benchmarks.pages._geometry import lay_out
from autograd_core.benchmarks.pages.figures import plain
from autograd_core.benchmarks.pages.model import Loss, Page


def render(page: Page) -> str:
    return _TEMPLATES.get_template("page.html").render(page=page)


def headline(page: Page) -> str:
    """Return the first chart of a page."""
    section = next((each for each in page.sections if each.chart.groups), None)
    if section is None:
        raise ValueError("nothing was timed in this run, so there is no chart to draw.")
    return _TEMPLATES.get_template("chart.svg").render(page=page, section=section)


def _shortened(text: str, cells: int) -> str:
    """SVG cannot wrap text. The end of a name such as `path/file.py:step` says the most."""
    text = plain(text)
    return text if cell_len(text) <= cells else "…" + set_cell_size(text[::-1], cells - 1)[::-1]


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=lambda value: plain(value) if type(value) in (str, Loss) else value,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.tests["loss"] = lambda text: isinstance(text, Loss)
_TEMPLATES.filters.update(
    lay_out=lay_out,
    percent=lambda fraction: f"{fraction:.2%}",
    shortened=_shortened,
    cells=cell_len,
    wrapped=lambda text, width: textwrap.wrap(plain(text), width),
)
