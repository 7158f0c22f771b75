"""Where work that is worth keeping between processes is kept."""

from __future__ import annotations

import os
from pathlib import Path


def user_cache(name: str) -> Path:
    """Return a folder of the user's cache. It may be deleted at any time.

    The path is relative, and not to be used, if the user has no home.
    """
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not base.is_absolute():
        base = Path(os.path.expanduser("~/.cache"))
    return base / "autograd-core" / name
