"""The `autograd-core` command.

Internal: the commands and their flags are public, but no name in this package is.
"""

from autograd_core.cli._app import main

__all__ = ["main"]
