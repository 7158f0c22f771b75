"""Uniform random numbers, and normal and gamma draws made of them."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import FLOAT32, dense, empty, takes
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.layout import Shape

_library, _normal, _gamma = Library("random"), Library("normal"), Library("gamma")
_SMALLEST_DRAW = 1 << 12  # Below this, NumPy's draw is too short to be worth a build.


def random(fallback: Kernel, shape: Shape, seed: int, counter: int, dtype: Any) -> Array:
    if dtype == FLOAT32 and math.prod(shape) >= _SMALLEST_DRAW:
        out = empty(shape)
        if _library.uniform(np.array([seed, counter], np.uint64).view(np.int64), out):
            return out
    return fallback(shape, seed, counter, dtype)


def _box_muller(pairs: Array) -> tuple[Array, None] | None:
    if not takes(pairs):
        return None
    out = empty(pairs.shape)
    return (out, None) if _normal.box_muller(dense(pairs), out) else None


def _for_each_concentration(name: str, a: Array, other: Array) -> tuple[Array, None] | None:
    if not a.size or other.shape[: a.ndim] != a.shape:
        return None
    out = empty(a.shape, np.float64)
    return (out, None) if getattr(_gamma, name)(dense(a), dense(other), out) else None


FUSED = {"box_muller": FusedKernel(_box_muller)} | {
    f"gamma_{name}": FusedKernel(functools.partial(_for_each_concentration, name))
    for name in ("draw", "slope")
}
