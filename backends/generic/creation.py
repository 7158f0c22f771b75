"""Kernels that make an array from nothing."""

from __future__ import annotations

import math
import threading
from typing import Any

import numpy as np

from autograd_core.backends.generic import Array, Kernel, Namespace
from autograd_core.backends.layout import Shape

PHILOX_BLOCK_BYTES = 32
"""Random bytes that one value of the counter gives."""

_per_thread = threading.local()


def empty(xp: Namespace, shape: Shape, dtype: Any) -> Array:
    return xp.empty(shape, dtype=dtype)


def full(xp: Namespace, shape: Shape, value: complex, dtype: Any) -> Array:
    return xp.full(shape, value, dtype=dtype)


def arange(xp: Namespace, shape: Shape, dtype: Any) -> Array:
    return xp.arange(shape[0], dtype=dtype)


def random(
    xp: Namespace, shape: Shape, seed: int, counter: int, dtype: Any, threshold: float | None = None
) -> Array:
    """Draw from Philox4x64-10: floats in [0, 1), raw int64 bits, or `float32 >= threshold`.

    For uint64 nothing is drawn: the result is the seed and the counter.
    """
    if dtype == xp.uint64:
        return xp.asarray([seed, counter], dtype=dtype)
    if threshold is not None:
        return xp.asarray(random(xp, shape, seed, counter, xp.float32) >= threshold)
    if not hasattr(_per_thread, "generator"):  # Making one costs ten times as much as moving it.
        _per_thread.generator = np.random.Generator(np.random.Philox(key=0))
        _per_thread.start = _per_thread.generator.bit_generator.state
    generator, start = _per_thread.generator, _per_thread.start
    start["state"]["key"][0], start["state"]["counter"][0] = seed, counter
    generator.bit_generator.state = start
    if dtype == xp.int64:
        drawn = generator.bit_generator.random_raw(math.prod(shape)).view(np.int64).reshape(shape)
    else:
        drawn = generator.random(shape, np.float32 if dtype == xp.float32 else np.float64)
    return xp.asarray(drawn)


KERNELS: list[Kernel] = [empty, full, arange, random]
