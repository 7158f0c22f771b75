"""Moving elements between channels and space."""

from __future__ import annotations

import math

from autograd_core import Tensor
from autograd_core.backends.layout import Shape
from autograd_core.backends.window import Window
from autograd_core.nn.functional._windows import (
    check_spatial,
    overlap_added,
    per_dimension,
    slide,
    windows_of,
)
from autograd_core.ops._arguments import Sizes, check_tensor
from autograd_core.ops._fused import Fused
from autograd_core.ops._layout import contiguous_format, suggested_format


def _window(
    op: str, lengths: Shape, kernel_size: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes
) -> Window:
    size = per_dimension(op, "kernel_size", kernel_size, 2, 1)
    steps = per_dimension(op, "stride", stride, 2, 1)
    widths = per_dimension(op, "padding", padding, 2, 0)
    gaps = per_dimension(op, "dilation", dilation, 2, 1)
    return slide(op, lengths, size, steps, (widths, widths), gaps)


def _to_columns_by_ops(x: Tensor, window: Window) -> Tensor:
    """Return shape (..., *size, *output)."""
    return windows_of(x, window).movedim((-2, -1), (-4, -3)).clone(memory_format=contiguous_format)


def _from_columns_by_ops(columns: Tensor, window: Window, lengths: Shape) -> Tensor:
    out = overlap_added(columns.movedim((-4, -3), (-2, -1)), window, lengths)
    return out.clone(memory_format=contiguous_format)


_to_columns = Fused("to_columns", _to_columns_by_ops, reads=[[]])
_from_columns = Fused("from_columns", _from_columns_by_ops, reads=[[]])


def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Copy the windows of ([batch,] channels, H, W) into ([batch,] channels * kernel, windows)."""
    check_spatial("unfold", input, 2)
    *batch, channels, height, width = input._array.shape
    window = _window("unfold", (height, width), kernel_size, dilation, padding, stride)
    copy = _to_columns_by_ops if input.dtype.is_half else _to_columns  # It needs no widening.
    columns: Tensor = copy(input, window)
    return columns.view(*batch, channels * math.prod(window.size), math.prod(window.output))


def fold(
    input: Tensor,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Tensor:
    """Add windows, laid out as `unfold` gives them, up into images of `output_size`."""
    check_spatial("fold", input, 1)
    lengths = per_dimension("fold", "output_size", output_size, 2, 1)
    window = _window("fold", lengths, kernel_size, dilation, padding, stride)
    *batch, rows, columns = input._array.shape
    taps, places = math.prod(window.size), math.prod(window.output)
    if rows % taps or columns != places:
        raise RuntimeError(
            f"fold: the input has shape {tuple(input.shape)}, but with output_size={lengths} and "
            f"kernel_size={window.size} it must be ([batch,] a multiple of {taps}, {places})."
        )
    windows = input.reshape(*batch, rows // taps, *window.size, *window.output)
    out: Tensor = _from_columns(windows, window, lengths)
    return out


def _rearranged(x: Tensor, kept: int, split: Shape, order: Shape, merged: Shape) -> Tensor:
    """Split, reorder and merge the dimensions after the first `kept`, into a copy."""
    leading = x._array.shape[:kept]
    parts = x.reshape(leading + split).permute(*range(kept), *[kept + dim for dim in order])
    out = parts.clone(memory_format=contiguous_format).view(leading + merged)
    return out.contiguous(suggested_format(x))


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Turn (..., channels * r * r, H, W) into (..., channels, H * r, W * r)."""
    check_tensor("pixel_shuffle", input)
    shape, r = input._array.shape, upscale_factor
    if len(shape) < 3 or r < 1 or shape[-3] % (r * r):
        raise RuntimeError(
            f"pixel_shuffle: got shape {shape} and upscale_factor={r}; the factor must be "
            "positive, and its square must divide the channels in (..., channels, H, W)."
        )
    channels, height, width = shape[-3] // (r * r), shape[-2], shape[-1]
    split, merged = (channels, r, r, height, width), (channels, height * r, width * r)
    return _rearranged(input, len(shape) - 3, split, (0, 3, 1, 4, 2), merged)


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """Turn (..., channels, H * r, W * r) into (..., channels * r * r, H, W)."""
    check_tensor("pixel_unshuffle", input)
    shape, r = input._array.shape, downscale_factor
    if len(shape) < 3 or r < 1 or shape[-2] % r or shape[-1] % r:
        raise RuntimeError(
            f"pixel_unshuffle: got shape {shape} and downscale_factor={r}; the factor must be "
            "positive, and must divide H and W in (..., channels, H, W)."
        )
    channels, height, width = shape[-3], shape[-2] // r, shape[-1] // r
    split, merged = (channels, height, r, width, r), (channels * r * r, height, width)
    return _rearranged(input, len(shape) - 3, split, (0, 2, 4, 1, 3), merged)


def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    """Cut the channels of (batch, channels, *space) into groups, and interleave those."""
    check_tensor("channel_shuffle", input)
    shape = input._array.shape
    if len(shape) < 3 or groups < 1 or shape[1] % groups:
        raise RuntimeError(
            f"channel_shuffle: got shape {shape} and groups={groups}; that must be positive, and "
            "must divide the channels in (batch, channels, *space)."
        )
    split = groups, shape[1] // groups, *shape[2:]
    return _rearranged(input, 1, split, (1, 0, *range(2, len(split))), shape[1:])
