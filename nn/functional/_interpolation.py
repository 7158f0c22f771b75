"""Resizing images and signals."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from autograd_core import Tensor, float64, uint8
from autograd_core.backends.base import HostArray
from autograd_core.backends.layout import Shape
from autograd_core.nn.functional._adaptive_pooling import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
)
from autograd_core.nn.functional._resampling import Axis, Taps, ragged_taps, resample
from autograd_core.ops._arguments import Sizes, check_inexact, check_tensor, integers
from autograd_core.ops._autocast import cast_for, without_autocast
from autograd_core.ops._layout import suggested_format

Factors: TypeAlias = float | Sequence[float]

_RANKS = {"linear": 1, "bilinear": 2, "bicubic": 2, "lanczos": 2, "trilinear": 3}
_FOR_ANY_RANK = ("nearest", "nearest-exact", "area")


class _Resize(NamedTuple):
    """How one dimension changes. Positions are worked out in `real`, to round as PyTorch's do."""

    length: int
    outputs: int
    factor: float | None
    align_corners: bool
    real: type[np.floating[Any]]

    @property
    def step(self) -> Any:
        """The distance between two outputs, in elements of the input."""
        if self.align_corners:
            return (
                self.real(self.length - 1) / (self.outputs - 1)
                if self.outputs > 1
                else self.real(0)
            )
        return self.real(1 / self.factor) if self.factor else self.real(self.length) / self.outputs

    def centres(self) -> HostArray:
        """Return where the middle of each output lies, from the edge of the input."""
        return (np.arange(self.outputs, dtype=self.real) + 0.5) * self.step  # type: ignore[no-any-return]

    def positions(self) -> HostArray:
        """Return a column with the place of each output, where input i is at i."""
        corners = np.arange(self.outputs, dtype=self.real) * self.step
        return np.reshape(corners if self.align_corners else self.centres() - 0.5, (-1, 1))

    def within(self, places: HostArray) -> HostArray:
        return places.astype(np.int64).clip(0, self.length - 1)


def cubic_weights(fraction: Any, a: float = -0.75) -> list[Any]:
    """Return Keys' weights for the four elements round a position, for arrays or tensors."""
    t, u = fraction, 1 - fraction
    inner = [((a + 2) * each - (a + 3)) * each * each + 1 for each in (t, u)]
    return [a * t * u * u, *inner, a * u * t * t]


def _nearest(resize: _Resize) -> Taps:
    if resize.outputs in (resize.length, 2 * resize.length):  # Whatever the factor, in PyTorch.
        resize = resize._replace(factor=None)
    return Taps(resize.within(np.arange(resize.outputs, dtype=resize.real) * resize.step)[:, None])


def _nearest_exact(resize: _Resize) -> Taps:
    return Taps(resize.within(resize.centres())[:, None])


def _linear(resize: _Resize) -> Taps:
    if resize.outputs == resize.length:
        return _nearest(resize)
    positions = resize.positions().clip(0, None)
    below = resize.within(positions)
    fraction = (positions - below).clip(0, 1)
    return Taps(resize.within(below + np.arange(2)), np.hstack([1 - fraction, fraction]))


def _cubic(resize: _Resize) -> Taps:
    below, fraction = np.divmod(resize.positions(), 1)
    return Taps(resize.within(below + np.arange(-1, 3)), np.hstack(cubic_weights(fraction)))


def _smooth_cubic(distance: HostArray) -> HostArray:
    outer, inner, _, _ = cubic_weights(distance % 1, a=-0.5)
    weights: HostArray = np.where(distance < 1, inner, outer)
    return weights


# The radius of each filter, and its weight at a distance below that.
_FILTERS: dict[str, tuple[int, Callable[[HostArray], HostArray]]] = {
    "bilinear": (1, lambda distance: 1 - distance),
    "bicubic": (2, _smooth_cubic),
    "lanczos": (3, lambda distance: np.sinc(distance) * np.sinc(distance / 3)),
}


def _antialiased(resize: _Resize, mode: str) -> Taps:
    """Stretch the filter by as much as the image shrinks, so that every input counts."""
    if resize.outputs == resize.length:
        return _nearest(resize)
    radius, weigh = _FILTERS[mode]
    stretch, centres = max(resize.step, 1), resize.centres()
    starts = resize.within(centres - radius * stretch + 0.5)
    counts = np.maximum(resize.within(centres + radius * stretch - 0.5) + 1 - starts, 1)
    distances = abs(starts[:, None] + np.arange(counts.max()) + 0.5 - centres[:, None]) / stretch
    return ragged_taps(starts, counts, np.where(distances < radius, weigh(distances), 0))


_RULES = {"nearest": _nearest, "nearest-exact": _nearest_exact, "bicubic": _cubic}


@functools.lru_cache(maxsize=128)
def _axes(
    lengths: Shape,
    counts: Shape,
    factors: tuple[float | None, ...],
    mode: str,
    align_corners: bool,
    antialias: bool,
    is_double: bool,
) -> tuple[Axis, ...]:
    real = np.float64 if is_double and mode in _RANKS else np.float32
    axes = []
    for dim, sizes in enumerate(zip(lengths, counts, factors, strict=True), -len(lengths)):
        resize = _Resize(*sizes, align_corners, real)
        if antialias:
            axes.append(Axis(dim, _antialiased, (resize, mode)))
        else:
            axes.append(Axis(dim, _RULES.get(mode, _linear), (resize,)))
    # The last dimension costs most for each element, so it goes while there are fewest.
    return tuple(axes if math.prod(counts[:-1]) < math.prod(lengths[:-1]) else reversed(axes))


def _check_mode(shape: Shape, mode: str, align_corners: bool | None, antialias: bool) -> None:
    rank = len(shape) - 2
    if mode in _FOR_ANY_RANK and align_corners is not None:
        raise ValueError(f"interpolate: align_corners has no meaning for mode={mode!r}; omit it.")
    if antialias and (mode not in _FILTERS or rank != 2):
        raise ValueError(
            f"interpolate: antialias needs 4 dimensions and one of the modes {tuple(_FILTERS)}, "
            f"but got shape {shape} and mode={mode!r}."
        )
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("interpolate: mode='lanczos' needs antialias=True and no align_corners.")
    if not 1 <= rank <= 3 or (mode not in _FOR_ANY_RANK and _RANKS.get(mode) != rank):
        raise NotImplementedError(
            f"interpolate: got mode={mode!r} for shape {shape}. After the batch and the channels, "
            f"{_FOR_ANY_RANK} take 1 to 3 dimensions, and the other modes {_RANKS}. "
            "Give a single image a batch dimension with unsqueeze(0)."
        )


def _each(name: str, value: Any, shape: Shape) -> tuple[Any, ...]:
    values = tuple(value) if isinstance(value, tuple | list) else (value,) * (len(shape) - 2)
    if len(values) != len(shape) - 2:
        raise ValueError(
            f"interpolate: {name}={value} must be one number, or one for each dimension of shape "
            f"{shape} after the batch and the channels."
        )
    return values


def interpolate(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the dimensions after (batch, channels), to `size` or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "linear", "bilinear", "trilinear", "bicubic", "lanczos" or
    "area". With `recompute_scale_factor`, positions follow from the rounded size, not the factor.
    """
    check_tensor("interpolate", input)
    shape = input._array.shape
    _check_mode(shape, mode, align_corners, antialias)
    if (size is None) == (scale_factor is None) or (recompute_scale_factor and size is not None):
        raise ValueError(
            "interpolate: pass either size or scale_factor, and recompute_scale_factor only with "
            "the latter."
        )
    lengths = shape[2:]
    factors: tuple[Any, ...] = (None,) * len(lengths)
    if scale_factor is None:
        counts = integers("interpolate", [_each("size", size, shape)])
    else:
        given = tuple(map(float, _each("scale_factor", scale_factor, shape)))
        counts = tuple([int(length * each) for length, each in zip(lengths, given, strict=True)])
        factors = factors if recompute_scale_factor else given
    if mode == "area":
        pools = adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d
        return pools[len(counts) - 1](input, counts)
    if min(counts) < 1 or 0 in shape[1:]:
        raise RuntimeError(
            f"interpolate: cannot resize shape {shape} to {counts}; only the batch may be empty."
        )
    x = cast_for("interpolate", input)
    axes = _axes(lengths, counts, factors, mode, bool(align_corners), antialias, x.dtype is float64)
    if mode in _RANKS and x.dtype is uint8:
        out = _resample_bytes(x, axes)
    else:
        if mode in _RANKS:
            check_inexact("interpolate", x)
        out = without_autocast(resample, x, axes)
    return out.contiguous(suggested_format(input))


def _resample_bytes(x: Tensor, axes: tuple[Axis, ...]) -> Tensor:
    """Saturate after the rows and again after the columns, as PyTorch and Pillow do."""
    out = x.float()
    for axis in sorted(axes, key=lambda axis: -axis.dim):
        out = (resample(out, (axis,)) + 0.5).floor().clamp(0, 255)
    return out.to(uint8)


def _warn_of(old: str) -> None:
    warnings.warn(f"{old} is deprecated; use interpolate.", UserWarning, stacklevel=3)


def upsample(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """A deprecated name for `interpolate`."""
    _warn_of("upsample")
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(
    input: Tensor, size: Sizes | None = None, scale_factor: Factors | None = None
) -> Tensor:
    """A deprecated name for `interpolate` with mode="nearest"."""
    _warn_of("upsample_nearest")
    return interpolate(input, size, scale_factor)


def upsample_bilinear(
    input: Tensor, size: Sizes | None = None, scale_factor: Factors | None = None
) -> Tensor:
    """A deprecated name for `interpolate` with mode="bilinear" and align_corners=True."""
    _warn_of("upsample_bilinear")
    return interpolate(input, size, scale_factor, "bilinear", align_corners=True)
