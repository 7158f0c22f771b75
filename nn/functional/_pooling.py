"""Pooling and unpooling in one to three dimensions."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from autograd_core import Tensor, arange, int64
from autograd_core.backends.generic.indexing import Complaint
from autograd_core.backends.layout import Shape
from autograd_core.backends.window import Window
from autograd_core.nn.functional._maxima import maxima
from autograd_core.nn.functional._pooling_types import MaxPool, WithPlaces
from autograd_core.nn.functional._resampling import Axis, Taps
from autograd_core.nn.functional._windows import (
    check_spatial,
    named,
    per_dimension,
    slide,
    windows_of,
)
from autograd_core.ops._arguments import (
    Sizes,
    check_inexact,
    check_real,
    check_same_device,
    check_tensor,
    integers,
)
from autograd_core.ops._fused import Fused
from autograd_core.ops._layout import contiguous_format, memory_format, suggested_format
from autograd_core.ops._promotion import widened
from autograd_core.ops.indexing import checked_index


def _window(
    op: str,
    rank: int,
    x: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> Window:
    check_spatial(op, x, rank)
    size = per_dimension(op, "kernel_size", kernel_size, rank, 1)
    steps = size if stride in (None, [], ()) else per_dimension(op, "stride", stride, rank, 1)
    widths = per_dimension(op, "padding", padding, rank, 0)
    gaps = per_dimension(op, "dilation", dilation, rank, 1)
    if any(width > taps // 2 for width, taps in zip(widths, size, strict=True)):
        raise RuntimeError(f"{op}: padding={padding} must be at most half of kernel_size={size}.")
    return slide(op, x._array.shape[-rank:], size, steps, (widths, widths), gaps, bool(ceil_mode))


def _members(length: int, size: int, stride: int, padding: int, gap: int, count: int) -> Taps:
    """Return the elements of each window. Taps in the padding repeat the nearest real one."""
    starts = np.arange(count)[:, None] * stride - padding
    taps = np.arange(size).clip(-(starts // gap), (length - 1 - starts) // gap)
    return Taps((starts + taps * gap).clip(0, length - 1))


def _maxima(x: Tensor, window: Window) -> tuple[Tensor, Tensor]:
    rank = len(window.size)
    plane = x._array.shape[-rank:]
    members = enumerate(zip(plane, *window, strict=True), -rank)
    values, places = maxima(x, tuple([Axis(dim, _members, each) for dim, each in members]))
    if not any(window.padding) or max(window.dilation) == 1:
        return values, places
    # Dilation can make a window miss the data altogether.
    misses = windows_of(places.new_ones(plane), window).flatten(-rank).sum(-1) == 0
    values = values.masked_fill(misses, -math.inf) if x.is_floating_point() else values
    return values, places.masked_fill(misses, -1)


def _max_pool_by_ops(x: Tensor, window: Window) -> Tensor:
    return _maxima(x, window)[0]


def _avg_pool_by_ops(
    x: Tensor, window: Window, counts_padding: bool, divisor: int | None
) -> Tensor:
    rank = len(window.size)
    totals = windows_of(x, window).sum(tuple(range(-rank, 0)))
    rounding = None if x.dtype.is_inexact else "trunc"
    if divisor is not None:
        return totals.div(divisor, rounding_mode=rounding)
    counts = []
    for dim in range(-rank, 0):
        padding = window.padding[dim]
        margin = padding if counts_padding else 0
        starts = arange(window.output[dim], device=x.device) * window.stride[dim] - padding
        ends = (starts + window.size[dim]).clamp_max(x.size(dim) + margin)
        counts.append((ends - starts.clamp_min(-margin)).view(-1, *[1] * (-1 - dim)))
    return totals.div(functools.reduce(operator.mul, counts), rounding_mode=rounding)


max_pooled = Fused("max_pool", _max_pool_by_ops, reads=[[0]])
avg_pooled = Fused("avg_pool", _avg_pool_by_ops, reads=[[]])


def result_format(x: Tensor, rank: int) -> memory_format:
    return suggested_format(x) if x.ndim == rank + 2 else contiguous_format


def average_format(x: Tensor, rank: int) -> memory_format:
    """As in PyTorch, averages keep channels last only in two dimensions."""
    return result_format(x, rank) if rank == 2 else contiguous_format


def _max_pool_of_rank(rank: int) -> MaxPool:
    op = f"max_pool{rank}d"

    def pool(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        """Return each window's largest element, and on request its place within the plane."""
        window = _window(op, rank, input, kernel_size, stride, padding, dilation, ceil_mode)
        check_real(op, input)
        layout = result_format(input, rank)
        if not return_indices:
            return max_pooled(input, window).contiguous(layout)
        return tuple(each.contiguous(layout) for each in _maxima(input, window))

    return named(op, pool)


def _max_pool_with_indices(plain: MaxPool) -> Callable[..., WithPlaces]:
    def pool(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> WithPlaces:
        """Return each window's largest element and its place, whatever `return_indices` is."""
        return plain(input, kernel_size, stride, padding, dilation, ceil_mode, return_indices=True)

    return named(f"{plain.__name__}_with_indices", pool)


def _avg_pool_of_rank(rank: int) -> Callable[..., Tensor]:
    op = f"avg_pool{rank}d"

    def pool(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Any:
        """Return each window's mean, or its sum over `divisor_override`."""
        window = _window(op, rank, input, kernel_size, stride, padding, 1, ceil_mode)
        if input.dtype is not int64:
            check_inexact(op, input)
        if divisor_override == 0:
            raise RuntimeError(f"{op}: divisor_override must not be 0.")
        layout = average_format(input, rank)
        return avg_pooled(input, window, bool(count_include_pad), divisor_override).contiguous(
            layout
        )

    return named(op, pool)


def _lp_pool_of_rank(rank: int) -> Callable[..., Tensor]:
    op = f"lp_pool{rank}d"

    def pool(
        input: Tensor,
        norm_type: float,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        ceil_mode: bool = False,
    ) -> Tensor:
        """Return the root of each window's sum of powers, with a gradient of 0 where that is 0."""
        window = _window(op, rank, input, kernel_size, stride, 0, 1, ceil_mode)
        check_real(op, input)
        if norm_type == 0:
            raise ValueError(f"{op}: norm_type must not be 0.")
        if math.isinf(norm_type):
            sign = 1 if norm_type > 0 else -1
            out: Tensor = max_pooled(input.abs() * sign, window) * sign
            return out.contiguous(result_format(input, rank))
        powers = widened(input) ** norm_type
        # As in PyTorch, a window that `ceil_mode` cuts short is scaled up to the full size.
        totals = avg_pooled(powers, window, True, None) * math.prod(window.size)
        roots: Tensor = totals.masked_fill(totals == 0, 0) ** (1 / norm_type)
        roots = roots.to(input.dtype) if input.dtype.is_half else roots
        return roots.contiguous(average_format(input, rank))

    return named(op, pool)


def _max_unpool_of_rank(rank: int) -> Callable[..., Tensor]:
    op = f"max_unpool{rank}d"

    def unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        output_size: Sequence[int] | None = None,
    ) -> Tensor:
        """Return planes of zeros, with each element at the place that max pooling gave for it."""
        check_spatial(op, input, rank)
        check_tensor(op, indices)
        check_same_device(op, input, indices)
        if indices.shape != input.shape or indices.dtype is not int64:
            raise RuntimeError(
                f"{op}: got {indices.dtype.name} indices of shape {tuple(indices.shape)} for shape "
                f"{tuple(input.shape)}; pass those that max_pool{rank}d returned."
            )
        size = per_dimension(op, "kernel_size", kernel_size, rank, 1)
        steps = size if stride is None else per_dimension(op, "stride", stride, rank, 1)
        widths = per_dimension(op, "padding", padding, rank, 0)
        window = Window(size, steps, widths, (1,) * rank, input._array.shape[-rank:])
        lengths, leading = _unpooled_size(op, window, output_size), input._array.shape[:-rank]
        plane, planes = math.prod(lengths), math.prod(leading)
        starts = arange(planes, device=input.device).view(*leading, *[1] * rank) * plane
        stray = Complaint(
            f"{op}: an index lies outside planes of size {lengths}; pass output_size."
        )
        places = checked_index(stray, indices, plane) + starts
        out = input.new_zeros(planes * plane).scatter(0, places.flatten(), input.flatten())
        return out.view(*leading, *lengths).contiguous(average_format(input, rank))

    return named(op, unpool)


def _unpooled_size(op: str, window: Window, wanted: Sequence[int] | None) -> Shape:
    parts = zip(window.output, window.stride, window.size, window.padding, strict=True)
    usual = tuple((count - 1) * step + taps - 2 * width for count, step, taps, width in parts)
    lengths = usual if wanted is None else integers(op, [wanted])
    if len(lengths) == len(usual) + 2:
        lengths = lengths[2:]
    if len(lengths) != len(usual) or not all(
        length >= 0 and abs(length - near) < step
        for length, near, step in zip(lengths, usual, window.stride, strict=True)
    ):
        raise ValueError(
            f"{op}: cannot give size {lengths}; output_size must not be negative, and must differ "
            f"from {usual} by less than stride={window.stride}."
        )
    return lengths


max_pool1d, max_pool2d, max_pool3d = map(_max_pool_of_rank, (1, 2, 3))
max_pool1d_with_indices, max_pool2d_with_indices, max_pool3d_with_indices = map(
    _max_pool_with_indices, (max_pool1d, max_pool2d, max_pool3d)
)
max_unpool1d, max_unpool2d, max_unpool3d = map(_max_unpool_of_rank, (1, 2, 3))
avg_pool1d, avg_pool2d, avg_pool3d = map(_avg_pool_of_rank, (1, 2, 3))
lp_pool1d, lp_pool2d, lp_pool3d = map(_lp_pool_of_rank, (1, 2, 3))
