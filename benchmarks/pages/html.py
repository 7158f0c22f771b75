"""A page as one HTML file, which needs neither the network nor a script."""

from __future__ import annotations

import jinja2

from autograd_core.benchmarks.pages.model import Page

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)


def render(page: Page) -> str:
    return _TEMPLATES.get_template("page.html").render(page=page)
