"""Convolution by cuBLAS, on a matrix with a row for each window that is built a chunk at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from autograd_core.backends.cuda import arrays, gemm
from autograd_core.backends.cuda.kernels import windows
from autograd_core.backends.cuda.kernels.windows import THREADS, Axis, Geometry, divisor
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.placeholders import Placeholder

WORKSPACE_BYTES = 32 << 20
"""A chunk's limit. Most of it stays in an H100's 50 MB of L2 until the product reads it."""

_kernels = Kernels("columns")
_ROWS_PER_THREAD = 4
_FEW_CHANNELS = 8  # With fewer, reading across planes is cheaper than changing the layout.


def forward(
    x: Placeholder, weight: Placeholder, bias: Any, out: Placeholder, shape: Geometry, groups: int
) -> None:
    filters, results = _filters(weight, shape, groups), _by_group(out, groups)
    for places, columns in _columns_of(x, shape, groups):
        gemm.multiply(columns, filters.swapaxes(1, 2), results[:, places])
    if bias is not None:
        arrays.compute(out, "{0} + {1}", out, bias, name="add")


def backward(
    grad: Placeholder,
    x: Any,
    weight: Any,
    for_x: Any,
    for_weight: Any,
    shape: Geometry,
    groups: int,
) -> None:
    """Fill whichever of `for_x` and `for_weight` is given. Each reads only the other operand."""
    grad = windows.packed(grad)
    if for_x is not None and _mirror_pays(grad, for_x, shape, 1 + (for_weight is not None)):
        _backward_by_mirror(grad, x, weight, for_x, for_weight, shape, groups)
        return
    grads = _by_group(grad, groups)
    if for_weight is not None:
        total = _WeightGradient(for_weight, shape, groups, len(grad))
        for places, columns in _columns_of(x, shape, groups):
            total.add(grads[:, places], columns)
        total.finish()
    if for_x is not None:
        _spread(grads, _filters(weight, shape, groups), for_x, shape)


def _by_group(x: Placeholder, groups: int) -> Placeholder:
    """View row-major images as (group, position, channel)."""
    return x.reshape(-1, groups, x.shape[-1] // groups).swapaxes(0, 1)


def _depth(like: Placeholder, shape: Geometry, channels: int) -> int:
    """Return the length of a group's row: whole packs, as tensor cores need."""
    pack = 1 if shape.is_pointwise else windows.widest_pack(like)
    return blocks_for(shape.taps * channels, pack) * pack


def _chunks(images: int, shape: Geometry, row_bytes: int) -> list[slice]:
    """Split the places evenly, and between images if one fits."""
    count, most = images * shape.places, max(WORKSPACE_BYTES // row_bytes, 1)
    if shape.is_pointwise:
        return [slice(0, count)]
    unit = shape.places if shape.places <= most else 1
    step = unit * blocks_for(count // unit, blocks_for(count // unit, most // unit))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def _workspaces(
    like: Placeholder, images: int, shape: Geometry, groups: int, depth: int
) -> Iterator[tuple[slice, Placeholder]]:
    """Yield each chunk's places, and the same memory for all as (group, place, depth)."""
    chunks = _chunks(images, shape, groups * depth * like.itemsize)
    workspace = arrays.empty((chunks[0].stop, groups, depth), like.dtype).swapaxes(0, 1)
    for places in chunks:
        yield places, workspace[:, : places.stop - places.start]


def _columns_of(
    x: Placeholder, shape: Geometry, groups: int
) -> Iterator[tuple[slice, Placeholder]]:
    if shape.is_pointwise:
        yield slice(None), _by_group(windows.packed(x), groups)
        return
    x = x if x.shape[-1] < _FEW_CHANNELS else windows.packed(x)
    depth = _depth(x, shape, x.shape[-1] // groups)
    for places, columns in _workspaces(x, len(x), shape, groups, depth):
        _gather(x, columns, places.start, shape)
        yield places, columns


def _gather(x: Placeholder, columns: Placeholder, first: int, shape: Geometry) -> None:
    groups, rows, depth = columns.shape
    channels, pack = x.shape[-1] // groups, windows.widest_pack(x)
    threads = blocks_for(rows, _ROWS_PER_THREAD) * groups * depth // pack
    read = min(x.size * rows // (len(x) * shape.places), columns.size)
    _kernels.to_columns(
        *(blocks_for(threads, THREADS), THREADS, x, x.element_strides, columns, first, rows),
        *(shape.words, divisor(groups), divisor(channels), divisor(depth // pack)),
        kRun=math.gcd(channels, pack) if windows.is_packed(x) else 1,
        kRows=_ROWS_PER_THREAD,
        min_blocks=2,
        traffic=(read + columns.size) * x.itemsize,
    )


def _filters(weight: Placeholder, shape: Geometry, groups: int) -> Placeholder:
    """Return the weights as (group, filter, depth), in the order and with the padding of a row."""
    depth = _depth(weight, shape, weight.shape[-1])
    if depth == shape.taps * weight.shape[-1]:
        return windows.packed(weight).reshape(groups, -1, depth)
    # Each filter is an image that one window covers.
    filters = arrays.empty((1, len(weight), depth), weight.dtype)
    _gather(weight, filters, 0, Geometry(*[Axis(a.size, 1, a.size, 1, 1, 0) for a in shape]))
    return filters.reshape(groups, -1, depth)


class _WeightGradient:
    """Sums products of (group, place, filter) and (group, place, depth), and rounds only once.

    The target is (*filters, z, y, x, channel), and gets the products directly if it can.
    """

    def __init__(self, target: Placeholder, shape: Geometry, groups: int, images: int) -> None:
        self._target, self._beta = target, 0.0
        self._used = shape.taps * target.shape[-1]
        depth = _depth(target, shape, target.shape[-1])
        sizes = groups, target.size // (groups * self._used), depth
        dtype = arrays.sum_dtype(target.dtype)
        is_one_product = len(_chunks(images, shape, groups * depth * target.itemsize)) == 1
        self._is_direct = (
            target.c_contiguous
            and depth == self._used
            and (is_one_product or dtype == target.dtype)
        )
        self._total = target.reshape(sizes) if self._is_direct else arrays.empty(sizes, dtype)

    def add(self, grads: Placeholder, columns: Placeholder) -> None:
        gemm.multiply(grads.swapaxes(1, 2), columns, self._total, beta=self._beta)
        self._beta = 1.0

    def finish(self) -> None:
        if not self._is_direct:
            sums = self._total[..., : self._used]
            arrays.copy_into(self._target, sums.reshape(self._target.shape))


def _spread(grads: Placeholder, filters: Placeholder, for_x: Placeholder, shape: Geometry) -> None:
    """Multiply to get each window's gradient, and have each pixel collect its share."""
    groups, _, depth = filters.shape
    if shape.is_pointwise:
        gemm.multiply(grads, filters, _by_group(for_x, groups))
        return
    channels, done = for_x.shape[-1] // groups, 0
    width = math.gcd(channels, windows.widest_pack(for_x))
    for places, columns in _workspaces(for_x, len(for_x), shape, groups, depth):
        gemm.multiply(grads[:, places], filters, columns)
        start, end = _pixels_under(places, shape)
        start, end = min(start, done), max(end, done)
        elements, again = ((stop - start) * for_x.shape[-1] for stop in (end, done))
        if elements:
            _kernels.from_columns(
                *(blocks_for(elements // width, THREADS), THREADS, columns, for_x),
                *(places.start, columns.shape[1], start, done, end),
                *(shape.words, groups, divisor(channels), depth),
                kWidth=width,
                min_blocks=4,
                traffic=(columns.size + elements + again) * for_x.itemsize,
            )
        done = end


def _pixels_under(places: slice, shape: Geometry) -> tuple[int, int]:
    """Return a range of pixels that has all that these windows touch, and any image that they end.

    It is exact along the outermost axis that has several pixels, and whole along the later ones.
    """
    outermost = next((n for n, axis in enumerate(shape) if max(axis.input, axis.output) > 1), 2)
    axis = shape[outermost]
    pixels, inner_places = shape.pixels // axis.input, shape.places // axis.output

    def boundary(place: int, reach: int) -> int:
        image, along = divmod(place // inner_places, axis.output)
        pixel = min(max(along * axis.stride - axis.padding + reach, 0), axis.input)
        return (image * axis.input + pixel) * pixels

    whole_images = places.stop // shape.places * shape.pixels
    return boundary(places.start, 0), max(boundary(places.stop - 1, axis.span), whole_images)


def _mirror_pays(grad: Placeholder, for_x: Placeholder, shape: Geometry, gradients: int) -> bool:
    """Compare the columns of `grad`, made once, with those of x, made for each gradient."""
    if shape.is_pointwise or any(axis.stride > 1 for axis in shape):
        return False
    return shape.pixels * grad.shape[-1] <= gradients * shape.places * for_x.shape[-1]


def _backward_by_mirror(
    grad: Placeholder,
    x: Any,
    weight: Any,
    for_x: Any,
    for_weight: Any,
    shape: Geometry,
    groups: int,
) -> None:
    """With stride 1, backward is a convolution of `grad`, whose columns serve both gradients."""
    mirror = Geometry(
        *[a._replace(input=a.output, output=a.input, padding=a.span - 1 - a.padding) for a in shape]
    )
    filters, results = _mirrored(weight, groups), _by_group(for_x, groups)
    if groups > 1:
        filters = arrays.dense(filters)
    filters = _filters(filters.reshape(-1, *filters.shape[2:]), mirror, groups)
    if for_weight is not None:
        total = _WeightGradient(_mirrored(for_weight, groups), mirror, groups, len(grad))
        inputs = _by_group(windows.packed(x), groups)
    for pixels, columns in _columns_of(grad, mirror, groups):
        gemm.multiply(columns, filters.swapaxes(1, 2), results[:, pixels])
        if for_weight is not None:
            total.add(inputs[:, pixels], columns)
    if for_weight is not None:
        total.finish()


def _mirrored(weight: Placeholder, groups: int) -> Placeholder:
    """View weights as (group, channel, z, y, x, filter), with the taps reversed."""
    return weight.reshape(groups, -1, *weight.shape[1:]).swapaxes(1, 5)[:, :, ::-1, ::-1, ::-1]
