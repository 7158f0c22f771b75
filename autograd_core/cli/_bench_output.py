"""Where the findings of `bench` go: the terminal, and the files that were asked for."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograd_core.benchmarks import pages, saved
from autograd_core.benchmarks.pages import markdown, terminal
from autograd_core.benchmarks.pages.model import Page
from autograd_core.cli import _files
from autograd_core.cli._errors import CommandError, explained
from autograd_core.cli._terminal import say


@dataclass(frozen=True)
class Output:
    """The file for each format, named as its option is."""

    json: Path | None = None
    markdown: Path | None = None
    html: Path | None = None
    svg: Path | None = None

    def prepare(self, *inputs: Path) -> None:
        """Fail now, before any work, if a file could not be written or would replace another."""
        taken = {path.resolve(): "a file to read" for path in inputs}
        for option, path in vars(self).items():
            if path is None:
                continue
            _files.prepare(path)
            if not _files.is_stream(path):
                if use := taken.get(path.resolve()):
                    raise CommandError(f"--{option} {path} is also {use}; name another file.")
                taken[path.resolve()] = f"the file of --{option}"

    def keep(self, so_far: Mapping[str, Any]) -> None:
        """Save the JSON of a run that is still going, in case it is stopped."""
        if self.json is not None and not _files.is_stream(self.json):
            _files.write_json(self.json, so_far)

    def publish(self, findings: Mapping[str, Any]) -> None:
        """Show a run, with whatever was not timed, and write every file."""
        try:
            self.show(pages.describe(saved.parse(findings)))
        finally:  # The rest can be made again from this.
            if self.json is not None:
                _files.write_json(self.json, findings)

    def show(self, page: Page) -> None:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else terminal.WIDTH
        say(terminal.render(page, width))
        if self.markdown is not None:
            _files.write_text(self.markdown, markdown.render(page))
        if self.html is not None or self.svg is not None:
            self._draw(page)

    def _draw(self, page: Page) -> None:
        from autograd_core.benchmarks.pages import html

        for path, render in ((self.html, html.render), (self.svg, html.headline)):
            if path is not None:
                with explained(ValueError):
                    _files.write_text(path, render(page))
