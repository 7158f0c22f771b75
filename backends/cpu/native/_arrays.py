"""Small helpers for the functions that call kernels.

Those functions allocate the results and check what a kernel cannot see for itself. A kernel checks
dtypes and contiguity, and declines by returning None.

`compile` runs the same functions on placeholders, to learn which kernels they call. A function can
be planned so if it gets new arrays from this module, and otherwise only takes views.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core.backends import layout
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.placeholders import PLANNER

FLOAT32 = np.dtype(np.float32)
INT64 = np.dtype(np.int64)

_planner = PLANNER.get
_empty = np.empty
_copies = Library("copies")
_SMALLEST_NATIVE_COPY = 1 << 14  # Below this, NumPy's copy is too short to be worth a build.


def is_planning() -> bool:
    """Tell whether the arrays are placeholders. A result may then have any gapless layout."""
    return _planner() is not None


def is_array(x: Any) -> bool:
    """Tell an array from an argument that is absent, or of which only the shape was saved."""
    return hasattr(x, "dtype")


def takes(x: Array) -> bool:
    """Tell whether an array is worth loading a library for."""
    return bool(x.dtype == FLOAT32 and x.size)


def empty(shape: Shape, dtype: Any = FLOAT32) -> Array:
    planner = _planner()
    return _empty(shape, dtype) if planner is None else planner.empty(shape, dtype)


def dense(x: Any) -> Array | None:
    """Return an array in row-major order, or None for an argument that is absent or not saved."""
    if not hasattr(x, "dtype"):
        return None
    if x.flags.c_contiguous:
        return x
    if x.size >= _SMALLEST_NATIVE_COPY and x.dtype == FLOAT32 and _planner() is None:
        out = _empty(x.shape, FLOAT32)
        if _copies.copy(x, out):
            return out
    return x.copy()


def in_order(x: Array, order: Order) -> Array:
    """Return the array itself if it is gapless in this order, and otherwise such a copy."""
    if order is None:
        return dense(x)
    permuted: Array = dense(x.transpose(order))
    return permuted.transpose(layout.inverse(order))
