"""Every kernel once, written against an Array API namespace `xp`.

Operands arrive with one dtype, never a half type where arithmetic is done, and with valid shapes.
Dimensions are counted from the end.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, TypeAlias

Array: TypeAlias = Any
Namespace: TypeAlias = Any
Kernel: TypeAlias = Callable[..., Any]


def kernel_table(xp: Namespace) -> dict[str, Kernel]:
    """Return the kernels by name, bound to a namespace."""
    from autograd_core.backends.generic import elementwise

    table = {name: getattr(xp, standard) for name, standard in elementwise.STANDARD_NAMES.items()}
    for family in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{family.name}")
        table |= {kernel.__name__: functools.partial(kernel, xp) for kernel in module.KERNELS}
    return table
