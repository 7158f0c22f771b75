"""Convolution in one to three dimensions: direct, by Winograd's method, or depthwise."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from autograd_core.backends import settings
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty, is_planning, takes
from autograd_core.backends.cpu.native._images import empty_images, geometry, has_channels_last
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array
from autograd_core.backends.layout import Shape
from autograd_core.backends.window import Window

_direct = Library("convolution")
_direct_gradients = Library("filter_gradients")
_winograd = Library("winograd")
_winograd_gradients = Library("winograd_gradients")
_depthwise = Library("depthwise")

_MOST_WINOGRAD_FILTERS = 512 * 512  # Transformed, they take four times the room.


@functools.lru_cache(maxsize=256)
def _winograd_pays(window: Window, images: int, filters: int, channels: int) -> bool:
    """Compare estimates of the time, in vector multiply-adds, for one group."""
    if window.size != (3, 3) or window.stride != (1, 1) or window.dilation != (1, 1):
        return False
    height, width = window.output
    tiles = images * -(-height // 4) * -(-width // 4)
    inputs, outputs = -(-channels // 16), -(-filters // 16)
    direct = (9 * images * height * width + 100) * channels * outputs
    winograd = (36 * tiles + 700) * channels * outputs + 300 * tiles * (inputs + outputs)
    return winograd < direct and filters * channels <= _MOST_WINOGRAD_FILTERS


def _uses_winograd(window: Window, images: int, weight_shape: Shape, groups: int) -> bool:
    return not settings.deterministic and _winograd_pays(
        window, images, weight_shape[0] // groups, weight_shape[1]
    )


def _is_depthwise(weight_shape: Shape, groups: int) -> bool:
    return groups > 1 and weight_shape[:2] == (groups, 1)


def _apply_filters(
    x: Array, weight: Array, bias: Any, out: Array, window: Window, groups: int, transposed: bool
) -> bool:
    weight = weight if has_channels_last(weight) else dense(weight)
    operands = x, weight, dense(bias), out, geometry(window)
    if _is_depthwise(weight.shape, groups):
        return bool(_depthwise.convolve(*operands, transposed))
    redo = None
    if _uses_winograd(window, len(x), weight.shape, groups):
        redo = empty((1,), np.int32)
        if not _winograd.convolve(*operands, groups, transposed, redo):
            return False
    return bool(_direct.convolve(*operands, groups, transposed, redo))


def _sum_filter_gradients(
    x: Array, grad: Array, weight_grad: Array, bias_grad: Any, window: Window, groups: int
) -> bool:
    operands = x, grad, weight_grad, bias_grad, geometry(window)
    if _is_depthwise(weight_grad.shape, groups):
        return bool(_depthwise.filter_gradients(*operands))
    redo = None
    if _uses_winograd(window, len(x), weight_grad.shape, groups):
        redo = empty((1,), np.int32)
        if not _winograd_gradients.filter_gradients(*operands, groups, redo):
            return False
    return bool(_direct_gradients.filter_gradients(*operands, groups, redo))


_RESULT_IS_LAST, _WEIGHT_IS_LAST = 1, 2


def _convolve(
    x: Array, weight: Array, bias: Array | None, window: Window, groups: int
) -> tuple[Array, int] | None:
    """Keep the layouts, since backward may be given only the shapes."""
    if not (takes(x) and takes(weight)):
        return None
    weight_is_last = has_channels_last(weight)
    last = is_planning() or (x.ndim > 3 and (weight_is_last or has_channels_last(x)))
    out = empty_images((len(x), len(weight), *window.output), last)
    if not _apply_filters(x, weight, bias, out, window, groups, False):
        return None
    return out, _RESULT_IS_LAST * last | _WEIGHT_IS_LAST * weight_is_last


def _convolve_backward(
    grad: Array,
    wanted: list[bool],
    layouts: int,
    x: Any,
    weight: Any,
    bias: Any,
    window: Window,
    groups: int,
) -> tuple[Array | None, ...] | None:
    x_grad = weight_grad = None
    bias_grad = empty(weight.shape[:1]) if wanted[2] else None
    if wanted[1]:
        weight_grad = empty_images(weight.shape, bool(layouts & _WEIGHT_IS_LAST))
        if not _sum_filter_gradients(x, grad, weight_grad, bias_grad, window, groups):
            return None
    elif wanted[2]:  # Any filters will do, so take the cheapest.
        ones = (1,) * len(window.size)
        pointwise = Window(ones, ones, (0,) * len(ones), ones, window.output)
        unused = empty((weight.shape[0], 1, *ones))
        if not _sum_filter_gradients(grad[:, :1], grad, unused, bias_grad, pointwise, 1):
            return None
    if wanted[0]:
        x_grad = empty_images(x.shape, bool(layouts & _RESULT_IS_LAST))
        if not _apply_filters(grad, weight, None, x_grad, window, groups, True):
            return None
    return x_grad, weight_grad, bias_grad


FUSED = {"convolution": FusedKernel(_convolve, _convolve_backward)}
