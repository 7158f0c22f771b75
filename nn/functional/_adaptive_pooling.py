"""Pooling over windows that are chosen to give a size."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_core import Tensor
from autograd_core.backends.layout import Shape
from autograd_core.backends.window import Window
from autograd_core.nn.functional._maxima import maxima
from autograd_core.nn.functional._pooling import average_format, max_pooled
from autograd_core.nn.functional._pooling_types import AdaptiveMaxPool, OutputSize, WithPlaces
from autograd_core.nn.functional._resampling import Axis, Taps, ragged_taps, resample
from autograd_core.nn.functional._windows import check_spatial, named, per_dimension
from autograd_core.ops._arguments import check_inexact, check_real
from autograd_core.ops._fused import Fused

_MOST_BY_TABLES = 1 << 14  # Up to here, the several ops of `mean` cost more than its speed saves.


def _counts(op: str, x: Tensor, rank: int, output_size: Any) -> Shape:
    check_spatial(op, x, rank)
    if isinstance(output_size, tuple | list) and len(output_size) == rank:
        pairs = zip(output_size, x._array.shape[-rank:], strict=True)
        output_size = [length if count is None else count for count, length in pairs]
    return per_dimension(op, "output_size", output_size, rank, 0)


def _tiling(x: Tensor, counts: Shape) -> Window | None:
    """Return the window of plain pooling that gives these counts, if they divide the lengths."""
    pairs = zip(x._array.shape[-len(counts) :], counts, strict=True)
    size, remainders = zip(*[divmod(length, count) for length, count in pairs], strict=True)
    return None if any(remainders) else Window(size, size, remainders, (1,) * len(size), counts)


def _emptied(x: Tensor, counts: Shape) -> Tensor:
    """Return the result for counts of which one is 0."""
    return x.flatten(-len(counts))[..., :0].reshape(x.shape[: -len(counts)] + counts).clone()


def _means(length: int, count: int) -> Taps:
    edges = np.arange(count + 1) * length
    starts = edges[:-1] // count
    sizes = -(-edges[1:] // count) - starts
    return ragged_taps(starts, sizes, np.ones((count, sizes.max())))


def _axes(rule: Callable[[int, int], Taps], x: Tensor, counts: Shape) -> tuple[Axis, ...]:
    shape = x._array.shape
    return tuple([Axis(dim, rule, (shape[dim], n)) for dim, n in enumerate(counts, -len(counts))])


def _adaptive_avg_pool_by_ops(x: Tensor, counts: Shape) -> Tensor:
    if set(counts) == {1} and x.numel() > _MOST_BY_TABLES:
        return x.mean(tuple(range(-len(counts), 0)), keepdim=True)
    return resample(x, _axes(_means, x, counts))


_adaptive_avg_pool = Fused("adaptive_avg_pool", _adaptive_avg_pool_by_ops, reads=[[]])


def _avg_pool_of_rank(rank: int) -> Callable[..., Tensor]:
    op = f"adaptive_avg_pool{rank}d"

    def pool(input: Tensor, output_size: OutputSize) -> Tensor:
        """Average over windows chosen to give this size. None keeps a dimension as it is."""
        counts = _counts(op, input, rank, output_size)
        check_inexact(op, input)
        out: Tensor = _emptied(input, counts) if 0 in counts else _adaptive_avg_pool(input, counts)
        return out if set(counts) == {1} else out.contiguous(average_format(input, rank))

    return named(op, pool)


def _max_pool_of_rank(rank: int) -> AdaptiveMaxPool:
    op = f"adaptive_max_pool{rank}d"

    def pool(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Any:
        """Return the maxima of windows chosen to give this size, and on request their places."""
        counts = _counts(op, input, rank, output_size)
        check_real(op, input)
        layout = average_format(input, rank)
        if 0 in counts:
            out = _emptied(input, counts)
            return (out, out.long()) if return_indices else out
        if not return_indices and (window := _tiling(input, counts)):
            return max_pooled(input, window).contiguous(layout)
        out, places = maxima(input, _axes(_means, input, counts))
        out = out.contiguous(layout)
        return (out, places.contiguous(layout)) if return_indices else out

    return named(op, pool)


def _with_indices(plain: AdaptiveMaxPool) -> Callable[..., WithPlaces]:
    def pool(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> WithPlaces:
        """Return the maxima of adaptive windows and their places, whatever `return_indices` is."""
        return plain(input, output_size, True)

    return named(f"{plain.__name__}_with_indices", pool)


adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = map(_avg_pool_of_rank, (1, 2, 3))
adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d = map(_max_pool_of_rank, (1, 2, 3))
adaptive_max_pool1d_with_indices = _with_indices(adaptive_max_pool1d)
adaptive_max_pool2d_with_indices = _with_indices(adaptive_max_pool2d)
adaptive_max_pool3d_with_indices = _with_indices(adaptive_max_pool3d)
