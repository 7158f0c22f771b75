"""An array as the lines that src/lines.h goes along."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from autograd_core.backends.cpu.native._arrays import FLOAT32
from autograd_core.backends.generic import Array
from autograd_core.backends.layout import Shape, reduced_shape


class Lines(NamedTuple):
    sizes: tuple[int, int]  # The length of each line, and the distance between its elements.
    reduced: Shape  # Has an element for each line.


@functools.lru_cache(maxsize=4096)
def _lines_in(shape: Shape, dims: Shape, keepdim: bool) -> Lines | None:
    if not dims or dims[-1] - dims[0] >= len(dims) or 0 in shape:
        return None
    start, stop = dims[0] + len(shape), dims[-1] + len(shape) + 1
    reduced = reduced_shape(shape, dims, keepdim)
    return Lines((math.prod(shape[start:stop]), math.prod(shape[stop:])), reduced)


def lines_of(x: Array, dims: Shape, keepdim: bool = True) -> Lines | None:
    """Return the lines along sorted dimensions, if the kernels take them."""
    return _lines_in(x.shape, dims, keepdim) if x.dtype == FLOAT32 else None
