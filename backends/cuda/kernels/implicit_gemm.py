"""Convolution of half types by our own tensor-core kernels, which store no matrix of windows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from autograd_core.backends.cuda import arrays, calls
from autograd_core.backends.cuda.kernels import windows
from autograd_core.backends.cuda.kernels.windows import Axis, Geometry, divisor
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("implicit_gemm")
# As in implicit_gemm.cu and its headers.
_THREADS, _LONG_SIDE, _STEP_DEPTH, _CHUNK, _TAP_BITS = 128, 128, 64, 8, 32
_SHORT_SIDE = 64
_BLOCKS_PER_PROCESSOR = 2
_ROOM_FOR_THREE_STAGES = 200 << 10  # Of shared memory, for that many blocks.
_MOST_PHASES = 8
_MOST_WAVES = 4
_STEPS_PER_PART = 12  # About as long as a block's partial sums take to be stored and read.


def suits(like: Placeholder, shape: Geometry, groups: int, channels: int, filters: int) -> bool:
    """A pointwise convolution is left to cuBLAS, which has nothing to gather."""
    return (
        (like.itemsize, groups, channels % _CHUNK, filters % _CHUNK) == (2, 1, 0, 0)
        and not shape.is_pointwise
        and sum(axis.size for axis in shape) <= _TAP_BITS
        and math.prod(axis.stride for axis in shape) <= _MOST_PHASES
    )


def forward(
    x: Placeholder, weight: Placeholder, bias: Any, out: Placeholder, shape: Geometry, _: int
) -> None:
    bias = None if bias is None else windows.packed(bias)
    _convolve(windows.packed(x), windows.packed(weight), bias, out, shape, is_transposed=False)


def backward(
    grad: Placeholder, x: Any, weight: Any, for_x: Any, for_weight: Any, shape: Geometry, _: int
) -> None:
    grad = windows.packed(grad)
    if for_weight is not None:
        _sum_gradients(windows.packed(x), grad, for_weight, shape)
    if for_x is None:
        return
    transposed = windows.packed(weight).swapaxes(0, 4)
    for phases in itertools.product(*map(_phases, shape)):
        pixels, taps, axes = zip(*phases, strict=True)
        if all(axis.size for axis in axes):
            weights, out = transposed[:, *taps], for_x[:, *pixels]
            _convolve(grad, weights, None, out, Geometry(*axes), is_transposed=True)
        else:
            arrays.fill(for_x[:, *pixels], 0)


class _Phase(NamedTuple):
    """Pixels that lie under the same taps. Their gradient is a convolution with stride 1."""

    pixels: slice
    taps: slice
    axis: Axis


def _phases(axis: Axis) -> Iterator[_Phase]:
    common = math.gcd(axis.stride, axis.dilation)
    for pixel in range(min(axis.stride, axis.input)):
        starts = [tap * axis.dilation - axis.padding - pixel for tap in range(axis.size)]
        taps = [tap for tap, start in enumerate(starts) if start % axis.stride == 0]
        last = max(taps, default=0)
        count, padding = blocks_for(axis.input - pixel, axis.stride), starts[last] // axis.stride
        yield _Phase(
            slice(pixel, None, axis.stride),
            slice(last, None, -axis.stride // common),
            Axis(axis.output, count, len(taps), 1, axis.dilation // common, padding),
        )


def _side_for(filters: int) -> int:
    """Take the short side if the long one would leave a quarter of the tiles empty."""
    short, long = (blocks_for(filters, side) * side for side in (_SHORT_SIDE, _LONG_SIDE))
    return _SHORT_SIDE if 4 * short <= 3 * long else _LONG_SIDE


def _pipeline(side: int) -> dict[str, int]:
    stages = 3 if calls.current_card().max_shared_bytes >= _ROOM_FOR_THREE_STAGES else 2
    shared_bytes = stages * 2 * (side + _LONG_SIDE) * _STEP_DEPTH
    return {"kFilters": side, "kStages": stages, "shared_bytes": shared_bytes}


def _convolve(
    x: Placeholder,
    weights: Placeholder,
    bias: Placeholder | None,
    out: Placeholder,
    shape: Geometry,
    is_transposed: bool,
) -> None:
    places, filters = len(x) * shape.places, len(weights)
    tiles_down, side = blocks_for(places, _LONG_SIDE), _side_for(filters)
    if tiles_down * blocks_for(filters, _SHORT_SIDE) <= calls.current_card().processors:
        side = _SHORT_SIDE
    _kernels.convolve_tiles(
        *(tiles_down * blocks_for(filters, side), _THREADS, x, weights, weights.element_strides),
        *(bias, out, out.element_strides, places, filters, shape.words, divisor(x.shape[-1])),
        kTransposed=is_transposed,
        flops=2 * places * weights.size,
        **_pipeline(side),
    )


def _sum_gradients(x: Placeholder, grad: Placeholder, target: Placeholder, shape: Geometry) -> None:
    places, filters, side = len(x) * shape.places, len(target), _side_for(len(target))
    tiles = blocks_for(filters, side) * blocks_for(target.size // filters, _LONG_SIDE)
    places_per_split = _STEP_DEPTH * _steps_per_split(tiles, blocks_for(places, _STEP_DEPTH))
    splits = blocks_for(places, places_per_split)
    is_direct = splits == 1 and target.c_contiguous
    parts = target if is_direct else arrays.empty((splits, *target.shape))
    _kernels.sum_tile_gradients(
        *((tiles, splits), _THREADS, x, grad, parts, places, places_per_split, filters),
        *(shape.words, divisor(x.shape[-1])),
        flops=2 * places * target.size,
        **_pipeline(side),
    )
    if not is_direct:
        windows.add_parts(target, parts)


def _steps_per_split(tiles: int, steps: int) -> int:
    """Split the sum so that blocks fill the card in whole waves, but store few partial sums."""
    wave = _BLOCKS_PER_PROCESSOR * calls.current_card().processors

    def duration(splits: int) -> int:
        return blocks_for(tiles * splits, wave) * (blocks_for(steps, splits) + _STEPS_PER_PART)

    return blocks_for(steps, min(range(1, max(_MOST_WAVES * wave // tiles, 1) + 1), key=duration))
