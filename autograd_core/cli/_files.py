"""Result files, whose place is checked before the work that fills them."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path

from autograd_core.cli._errors import CommandError, file_access


def prepare(path: Path) -> None:
    """Make the folder for a file, and fail now if the file could not be written later."""
    with file_access("write", path):
        if blocker := next((each for each in path.parents if each.is_file()), None):
            raise CommandError(f"cannot write {path}: {blocker} is a file, not a folder.")
        if path.is_dir():
            raise CommandError(f"cannot write {path}: it is a folder; name another place.")
        if path.exists() and not os.access(path, os.W_OK):
            raise CommandError(f"cannot write {path}: it is read-only; name another place.")
        if not is_stream(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.resolve().parent).close()


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    """Write UTF-8. An older file stays whole until the new one is."""
    with file_access("write", path):
        if is_stream(path):
            with path.open("a", encoding="utf-8") as stream:
                stream.write(text)
            return
        target = path.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            draft.write_text(text, "utf-8")
            draft.replace(target)


def is_stream(path: Path) -> bool:
    """Tell a pipe or a device, which is written to and never replaced."""
    is_descriptor = path.parent in (Path("/dev"), Path("/dev/fd"))  # It may lead to a shell's `>`.
    return path.exists() and (is_descriptor or not path.is_file())
