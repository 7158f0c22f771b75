"""Padding with a number, and copying windows to columns and back."""

from __future__ import annotations

from typing import Any

from autograd_core.backends import layout
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty, takes
from autograd_core.backends.cpu.native._images import empty_images, geometry, has_channels_last
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.layout import Shape
from autograd_core.backends.window import Window

_library = Library("rearranging")


def _padded(x: Array, before: list[int], shape: Shape, value: float, last: bool) -> Array | None:
    out = target = empty_images(shape, last)
    if last:
        order = layout.channels_last(x.ndim)
        x, target, before = x.transpose(order), out.transpose(order), [before[n] for n in order]
    return out if _library.pad(dense(x), target, before, float(value)) else None


def _pad(x: Array, before: Shape, shape: Shape, value: float) -> tuple[Array, bool] | None:
    if not (takes(x) and shape and all(shape)):
        return None
    last = x.ndim > 2 and has_channels_last(x)
    out = _padded(x, list(before), shape, value, last)
    return None if out is None else (out, last)


def _pad_backward(
    grad: Array, wanted: list[bool], last: bool, x: Any, before: Shape, *_: Any
) -> tuple[Array] | None:
    out = _padded(grad, [-width for width in before], x.shape, 0, last)
    return None if out is None else (out,)


def _moved(kernel: Kernel, x: Array, shape: Shape, window: Window) -> tuple[Array, None] | None:
    out = empty(shape)
    return (out, None) if kernel(dense(x), out, geometry(window)) else None


def _to_columns(x: Array, window: Window) -> tuple[Array, None] | None:
    shape = x.shape[:-2] + window.size + window.output
    return _moved(_library.to_columns, x, shape, window) if takes(x) else None


def _from_columns(x: Array, window: Window, lengths: Shape) -> tuple[Array, None] | None:
    return _moved(_library.from_columns, x, x.shape[:-4] + lengths, window) if takes(x) else None


def _to_columns_backward(
    grad: Array, wanted: list[bool], _: None, x: Any, window: Window
) -> tuple[Array] | None:
    result = _from_columns(grad, window, x.shape[-2:])
    return result and result[:1]


def _from_columns_backward(
    grad: Array, wanted: list[bool], _: None, x: Any, window: Window, lengths: Shape
) -> tuple[Array] | None:
    result = _to_columns(grad, window)
    return result and result[:1]


FUSED = {
    "pad": FusedKernel(_pad, _pad_backward),
    "to_columns": FusedKernel(_to_columns, _to_columns_backward),
    "from_columns": FusedKernel(_from_columns, _from_columns_backward),
}
