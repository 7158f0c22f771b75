"""Reading the values of flags and arguments."""

import os
from pathlib import Path

import typer


def path(text: str | Path) -> Path:
    """Refuse the "" that an unset shell variable gives, which `Path` takes for this folder.

    Refuse too the next flag, which is what an option gets when its file is left out.
    """
    if text == "":
        raise typer.BadParameter("it is empty; give a path, such as . for this folder.")
    if isinstance(text, str) and text.startswith("-"):
        raise typer.BadParameter(f"it needs a path, and got {text}; write ./{text} if that is one.")
    if os.path.exists(text) and not os.access(text, os.R_OK):
        raise typer.BadParameter(f"{text} is not readable; change its permissions.")
    return Path(text)
