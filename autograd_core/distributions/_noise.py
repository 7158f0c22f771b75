"""Draws with no parameters, on the device of a tensor. Half types are drawn in float32."""

from __future__ import annotations

import math

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.backends.layout import Shape
from autograd_core.ops.random import draw


def _fractions(like: Tensor, shape: Shape) -> tuple[Tensor, float]:
    """Return uniform values in [0, 1), and the step between them."""
    dtype, step = (ag.float64, 2**-53) if like.dtype is ag.float64 else (ag.float32, 2**-24)
    return draw(like._backend, dtype, shape, None), step


def uniform_noise(like: Tensor, shape: Shape) -> Tensor:
    """Return uniform values in (0, 1), so that every quantile is finite."""
    fractions, step = _fractions(like, shape)
    return fractions.clamp_min(step)


def normal_noise(like: Tensor, shape: Shape) -> Tensor:
    """Return standard normal values, as quantiles: that takes a third of the ops of `randn`."""
    fractions, step = _fractions(like, shape)
    return (fractions * 2 - (1 - step)).erfinv() * math.sqrt(2)
