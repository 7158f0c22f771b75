"""Convolution in one to three dimensions, by whichever route suits the shapes and the card.

A route is a module with `forward` and `backward`, which fill arrays seen as in windows.py.
"""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays, gemm, tuning
from autograd_core.backends.cuda.kernels import columns, implicit_gemm, narrow_groups, windows
from autograd_core.backends.cuda.kernels.windows import Geometry, as_images, empty_images
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder
from autograd_core.backends.window import Window

_LARGEST_SAMPLE = 1 << 24  # Elements of an image batch on which two routes are compared.


def _takes(x: Placeholder, weight: Placeholder, shape: Geometry, groups: int) -> bool:
    if not (gemm.takes(x) and gemm.takes(weight)) or x.dtype.kind == "c":
        return False
    longest = max(len(x), len(weight), weight.shape[1] * groups)
    return shape.fits(longest) and weight.size < windows.INT_LIMIT


def _layouts(x: Placeholder, weight: Placeholder) -> tuple[bool, bool]:
    """Tell whether the gradient of each has its channels last."""
    weight_is_last = windows.has_channels_last(weight) and not weight.c_contiguous
    return windows.has_channels_last(x) or weight_is_last, weight_is_last


def _convolve(
    x: Placeholder, weight: Placeholder, bias: Any, window: Window, groups: int
) -> tuple[Placeholder, tuple[bool, bool]] | None:
    """Keep the layouts for the gradients, since backward may be given only the shapes."""
    shape = Geometry.of(window, x.shape)
    if not _takes(x, weight, shape, groups):
        return None
    out = empty_images((len(x), len(weight), *window.output), x)
    route = _route(out, weight.shape, shape, groups, wanted=())
    route.forward(as_images(x), as_images(weight), bias, as_images(out), shape, groups)
    return out, _layouts(x, weight)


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
        shape = Geometry.of(window, x.shape)
        operands: list[Any] = [grad, x, weight, for_x, for_weight]
        images = [as_images(each) if arrays.is_array(each) else None for each in operands]
        route = _route(grad, weight.shape, shape, groups, tuple(wanted[:2]))
        route.backward(*images, shape, groups)
    return for_x if for_x is None or x_is_last else arrays.dense(for_x), for_weight, for_bias


def _transpose(
    x: Placeholder, weight: Placeholder, bias: Any, window: Window, groups: int, lengths: Shape
) -> tuple[Placeholder, tuple[bool, bool]] | None:
    """Find the gradient of a convolution's input, where `x` is that of its result."""
    shape = Geometry.of(window, lengths)
    if not _takes(x, weight, shape, groups):
        return None
    out = empty_images((len(x), weight.shape[1] * groups, *lengths), x)
    images = as_images(out)
    route = _route(x, weight.shape, shape, groups, wanted=(True, False))
    route.backward(as_images(x), None, as_images(weight), images, None, shape, groups)
    if bias is not None:
        arrays.compute(images, "{0} + {1}", images, bias, name="add")
    return out, _layouts(x, weight)


def _transpose_backward(
    grad: Placeholder,
    wanted: list[bool],
    layouts: tuple[bool, bool],
    x: Any,
    weight: Any,
    bias: Any,
    window: Window,
    groups: int,
    lengths: Shape,
) -> tuple[Placeholder | None, ...]:
    x_is_last, weight_is_last = layouts
    shape, grads = Geometry.of(window, lengths), windows.packed(as_images(grad))
    for_x = for_weight = for_bias = None
    if wanted[0]:
        for_x = empty_images(x.shape, grad)
        route = _route(for_x, weight.shape, shape, groups, wanted=())
        route.forward(grads, as_images(weight), None, as_images(for_x), shape, groups)
    if wanted[1]:
        for_weight = empty_images(weight.shape, grad, weight_is_last)
        route = _route(x, weight.shape, shape, groups, wanted=(False, True))
        route.backward(as_images(x), grads, None, None, as_images(for_weight), shape, groups)
    if wanted[2]:
        for_bias = arrays.empty(bias.shape, grad.dtype)
        arrays.add_up(for_bias, grads)
    return for_x if for_x is None or x_is_last else arrays.dense(for_x), for_weight, for_bias


def _route(
    out: Placeholder, weight_shape: Shape, shape: Geometry, groups: int, wanted: tuple[bool, ...]
) -> ModuleType:
    """`wanted` tells which of the gradients of x and the weight are. It is empty for forward."""
    filters, channels = weight_shape[:2]
    if narrow_groups.suits(groups, channels, filters // groups):
        return narrow_groups
    if not implicit_gemm.suits(out, shape, groups, channels, filters):
        return columns
    images, shape = _shrunk(len(out), shape, max(channels, filters))
    inputs, outputs, sizes, strides = list(zip(*shape, strict=True))[:4]
    samples = [
        arrays.empty(each, out.dtype)
        for each in [
            (images, *inputs, channels),
            (filters, *sizes, channels),
            (images, *outputs, filters),
        ]
    ]
    work = (
        f"{out.dtype.name} convolution of {channels} channels and {filters} filters, size {sizes}, "
        f"stride {strides}, gradients {wanted}, {tuning.size_class(images * shape.places)}+ places"
    )
    by_columns, by_tiles = (
        functools.partial(_contender, route, shape, wanted) for route in (columns, implicit_gemm)
    )
    return implicit_gemm if tuning.prefers_mma(work, by_columns, by_tiles, *samples) else columns


def _shrunk(images: int, shape: Geometry, channels: int) -> tuple[int, Geometry]:
    """Drop images, and then halve the longest axis, until the arrays are small enough to try."""
    while (per_image := max(shape.pixels, shape.places) * channels) > _LARGEST_SAMPLE:
        axes = list(shape)
        place, axis = max(enumerate(axes), key=lambda pair: max(pair[1].input, pair[1].output))
        axes[place] = axis._replace(input=-(-axis.input // 2), output=-(-axis.output // 2))
        if axes[place] == axis:
            return 1, shape
        shape = Geometry(*axes)
    return min(images, _LARGEST_SAMPLE // per_image), shape


def _contender(
    route: ModuleType, shape: Geometry, wanted: tuple[bool, ...], *samples: Placeholder
) -> list[Placeholder | None]:
    x, weight, grad = samples
    for_x, for_weight, out = (arrays.empty(each.shape, each.dtype) for each in samples)
    if not wanted:
        route.forward(x, weight, None, out, shape, 1)
        return [out]
    gradients = [for_x if wanted[0] else None, for_weight if wanted[1] else None]
    route.backward(grad, x, weight, *gradients, shape, 1)
    return gradients


FUSED = {
    "convolution": FusedKernel(gemm.as_cudnn_op(_convolve), gemm.as_cudnn_op(_convolve_backward)),
    "transposed_convolution": FusedKernel(
        gemm.as_cudnn_op(_transpose), gemm.as_cudnn_op(_transpose_backward)
    ),
}
