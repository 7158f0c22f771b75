"""Output. Text from files and paths is shown as text: never as markup or control codes."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import TextIO

from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from autograd_core._text import printable
from autograd_core.cli._errors import file_access

_UNWRAPPED_WIDTH = 1000


def say(text: str, file: TextIO | None = None) -> None:
    """Print plain text, by default on standard output."""
    file = file or sys.stdout
    encoding = file.encoding or "utf-8"
    shown = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    with _writing_to(file):
        print(shown, file=file, flush=True)


def replace_closed_streams() -> None:
    """Python leaves a stream None if it starts with that one closed, as by `>&-`."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115


@contextlib.contextmanager
def _writing_to(file: TextIO) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has had enough, and Typer ends quietly.
    except OSError:
        with open(os.devnull, "w") as nowhere:  # Or Python's last flush would fail as well.
            os.dup2(nowhere.fileno(), file.fileno())
        with file_access("write", "the output"):
            raise


def one_line(name: str) -> str:
    """Spell out what would let a name pass for several lines or columns."""
    return printable(name).translate({ord(each): ascii(each)[1:-1] for each in "\n\t\u2028\u2029"})


def show(table: RenderableType) -> None:
    """Print a table on standard output. Only a terminal has a width to wrap it at."""
    width = None if sys.stdout.isatty() else _UNWRAPPED_WIDTH
    with _writing_to(sys.stdout):
        Console(markup=False, emoji=False, highlight=False, width=width).print(table)


def progress_bar(*, animated: bool = True) -> Progress:
    """Return a bar on standard error, which shows nothing unless that is a terminal."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        auto_refresh=animated,
        refresh_per_second=4,
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
