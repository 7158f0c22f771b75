"""Reading the values of flags and arguments."""

import os
from pathlib import Path

import typer


def path(text: str | Path) -> Path:
    """Refuse the "" that an unset shell variable gives, which `Path` takes for this folder."""
    if text == "":
        raise typer.BadParameter("it is empty; give a path, such as . for this folder.")
    if os.path.exists(text) and not os.access(text, os.R_OK):
        raise typer.BadParameter(f"{text} is not readable; change its permissions.")
    return Path(text)
