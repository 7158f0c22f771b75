"""Normalisation."""

from __future__ import annotations

import functools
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
_groups = Library("group_norm")
_lengths = Library("normalize")


def _row_norm(
    name: str, x: Array, weight: Any, bias: Any, rank: int, eps: float
) -> tuple[Array, Array] | None:
    if not takes(x):
        return None
    out, statistics = empty(x.shape), empty((math.prod(x.shape[:-rank]), 2))
    done = getattr(_layers, name)(dense(x), dense(weight), dense(bias), eps, out, statistics)
    return (out, statistics) if done else None


def _row_norm_backward(
    name: str,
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
    done = getattr(_layers, name)(dense(grad), dense(x), dense(weight), statistics, x_grad, totals)
    return (x_grad, totals[0], totals[1]) if done else None


def _rms_norm(x: Array, weight: Any, rank: int, eps: float) -> tuple[Array, Array] | None:
    return _row_norm("rms_norm", x, weight, None, rank, eps)


def _rms_norm_backward(
    grad: Array, wanted: list[bool], statistics: Array, x: Any, weight: Any, rank: int, eps: float
) -> tuple[Array | None, ...] | None:
    arguments = grad, wanted, statistics, x, weight, None, rank, eps
    grads = _row_norm_backward("rms_norm_backward", *arguments)
    return grads and grads[:2]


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


def _by_image(x: Array, channels_last: bool) -> Array:
    """Return (images, channels, places), or with the channels last. It is a view if it can be."""
    ordered: Array = dense(x.transpose(layout.channels_last(x.ndim)) if channels_last else x)
    (images, channels), places = x.shape[:2], math.prod(x.shape[2:])
    return ordered.reshape(
        (images, places, channels) if channels_last else (images, channels, places)
    )


def _group_norm(
    x: Array, weight: Any, bias: Any, groups: int, eps: float
) -> tuple[Array, Array] | None:
    if not takes(x):
        return None
    last = has_channels_last(x)
    out, statistics = empty_images(x.shape, last), empty((2, x.shape[0] * x.shape[1]))
    arguments = _by_image(x, last), last, dense(weight), dense(bias), groups, eps
    done = _groups.group_norm(*arguments, _by_image(out, last), statistics)
    return (out, statistics) if done else None


def _group_norm_backward(
    grad: Array,
    wanted: list[bool],
    statistics: Array,
    x: Any,
    weight: Any,
    bias: Any,
    groups: int,
    eps: float,
) -> tuple[Array | None, ...] | None:
    if not is_array(x):  # Only the bias wants a gradient.
        return None
    last = has_channels_last(x)
    x_grad, totals = empty_images(x.shape, last) if wanted[0] else None, empty((2, x.shape[1]))
    images = None if x_grad is None else _by_image(x_grad, last)
    arguments = _by_image(grad, last), _by_image(x, last), last, dense(weight), statistics
    done = _groups.group_norm_backward(*arguments, groups, eps, images, totals)
    return (x_grad, totals[0], totals[1]) if done else None


def _around(x: Array, dim: int) -> Array:
    """Return (what is before a dimension, it, what is after) in row-major order."""
    gapless: Array = dense(x)
    shape = x.shape
    return gapless.reshape((math.prod(shape[:dim]), shape[dim], math.prod(shape[dim + 1 :])))


def _normalize(x: Array, dim: int, eps: float) -> tuple[Array, Array] | None:
    if not takes(x):
        return None
    out, norms = empty(x.shape), empty((x.size // x.shape[dim],))
    done = _lengths.normalize(_around(x, dim), eps, _around(out, dim), norms)
    return (out, norms) if done else None


def _normalize_backward(
    grad: Array, wanted: list[bool], norms: Array, x: Array, dim: int, eps: float
) -> tuple[Array] | None:
    out = empty(x.shape)
    arguments = _around(grad, dim), _around(x, dim), norms, eps
    return (out,) if _lengths.normalize_backward(*arguments, _around(out, dim)) else None


FUSED = {
    "layer_norm": FusedKernel(
        functools.partial(_row_norm, "layer_norm"),
        functools.partial(_row_norm_backward, "layer_norm_backward"),
    ),
    "rms_norm": FusedKernel(_rms_norm, _rms_norm_backward),
    "group_norm": FusedKernel(_group_norm, _group_norm_backward),
    "normalize": FusedKernel(_normalize, _normalize_backward),
    "batch_norm": FusedKernel(_batch_norm, _batch_norm_backward),
}
