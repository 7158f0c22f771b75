"""Windows that taper a signal. A periodic one is a longer symmetric one without its end."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Unpack

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import new_shape
from autograd_core.ops.creation import Options, finish, positions, resolve_inexact

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _window(
    op: str, length: int, periodic: bool, options: Options, curve: Callable[[Tensor], Tensor]
) -> Tensor:
    """Sample a curve that is defined from -1 to 1."""
    backend, dtype = resolve_inexact(op, options)
    (length,) = new_shape(op, [length])
    places, span = positions(length, backend, dtypes.float64), length if periodic else length - 1
    values = curve((2 * places - span) / span) if length > 1 else places + 1
    return finish(values.to(dtype), options)


def _cosine(x: Tensor, cycles: int = 1) -> Tensor:
    return (x * (cycles * math.pi)).cos()


def hann_window(window_length: int, periodic: bool = True, **options: Unpack[Options]) -> Tensor:
    """Return a raised cosine that falls to 0."""
    return _window("hann_window", window_length, periodic, options, lambda x: (1 + _cosine(x)) / 2)


def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    **options: Unpack[Options],
) -> Tensor:
    """Return a cosine of amplitude `beta`, raised by `alpha`."""
    return _window(
        "hamming_window", window_length, periodic, options, lambda x: alpha + beta * _cosine(x)
    )


def blackman_window(
    window_length: int, periodic: bool = True, **options: Unpack[Options]
) -> Tensor:
    """Return Blackman's sum of two cosines."""

    def curve(x: Tensor) -> Tensor:
        return 0.42 + 0.5 * _cosine(x) + 0.08 * _cosine(x, 2)

    return _window("blackman_window", window_length, periodic, options, curve)


def bartlett_window(
    window_length: int, periodic: bool = True, **options: Unpack[Options]
) -> Tensor:
    """Return a triangle that falls to 0."""
    return _window("bartlett_window", window_length, periodic, options, lambda x: 1 - x.abs())


def kaiser_window(
    window_length: int, periodic: bool = True, beta: float = 12.0, **options: Unpack[Options]
) -> Tensor:
    """Return Kaiser's window, which narrows as `beta` grows."""

    def curve(x: Tensor) -> Tensor:
        return (beta * (1 - x * x).sqrt()).i0() / x.new_full((), beta).i0()

    return _window("kaiser_window", window_length, periodic, options, curve)
