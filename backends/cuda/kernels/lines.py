"""Extremes, running sums and other work along the lines of an array.

An array is seen as (outer, length, inner). Lines that are too few to fill the card are cut into
stretches, whose results another pass combines.
"""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from autograd_core.backends import layout
from autograd_core.backends.cuda import arrays, calls
from autograd_core.backends.cuda.arrays import INT64
from autograd_core.backends.cuda.calls import ALIGNMENT
from autograd_core.backends.cuda.kernels.rows import around
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("lines")
_THREADS, _WARP = 256, 32
_THREADS_PER_PROCESSOR = 2048
_FEWEST_STEPS, _STEPS_WORTH_A_PASS = 8, 32  # Of one thread along its stretch.


class _Split(NamedTuple):
    longest: int  # The length of each stretch but the last.
    shape: Shape  # Has an element for each stretch.
    blocks: int

    @classmethod
    def of(cls, x: Placeholder, team: int, width: int = 1) -> _Split:
        outer, length, inner = x.shape
        steps = blocks_for(length, team * width)
        if steps > _STEPS_WORTH_A_PASS:
            teams = calls.current_card().processors * _THREADS_PER_PROCESSOR // team
            steps = max(blocks_for(steps, max(teams // (outer * inner), 1)), _FEWEST_STEPS)
        longest = steps * team * width
        shape = outer, blocks_for(length, longest), inner
        return cls(longest, shape, blocks_for(math.prod(shape) * team, _THREADS))

    @property
    def is_whole(self) -> bool:
        return self.shape[1] == 1


def _takes(x: Placeholder) -> bool:
    return x.dtype.kind != "c" and x.size > 0


def _suits_warps(x: Placeholder) -> bool:
    """Tell whether a warp should go along each line, or else a thread."""
    across = 2 if x.shape[2] > 1 else 0
    are_lines_closer = x.shape[across] > 1 and abs(x.strides[across]) < abs(x.strides[1])
    return x.shape[1] > _WARP // 2 and not are_lines_closer


def _lines_along(x: Placeholder, dims: Shape) -> Placeholder:
    """Merge some dimensions, in any order, into the middle one of three."""
    reduced = sorted([dim % x.ndim for dim in dims], key=lambda dim: -abs(x.strides[dim]))
    kept = [dim for dim in range(x.ndim) if dim not in reduced]
    length = math.prod(x.shape[dim] for dim in reduced)
    # It is best if the dimensions that are inside the lines in memory come after them.
    step = min([abs(x.strides[dim]) for dim in reduced if x.shape[dim] > 1], default=0)
    outside = sum(abs(x.strides[dim]) > step for dim in kept)
    for cut in (outside, *range(len(kept) + 1)):
        moved = x.transpose([*kept[:cut], *reduced, *kept[cut:]])
        outer = math.prod(moved.shape[:cut])
        shape = outer, length, x.size // (outer * length)
        if (lines := arrays.view(moved, shape)) is not None:
            return lines
    return arrays.dense(x.transpose([*kept, *reduced])).reshape(-1, length, 1)


def _find(
    x: Placeholder, is_largest: bool, gives_places: bool, origins: Placeholder | None = None
) -> Placeholder:
    """Return the extreme of each line, or its place."""
    team, width = _WARP if _suits_warps(x) else 1, 1
    if team > 1 and x.strides[1] == x.itemsize:
        width = ALIGNMENT // x.itemsize
    split = _Split.of(x, team, width)
    values = None if gives_places and split.is_whole else arrays.empty(split.shape, x.dtype)
    places = arrays.empty(split.shape, INT64) if gives_places else None
    _kernels.find_extremes(
        *(split.blocks, _THREADS, x, x.element_strides, x.shape, split.longest),
        *(origins, values, places),
        kTeam=team,
        kWidth=width,
        kLargest=is_largest,
    )
    if values is not None and not split.is_whole:
        return _find(values, is_largest, gives_places, places)
    result = places if gives_places else values
    assert result is not None
    return result


def _extreme(is_largest: bool, x: Placeholder, dims: Shape, keepdim: bool) -> Placeholder | None:
    if not _takes(x):
        return None
    values = _find(_lines_along(x, dims), is_largest, gives_places=False)
    return values.reshape(layout.reduced_shape(x.shape, dims, keepdim))


def _place_of_extreme(
    is_largest: bool, x: Placeholder, dims: Shape, keepdim: bool
) -> Placeholder | None:
    if not _takes(x):
        return None
    # Places count in row-major order, and dimensions are merged in their order in memory.
    lines = _lines_along(x if len(dims) == 1 else arrays.dense(x), dims)
    places = _find(lines, is_largest, gives_places=True)
    return places.reshape(layout.reduced_shape(x.shape, dims, keepdim))


def _running_sums(x: Placeholder) -> Placeholder:
    # A running float32 total stops growing at 2**24 times the size of its terms.
    total = np.dtype(np.uint64 if x.dtype.kind in "iu" else np.float64)
    team = _WARP if x.shape[2] == 1 and x.shape[1] > _WARP // 2 else 1
    split, out, earlier = _Split.of(x, team), arrays.empty(x.shape, x.dtype), None
    arguments = split.blocks, _THREADS, x, x.element_strides, x.shape, split.longest
    launch = functools.partial(_kernels.running_sums, *arguments, Total=total, kTeam=team)
    if not split.is_whole:
        sums = arrays.empty(split.shape, total)
        launch(None, None, sums)
        earlier = _running_sums(sums)
    launch(earlier, out, None)
    return out


def cumsum(x: Placeholder, dim: int) -> Placeholder | None:
    return _running_sums(around(x, dim)).reshape(x.shape) if _takes(x) else None


def fold(windows: Placeholder, dim: int, length: int, step: int) -> Placeholder | None:
    if not _takes(windows):
        return None
    *shape, span = windows.shape
    count, shape[dim] = shape[dim], length
    out = arrays.empty(tuple(shape), windows.dtype)
    outer, _, inner = sizes = around(out, dim).shape
    windows = arrays.reshaped(windows, (outer, count, inner, span))
    arguments = windows, windows.element_strides, out, sizes, count, span, step
    _kernels.fold(blocks_for(out.size, _THREADS), _THREADS, *arguments)
    return out


def arange(shape: Shape, dtype: Any) -> Placeholder | None:
    out = arrays.empty(shape, dtype)
    if not _takes(out):
        return None
    _kernels.arange(blocks_for(out.size, _THREADS), _THREADS, out, out.size)
    return out


KERNELS = {
    "amax": functools.partial(_extreme, True),
    "amin": functools.partial(_extreme, False),
    "argmax": functools.partial(_place_of_extreme, True),
    "argmin": functools.partial(_place_of_extreme, False),
    "cumsum": cumsum,
    "fold": fold,
    "arange": arange,
}
