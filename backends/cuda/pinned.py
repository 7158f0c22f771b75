"""Page-locked host memory, which a GPU can copy to and from while the host goes on."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core.backends.base import HostArray
from autograd_core.backends.cuda import availability
from autograd_core.backends.layout import Shape


def empty(shape: Shape, dtype: np.dtype[Any]) -> HostArray:
    """Return a row-major array from CuPy's pool of pinned memory."""
    import cupy

    nbytes = math.prod(shape) * dtype.itemsize
    block = np.frombuffer(cupy.cuda.alloc_pinned_memory(max(nbytes, 1)), np.uint8)
    return np.ndarray(shape, dtype, block)


def copy_of(array: HostArray) -> HostArray:
    """Return a row-major copy in pinned memory."""
    out = empty(array.shape, array.dtype)
    out[...] = array
    return out


def is_pinned(array: HostArray) -> bool:
    """Tell whether an array lies in pinned memory. Asking does not start the driver."""
    if not availability.is_started():
        return False
    import cupy

    runtime = cupy.cuda.runtime
    return bool(runtime.pointerGetAttributes(array.ctypes.data).type == runtime.memoryTypeHost)
