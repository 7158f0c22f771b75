"""Elementwise kernels that CuPy lacks, or for which its results differ from NumPy's."""

from __future__ import annotations

import cupy

from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.generic import elementwise as generic


def _truncated_remainder(x: Array, y: Array) -> tuple[Array, Array]:
    """Return C's exact remainder, and where its sign is not that of the divisor.

    CuPy instead floors the rounded quotient, so that 1 // 0.1 is 10 and 1 % inf is NaN.
    """
    rest = cupy.fmod(x, y)
    return rest, (rest != 0) & ((rest < 0) != (y < 0))


def floor_divide(x: Array, y: Array) -> Array:
    if generic.is_integer(cupy, x):
        return generic.floor_divide(cupy, x, y)
    rest, overshot = _truncated_remainder(x, y)
    quotient = cupy.rint((x - rest) / y - overshot)
    return cupy.where(cupy.equal(y, 0), x / y, cupy.copysign(quotient, x / y))


def remainder(x: Array, y: Array) -> Array:
    if generic.is_integer(cupy, x):
        return generic.remainder(cupy, x, y)
    rest, overshot = _truncated_remainder(x, y)
    return cupy.copysign(cupy.where(overshot, rest + y, rest), y)


KERNELS: list[Kernel] = [floor_divide, remainder]
