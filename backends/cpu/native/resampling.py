"""Resampling by tables of taps, and at the points of a grid."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty, takes
from autograd_core.backends.cpu.native._images import has_channels_last
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array

_tables, _grids = Library("resampling"), Library("grid_sample")
_PADDINGS = {"zeros": 0, "border": 1, "reflection": 2}  # As in grid_sample.cpp.


def _apply_taps(x: Array, steps: Iterable[tuple[Any, ...]], last: bool, transposed: bool) -> Array:
    """Each step is a dimension, its new length, its sources and its weights. None declines."""
    ndim = x.ndim
    x = dense(x.transpose(0, *range(2, ndim), 1) if last else x)
    for dim, length, sources, weights in steps:
        dim += ndim
        if last and dim:
            dim = dim - 1 or ndim - 1
        out = empty((*x.shape[:dim], length, *x.shape[dim + 1 :]))
        if not _tables.resample(x, dense(sources), dense(weights), out, dim, transposed):
            return None
        x = out
    return x.transpose(0, ndim - 1, *range(1, ndim - 1)) if last else x


def _resample(x: Array, *tables: Any) -> tuple[Array, bool] | None:
    lengths = list(map(len, tables[1::3]))
    if not (takes(x) and all(lengths)):
        return None
    last = x.ndim > 2 and has_channels_last(x)
    steps = zip(tables[::3], lengths, tables[1::3], tables[2::3], strict=True)
    out = _apply_taps(x, steps, last, False)
    return None if out is None else (out, last)


def _resample_backward(
    grad: Array, wanted: list[bool], last: bool, x: Any, *tables: Any
) -> tuple[Array] | None:
    dims = tables[-3::-3]
    steps = zip(dims, [x.shape[dim] for dim in dims], tables[-2::-3], tables[::-3], strict=True)
    out = _apply_taps(grad, steps, last, True)
    return None if out is None else (out,)


def _places_of_maxima(*operands: Array) -> tuple[Array, None] | None:
    *tables, x = operands
    if not takes(x):
        return None
    out = empty((*x.shape[: -len(tables)], *map(len, tables)), np.int64)
    done = _tables.places_of_maxima(dense(x), *[None] * (3 - len(tables)), *map(dense, tables), out)
    return (out, None) if done else None


def _grid_sample(
    x: Array, grid: Array, taps: int, padding: str, align_corners: bool
) -> tuple[Array, None] | None:
    # The kernel holds a place as a float, and an offset within a plane in 32 bits.
    if (
        not (takes(x) and takes(grid))
        or max(x.shape[2:]) > 2**24
        or math.prod(x.shape[2:]) >= 2**31
    ):
        return None
    out = empty((*x.shape[:2], *grid.shape[1:-1]))
    done = _grids.sample(dense(x), dense(grid), out, taps, _PADDINGS[padding], align_corners)
    return (out, None) if done else None


def _grid_sample_backward(
    grad: Array,
    wanted: list[bool],
    _: None,
    x: Any,
    grid: Array,
    taps: int,
    padding: str,
    align_corners: bool,
) -> tuple[Array | None, ...] | None:
    x_grad = empty(x.shape) if wanted[0] else None
    grid_grad = empty(grid.shape) if wanted[1] else None
    arrays = dense(grad), dense(x), dense(grid), x_grad, grid_grad
    done = _grids.sample_backward(*arrays, taps, _PADDINGS[padding], align_corners)
    return (x_grad, grid_grad) if done else None


FUSED = {
    "resample": FusedKernel(_resample, _resample_backward),
    "places_of_maxima": FusedKernel(_places_of_maxima),
    "grid_sample": FusedKernel(_grid_sample, _grid_sample_backward),
}
