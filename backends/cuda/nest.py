"""The shape of a generated loop: its dimensions, the width of a pack, and the threads' layout."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from autograd_core.backends import layout
from autograd_core.backends.cuda import calls
from autograd_core.backends.cuda.calls import ALIGNMENT
from autograd_core.backends.cuda.launch import blocks_for
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder, Unplannable

THREADS = 256
WARP = 32
MAX_WIDTH = 8
MAX_ROW_THREADS = 512  # So that each may have 128 registers.
_FEW_LANES = 4
_LIVE_BYTES = 384  # Of a thread's packs, which must fit in its registers.
_THREADS_PER_PROCESSOR = 1024  # Enough of them to keep the memory busy.
_STEPS_WORTH_A_SPLIT = 16
_MAX_SPLITS = 65535
_LARGEST_SHORT_OFFSET = 2**30  # With room for a step past the end.


class Nest(NamedTuple):
    """The fields after `strides` are the template arguments of `Walk` in loops.cuh."""

    sizes: Shape  # The inner one in packs.
    grid: tuple[int, int]
    strides: list[Shape]  # For each array, in elements.
    offset_type: str
    rank: int
    kept: int
    inner: int
    width: int
    kept_lanes: int
    summed_lanes: int
    spans_rows: bool


def nest_of(
    streams: Sequence[Placeholder], sums: Sequence[Placeholder], row: int, may_split: bool
) -> Nest:
    """Lay out a loop that reads or writes some arrays and adds into others, all of one shape.

    If `row` is not 0, each run of that many elements is given to the threads of one block.
    """
    arrays = [*streams, *sums]
    dims = list(
        zip(arrays[0].shape, zip(*[a.element_strides for a in arrays], strict=True), strict=True)
    )
    dims = [dim for dim in dims if dim[0] > 1]
    if row:
        cut = next(n for n in range(len(dims) + 1) if math.prod(s for s, _ in dims[n:]) == row)
        kept, summed, packs_are_kept = dims[cut:], dims[:cut], True
    else:
        kept = [dim for dim in dims if not sums or dim[1][-1]]
        summed = [dim for dim in dims if sums and not dim[1][-1]]
        packs_are_kept = not summed or bool(dims[-1][1][-1])
    kept, summed = layout.merged(kept), layout.merged(summed)
    single = [(1, (0,) * len(arrays))]
    kept, summed = kept or single * packs_are_kept, summed or single * bool(row)
    dims = [*kept, *summed]
    inner = (len(kept) if packs_are_kept else len(dims)) - 1
    strides = list(zip(*[steps for _, steps in dims], strict=True))
    sizes = [size for size, _ in dims]
    reach = max(high - low for low, high in [layout.extent(tuple(sizes), s) for s in strides])
    offset_type = "int" if max(reach, math.prod(sizes)) <= _LARGEST_SHORT_OFFSET else "Index"

    width = _row_width(row) if row else _width(arrays, len(streams), strides, inner)
    while sizes[inner] % width:
        width //= 2
    sizes[inner] //= width
    kept_count, summed_count = math.prod(sizes[: len(kept)]), math.prod(sizes[len(kept) :])
    kept_lanes, summed_lanes = _lanes(kept_count, summed_count, packs_are_kept, bool(row))
    if packs_are_kept and not may_split and summed_count > WARP:
        kept_lanes, summed_lanes = _FEW_LANES, THREADS // _FEW_LANES
    blocks = blocks_for(kept_count, kept_lanes)
    splits = blocks_for(summed_count, summed_lanes)
    if sums:
        threads = calls.current_card().processors * _THREADS_PER_PROCESSOR
        wanted = blocks_for(threads, blocks * kept_lanes * summed_lanes)
        splits = min(wanted, blocks_for(splits, _STEPS_WORTH_A_SPLIT)) if may_split else 1
    grid = blocks, min(splits, _MAX_SPLITS)
    walk = offset_type, len(dims), len(kept), inner, width, kept_lanes, summed_lanes, bool(row)
    return Nest(tuple(sizes), grid, strides, *walk)


def is_packed(array: Placeholder, strides: Shape, inner: int, width: int) -> bool:
    """Tell whether each pack of an array can be moved whole."""
    unit = min(width * array.itemsize, ALIGNMENT)
    outer = [step * array.itemsize for dim, step in enumerate(strides) if dim != inner]
    return strides[inner] == 1 and all(step % unit == 0 for step in (array.offset, *outer))


def _width(arrays: Sequence[Placeholder], streams: int, strides: list[Shape], inner: int) -> int:
    """Return the most elements that fill 16 bytes, and that every adjacent stream is aligned to."""
    moving = [each for each, steps in zip(arrays, strides, strict=True) if steps[inner]]
    adjacent = [
        pair for pair in zip(arrays[:streams], strides, strict=False) if pair[1][inner] == 1
    ]
    smallest = min([each.itemsize for each, _ in adjacent if each.itemsize > 1], default=2)
    live = sum(max(each.itemsize, 4) for each in (*moving, *arrays[streams:]))
    width = ALIGNMENT // smallest if adjacent else 1
    while width > 1 and (
        live * width > _LIVE_BYTES or not all(is_packed(*pair, inner, width) for pair in adjacent)
    ):
        width //= 2
    return width


def _row_width(row: int) -> int:
    return math.gcd(row, MAX_WIDTH)


def can_span(row: int) -> bool:
    """Tell whether one block can hold a row of this length in its registers."""
    return 1 < row <= MAX_ROW_THREADS * _row_width(row)


def power_of_two_from(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _lanes(kept: int, summed: int, packs_are_kept: bool, spans_rows: bool) -> tuple[int, int]:
    if spans_rows:
        across = power_of_two_from(kept) if kept < WARP else blocks_for(kept, WARP) * WARP
        if across > MAX_ROW_THREADS:
            raise Unplannable("a row is too long for one block")
        return across, power_of_two_from(blocks_for(THREADS, across))
    if summed == 1:
        return THREADS, 1
    # Few sizes are used, as each is another kernel to compile.
    if packs_are_kept:
        across = WARP if kept > WARP // 4 else _FEW_LANES
        return (THREADS, 1) if summed < 8 else (across, THREADS // across)
    along = THREADS if summed >= 2 * THREADS else WARP if summed > 8 else _FEW_LANES
    return THREADS // along, along
