"""Pooling in one to three dimensions."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from autograd_core import Tensor, arange, int64, stack, where
from autograd_core.backends.layout import Shape
from autograd_core.backends.window import Window
from autograd_core.nn.functional._windows import check_spatial, per_dimension, slide, windows_of
from autograd_core.ops._arguments import Sizes, check_inexact, check_real
from autograd_core.ops._autocast import POLICIES, autocasts
from autograd_core.ops._fused import Fused
from autograd_core.ops._layout import contiguous_format, memory_format, suggested_format
from autograd_core.ops.indexing import gather_checked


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


def _places_of_maxima(x: Tensor, window: Window) -> Tensor:
    """Return the row-major place within its plane of each window's first largest element."""
    rank = len(window.size)
    plane = x.shape[-rank:]
    places = windows_of(arange(plane.numel(), device=x.device).view(plane), window, -1)
    places = places.flatten(-rank)
    values = x.detach() if x.is_floating_point() else x.double()
    taps = windows_of(values, window, -math.inf).flatten(-rank).argmax(-1, keepdim=True)
    chosen = gather_checked(places.expand(*taps.shape[:-1], -1), -1, taps)
    # Padding wins only a tie at -inf, which belongs to the first real element.
    first_real = gather_checked(places, -1, (places >= 0).argmax(-1, keepdim=True))
    return where(chosen < 0, first_real, chosen).squeeze(-1)


def _values_at(x: Tensor, places: Tensor, rank: int) -> Tensor:
    values = gather_checked(x.flatten(-rank), -1, places.flatten(-rank).clamp_min(0))
    values = values.view(places.shape)
    # Dilation can make a window miss the data altogether.
    return where(places < 0, -math.inf, values) if x.is_floating_point() else values


def _max_pool_by_ops(x: Tensor, window: Window) -> Tensor:
    return _values_at(x, _places_of_maxima(x, window), len(window.size))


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
        margin = window.padding[dim] if counts_padding else 0
        starts = (
            arange(window.output[dim], device=x.device) * window.stride[dim] - window.padding[dim]
        )
        count = (starts + window.size[dim]).clamp_max(x.size(dim) + margin) - starts.clamp_min(
            -margin
        )
        counts.append(count.view(-1, *[1] * (-1 - dim)))
    return totals.div(functools.reduce(operator.mul, counts), rounding_mode=rounding)


def _adaptive_avg_pool_by_ops(x: Tensor, counts: Shape) -> Tensor:
    dims = tuple(range(-len(counts), 0))
    if set(counts) == {1}:
        return x.mean(dims, keepdim=True)
    for dim, count in zip(dims, counts, strict=True):
        length = x.size(dim)
        if length % count == 0:
            x = x.unflatten(dim, (count, length // count)).mean(dim)
            continue
        bounds = [(i * length // count, -(-(i + 1) * length // count)) for i in range(count)]
        x = stack([x.narrow(dim, start, stop - start).mean(dim) for start, stop in bounds], dim)
    return x


_max_pool = Fused("max_pool", _max_pool_by_ops, reads=[[0]])
_avg_pool = Fused("avg_pool", _avg_pool_by_ops, reads=[[]])
_adaptive_avg_pool = Fused("adaptive_avg_pool", _adaptive_avg_pool_by_ops, reads=[[]])


def _result_format(x: Tensor, rank: int) -> memory_format:
    return suggested_format(x) if x.ndim == rank + 2 else contiguous_format


def _average_format(x: Tensor, rank: int) -> memory_format:
    """As in PyTorch, averages keep channels last only in two dimensions."""
    return _result_format(x, rank) if rank == 2 else contiguous_format


def _named(op: str, function: Callable[..., Any]) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = op
    return autocasts(function) if op in POLICIES["cpu"] else function


def _max_pool_of_rank(rank: int) -> Callable[..., Any]:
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
        layout = _result_format(input, rank)
        if not return_indices:
            return _max_pool(input, window).contiguous(layout)
        places = _places_of_maxima(input, window)
        return _values_at(input, places, rank).contiguous(layout), places.contiguous(layout)

    return _named(op, pool)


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
        layout = _average_format(input, rank)
        return _avg_pool(input, window, bool(count_include_pad), divisor_override).contiguous(
            layout
        )

    return _named(op, pool)


def _adaptive_avg_pool_of_rank(rank: int) -> Callable[..., Tensor]:
    op = f"adaptive_avg_pool{rank}d"

    def pool(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
        """Average over windows chosen to give this size. None keeps a dimension as it is."""
        check_spatial(op, input, rank)
        check_inexact(op, input)
        lengths = input.shape[-rank:]
        if isinstance(output_size, Sequence) and len(output_size) == rank:
            pairs = zip(output_size, lengths, strict=True)
            output_size = [length if count is None else count for count, length in pairs]
        counts = per_dimension(op, "output_size", output_size, rank, 1)  # type: ignore[arg-type]
        out: Tensor = _adaptive_avg_pool(input, counts)
        return out if set(counts) == {1} else out.contiguous(_average_format(input, rank))

    return _named(op, pool)


max_pool1d, max_pool2d, max_pool3d = map(_max_pool_of_rank, (1, 2, 3))
avg_pool1d, avg_pool2d, avg_pool3d = map(_avg_pool_of_rank, (1, 2, 3))
adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = map(
    _adaptive_avg_pool_of_rank, (1, 2, 3)
)
