"""What the kernels for images share: the two layouts, and how they are told of a window."""

from __future__ import annotations

import functools

from autograd_core.backends import layout
from autograd_core.backends.cpu.native._arrays import empty
from autograd_core.backends.generic import Array
from autograd_core.backends.layout import Shape
from autograd_core.backends.window import Window


def strides_of(window: Window) -> Shape:
    """Where there is one output any stride will do, and the window's span wastes the least work."""
    axes = zip(window.size, window.stride, window.dilation, window.output, strict=True)
    return tuple(step if count > 1 else (size - 1) * gap + 1 for size, step, gap, count in axes)


@functools.lru_cache(maxsize=256)
def geometry(window: Window) -> list[int]:
    """Return the members of the Window in images.h, each for (image, z, y, x)."""
    absent = 4 - len(window.size)
    members = zip(window._replace(stride=strides_of(window))[:4], (1, 1, 0, 1), strict=True)
    return [number for numbers, neutral in members for number in (*[neutral] * absent, *numbers)]


def has_channels_last(x: Array) -> bool:
    """Tell whether an array is gapless with dimension 1 innermost, and is not also row-major."""
    if x.flags.c_contiguous:
        return False
    return bool(x.transpose(layout.channels_last(x.ndim)).flags.c_contiguous)


def empty_images(shape: Shape, channels_last: bool) -> Array:
    if not channels_last:
        return empty(shape)
    last = len(shape) - 1
    return empty((shape[0], *shape[2:], shape[1])).transpose(0, last, *range(1, last))
