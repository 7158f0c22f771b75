"""Convolution and its transpose, in one to three dimensions."""

from __future__ import annotations

import functools
import math
from typing import Protocol

from autograd_core import Tensor
from autograd_core.backends.layout import Shape
from autograd_core.backends.window import Window
from autograd_core.nn.functional._windows import (
    check_spatial,
    named,
    overlap_added,
    per_dimension,
    slide,
    spans,
    windows_of,
)
from autograd_core.ops._arguments import Sizes, check_same_device, check_same_dtype, check_tensor
from autograd_core.ops._fused import Fused
from autograd_core.ops._layout import suggested_format


def _convolution_by_ops(
    x: Tensor, weight: Tensor, bias: Tensor | None, window: Window, groups: int
) -> Tensor:
    """Multiply each group's filters by a matrix that has one column for each window."""
    rank, filters = len(window.size), len(weight)
    places, taps = range(2, 2 + rank), range(2 + rank, 2 + 2 * rank)
    depth = math.prod(weight.shape[1:])
    columns = windows_of(x, window).permute(1, *taps, 0, *places)
    columns = columns.reshape(groups, depth, len(x) * math.prod(window.output))
    out = weight.reshape(groups, filters // groups, depth) @ columns
    if bias is not None:
        out = out + bias.reshape(groups, filters // groups, 1)
    return out.view(filters, len(x), *window.output).transpose(0, 1).contiguous()


def _transposed_by_ops(
    x: Tensor, weight: Tensor, bias: Tensor | None, window: Window, groups: int, lengths: Shape
) -> Tensor:
    """Turn each pixel into a window by the transposed filters, and add the windows up."""
    rank, channels = len(window.size), len(weight) // groups
    taps, places = range(1, 1 + rank), range(2 + rank, 2 + 2 * rank)
    pixels = x.transpose(0, 1).reshape(groups, channels, len(x) * math.prod(window.output))
    columns = weight.reshape(groups, channels, math.prod(weight.shape[1:])).mT @ pixels
    columns = columns.view(groups * weight.size(1), *window.size, len(x), *window.output)
    out = overlap_added(columns.permute(1 + rank, 0, *places, *taps), window, lengths)
    return out.clone() if bias is None else out + bias.reshape(-1, *[1] * rank)


_convolution = Fused("convolution", _convolution_by_ops, reads=[[1], [0], []])
_transposed = Fused("transposed_convolution", _transposed_by_ops, reads=[[1], [0], []])


def _check_operands(
    op: str, x: Tensor, weight: Tensor, bias: Tensor | None, groups: int, transposed: bool = False
) -> None:
    for other in (weight,) if bias is None else (weight, bias):
        check_tensor(op, other)
        check_same_device(op, x, other)
        check_same_dtype(op, x, other)
    shape = weight._array.shape
    if len(shape) != x.ndim or groups < 1 or shape[0] % groups or 0 in shape[2:]:
        raise RuntimeError(
            f"{op}: the weight has shape {shape}, but must be (a multiple of "
            f"groups={groups}, channels per group, {x.ndim - 2} kernel sizes)."
        )
    outputs, inputs = shape[0], shape[1] * groups
    if transposed:
        inputs, outputs = outputs, inputs
    if x._array.shape[1] != inputs:
        raise RuntimeError(
            f"{op}: the input has shape {tuple(x.shape)}, but a {shape} weight with "
            f"groups={groups} expects {inputs} channels in dimension 1; put the "
            "channels there or change in_channels."
        )
    if bias is not None and bias._array.shape != (outputs,):
        raise RuntimeError(f"{op}: the bias has shape {tuple(bias.shape)}, not ({outputs},).")


def margins_for(
    op: str, padding: Sizes | str, size: Shape, stride: Shape, dilation: Shape
) -> tuple[Shape, Shape]:
    """Return the padding before and after the data."""
    if padding == "valid":
        padding = 0
    if not isinstance(padding, str):
        widths = per_dimension(op, "padding", padding, len(size), 0)
        return widths, widths
    if padding != "same" or max(stride) > 1:
        raise RuntimeError(
            f"{op}: got padding={padding!r} with stride {stride}; use integers, 'valid', or with "
            "stride 1 'same'."
        )
    totals = [(taps - 1) * gap for taps, gap in zip(size, dilation, strict=True)]
    return tuple(total // 2 for total in totals), tuple(total - total // 2 for total in totals)


class Convolution(Protocol):
    def __call__(
        self,
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor: ...


def _of_rank(rank: int) -> Convolution:
    op = f"conv{rank}d"

    def convolve(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """Correlate ([batch,] channels, *space) with (filters, channels / groups, *kernel)."""
        check_spatial(op, input, rank)
        if input.ndim == rank + 1:
            return convolve(input[None], weight, bias, stride, padding, dilation, groups).squeeze(0)
        _check_operands(op, input, weight, bias, groups)
        size = weight._array.shape[2:]
        steps = per_dimension(op, "stride", stride, rank, 1)
        gaps = per_dimension(op, "dilation", dilation, rank, 1)
        margins = margins_for(op, padding, size, steps, gaps)
        window = slide(op, input._array.shape[2:], size, steps, margins, gaps)
        out: Tensor = _convolution(input, weight, bias, window, groups)
        return out.contiguous(suggested_format(input, weight))

    return named(op, convolve)


@functools.lru_cache(maxsize=256)
def _spread(
    op: str, places: Shape, size: Shape, stride: Shape, padding: Shape, extra: Shape, gaps: Shape
) -> tuple[Window, Shape]:
    """Return the window of the convolution that is transposed, and the lengths of its input."""
    if any(more >= max(step, gap) for more, step, gap in zip(extra, stride, gaps, strict=True)):
        raise RuntimeError(
            f"{op}: output_padding={extra} must be smaller than stride={stride} or dilation={gaps}."
        )
    window = Window(size, stride, padding, gaps, places)
    parts = zip(places, stride, spans(window), padding, extra, strict=True)
    lengths = tuple((n - 1) * step + span - 2 * crop + more for n, step, span, crop, more in parts)
    if min(lengths) < 1:
        raise RuntimeError(
            f"{op}: padding={padding} leaves a result of size {lengths} from an input of size "
            f"{places}; pad less, or use a larger input."
        )
    return window, lengths


class TransposedConvolution(Protocol):
    def __call__(
        self,
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
    ) -> Tensor: ...


def _transposed_of_rank(rank: int) -> TransposedConvolution:
    op = f"conv_transpose{rank}d"

    def convolve(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
    ) -> Tensor:
        """Spread ([batch,] channels, *space) by filters (channels, outputs / groups, *kernel)."""
        check_spatial(op, input, rank)
        if input.ndim == rank + 1:
            options = stride, padding, output_padding, groups, dilation
            return convolve(input[None], weight, bias, *options).squeeze(0)
        _check_operands(op, input, weight, bias, groups, transposed=True)
        window, lengths = _spread(
            op,
            input._array.shape[2:],
            weight._array.shape[2:],
            per_dimension(op, "stride", stride, rank, 1),
            per_dimension(op, "padding", padding, rank, 0),
            per_dimension(op, "output_padding", output_padding, rank, 0),
            per_dimension(op, "dilation", dilation, rank, 1),
        )
        out: Tensor = _transposed(input, weight, bias, window, groups, lengths)
        return out.contiguous(suggested_format(input, weight))

    return named(op, convolve)


conv1d, conv2d, conv3d = _of_rank(1), _of_rank(2), _of_rank(3)
conv_transpose1d, conv_transpose2d, conv_transpose3d = map(_transposed_of_rank, (1, 2, 3))
