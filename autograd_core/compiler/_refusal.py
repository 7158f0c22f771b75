"""Why a call cannot be replayed, and where in the user's code."""

from __future__ import annotations

import functools
import sys
from types import FrameType

_ARRAY_LIBRARIES = frozenset({"numpy", "scipy", "cupy", "cupyx", "ml_dtypes"})
_OWN_USERS = ("autograd_core.cli", "autograd_core.benchmarks")


class Unreplayable(RuntimeError):
    """A call does something that a plan cannot repeat. `reason` follows "because"."""

    def __init__(self, reason: str, place: str | None = None) -> None:
        self.reason = reason if place is None else f"{reason} (at {place})"
        super().__init__(
            f"compile: the function cannot be replayed, because {self.reason}. Change that, or "
            "leave out fullgraph=True to run such calls eagerly."
        )

    def detached(self) -> Unreplayable:
        """Return a copy that keeps no tensor alive through a traceback."""
        return Unreplayable(self.reason)


@functools.cache
def is_library(module: str | None) -> bool:
    """Tell whether a module's code and globals may be taken to stay as they are."""
    top = (module or "__main__").partition(".")[0]
    if top == "autograd_core":
        return not (module or "").startswith(_OWN_USERS)
    if top in sys.stdlib_module_names:  # A user's `code.py` or `profile.py` may shadow one.
        file = getattr(sys.modules.get(top), "__file__", None)
        return file is None or file.startswith((sys.base_prefix, sys.base_exec_prefix))
    # Through its backends einops reaches every framework that has been imported.
    return is_array_library(top) or top == "einops" or top.startswith("namedtuple_")


def is_array_library(module: str) -> bool:
    return module.partition(".")[0] in _ARRAY_LIBRARIES


def user_line(frame: FrameType | None) -> str | None:
    """Return the innermost line, from this frame outwards, that is not a library's."""
    while frame is not None and is_library(frame.f_globals.get("__name__")):
        frame = frame.f_back
    return frame and f"{frame.f_code.co_filename}:{frame.f_lineno}"


def user_depth() -> int:
    """Return the `stacklevel` at which the caller's warning names the user's line."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back is not None and is_library(frame.f_globals.get("__name__")):
        frame, depth = frame.f_back, depth + 1
    return depth
