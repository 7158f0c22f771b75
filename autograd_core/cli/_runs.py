"""`autograd-core runs`."""

from __future__ import annotations

import contextlib
from pathlib import Path

from rich.table import Table

from autograd_core.cli._errors import CommandError, file_access
from autograd_core.cli._run_folder import RunFolder
from autograd_core.cli._terminal import one_line, say, show
from autograd_core.cli.recipes import RECIPES
from autograd_core.nn.training import list_runs
from autograd_core.nn.training._runs import SUMMARY


def run(root: Path) -> None:
    if root.is_file():
        raise CommandError(f"{root} is a file; give the folder that the runs are in.")
    with file_access("read", root):
        if root.is_file():
            raise CommandError(f"{root} is a file; name a folder of runs.")
        paths = [root] * (root / SUMMARY).is_file() + [each.path for each in list_runs(root)]
    if not paths:
        return say(f"There are no runs in {root}; `train --out {root / 'NAME'}` makes one.")
    table = Table("run", "recipe", "status", "epochs", "score", box=None, pad_edge=False)
    for path in paths:
        try:
            cells = _describe(RunFolder(path))
        except CommandError:
            cells = ["", "damaged"]
        table.add_row(*map(one_line, [str(path), *cells]))
    show(table)


def _describe(folder: RunFolder) -> list[str]:
    summary, begun = folder.summary(), None
    status, epochs = str(summary.get("status")), str(summary.get("epoch"))
    with contextlib.suppress(CommandError):  # A user's own script may have made the run.
        begun = folder.begun()
    if begun is None or (name := begun.settings.recipe) not in RECIPES:
        return ["", status, epochs]
    key = RECIPES[name].score_name
    score = folder.metrics().get(key) if status == "finished" else None
    shown = f"{key} {score:.4f}" if isinstance(score, float) else ""
    return [name, status, f"{epochs}/{begun.settings.epochs}", shown]
