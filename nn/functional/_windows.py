"""Sliding windows, shared by convolution and pooling in any number of dimensions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from autograd_core import Tensor
from autograd_core.backends.layout import Shape
from autograd_core.backends.window import Window
from autograd_core.nn.functional._padding import pad
from autograd_core.ops._arguments import Sizes, check_tensor, integers
from autograd_core.ops._autocast import POLICIES, autocasts
from autograd_core.ops._primitive import apply
from autograd_core.ops.views import _fold

F = TypeVar("F", bound=Callable[..., Any])


def named(op: str, function: F) -> F:
    """Make a function that was written for any rank the public op of one."""
    function.__name__ = function.__qualname__ = op
    return autocasts(function) if any(op in each for each in POLICIES.values()) else function


def per_dimension(op: str, name: str, value: Sizes, rank: int, least: int) -> Shape:
    """Return one integer for each spatial dimension."""
    if type(value) is int and value >= least:
        return (value,) * rank
    values = integers(op, [value])
    if len(values) not in (1, rank) or min(values) < least:
        raise RuntimeError(
            f"{op}: {name}={value} must be one integer or {rank}, each at least {least}."
        )
    return values if len(values) == rank else values * rank


def check_spatial(op: str, x: Tensor, rank: int) -> None:
    check_tensor(op, x)
    shape = x._array.shape
    if not rank < len(shape) <= rank + 2 or 0 in shape[-rank:]:
        raise RuntimeError(
            f"{op}: the input has shape {shape}, but must be ([batch,] channels, "
            f"{rank} non-empty spatial dimensions); add a missing one with unsqueeze()."
        )


@functools.lru_cache(maxsize=256)
def slide(
    op: str,
    lengths: Shape,
    size: Shape,
    stride: Shape,
    padding: tuple[Shape, Shape],
    dilation: Shape,
    ceil_mode: bool = False,
) -> Window:
    """Return the window, with the number of places that it takes along each dimension."""
    output = []
    for length, taps, step, before, after, gap in zip(
        lengths, size, stride, *padding, dilation, strict=True
    ):
        room = length + before + after - (taps - 1) * gap - 1
        count = (room + (step - 1) * ceil_mode) // step + 1
        if ceil_mode and (count - 1) * step >= length + before:
            count -= 1  # A window must start before the far padding.
        output.append(count)
    if min(output) < 1:
        raise RuntimeError(
            f"{op}: a kernel of size {size} and dilation {dilation} does not fit an input of size "
            f"{lengths} with padding {padding[0]}; pad more, or use a larger input."
        )
    return Window(size, stride, padding[0], dilation, tuple(output))


def spans(window: Window) -> list[int]:
    return [(taps - 1) * gap + 1 for taps, gap in zip(window.size, window.dilation, strict=True)]


def padding_after(window: Window, lengths: Sequence[int]) -> list[int]:
    """Return how far the last window reaches past the data, or if negative, stops short."""
    parts = zip(window.output, window.stride, spans(window), window.padding, lengths, strict=True)
    return [
        (count - 1) * step + span - before - length for count, step, span, before, length in parts
    ]


def windows_of(x: Tensor, window: Window, fill: float = 0) -> Tensor:
    """Return shape (..., *output, *size): the elements under each place of the window."""
    rank = len(window.size)
    margins = list(zip(window.padding, padding_after(window, x.shape[-rank:]), strict=True))
    widths = [max(width, 0) for margin in reversed(margins) for width in margin]
    if any(widths):
        x = pad(x, widths, value=fill)
    for span, step in zip(spans(window), window.stride, strict=True):
        x = x.unfold(-rank, span, step)
    if set(window.dilation) == {1}:
        return x
    return x[(..., *(slice(None, None, gap) for gap in window.dilation))]


def overlap_added(windows: Tensor, window: Window, lengths: Shape) -> Tensor:
    """Add (..., *output, *size) up into (..., *lengths). This is the transpose of `windows_of`."""
    rank, after = len(lengths), padding_after(window, lengths)
    parts = zip(lengths, window.padding, after, window.stride, window.dilation, strict=True)
    for length, before, beyond, step, gap in reversed(list(parts)):
        if gap > 1:
            windows = pad(windows[..., None], (0, gap - 1)).flatten(-2)[..., : 1 - gap]
        windows = apply(_fold, windows, -rank, before + length + beyond, step)
    widths = [-width for margin in zip(after, window.padding, strict=True) for width in margin]
    if max(widths) > 0:  # Cropping comes last, as the windows may lie wholly in the padding.
        windows = pad(windows, [max(width, 0) for width in reversed(widths)])
    kept = zip(window.padding, lengths, strict=True)
    return windows[(..., *(slice(before, before + length) for before, length in kept))]
