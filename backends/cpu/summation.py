"""Sums whose rounding error grows with the logarithm of their length, along any dimension."""

from __future__ import annotations

import math

import numpy as np

from autograd_core.backends.generic import Array
from autograd_core.backends.layout import Shape

_BLOCK = 128


def blocked_sum(x: Array, dims: Shape, keepdim: bool) -> Array:
    """Sum like NumPy, which by itself is pairwise only along contiguous memory."""
    trailing = x.flags.c_contiguous and min(dims, default=0) == -len(dims)
    if trailing or x.dtype.kind not in "fc" or math.prod([x.shape[dim] for dim in dims]) <= _BLOCK:
        return x.sum(dims, x.dtype, keepdims=keepdim)
    for dim in sorted(dims, key=lambda dim: -abs(x.strides[dim])):
        x = np.moveaxis(_sum_first(np.moveaxis(x, dim, 0)), 0, dim)
    return x if keepdim else x.squeeze(dims)


def _sum_first(x: Array) -> Array:
    while len(x) > _BLOCK and x.strides[0] != x.itemsize:
        blocks, rest = divmod(len(x), _BLOCK)
        partial = np.add.reduce(x[rest:].reshape(_BLOCK, blocks, *x.shape[1:]))
        partial[0] += np.add.reduce(x[:rest])
        x = partial
    return np.add.reduce(x, keepdims=True)
