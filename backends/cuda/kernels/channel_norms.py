"""Batch and group normalisation: a kernel finds the statistics, and generated loops do the rest.

Images are seen as (images, channels, places), in either of two orders. Their statistics are means
and then variances, as (2, 1, channels, 1) for a batch and (2, images, channels, 1) for groups.
"""

from __future__ import annotations

import math
from typing import Any

from autograd_core.backends import layout
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays, calls
from autograd_core.backends.cuda.kernels import norms
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.layout import Order
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("moments")
_THREADS, _WARP = 256, 32
_BLOCKS_PER_PROCESSOR = 3  # As many as have registers at once, so that none waits for a turn.
_STEPS_WORTH_A_SPLIT = 8
_FIELDS = 4  # Of the Moments in moments.cuh.


def _order_of(x: Placeholder) -> Order:
    """Return channels-last if a step between channels is the shortest, or else row-major."""
    steps = [abs(step) for size, step in zip(x.shape, x.strides, strict=True) if size > 1 and step]
    is_last = x.shape[1] > 1 and abs(x.strides[1]) == min(steps, default=None)
    return layout.channels_last(x.ndim) if is_last else None


def _images(x: Placeholder, order: Order) -> Placeholder:
    return arrays.dense(x, order=order).reshape(*x.shape[:2], -1)


def _per_channel(values: Any, default: float) -> Any:
    return values[:, None] if arrays.is_array(values) else default


def _splits(blocks: int, steps: int) -> int:
    """Return among how many blocks to share the steps that each of these would take."""
    resident = calls.current_card().processors * _BLOCKS_PER_PROCESSOR
    return max(min(resident // blocks, steps // _STEPS_WORTH_A_SPLIT), 1)


def _parts_of_planes(x: Placeholder, each: float) -> Placeholder:
    images, channels, places = x.shape
    width = arrays.width_for(places, x)
    packs = images * places // width
    team = _THREADS if packs >= 4 * _THREADS else _WARP
    blocks = blocks_for(channels, _THREADS // team)
    splits = _splits(blocks, packs // team)
    parts = arrays.empty((channels, splits, _FIELDS))
    _kernels.moments_of_planes(
        (blocks, splits), _THREADS, x, parts, *x.shape, each, kTeam=team, kWidth=width
    )
    return parts


def _parts_of_columns(x: Placeholder, each: float) -> Placeholder:
    matrices, rows, channels = x.shape
    width = arrays.width_for(channels, x)
    lanes = 8 if width >= 4 or channels <= 8 * width else _WARP  # Whole cache lines, if they can.
    blocks = matrices * blocks_for(channels, lanes * width)
    splits = _splits(blocks, rows * lanes // _THREADS)
    parts = arrays.empty((matrices * channels, splits, _FIELDS))
    _kernels.moments_of_columns(
        (blocks, splits), _THREADS, x, parts, rows, channels, each, kLanes=lanes, kWidth=width
    )
    return parts


def _statistics_of(x: Placeholder, groups: int | None) -> Placeholder:
    """Take them over the batch, or else over each group of channels of each image."""
    images, channels, places = x.shape
    matrices, sets = (1, channels) if groups is None else (images, images * groups)
    each = sets / x.size
    if not x.c_contiguous or (places == 1 and groups is None):
        parts = _parts_of_columns(x.swapaxes(1, 2).reshape(matrices, -1, channels), each)
    else:
        parts = _parts_of_planes(x.reshape(images // matrices, sets, -1), each)
    statistics = arrays.empty((2, matrices, channels, 1))
    sizes = sets, parts.size // (sets * _FIELDS), matrices * channels // sets
    _kernels.merge_moments(
        blocks_for(sets * _WARP, _THREADS), _THREADS, parts, statistics, *sizes, each
    )
    return statistics


def _moments(x: Placeholder, groups: int | None) -> tuple[Placeholder, None]:
    """Return the statistics alone, for a compiled step whose own loops apply them."""
    return _statistics_of(_images(x, _order_of(x)), groups).reshape(2, -1), None


def _normalised(
    x: Placeholder, weight: Any, bias: Any, groups: int | None, eps: float
) -> tuple[Placeholder, Placeholder] | None:
    if not norms.takes(x, weight, bias):
        return None
    order = _order_of(x)
    out, x = arrays.empty(x.shape, x.dtype, order), _images(x, order)
    statistics = _statistics_of(x, groups)
    operands = x, statistics[0], statistics[1], eps, _per_channel(weight, 1), _per_channel(bias, 0)
    code = "({0} - {1}) * (rsqrtf({2} + {3}) * {4}) + {5}"
    arrays.compute(_images(out, order), code, *operands, name="normalise")
    return out, statistics.reshape(2, -1)


def _gradients(
    grad: Placeholder,
    wanted: list[bool],
    statistics: Placeholder,
    x: Any,
    weight: Any,
    bias: Any,
    groups: int | None,
    eps: float,
) -> tuple[Placeholder | None, ...]:
    shape, channels = grad.shape, grad.shape[1]
    order = _order_of(x if arrays.is_array(x) else grad)
    grad, totals = _images(grad, order), arrays.empty((2, 1, channels, 1))
    for_parameters = [totals[n].reshape(-1) if want else None for n, want in enumerate(wanted[1:])]
    if not (wanted[0] or wanted[1]):
        arrays.add_up(totals[1], grad)
        return None, *for_parameters

    statistics = statistics.reshape(2, -1, channels, 1)
    operands = _images(x, order), statistics[0], statistics[1], eps
    standardised = "({1} - {2}) * rsqrtf({3} + {4})"
    sums = totals if statistics.shape == totals.shape else arrays.empty(statistics.shape)
    norms.add_up_pair(sums, grad, standardised, *operands)
    if sums is not totals and any(wanted[1:]):
        arrays.add_up(totals, sums)
    if not wanted[0]:
        return None, *for_parameters

    weight, x_grad = _per_channel(weight, 1), arrays.empty(shape, grad.dtype, order)
    # {5} is the weight, {6} and {7} are the two sums, and {8} makes means of those.
    removed = f"({standardised} * {{6}} + {{7}}) * {{8}}"
    if groups is None:
        code, each = f"({{0}} - {removed}) * {{5}}", channels / grad.size
    else:
        code, each = f"({{0}} * {{5}} - {removed})", groups / math.prod(shape[1:])
        sums = _weighted_sums_by_group(sums, weight, groups)
    inputs = grad, *operands, weight, sums[0], sums[1], each
    arrays.compute(_images(x_grad, order), code + " * rsqrtf({3} + {4})", *inputs, name="project")
    return x_grad, *for_parameters


def _weighted_sums_by_group(sums: Placeholder, weight: Any, groups: int) -> Placeholder:
    """Give each channel its group's sum, so that a loop's packs may run across groups."""
    grouped = sums.reshape(*sums.shape[:2], groups, -1)
    totals = arrays.empty((*grouped.shape[:3], 1))
    weight = weight.reshape(groups, -1) if arrays.is_array(weight) else weight
    arrays.add_up(totals, grouped, weight, code="{0} * {1}")
    return arrays.dense(arrays.broadcast(totals, grouped.shape)).reshape(sums.shape)


def _batch_norm(x: Placeholder, weight: Any, bias: Any, eps: float) -> Any:
    return _normalised(x, weight, bias, None, eps)


def _batch_norm_backward(*args: Any) -> tuple[Placeholder | None, ...]:
    return _gradients(*args[:-1], groups=None, eps=args[-1])  # type: ignore[misc]


FUSED = {
    "moments": FusedKernel(_moments),
    "batch_norm": FusedKernel(_batch_norm, _batch_norm_backward),
    "group_norm": FusedKernel(_normalised, _gradients),
}
