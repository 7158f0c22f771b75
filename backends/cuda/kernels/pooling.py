"""Max, average and adaptive average pooling in one to three dimensions. Results keep the layout."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_core.backends import layout
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.kernels import windows
from autograd_core.backends.cuda.kernels.windows import THREADS, Geometry, divisor, empty_images
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder
from autograd_core.backends.window import Window

_kernels = Kernels("pooling")
_PLANES_PER_THREAD = 4
_MOST_SERIAL_TAPS = 32  # Larger tiles are summed by a loop, whose threads share a window.


class _Pooling:
    """One call's division of work, which forward and backward share."""

    def __init__(self, shape: Shape, like: Placeholder, window: Window, is_last: bool) -> None:
        self.window, self.is_last, self._like = window, is_last, like
        self.geometry = Geometry.of(window, shape)
        self._leading = shape[: -len(window.size)]
        if is_last:
            self._width = math.gcd(shape[1], windows.widest_pack(like))
            self._images, self._batches, self._packs = shape[0], shape[0], shape[1] // self._width
        else:
            self._width, self._images, self._packs = _PLANES_PER_THREAD, math.prod(self._leading), 1
            self._batches = blocks_for(self._images, self._width)

    @classmethod
    def of(cls, x: Placeholder, window: Window) -> _Pooling | None:
        channels = x.shape[1] if x.ndim == len(window.size) + 2 else 1
        if not (arrays.takes(x) and Geometry.of(window, x.shape).fits(channels)):
            return None
        return cls(x.shape, x, window, channels > 1 and windows.has_channels_last(x))

    def empty(self, lengths: Shape) -> Placeholder:
        return empty_images(self._leading + lengths, self._like, self.is_last)

    def empty_winners(self) -> Placeholder:
        shape = self._batches, self.geometry.places, self._packs * self._width
        return arrays.empty(shape, np.uint8 if self.geometry.taps <= 256 else np.int32)

    def launch(
        self,
        kernel: Callable[..., None],
        source: Placeholder,
        out: Placeholder,
        *arguments: Any,
        **templates: Any,
    ) -> None:
        source = windows.packed(windows.as_images(source) if self.is_last else source)
        threads = self._batches * math.prod(out.shape[len(self._leading) :]) * self._packs
        kernel(
            *(blocks_for(threads, THREADS), THREADS, source, out, *arguments),
            *(self._images, self.geometry.words, divisor(self._packs)),
            kWidth=self._width,
            kPlanar=not self.is_last,
            min_blocks=4,
            **templates,
        )

    @property
    def has_large_tiles(self) -> bool:
        """Tell whether the windows are large, and cover the input with no gap or overlap."""
        tiles = all(
            (axis.padding, axis.output * axis.size) == (0, axis.input)
            and (axis.stride == axis.size or axis.output == 1)
            for axis in self.geometry
        )
        return tiles and self.geometry.taps > _MOST_SERIAL_TAPS

    def tiled(self, x: Placeholder) -> Placeholder:
        """Split each spatial dimension into places, and what lies at each."""
        pairs = zip(self.window.output, x.shape[len(self._leading) :], strict=True)
        return x.reshape(
            *self._leading, *[n for count, size in pairs for n in (count, size // count)]
        )


def _max_pool(x: Placeholder, window: Window) -> tuple[Placeholder, tuple[Any, bool]] | None:
    pooling = _Pooling.of(x, window)
    if pooling is None:
        return None
    out, winners = pooling.empty(window.output), pooling.empty_winners()
    pooling.launch(_kernels.max_pool, x, out, winners)
    return out, (winners, pooling.is_last)


def _max_pool_backward(
    grad: Placeholder, _: list[bool], kept: tuple[Placeholder, bool], x: Any, window: Window
) -> tuple[Placeholder]:
    winners, is_last = kept
    pooling = _Pooling(x.shape, grad, window, is_last)
    out = pooling.empty(x.shape[-len(window.size) :])
    pooling.launch(_kernels.max_pool_backward, grad, out, winners)
    return (out,)


def _avg_pool(
    x: Placeholder, window: Window, counts_padding: bool, count: int | None, adapts: bool = False
) -> tuple[Placeholder, bool] | None:
    pooling = _Pooling.of(x, window)
    if pooling is None:
        return None
    out = pooling.empty(window.output)
    if pooling.has_large_tiles:
        means = pooling.tiled(out)
        totals = arrays.empty(means.shape, order=layout.memory_order(means.strides))
        arrays.add_up(totals, pooling.tiled(x))
        arrays.compute(means, "{0} / {1}", totals, count or pooling.geometry.taps, name="div")
    else:
        options = {"kAdaptive": adapts, "kBackward": False}
        pooling.launch(_kernels.avg_pool, x, out, counts_padding, count or 0, **options)
    return out, pooling.is_last


def _avg_pool_backward(
    grad: Placeholder,
    _: list[bool],
    is_last: bool,
    x: Any,
    window: Window,
    counts_padding: bool,
    count: int | None,
    adapts: bool = False,
) -> tuple[Placeholder]:
    pooling = _Pooling(x.shape, grad, window, is_last)
    out = pooling.empty(x.shape[-len(window.size) :])
    if pooling.has_large_tiles:
        share = 1 / (count or pooling.geometry.taps)
        arrays.compute(pooling.tiled(out), "{0} * {1}", pooling.tiled(grad), share, name="mul")
    else:
        options = {"kAdaptive": adapts, "kBackward": True}
        pooling.launch(_kernels.avg_pool, grad, out, counts_padding, count or 0, **options)
    return (out,)


def _as_average(shape: Shape, counts: Shape) -> tuple[Window, bool, None, bool]:
    """Return the arguments of `_avg_pool`. An adaptive axis reads only the window's `output`."""
    pairs = list(zip(shape[-len(counts) :], counts, strict=True))
    sizes = tuple(blocks_for(length, count) for length, count in pairs)
    window = Window(sizes, sizes, (0,) * len(counts), (1,) * len(counts), counts)
    return window, False, None, any(length % count for length, count in pairs)


def _adaptive_avg_pool(x: Placeholder, counts: Shape) -> tuple[Placeholder, bool] | None:
    pairs = zip(x.shape[-len(counts) :], counts, strict=True)
    if any((length + 1) * (count + 1) >= windows.INT_LIMIT for length, count in pairs):
        return None
    return _avg_pool(x, *_as_average(x.shape, counts))


def _adaptive_avg_pool_backward(
    grad: Placeholder, wanted: list[bool], is_last: bool, x: Any, counts: Shape
) -> tuple[Placeholder]:
    return _avg_pool_backward(grad, wanted, is_last, x, *_as_average(x.shape, counts))


FUSED = {
    "max_pool": FusedKernel(_max_pool, _max_pool_backward),
    "avg_pool": FusedKernel(_avg_pool, _avg_pool_backward),
    "adaptive_avg_pool": FusedKernel(_adaptive_avg_pool, _adaptive_avg_pool_backward),
}
