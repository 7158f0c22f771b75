"""Max and average pooling in one to three dimensions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty, takes
from autograd_core.backends.cpu.native._images import empty_images, geometry, has_channels_last
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array
from autograd_core.backends.window import Window

_library = Library("pooling")
_WIDEST_VECTOR = 16


def _is_last(x: Array, window: Window) -> bool:
    return x.ndim == len(window.size) + 2 and has_channels_last(x)


def _as_images(x: Array, window: Window, last: bool) -> Array:
    """Make separate planes the channels of one image, so that they fill the lanes."""
    if last:
        return x
    rank = len(window.size)
    planes: Array = dense(x)
    return planes.reshape(1, math.prod(x.shape[:-rank]), *x.shape[-rank:])


def _empty_result(x: Array, window: Window, last: bool) -> Array:
    return empty_images(x.shape[: -len(window.size)] + window.output, last)


def _max_pool(x: Array, window: Window) -> tuple[Array, tuple[Array, bool]] | None:
    taps = math.prod(window.size)
    if not takes(x) or taps >= 2**31:
        return None
    last = _is_last(x, window)
    out = _empty_result(x, window, last)
    results = _as_images(out, window, last)
    lanes = -(-results.shape[1] // _WIDEST_VECTOR) * _WIDEST_VECTOR
    winners = empty((len(results), *window.output, lanes if taps > 256 else lanes // 4), np.int32)
    done = _library.max_pool(_as_images(x, window, last), results, winners, geometry(window))
    return (out, (winners, last)) if done else None


def _max_pool_backward(
    grad: Array, wanted: list[bool], kept: tuple[Array, bool], x: Any, window: Window
) -> tuple[Array] | None:
    winners, last = kept
    out = empty_images(x.shape, last)
    grads, results = _as_images(grad, window, last), _as_images(out, window, last)
    return (out,) if _library.max_pool_backward(grads, winners, results, geometry(window)) else None


def _avg_pool(
    x: Array, window: Window, counts_padding: bool, divisor: int | None
) -> tuple[Array, bool] | None:
    if not takes(x):
        return None
    last = _is_last(x, window)
    out = _empty_result(x, window, last)
    images = _as_images(x, window, last), _as_images(out, window, last)
    done = _library.avg_pool(*images, geometry(window), counts_padding, divisor or 0)
    return (out, last) if done else None


def _avg_pool_backward(
    grad: Array,
    wanted: list[bool],
    last: bool,
    x: Any,
    window: Window,
    counts_padding: bool,
    divisor: int | None,
) -> tuple[Array] | None:
    out = empty_images(x.shape, last)
    images = _as_images(grad, window, last), _as_images(out, window, last)
    done = _library.avg_pool_backward(*images, geometry(window), counts_padding, divisor or 0)
    return (out,) if done else None


FUSED = {
    "max_pool": FusedKernel(_max_pool, _max_pool_backward),
    "avg_pool": FusedKernel(_avg_pool, _avg_pool_backward),
}
