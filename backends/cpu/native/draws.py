"""Uniform random numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core.backends.cpu.native._arrays import FLOAT32, empty
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.layout import Shape

_library = Library("random")
_SMALLEST_DRAW = 1 << 12  # Below this, NumPy's draw is too short to be worth a build.


def random(fallback: Kernel, shape: Shape, seed: int, counter: int, dtype: Any) -> Array:
    if dtype == FLOAT32 and math.prod(shape) >= _SMALLEST_DRAW:
        out = empty(shape)
        if _library.uniform(np.array([seed, counter], np.uint64).view(np.int64), out):
            return out
    return fallback(shape, seed, counter, dtype)
