"""What the glue for convolution and pooling shares: the terms of windows.cuh.

Images are seen as (image, z, y, x, channel), and weights as (filter, z, y, x, channel).
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from autograd_core.backends import layout
from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.calls import ALIGNMENT
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder
from autograd_core.backends.window import Window

THREADS = 256
INT_LIMIT = 2**31 - 2**10
"""Kernels count positions, and elements within one image, in 32 bits. A tile may overshoot."""


class Axis(NamedTuple):
    input: int
    output: int
    size: int
    stride: int
    dilation: int
    padding: int

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1


class Geometry(NamedTuple):
    z: Axis
    y: Axis
    x: Axis

    @classmethod
    def of(cls, window: Window, shape: Shape) -> Geometry:
        """Describe a window that slides over the trailing dimensions of this shape."""
        rank = len(window.size)
        members = shape[-rank:], window.output, window.size, window.stride, window.dilation
        return cls(*[Axis(1, 1, 1, 1, 1, 0)] * (3 - rank), *map(Axis, *members, window.padding))

    @property
    def pixels(self) -> int:
        return math.prod(axis.input for axis in self)

    @property
    def places(self) -> int:
        return math.prod(axis.output for axis in self)

    @property
    def taps(self) -> int:
        return math.prod(axis.size for axis in self)

    @property
    def is_pointwise(self) -> bool:
        """Tell whether each place sees just the pixel at its own position."""
        return all(a == Axis(a.input, a.input, 1, 1, a.dilation, 0) for a in self)

    def fits(self, count: int) -> bool:
        """Tell whether `count` times the pixels, places or taps can be counted in 32 bits."""
        reach = max(a.input + a.padding + a.output * a.stride + a.span + a.dilation for a in self)
        return max(count * max(self.pixels, self.places, self.taps), reach) < INT_LIMIT

    @property
    def words(self) -> Shape:
        return tuple(word for axis in self for word in _words_of(axis))


def _words_of(axis: Axis) -> Iterator[int]:
    for number in axis[:5]:
        yield from divisor(number)
    yield axis.padding % 2**32
    yield axis.dilation // math.gcd(axis.dilation, axis.stride)


def divisor(number: int) -> Shape:
    """Return the words of a Divisor. The multiplier's leading bit, worth 2**32, is implied."""
    shift = (number - 1).bit_length()
    return number, 2 ** (32 + shift) // number + 1 - 2**32, shift


def as_images(x: Placeholder) -> Placeholder:
    """View (image, channel, *space) as (image, z, y, x, channel)."""
    return x.transpose(layout.channels_last(x.ndim))[(slice(None), *[None] * (5 - x.ndim))]


def has_channels_last(x: Placeholder) -> bool:
    """Tell whether dimension 1 is nearer together in memory than any later one."""
    steps = [abs(step) for size, step in zip(x.shape[2:], x.strides[2:], strict=True) if size > 1]
    return x.shape[1] > 1 and all(step > abs(x.strides[1]) for step in steps)


def empty_images(shape: Shape, like: Placeholder, channels_last: bool = True) -> Placeholder:
    order = layout.channels_last(len(shape)) if channels_last else None
    return arrays.empty(shape, like.dtype, order)


def is_packed(x: Placeholder) -> bool:
    return x.c_contiguous and x.offset % ALIGNMENT == 0


def packed(x: Placeholder) -> Placeholder:
    """Return the array itself if it is row-major and aligned, or else such a copy."""
    return x if is_packed(x) else arrays.copy_of(x)


def widest_pack(x: Placeholder) -> int:
    return ALIGNMENT // x.itemsize


def add_parts(target: Placeholder, parts: Placeholder) -> None:
    """Sum row-major parts over their first dimension, into a gapless array of any order."""
    if len(parts) > 1:
        arrays.add_up(target, parts)
    else:
        arrays.copy_into(target, parts[0])
