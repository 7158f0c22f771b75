"""Convolution in one to three dimensions, by whichever route suits the shapes."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays, gemm
from autograd_core.backends.cuda.kernels import columns, narrow_groups, windows
from autograd_core.backends.cuda.kernels.windows import Geometry, as_images, empty_images
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder
from autograd_core.backends.window import Window


def _route(weight_shape: Shape, groups: int) -> ModuleType:
    is_narrow = narrow_groups.suits(groups, weight_shape[1], weight_shape[0] // groups)
    return narrow_groups if is_narrow else columns


def _convolve(
    x: Placeholder, weight: Placeholder, bias: Any, window: Window, groups: int
) -> tuple[Placeholder, tuple[bool, bool]] | None:
    """Keep the layouts for the gradients, since backward may be given only the shapes."""
    if not (gemm.takes(x) and gemm.takes(weight)) or x.dtype.kind == "c":
        return None
    shape = Geometry.of(window, x.shape)
    if not shape.fits(max(*x.shape[:2], len(weight))) or weight.size >= windows.INT_LIMIT:
        return None
    out = empty_images((len(x), len(weight), *window.output), x)
    route = _route(weight.shape, groups)
    route.forward(as_images(x), as_images(weight), bias, as_images(out), shape, groups)
    weight_is_last = windows.has_channels_last(weight) and not weight.c_contiguous
    return out, (windows.has_channels_last(x) or weight_is_last, weight_is_last)


def _convolve_backward(
    grad: Placeholder,
    wanted: list[bool],
    layouts: tuple[bool, bool],
    x: Any,
    weight: Any,
    bias: Any,
    window: Window,
    groups: int,
) -> tuple[Placeholder | None, ...]:
    x_is_last, weight_is_last = layouts
    for_x = empty_images(x.shape, grad) if wanted[0] else None
    for_weight = empty_images(weight.shape, grad, weight_is_last) if wanted[1] else None
    for_bias = arrays.empty(bias.shape, grad.dtype) if wanted[2] else None
    if for_bias is not None:
        arrays.add_up(for_bias, as_images(grad))
    if wanted[0] or wanted[1]:
        operands: list[Any] = [grad, x, weight, for_x, for_weight]
        images = [as_images(each) if arrays.is_array(each) else None for each in operands]
        _route(weight.shape, groups).backward(*images, Geometry.of(window, x.shape), groups)
    return for_x if for_x is None or x_is_last else arrays.dense(for_x), for_weight, for_bias


FUSED = {
    "convolution": FusedKernel(gemm.as_cudnn_op(_convolve), gemm.as_cudnn_op(_convolve_backward))
}
