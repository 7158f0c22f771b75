"""Convolution and its transpose in one to three dimensions, by the method that suits them."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from autograd_core.backends import settings
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty, is_planning, takes
from autograd_core.backends.cpu.native._images import (
    empty_images,
    geometry,
    has_channels_last,
    strides_of,
)
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.layout import Shape
from autograd_core.backends.window import Window


class _Method(NamedTuple):
    """The libraries that hold `convolve` and `filter_gradients`."""

    forward: Library
    gradients: Library


_DIRECT = _Method(Library("convolution"), Library("filter_gradients"))
_DEPTHWISE = _Method(*[Library("depthwise")] * 2)
_PLANAR = _Method(*[Library("planar")] * 2)
_WINOGRAD: dict[Shape, _Method] = {
    size: _Method(Library("winograd", defines), Library("winograd_gradients", defines))
    for size, defines in (((3, 3), []), ((5, 5), ["FILTER_SIZE=5"]))
}

_MOST_WINOGRAD_FILTERS = 512 * 512  # Transformed, they take up to four times the room.
_MOST_PLANAR_FILTERS = 8


def _winograd_pays(window: Window, images: int, filters: int, channels: int) -> bool:
    """Compare estimates of the time, in vector multiply-adds, for one group."""
    height, width = window.output
    taps, tile = math.prod(window.size), 7 - window.size[0]
    tiles = images * -(-height // tile) * -(-width // tile)
    inputs, outputs = -(-channels // 16), -(-filters // 16)
    direct = taps * (images * height * width + 11) * channels * outputs
    winograd = (36 * tiles + 700) * channels * outputs + 300 * tiles * (inputs + outputs) + 20_000
    return winograd < direct and filters * channels <= _MOST_WINOGRAD_FILTERS


def _planes_pay(window: Window, filters: int) -> bool:
    """Tell whether pixels fill more of the lanes than filters would, counting margins as empty."""
    axes = zip(window.output, window.size, window.dilation, strict=True)
    places = math.prod(length + (size - 1) * gap for length, size, gap in axes)
    return filters <= _MOST_PLANAR_FILTERS and filters * places < 12 * math.prod(window.output)


@functools.lru_cache(maxsize=512)
def _method(
    window: Window, images: int, groups: int, filters: int, channels: int, exact: bool
) -> _Method:
    """Choose for `filters` and `channels` in each group."""
    is_unstrided = max(strides_of(window)) == 1
    if filters == channels == 1 and groups > (_MOST_PLANAR_FILTERS if is_unstrided else 1):
        return _DEPTHWISE
    if is_unstrided and _planes_pay(window, filters):
        return _PLANAR
    suits_winograd = is_unstrided and max(window.dilation) == 1 and window.size in _WINOGRAD
    if suits_winograd and not exact and _winograd_pays(window, images, filters, channels):
        return _WINOGRAD[window.size]
    return _DIRECT


def _run(method: _Method, kernel: Callable[[_Method], Kernel], *operands: Any) -> bool:
    """Run a method, and behind it the direct one, which returns at once unless `redo` was set."""
    if method is _DEPTHWISE:
        return bool(kernel(method)(*operands))
    redo = None
    if method is not _DIRECT:
        redo = empty((1,), np.int32)
        if not kernel(method)(*operands, redo):
            return False
    return bool(kernel(_DIRECT)(*operands, redo))


def _apply_filters(
    x: Array, weight: Array, bias: Any, out: Array, window: Window, groups: int, transposed: bool
) -> bool:
    weight = weight if has_channels_last(weight) else dense(weight)
    counts = out.shape[1] // groups, x.shape[1] // groups
    method = _method(window, len(x), groups, *counts, settings.deterministic_algorithms)
    operands = x, weight, dense(bias), out, geometry(window), groups, transposed
    return _run(method, lambda each: each.forward.convolve, *operands)


def _sum_filter_gradients(
    x: Array, grad: Array, weight_grad: Array, bias_grad: Any, window: Window, groups: int
) -> bool:
    counts = grad.shape[1] // groups, x.shape[1] // groups
    method = _method(window, len(x), groups, *counts, settings.deterministic_algorithms)
    operands = x, grad, weight_grad, bias_grad, geometry(window), groups
    return _run(method, lambda each: each.gradients.filter_gradients, *operands)


_RESULT_IS_LAST, _WEIGHT_IS_LAST = 1, 2


def _convolve(
    x: Array,
    weight: Array,
    bias: Array | None,
    window: Window,
    groups: int,
    lengths: Shape | None = None,
) -> tuple[Array, int] | None:
    """Given the `lengths` of its result, apply the transpose instead.

    Keep the layouts, since backward may be given only the shapes.
    """
    if not (takes(x) and takes(weight)):
        return None
    weight_is_last = has_channels_last(weight)
    last = is_planning() or (x.ndim > 3 and (weight_is_last or has_channels_last(x)))
    image = (weight.shape[1] * groups, *lengths) if lengths else (len(weight), *window.output)
    out = empty_images((len(x), *image), last)
    if not _apply_filters(x, weight, bias, out, window, groups, bool(lengths)):
        return None
    return out, _RESULT_IS_LAST * last | _WEIGHT_IS_LAST * weight_is_last


def _sum_bias_gradients(grad: Array, bias_grad: Array) -> bool:
    """They come with the gradients of any filters, so take the cheapest."""
    ones = (1,) * (grad.ndim - 2)
    pointwise = Window(ones, ones, (0,) * len(ones), ones, grad.shape[2:])
    unused = empty((grad.shape[1], 1, *ones))
    return _sum_filter_gradients(grad[:, :1], grad, unused, bias_grad, pointwise, 1)


def _convolve_backward(
    grad: Array,
    wanted: list[bool],
    layouts: int,
    x: Any,
    weight: Any,
    bias: Any,
    window: Window,
    groups: int,
    lengths: Shape | None = None,
) -> tuple[Array | None, ...] | None:
    x_grad = weight_grad = None
    bias_grad = empty(grad.shape[1:2]) if wanted[2] else None
    if wanted[1]:
        weight_grad = empty_images(weight.shape, bool(layouts & _WEIGHT_IS_LAST))
        operands = (grad, x, weight_grad, None) if lengths else (x, grad, weight_grad, bias_grad)
        if not _sum_filter_gradients(*operands, window, groups):
            return None
    if wanted[2] and (lengths or not wanted[1]) and not _sum_bias_gradients(grad, bias_grad):
        return None
    if wanted[0]:
        x_grad = empty_images(x.shape, bool(layouts & _RESULT_IS_LAST))
        if not _apply_filters(grad, weight, None, x_grad, window, groups, not lengths):
            return None
    return x_grad, weight_grad, bias_grad


FUSED = dict.fromkeys(
    ["convolution", "transposed_convolution"], FusedKernel(_convolve, _convolve_backward)
)
