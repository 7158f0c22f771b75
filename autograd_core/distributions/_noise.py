"""Draws with no parameters, on the device of a tensor. Half types are drawn in float32."""

from __future__ import annotations

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.backends.layout import Shape
from autograd_core.distributions._maths import float_dtype
from autograd_core.ops.random import draw, standard_normal


def normal_noise(like: Tensor, shape: Shape) -> Tensor:
    return standard_normal("sample", like._backend, float_dtype(like), shape, None)


def uniform_noise(like: Tensor, shape: Shape) -> Tensor:
    """Return uniform values in (0, 1), so that every quantile is finite."""
    dtype, step = (ag.float64, 2**-54) if like.dtype is ag.float64 else (ag.float32, 2**-24)
    return draw(like._backend, dtype, shape, None).clamp_min(step)
