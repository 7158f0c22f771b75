"""The `autograd-core` command.

Internal: the commands and their flags are public, but no name in this package is.
"""

import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command line, and exit."""
    try:
        from autograd_core.cli import _app  # Here, so that Ctrl-C during it shows no traceback.

        _app.main(arguments)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
