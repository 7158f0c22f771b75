"""Sorting. The replacement takes first the kernel to use if it declines."""

from __future__ import annotations

from autograd_core.backends.cpu.native._arrays import INT64, dense, empty
from autograd_core.backends.cpu.native._lines import lines_of
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel

_library = Library("sorting")


def _argsort(fallback: Kernel, x: Array, dim: int, count: int, descending: bool) -> Array:
    if lines := lines_of(x, (dim,)):
        out = empty((*x.shape[:dim], count, *x.shape[dim:][1:]), INT64)
        if _library.argsort(dense(x), *lines.sizes, count, descending, out):
            return out
    return fallback(x, dim, count, descending)


REPLACEMENTS: dict[str, Kernel] = {"argsort": _argsort}
