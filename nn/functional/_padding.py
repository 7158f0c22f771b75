"""Padding."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autograd_core import Tensor
from autograd_core.nn.functional._resampling import Axis, Taps, resample
from autograd_core.ops._arguments import check_tensor, integers
from autograd_core.ops._autocast import cast_for
from autograd_core.ops._layout import suggested_format

_MODES = ("constant", "reflect", "replicate", "circular")
_CROP_FIRST = ("constant", "circular")


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """Pad the last dimensions by pairs (before, after), given from the last one backwards.

    A negative width crops. `mode` is "constant", "reflect", "replicate" or "circular".
    """
    check_tensor("pad", input)
    widths = integers("pad", [pad])
    if len(widths) % 2 or len(widths) > 2 * input.ndim:
        raise RuntimeError(
            f"pad: got widths {widths} for shape {tuple(input.shape)}; give at most one pair for "
            "each dimension."
        )
    if mode not in _MODES or (value and mode != "constant"):
        raise RuntimeError(
            f"pad: got mode={mode!r} and value={value}; use one of {_MODES}, and a value only "
            "with 'constant'."
        )
    margins = {-1 - place: widths[2 * place : 2 * place + 2] for place in range(len(widths) // 2)}
    for dim, margin in margins.items():
        crops = [min(width, 0) for width in margin] if mode in _CROP_FIRST else margin
        if input.size(dim) + sum(crops) < 0:
            raise RuntimeError(
                f"pad: {margin} crops more than the {input.size(dim)} elements there."
            )
    if mode == "constant" or not margins:
        out = _pad_with_constant(input, margins, value or 0)
    else:
        shape = input._array.shape
        axes = [Axis(dim, _sources, (mode, shape[dim], *margins[dim])) for dim in margins]
        out = resample(cast_for(f"{mode}_pad{len(margins)}d", input), tuple(axes))
    return out.contiguous(suggested_format(input))


def _pad_with_constant(x: Tensor, margins: dict[int, tuple[int, ...]], value: float) -> Tensor:
    shape, inside = list(x.shape), [slice(None)] * x.ndim
    for dim, (before, after) in margins.items():
        if before < 0 or after < 0:
            x = x.narrow(dim, max(-before, 0), shape[dim] + min(before, 0) + min(after, 0))
        shape[dim] += before + after
        inside[dim] = slice(max(before, 0), max(before, 0) + x.size(dim))
    out = x.new_full(shape, value)
    out[tuple(inside)] = x
    return out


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
