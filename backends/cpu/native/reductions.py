"""Sums, extremes and statistics. A replacement takes first the kernel to use if it declines."""

from __future__ import annotations

import functools
from typing import Any

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import INT64, dense, empty, is_planning
from autograd_core.backends.cpu.native._lines import lines_of
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.layout import Shape

_reductions, _statistics = Library("reductions"), Library("statistics")
_SMALLEST_SUM = 1 << 13  # Below this, NumPy is as fast and needs no compiler.


def _sum(fallback: Kernel, x: Array, dims: Shape, keepdim: bool) -> Array:
    if x.size >= _SMALLEST_SUM and x.flags.c_contiguous and (lines := lines_of(x, dims, keepdim)):
        out = empty(lines.reduced)
        if _reductions.sum(x, *lines.sizes, out):
            return out
    return fallback(x, dims, keepdim)


def _extreme(largest: bool, fallback: Kernel, x: Array, dims: Shape, keepdim: bool) -> Array:
    # NumPy needs no copy of an array with other strides.
    if (x.flags.c_contiguous or is_planning()) and (lines := lines_of(x, dims, keepdim)):
        out = empty(lines.reduced)
        if _reductions.extreme(dense(x), *lines.sizes, largest, out):
            return out
    return fallback(x, dims, keepdim)


def _place_of_extreme(
    largest: bool, fallback: Kernel, x: Array, dims: Shape, keepdim: bool
) -> Array:
    if lines := lines_of(x, dims, keepdim):
        out = empty(lines.reduced, INT64)
        if _reductions.place_of_extreme(dense(x), *lines.sizes, largest, out):
            return out
    return fallback(x, dims, keepdim)


def _extreme_backward(grad: Array, x: Array, out: Array, dims: Shape) -> tuple[Array, None] | None:
    if not (lines := lines_of(x, dims)):
        return None
    slope = empty(x.shape)
    done = _reductions.extreme_backward(dense(grad), dense(x), dense(out), *lines.sizes, slope)
    return (slope, None) if done else None


def _statistic(name: str) -> FusedKernel:
    """Return kernels that keep up to two numbers about each line for backward."""

    def forward(x: Array, dims: Shape, keepdim: bool, *options: Any) -> tuple[Array, Array] | None:
        if not (lines := lines_of(x, dims, keepdim)):
            return None
        out, kept = empty(lines.reduced), empty((2, *lines.reduced))
        done = getattr(_statistics, name)(dense(x), *lines.sizes, *options, out, kept)
        return (out, kept) if done else None

    def backward(
        grad: Array, wanted: list[bool], kept: Array, x: Array, dims: Shape, *_: Any
    ) -> tuple[Array] | None:
        lines, out, kernel = lines_of(x, dims), empty(x.shape), getattr(_statistics, backward_name)
        return (out,) if lines and kernel(dense(grad), dense(x), kept, *lines.sizes, out) else None

    backward_name = f"{name}_backward"
    return FusedKernel(forward, backward)


def across_rows(name: str, dim: int, *arrays: Array) -> Array | None:
    """Run a kernel of softmax along a dimension other than the last."""
    if not (lines := lines_of(arrays[0], (dim,))):
        return None
    out = empty(arrays[0].shape)
    return out if getattr(_statistics, name)(*map(dense, arrays), *lines.sizes, out) else None


REPLACEMENTS: dict[str, Kernel] = {
    "sum": _sum,
    "amax": functools.partial(_extreme, True),
    "amin": functools.partial(_extreme, False),
    "argmax": functools.partial(_place_of_extreme, True),
    "argmin": functools.partial(_place_of_extreme, False),
}
FUSED = {
    "extreme_backward": FusedKernel(_extreme_backward),
    "spread": _statistic("spread"),
    "length": _statistic("length"),
    "logsumexp": _statistic("logsumexp"),
}
