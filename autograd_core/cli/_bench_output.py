"""Where the findings of `bench` go: the terminal, and the files that were asked for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograd_core.benchmarks.pages import html, markdown, runs, terminal
from autograd_core.cli import _files
from autograd_core.cli._terminal import say, show


@dataclass(frozen=True)
class Output:
    json: Path | None = None
    markdown: Path | None = None
    html: Path | None = None

    def prepare(self) -> None:
        """Fail now, before any work, if a file could not be written."""
        for path in filter(None, vars(self).values()):
            _files.prepare(path)

    def keep(self, so_far: Mapping[str, Any]) -> None:
        """Save the JSON of a run that is still going, in case it is stopped."""
        if self.json is not None and not _files.is_stream(self.json):
            _files.write_json(self.json, so_far)

    def publish(self, findings: dict[str, Any]) -> None:
        """Show the findings, with whatever was not timed, and write every file."""
        page = runs.describe(findings)
        for part in terminal.render(page):
            say(part) if isinstance(part, str) else show(part)
        if self.json is not None:
            _files.write_json(self.json, findings)
        for path, render in ((self.markdown, markdown.render), (self.html, html.render)):
            if path is not None:
                _files.write_text(path, render(page))
