"""Large copies, on several threads. Each function takes first the kernel to use otherwise."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core.backends.cpu.native._arrays import FLOAT32, empty
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel

_library = Library("copies")
_SMALLEST = 1 << 17  # Below this, one thread is done before it pays to build the library.


def _suits(x: Array) -> bool:
    return bool(x.size >= _SMALLEST and x.dtype == FLOAT32)


def copy(fallback: Kernel, x: Array, dtype: Any) -> Array:
    if _suits(x) and dtype == FLOAT32 and _library.copy(x, out := empty(x.shape)):
        return out
    return fallback(x, dtype)


def assign(fallback: Kernel, target: Array, source: Array) -> None:
    is_apart = _suits(target) and not np.may_share_memory(target, source)
    if not (is_apart and _library.copy(np.broadcast_to(source, target.shape), target)):
        fallback(target, source)


def cat(fallback: Kernel, dim: int, *parts: Array) -> Array:
    if not _suits(parts[0]):
        return fallback(dim, *parts)
    shape = list(parts[0].shape)
    shape[dim] = sum(part.shape[dim] for part in parts)
    out, start = empty(tuple(shape)), 0
    for part in parts:
        region = out.swapaxes(0, dim)[start : start + part.shape[dim]].swapaxes(0, dim)
        if not _library.copy(part, region):
            region[...] = part
        start += part.shape[dim]
    return out


KERNELS: list[Kernel] = [copy, assign, cat]
