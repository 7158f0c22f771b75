"""Padding."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence

import numpy as np

from autograd_core import Tensor
from autograd_core.backends.layout import Shape
from autograd_core.nn.functional._resampling import Axis, Taps, resample
from autograd_core.ops._arguments import check_tensor, integers
from autograd_core.ops._autocast import cast_for
from autograd_core.ops._fused import Fused
from autograd_core.ops._layout import suggested_format
from autograd_core.ops._promotion import fit_number

_MODES = ("constant", "reflect", "replicate", "circular")


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Pad the last dimensions by pairs (before, after), given from the last one backwards.

    A negative width crops. `mode` is "constant", "reflect", "replicate" or "circular".
    """
    check_tensor("pad", input)
    if mode not in _MODES or (value and mode != "constant"):
        raise RuntimeError(
            f"pad: got mode={mode!r} and value={value}; use one of {_MODES}, and a value only "
            "with 'constant'."
        )
    before, shape, axes = _plan(input._array.shape, integers("pad", [pad]), mode)
    if axes:
        out = resample(cast_for(f"{mode}_pad{len(axes)}d", input), axes)
    else:
        fill = _pad_by_ops if input.dtype.is_half else _pad  # A copy needs no widening.
        out = fill(input, before, shape, fit_number("pad", value, input.dtype) if value else 0)
    return out.contiguous(suggested_format(input))


@functools.lru_cache(maxsize=256)
def _plan(given: Shape, widths: Shape, mode: str) -> tuple[Shape, Shape, tuple[Axis, ...]]:
    """Return the margin before each dimension, the new shape, and any axes to resample."""
    if len(widths) % 2 or len(widths) > 2 * len(given):
        raise RuntimeError(
            f"pad: got widths {widths} for shape {given}; give at most one pair for each dimension."
        )
    before, shape, axes = [0] * len(given), list(given), []
    for dim in range(-1, -1 - len(widths) // 2, -1):
        margin = widths[-2 - 2 * dim : -2 * dim]
        # The other modes can copy from what they crop.
        crops = [min(width, 0) for width in margin] if mode in ("constant", "circular") else margin
        if given[dim] + sum(crops) < 0:
            raise RuntimeError(f"pad: {margin} crops more than the {given[dim]} elements there.")
        before[dim], shape[dim] = margin[0], given[dim] + sum(margin)
        if mode != "constant":
            axes.append(Axis(dim, _sources, (mode, given[dim], *margin)))
    return tuple(before), tuple(shape), tuple(axes)


def _pad_by_ops(x: Tensor, before: Shape, shape: Shape, value: complex) -> Tensor:
    read, written = [], []
    for size, start, total in zip(x.shape, before, shape, strict=True):
        read.append(slice(max(-start, 0), min(size, total - start)))
        written.append(slice(max(start, 0), min(start + size, total)))
    is_cropped = any(map(operator.ne, read, [slice(0, size) for size in x.shape]))
    out = x.new_full(shape, value)
    out[tuple(written)] = x[tuple(read)] if is_cropped else x
    return out


_pad = Fused("pad", _pad_by_ops, reads=[[]])


def _sources(mode: str, size: int, before: int, after: int) -> Taps:
    """Return, for each padded place, the place that it copies."""
    first, kept = max(-before, 0), size + min(before, 0) + min(after, 0)
    limit = {"reflect": size - 1, "circular": size if kept else 0}.get(mode)
    if size == 0 or (limit is not None and max(before, after) > limit):
        raise RuntimeError(
            f"pad: {mode} padding of ({before}, {after}) is too wide for size {size}."
        )
    places = np.arange(-before, size + after)[:, None]
    if mode == "reflect":
        return Taps(size - 1 - abs(size - 1 - abs(places)))
    if mode == "replicate":
        return Taps(places.clip(0, size - 1))
    return Taps((places - first) % kept + first)
