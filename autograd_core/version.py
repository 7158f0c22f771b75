"""The versions of this library and of the CUDA that it uses, which is None without CuPy."""

from typing import TYPE_CHECKING

from autograd_core import __version__
from autograd_core._missing import refuse_missing
from autograd_core.backends.cuda.availability import runtime_version

__all__ = ["__version__", "cuda", "hip"]

cuda: str | None
hip = None

if not TYPE_CHECKING:

    def __getattr__(name: str) -> str | None:
        """Import CuPy only when asked, and not for `from autograd_core import *`."""
        return runtime_version() if name == "cuda" else refuse_missing(__name__, name)


def __dir__() -> list[str]:
    return __all__
