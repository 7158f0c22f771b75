"""Depthwise convolution, and any other whose groups are too narrow for a product of matrices."""

from __future__ import annotations

import math
from typing import Any

from autograd_core.backends.cuda import arrays, calls
from autograd_core.backends.cuda.kernels import windows
from autograd_core.backends.cuda.kernels.windows import Geometry, divisor
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("narrow_groups")
_THREADS = 128  # Each needs many registers, so smaller blocks pack better.
_WIDEST_GROUP = 8
_IMAGES_PER_THREAD = 4
_SUMS_PER_PROCESSOR = 16384  # Enough threads to fill a card, with few partial sums to store.
_FEWEST_STEPS = 8


def suits(groups: int, channels: int, filters: int) -> bool:
    """Decide by the channels and filters of one group."""
    return max(channels, filters) <= (_WIDEST_GROUP if groups > 1 else 1)


def forward(
    x: Placeholder, weight: Placeholder, bias: Any, out: Placeholder, shape: Geometry, groups: int
) -> None:
    bias = None if bias is None else windows.packed(bias)
    _convolve(windows.packed(x), _by_tap(weight, groups), bias, out, shape, is_transposed=False)


def backward(
    grad: Placeholder,
    x: Any,
    weight: Any,
    for_x: Any,
    for_weight: Any,
    shape: Geometry,
    groups: int,
) -> None:
    grad = windows.packed(grad)
    if for_weight is not None:
        _sum_gradients(windows.packed(x), grad, _by_tap(for_weight, groups), shape)
    if for_x is not None:
        weights = _by_tap(weight, groups).swapaxes(-1, -2)
        _convolve(grad, weights, None, for_x, shape, is_transposed=True)


def _by_tap(weight: Placeholder, groups: int) -> Placeholder:
    """View weights as (z, y, x, group, filter, channel)."""
    return weight.reshape(groups, -1, *weight.shape[1:]).transpose(2, 3, 4, 0, 1, 5)


def _share_of_thread(weights: Placeholder, images: int) -> tuple[int, dict[str, int]]:
    """Return how many threads share a position, and the options of their launch."""
    groups, filters, channels = weights.shape[-3:]
    room = windows.widest_pack(weights) >> (max(filters, channels) - 1).bit_length()
    together = math.gcd(groups, max(room, 1))
    per_thread = _IMAGES_PER_THREAD if images > 1 and weights.itemsize < 8 else 1
    sizes = {"kGroups": together, "kIn": channels, "kOut": filters, "kImages": per_thread}
    return groups // together, sizes | {"min_blocks": 2}


def _convolve(
    x: Placeholder,
    weights: Placeholder,
    bias: Placeholder | None,
    out: Placeholder,
    shape: Geometry,
    is_transposed: bool,
) -> None:
    packs, options = _share_of_thread(weights, len(x))
    threads = blocks_for(len(x), options["kImages"]) * math.prod(out.shape[1:4]) * packs
    _kernels.convolve_groups(
        *(blocks_for(threads, _THREADS), _THREADS, x, windows.packed(weights), bias, out),
        *(len(x), shape.words, divisor(packs)),
        kTransposed=is_transposed,
        flops=2 * len(x) * shape.places * weights.size,
        **options,
    )


def _sum_gradients(x: Placeholder, grad: Placeholder, target: Placeholder, shape: Geometry) -> None:
    packs, options = _share_of_thread(target, len(x))
    steps = blocks_for(len(x), options["kImages"]) * shape.places
    most_splits = blocks_for(calls.current_card().processors * _SUMS_PER_PROCESSOR, target.size)
    steps_per_split = max(blocks_for(steps, most_splits), _FEWEST_STEPS)
    splits = blocks_for(steps, steps_per_split)
    parts = arrays.empty((splits, *target.shape), arrays.sum_dtype(x.dtype))
    _kernels.sum_group_gradients(
        *(blocks_for(splits * shape.taps * packs, _THREADS), _THREADS, x, grad, parts),
        *(len(x), steps, steps_per_split, shape.words, divisor(packs)),
        flops=2 * len(x) * shape.places * target.size,
        **options,
    )
    windows.add_parts(target, parts)
