"""Layer and batch normalisation."""

from __future__ import annotations

import math
from typing import Any

from autograd_core.backends import layout
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty, is_array, takes
from autograd_core.backends.cpu.native._images import empty_images, has_channels_last
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array

_layers = Library("layer_norm")
_batches = Library("batch_norm")


def _layer_norm(
    x: Array, weight: Any, bias: Any, rank: int, eps: float
) -> tuple[Array, Array] | None:
    if not takes(x):
        return None
    out, statistics = empty(x.shape), empty((math.prod(x.shape[:-rank]), 2))
    done = _layers.layer_norm(dense(x), dense(weight), dense(bias), eps, out, statistics)
    return (out, statistics) if done else None


def _layer_norm_backward(
    grad: Array,
    wanted: list[bool],
    statistics: Array,
    x: Any,
    weight: Any,
    bias: Any,
    rank: int,
    _: float,
) -> tuple[Array | None, ...] | None:
    x_grad = empty(x.shape) if wanted[0] else None
    totals = empty((2, *x.shape[-rank:]))
    done = _layers.layer_norm_backward(
        dense(grad), dense(x), dense(weight), statistics, x_grad, totals
    )
    return (x_grad, totals[0], totals[1]) if done else None


def _by_channel(x: Array, channels_last: bool) -> Array:
    """Return (outer, channels, inner) in row-major order. It is a view if `x` is laid out so."""
    channels, places = x.shape[1], math.prod(x.shape[2:])
    ordered: Array = dense(x.transpose(layout.channels_last(x.ndim)) if channels_last else x)
    return ordered.reshape(
        (len(x) * places, channels, 1) if channels_last else (len(x), channels, places)
    )


def _batch_norm(x: Array, weight: Any, bias: Any, eps: float) -> tuple[Array, Array] | None:
    if not takes(x):
        return None
    last = has_channels_last(x)
    out, statistics = empty_images(x.shape, last), empty((2, x.shape[1]))
    done = _batches.batch_norm(
        _by_channel(x, last), dense(weight), dense(bias), eps, _by_channel(out, last), statistics
    )
    return (out, statistics) if done else None


def _batch_norm_backward(
    grad: Array, wanted: list[bool], statistics: Array, x: Any, weight: Any, bias: Any, eps: float
) -> tuple[Array | None, ...] | None:
    if not is_array(x):  # Only the bias wants a gradient.
        return None
    last = has_channels_last(x)
    x_grad = empty_images(x.shape, last) if wanted[0] else None
    totals = empty(statistics.shape)
    rows = None if x_grad is None else _by_channel(x_grad, last)
    done = _batches.batch_norm_backward(
        _by_channel(grad, last), _by_channel(x, last), dense(weight), statistics, eps, rows, totals
    )
    return (x_grad, totals[0], totals[1]) if done else None


FUSED = {
    "layer_norm": FusedKernel(_layer_norm, _layer_norm_backward),
    "batch_norm": FusedKernel(_batch_norm, _batch_norm_backward),
}
