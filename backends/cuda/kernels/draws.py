"""Random numbers made on the device, equal to the host's, and dropout by a mask of them."""

from __future__ import annotations

from typing import Any

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.kernels import generated
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.generic.creation import PHILOX_BLOCK_BYTES
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("random")
_THREADS = 256


def draw_from(
    place: Placeholder | None, out: Placeholder, seed: Any, counter: Any, threshold: Any = None
) -> None:
    """Fill a new array. The seed and counter are those in `place`, if there is one."""
    if not out.size:
        return
    drawn = out.dtype if threshold is None else arrays.FLOAT32
    blocks = blocks_for(out.size * drawn.itemsize, PHILOX_BLOCK_BYTES * _THREADS)
    if out.dtype.name == "uint64":
        _kernels.note_place(1, 1, out, place, seed, counter)
    elif threshold is None:
        _kernels.draw(blocks, _THREADS, out, out.size, place, seed, counter)
    else:
        _kernels.draw_mask(blocks, _THREADS, out, out.size, place, seed, counter, threshold)


def random(shape: Shape, dtype: Any, seed: Any, counter: Any, threshold: Any = None) -> Placeholder:
    out = arrays.empty(shape, dtype)
    draw_from(None, out, seed, counter, threshold)
    return out


def _dropout(x: Placeholder, kept: Placeholder, scale: float) -> tuple[Any, None] | None:
    if not arrays.takes(x):
        return None
    return generated.map_code("dropout", "x[0] * (x[1] * x[2])", x.dtype, x, kept, scale), None


def _dropout_backward(
    grad: Placeholder, wanted: list[bool], _: None, x: Any, kept: Placeholder, scale: float
) -> tuple[Any, None] | None:
    return _dropout(grad, kept, scale)


FUSED = {"dropout": FusedKernel(_dropout, _dropout_backward)}
