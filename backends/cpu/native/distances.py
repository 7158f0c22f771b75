"""Distances between rows, by the 1-norm or the 2-norm."""

from __future__ import annotations

import math

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty, takes
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array
from autograd_core.backends.layout import Shape

_library = Library("distances")


def _measured(name: str, shape: Shape, p: float, *operands: Array) -> tuple[Array, Array] | None:
    if p not in (1, 2) or 0 in shape or not all(map(takes, operands)):
        return None
    out, inverses = empty(shape), empty(shape) if p == 2 else None
    done = getattr(_library, name)(*map(dense, operands), out, inverses)
    return (out, inverses) if done else None


def _cdist(x: Array, y: Array, p: float) -> tuple[Array, Array] | None:
    return _measured("cdist", (*x.shape[:-1], y.shape[-2]), p, x, y)


def _cdist_backward(
    grad: Array, wanted: list[bool], inverses: Array, x: Array, y: Array, p: float
) -> list[Array | None] | None:
    grad, x, y = dense(grad), dense(x), dense(y)
    of_x, of_y = (empty(x.shape) if wanted[0] else None), (empty(y.shape) if wanted[1] else None)
    for own, other, swapped, out in ((x, y, False, of_x), (y, x, True, of_y)):
        if not (out is None or _library.cdist_backward(grad, inverses, own, other, swapped, out)):
            return None
    return [of_x, of_y]


def _pdist(x: Array, p: float) -> tuple[Array, Array] | None:
    return _measured("pdist", (math.comb(x.shape[0], 2),), p, x)


def _pdist_backward(
    grad: Array, wanted: list[bool], inverses: Array, x: Array, p: float
) -> tuple[Array] | None:
    out = empty(x.shape)
    return (out,) if _library.pdist_backward(dense(grad), inverses, dense(x), out) else None


FUSED = {
    "cdist": FusedKernel(_cdist, _cdist_backward),
    "pdist": FusedKernel(_pdist, _pdist_backward),
}
