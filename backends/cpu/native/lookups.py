"""Reading and writing by indices. A replacement takes first the kernel to use if it declines."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import INT64, dense, empty, is_planning, takes
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.layout import Shape

_library = Library("lookups")


def _resized(x: Array, dim: int, size: int) -> Shape:
    shape = list(x.shape)
    shape[dim] = size
    return tuple(shape)


def _suits(x: Array, index: Array, dim: int) -> bool:
    return bool(takes(x) and index.ndim == 1 and index.size and dim < 0)


def check_index(fallback: Kernel, index: Array, size: int, wraps: bool, op: str) -> Array:
    out = empty(index.shape, INT64)
    if _library.check_index(dense(index), size, wraps, out):
        return out
    return fallback(index, size, wraps, op)


def take(fallback: Kernel, x: Array, index: Array, dim: int) -> Array:
    if _suits(x, index, dim):
        out = empty(_resized(x, dim, index.size))
        if _library.take(x, dense(index), dim, out):
            return out
    return fallback(x, index, dim)


def put(
    fallback: Kernel, x: Array, index: Array, values: Array, dim: int, accumulate: bool
) -> None:
    if not (
        _suits(x, index, dim)
        and values.shape == _resized(x, dim, index.size)
        and (is_planning() or not np.may_share_memory(x, values))
        and _library.put(x, dense(index), values, dim, accumulate)
    ):
        fallback(x, index, values, dim, accumulate)


def _gathered(x: Array, index: Array, dim: int) -> Array | None:
    out = empty(index.shape)
    return out if _library.gather(x, dim, index, out) else None


def _scattered(
    x: Array | None, shape: Shape, index: Array, values: Array, dim: int, adds: bool
) -> Array | None:
    """Scatter into a copy of `x`, or if that is None into zeros."""
    out = empty(shape)
    return out if _library.scatter(dense(x), dim, index, values, adds, out) else None


def _gather(x: Array, index: Array, dim: int, _: Any) -> tuple[Array, None] | None:
    out = _gathered(x, index, dim)
    return None if out is None else (out, None)


def _gather_backward(
    grad: Array, wanted: list[bool], kept: None, x: Any, index: Array, dim: int, _: Any
) -> list[Array] | None:
    out = _scattered(None, x.shape, index, grad, dim, adds=True)
    return None if out is None else [out]


def _scatter(
    x: Array, values: Array, index: Array, dim: int, adds: bool
) -> tuple[Array, None] | None:
    out = _scattered(x, x.shape, index, values, dim, adds)
    return None if out is None else (out, None)


def _scatter_backward(
    grad: Array, wanted: list[bool], kept: None, x: Any, _: Any, index: Array, dim: int, adds: bool
) -> list[Array | None] | None:
    of_x = of_values = None
    if wanted[1] and (of_values := _gathered(grad, index, dim)) is None:
        return None
    if wanted[0]:
        of_x = empty(x.shape)
        if not _library.unscatter(dense(grad), dim, None if adds else index, of_x):
            return None
    return [of_x, of_values]


def _embedding(table: Array, index: Array, padding: int | None) -> tuple[Array, None] | None:
    if not (takes(table) and index.size):
        return None
    out = empty((*index.shape, table.shape[1]))
    return (out, None) if _library.take(table, dense(index), -2, out) else None


def _embedding_backward(
    grad: Array, wanted: list[bool], _: None, table: Any, index: Array, padding: int | None
) -> tuple[Array] | None:
    gapless: Array = grad if grad.ndim == 2 else dense(grad)
    rows, out = gapless.reshape((index.size, table.shape[1])), empty(table.shape)
    done = _library.table_gradient(rows, dense(index), -1 if padding is None else padding, out)
    return (out,) if done else None


def _winners_of_bags(bags: Array, values: Array, count: int) -> tuple[Array, None] | None:
    if not takes(values):
        return None
    out = empty((count, values.shape[1]), INT64)
    return (out, None) if _library.winners_of_bags(dense(bags), dense(values), out) else None


REPLACEMENTS: list[Kernel] = [check_index, take, put]
FUSED = {
    "gather": FusedKernel(_gather, _gather_backward),
    "scatter": FusedKernel(_scatter, _scatter_backward),
    "embedding": FusedKernel(_embedding, _embedding_backward),
    "winners_of_bags": FusedKernel(_winners_of_bags),
}
