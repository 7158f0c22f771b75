"""Kernels that order and search. NaN counts as largest, and equal elements keep their order."""

from __future__ import annotations

import math

from autograd_core.backends.generic import Array, Kernel, Namespace

_SHORTEST_BLOCK = 4


def argsort(
    xp: Namespace, x: Array, dim: int, count: int, descending: bool, order: Kernel | None = None
) -> Array:
    """Return the places of the first `count` elements in order. `order` sorts rows stably."""

    def leading(rows: Array, descending: bool = descending) -> Array:
        given = xp.flip(rows, axis=-1) if descending else rows
        places = order(given) if order else xp.argsort(given, axis=-1, stable=True)
        if descending:  # Reversing before and after keeps ties in their order.
            return rows.shape[-1] - 1 - xp.flip(places, axis=-1)[..., :count]
        return places[..., :count]

    x = xp.moveaxis(x, dim, -1)
    *batch, length = x.shape
    block = math.isqrt(length // count)
    if block < _SHORTEST_BLOCK:
        return xp.moveaxis(leading(x), -1, dim)

    # The best elements lie in the blocks whose own best lead, or in the rest that fills no block.
    whole = length - length % block
    blocks = xp.reshape(x[..., :whole], (*batch, -1, block))
    chosen = leading(xp.max(blocks, axis=-1) if descending else _least(xp, blocks))
    chosen = xp.take_along_axis(chosen, leading(chosen, False), axis=-1)
    inside = xp.reshape(chosen[..., None] * block + xp.arange(block), (*batch, -1))
    rest = xp.broadcast_to(xp.arange(whole, length), (*batch, length - whole))
    candidates = xp.concat([inside, rest], axis=-1)
    best = leading(xp.take_along_axis(x, candidates, axis=-1))
    return xp.moveaxis(xp.take_along_axis(candidates, best, axis=-1), -1, dim)


def _least(xp: Namespace, rows: Array) -> Array:
    """Return each row's smallest element, which is NaN only if all are."""
    if rows.dtype not in (xp.float32, xp.float64):
        return xp.min(rows, axis=-1)
    missing = xp.isnan(rows)
    least = xp.min(xp.where(missing, math.inf, rows), axis=-1)
    return xp.where(xp.all(missing, axis=-1), math.nan, least)


def searchsorted(xp: Namespace, rows: Array, values: Array, right: bool) -> Array:
    """Return how many elements of its row precede each value. One row may serve all values."""
    if rows.ndim == 1:
        return xp.asarray(xp.searchsorted(rows, values, side="right" if right else "left"))
    length, counts = rows.shape[-1], xp.zeros(values.shape, dtype=xp.int64)
    for bit in reversed(range(length.bit_length())):
        more = counts + (1 << bit)
        last = xp.take_along_axis(rows, xp.clip(more, 1, length) - 1, axis=-1)
        if right:
            precedes = (last <= values) | (values != values)
        else:
            precedes = ~(last >= values) & (last == last)
        counts = xp.where(precedes & (more <= length), more, counts)
    return counts


KERNELS: list[Kernel] = [argsort, searchsorted]
