"""Sampling images at the positions of a grid."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autograd_core import Tensor, arange, stack, where
from autograd_core.nn.functional._interpolation import cubic_weights
from autograd_core.nn.functional._resampling import Axis, Taps, resample
from autograd_core.ops._arguments import (
    check_floating,
    check_same_device,
    check_same_dtype,
    check_tensor,
    check_tensors,
    integers,
)
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened
from autograd_core.ops.indexing import take_along

_TAPS = {"nearest": 1, "bilinear": 2, "bicubic": 4}
_PADDINGS = ("zeros", "border", "reflection")


class _Reach(NamedTuple):
    """What the points read along one dimension. Each member has the taps first."""

    places: Tensor
    is_inside: Tensor
    weights: Tensor


def _padded(position: Tensor, length: int, padding: str, align_corners: bool) -> Tensor:
    """Move positions into the image. On its edge and beyond they have no gradient."""
    if padding == "zeros":
        return position
    if padding == "reflection" and length > 1:
        edge, span = (0, length - 1) if align_corners else (-0.5, length)
        phase = (position - edge).abs() % (2 * span)
        position = where(phase < span, phase, 2 * span - phase) + edge
    return where(position > 0, where(position < length - 1, position, length - 1), 0)


def _reach(coordinate: Tensor, length: int, taps: int, padding: str, align_corners: bool) -> _Reach:
    position = (coordinate + 1) * ((length - align_corners) / 2) - (0 if align_corners else 0.5)
    if taps < 4:  # Bicubic sampling pads each tap instead.
        position = _padded(position, length, padding, align_corners)
    if taps == 1:
        # The weight is 1, with a gradient of 0.
        places = position.detach().round()[None]
        weights = where(places.isfinite(), position, 0) * 0 + 1
    else:
        below = position.detach().floor()
        fraction = position - below
        places = stack([below + tap for tap in range(1 - taps // 2, 1 + taps // 2)])
        weights = stack([1 - fraction, fraction] if taps == 2 else cubic_weights(fraction))
    if taps == 4:
        places = _padded(places, length, padding, align_corners)
    is_inside = (places >= 0) & (places < length)
    return _Reach(where(is_inside, places, 0).long(), is_inside, weights)


def _grid_sample_by_ops(
    x: Tensor, grid: Tensor, taps: int, padding: str, align_corners: bool
) -> Tensor:
    """Look up every tap of every point, as a row of channels."""
    images, channels, *lengths = x.shape
    points = grid.flatten(1, -2)
    rows, masks, shares = arange(images, device=x.device)[:, None], [], []
    for dim, length in enumerate(lengths):
        reach = _reach(points[..., -1 - dim], length, taps, padding, align_corners)
        places, is_inside, weights = (each[(slice(None), *[None] * dim)] for each in reach)
        rows = rows * length + places
        masks.append(is_inside)
        shares.append(weights)
    pixels = x.movedim(1, -1).reshape(images * math.prod(lengths), channels)
    values = take_along(pixels, rows.flatten(), -2).view(*rows.shape, channels)
    values = where(functools.reduce(operator.and_, masks)[..., None], values, 0)
    out = (values * functools.reduce(operator.mul, shares)[..., None]).sum(
        tuple(range(len(lengths)))
    )
    return out.mT.reshape(images, channels, *grid.shape[1:-1])


_grid_sample = Fused("grid_sample", _grid_sample_by_ops, reads=[[1], [0, 1]])


def _alignment(op: str, align_corners: bool | None) -> bool:
    if align_corners is None:
        message = f"{op}: align_corners was not given, and is taken to be False."
        warnings.warn(message, UserWarning, stacklevel=4)
    return bool(align_corners)


@autocasts
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Sample (batch, channels, *space) at a grid of (x, y[, z]), in which the edges are -1 and 1.

    `mode` is "bilinear", "nearest" or "bicubic". `padding_mode`, which says what lies outside, is
    "zeros", "border" or "reflection".
    """
    if mode not in _TAPS or padding_mode not in _PADDINGS:
        raise ValueError(
            f"grid_sample: got mode={mode!r} and padding_mode={padding_mode!r}; use one of "
            f"{tuple(_TAPS)}, and one of {_PADDINGS}."
        )
    check_tensors("grid_sample", input, grid)
    check_same_device("grid_sample", input, grid)
    check_same_dtype("grid_sample", input, grid)
    check_floating("grid_sample", input)
    shape, points = input._array.shape, grid._array.shape
    rank = len(shape) - 2
    if rank not in (2, 3) or 0 in shape[2:] or points[:1] + points[rank + 1 :] != (shape[0], rank):
        raise RuntimeError(
            f"grid_sample: the input has shape {shape} and the grid {points}; they must be "
            "(N, C, H, W) and (N, h, w, 2), or (N, C, D, H, W) and (N, d, h, w, 3), with no empty "
            "image."
        )
    if mode == "bicubic" and rank == 3:
        raise RuntimeError(f"grid_sample: mode='bicubic' needs 4 dimensions, but got {shape}.")
    aligned = _alignment("grid_sample", align_corners)
    out: Tensor = _grid_sample(input, grid, _TAPS[mode], padding_mode, aligned)
    return out.contiguous()


def _corners(rank: int) -> Taps:
    """Multiply by (x, y[, z], 1) at each corner."""
    points = np.array([(*signs[::-1], 1) for signs in itertools.product((-1, 1), repeat=rank)])
    return Taps(np.broadcast_to(np.arange(rank + 1), points.shape), points)


def _ramp(length: int, align_corners: bool) -> Taps:
    """Go from the value at -1 to that at 1, by the coordinates of `length` pixels."""
    coordinates = np.arange(1 - length, length, 2)[:, None] / max(length - align_corners, 1)
    return Taps(np.broadcast_to([0, 1], (length, 2)), (1 + coordinates * [-1, 1]) / 2)


@autocasts
def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """Return the grid for `grid_sample` that maps images of shape `size` by affine matrices."""
    check_tensor("affine_grid", theta)
    shape = integers("affine_grid", [size])
    rank = len(shape) - 2
    if rank not in (2, 3):
        raise NotImplementedError(f"affine_grid: size={shape} must have 4 or 5 dimensions.")
    if not theta.is_floating_point() or theta.shape[1:] != (rank, rank + 1) or min(shape) < 1:
        raise ValueError(
            f"affine_grid: needs a positive size and floating point matrices of shape "
            f"(N, {rank}, {rank + 1}), but got {shape} and {theta.dtype.name} {tuple(theta.shape)}."
        )
    if len(theta) != shape[0]:
        raise RuntimeError(f"affine_grid: got {len(theta)} matrices for size={shape}.")
    aligned = _alignment("affine_grid", align_corners)
    # The map is affine, so its values at the corners give all the others.
    corners = resample(widened(theta).mT, (Axis(-2, _corners, (rank,)),))
    axes = [Axis(-1 - dim, _ramp, (shape[-dim], aligned)) for dim in range(1, rank + 1)]
    grid = resample(corners.reshape(shape[0], *[2] * rank, rank), tuple(axes))
    return grid.to(theta.dtype).contiguous()
