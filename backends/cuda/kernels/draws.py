"""Random numbers made on the device, equal to the host's."""

from __future__ import annotations

from typing import Any

from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.generic.creation import PHILOX_BLOCK_BYTES
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("random")
_THREADS = 256


def draw_from(place: Placeholder | None, out: Placeholder, seed: Any = 0, counter: Any = 0) -> None:
    """Fill a new array. The seed and counter are those in `place`, if there is one."""
    if out.size:
        blocks = blocks_for(out.size * out.itemsize, PHILOX_BLOCK_BYTES * _THREADS)
        _kernels.draw(blocks, _THREADS, out, out.size, place, seed, counter)


def random(shape: Shape, seed: Any, counter: Any, dtype: Any) -> Placeholder:
    out = arrays.empty(shape, dtype)
    draw_from(None, out, seed, counter)
    return out
