"""The failures that are reported in one message, with no traceback."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

# A rank that fails ends the job. It first lets rank 0 speak, which may have met the same fault.
DEFERENCE_SECONDS = 1
_REMEDIES: dict[int | None, str] = {
    errno.ENOENT: "check its spelling, and the folder that it starts from",
    errno.ENOTDIR: "give a folder, not a file",
    errno.EISDIR: "give a file, not a folder",
    errno.EACCES: "change its permissions, or choose another path",
    errno.ENOSPC: "free some space, or choose another disk",
}


class CommandError(Exception):
    """Something that the user can put right. The message says what, and how.

    `on_every_rank` says that all the ranks of a job raise it at the same point.
    """

    label = "error"

    def __init__(self, message: str, *, exit_code: int = 1, on_every_rank: bool = False) -> None:
        super().__init__(message)
        self.exit_code, self.on_every_rank = exit_code, on_every_rank


class Interrupted(CommandError):
    """A signal has ended the command. The message says how to go on."""

    label = "interrupted"


def _why(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"{cause}; {_REMEDIES[error.errno]}" if error.errno in _REMEDIES else cause


@contextlib.contextmanager
def file_access(verb: str, path: Path | str) -> Iterator[None]:
    """Report an OSError as a failure to `verb` the path."""
    try:
        yield
    except OSError as error:
        raise CommandError(f"cannot {verb} {path}: {_why(error)}.") from None


@contextlib.contextmanager
def explained(*kinds: type[Exception]) -> Iterator[None]:
    """Report what the library says of a user's file or a missing extra, and errors of `kinds`."""
    kinds += OSError, ModuleNotFoundError
    try:
        yield
    except kinds as error:
        if isinstance(error, OSError) and error.filename:
            raise CommandError(f"cannot use {error.filename}: {_why(error)}.") from None
        raise CommandError(str(error)) from None
