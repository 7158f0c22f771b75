"""Distances between all pairs of rows, without holding all their differences at once."""

from __future__ import annotations

import math

from autograd_core.backends.generic import Array, Kernel, Namespace
from autograd_core.backends.layout import Shape

_DIFFERENCES_AT_ONCE = 2**18


def row_blocks(x_shape: Shape, y_shape: Shape) -> list[slice]:
    """Cut the rows of `x` so that the differences of a block from all of `y` take little memory."""
    rows = max(x_shape[-2], 1)
    step = max(_DIFFERENCES_AT_ONCE // max(math.prod(y_shape), 1), 1)
    return [slice(start, min(start + step, x_shape[-2])) for start in range(0, rows, step)]


def cdist(xp: Namespace, x: Array, y: Array, p: float) -> Array:
    blocks = [
        _norms(xp, x[..., rows, None, :] - y[..., None, :, :], p)
        for rows in row_blocks(x.shape, y.shape)
    ]
    return xp.concat(blocks, axis=-2)


def _norms(xp: Namespace, x: Array, p: float) -> Array:
    if p == 2:
        return xp.sqrt(xp.sum(x * x, axis=-1))
    sizes = xp.abs(x)
    if p == math.inf and x.shape[-1]:
        return xp.max(sizes, axis=-1)
    if p == 0:
        return xp.sum(xp.where(sizes > 0, xp.ones_like(sizes), sizes), axis=-1)
    if p in (1, math.inf):
        return xp.sum(sizes, axis=-1)
    return xp.sum(sizes**p, axis=-1) ** (1 / p)


KERNELS: list[Kernel] = [cdist]
