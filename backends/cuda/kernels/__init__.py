"""Glue: for each op, the function that chooses kernels and gives them their arguments.

Glue sees only placeholders, and runs once for each form of its arguments. It returns None to
decline a call, and True for work done in place. A module lists its glue in `KERNELS`, by the name
of the generic kernel that each replaces, and in `FUSED`. All of it takes half types as they are.

A module sets `ON_LISTS` if its ops work in place on lists of arrays: their floats can then only be
passed on, as `Setting`s. With `POLLS_ERRORS` each eager call first raises any error already known.
"""

from __future__ import annotations

import importlib
import pkgutil
from types import ModuleType


def families() -> list[ModuleType]:
    names = [found.name for found in pkgutil.iter_modules(__path__)]
    return [importlib.import_module(f"{__name__}.{name}") for name in names]
