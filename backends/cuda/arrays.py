"""What glue does with placeholders, besides taking views and launching its own kernels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd_core.backends import dtypes, layout
from autograd_core.backends.cuda import calls, loops
from autograd_core.backends.cuda.calls import ALIGNMENT, Late
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.placeholders import Placeholder, Unplannable
from autograd_core.backends.planning import Loop, Term

FLOAT32, INT64 = np.dtype(np.float32), np.dtype(np.int64)
FLOATS = frozenset({"float32", "float16", "bfloat16"})
"""The dtypes that hand-written kernels compute on."""

_copies = Kernels("copies")
_TILE = 32
_NARROWEST_TILE = 8


def is_array(x: Any) -> bool:
    """Tell an array from an argument that is absent, or of which only the shape was saved."""
    return type(x) is Placeholder


def takes(x: Placeholder) -> bool:
    return x.dtype.name in FLOATS and x.size > 0


def empty(shape: Shape, dtype: Any = FLOAT32, order: Order = None) -> Placeholder:
    return Placeholder.new(tuple(shape), np.dtype(dtype), order)


def dense(x: Placeholder, dtype: Any = None, order: Order = None) -> Placeholder:
    """Return the array itself if it is gapless in this order and dtype, or else such a copy."""
    dtype = x.dtype if dtype is None else dtype
    if dtype == x.dtype and layout.has_order(x.shape, x.element_strides, order):
        return x
    return copy_of(x, dtype, order)


def copy_of(x: Placeholder, dtype: Any = None, order: Order = None) -> Placeholder:
    """Return a gapless copy, which is also aligned."""
    out = empty(x.shape, x.dtype if dtype is None else dtype, order)
    copy_into(out, x)
    return out


def view(x: Placeholder, shape: Shape) -> Placeholder | None:
    """Give the array another shape, if that needs no copy."""
    strides = layout.reshaped_strides(x.shape, x.strides, shape)
    return None if strides is None else x.restrided(shape, strides)


def reshaped(x: Placeholder, shape: Shape) -> Placeholder:
    """Like `view`, of a copy if need be."""
    viewed = view(x, shape)
    return dense(x).reshape(shape) if viewed is None else viewed


def sum_dtype(dtype: Any) -> Any:
    """Return the dtype in which floats of this one are added up."""
    return FLOAT32 if dtype.itemsize == 2 else dtype


def broadcast(x: Placeholder, shape: Shape) -> Placeholder:
    own = [step if size > 1 else 0 for size, step in zip(x.shape, x.strides, strict=True)]
    return x.restrided(shape, (*[0] * (len(shape) - x.ndim), *own))


def width_for(count: int, *arrays: Placeholder | None) -> int:
    """Return the widest pack that divides `count` and that the arrays are aligned to.

    Each array's adjacent elements must come in runs of `count`, or of a multiple.
    """
    present = [each for each in arrays if each is not None]
    width = math.gcd(count, ALIGNMENT // max(min(each.itemsize for each in present), 2))
    for array in present:
        pairs = zip(array.shape, array.strides, strict=True)
        steps = [step for size, step in pairs if size > 1 and step != array.itemsize]
        alignment = math.gcd(array.offset, ALIGNMENT, *steps)
        if alignment < ALIGNMENT:
            width = min(width, max(alignment // array.itemsize, 1))
    return width


def copy_into(target: Placeholder, source: Placeholder) -> None:
    """Copy an array that broadcasts to the target, converting its dtype."""
    given, dtype = dtypes.from_numpy(source.dtype), dtypes.from_numpy(target.dtype)
    term = Term("copy", None, (given,), dtype)
    if not loops.can_generate(term):
        raise Unplannable(f"no loop copies {given.name} to {dtype.name}")
    source = broadcast(source, target.shape)
    if target.size and not _try_transposing(target, source):
        loop = Loop([source], [(term, (0,))], [(1, target)], [])
        loops.run(loops.in_memory_order(loop, target))


def _try_transposing(target: Placeholder, source: Placeholder) -> bool:
    steps = zip(source.element_strides, target.element_strides, strict=True)
    dims = layout.merged(sorted(zip(target.shape, steps, strict=True), key=lambda dim: -dim[1][1]))
    down, across = ([dim for dim in dims if dim[1][side] == 1] for side in (0, 1))
    if not (len(down) == len(across) == 1 and down != across and across[0][1][0]):
        return False
    if min(down[0][0], across[0][0]) < _NARROWEST_TILE:
        return False
    if not calls.current_card().trust.allows("copy", source.dtype.name):
        return False
    dims = [*(dim for dim in dims if dim not in (*down, *across)), *down, *across]
    sizes = tuple(size for size, _ in dims)
    source_strides, target_strides = zip(*(steps for _, steps in dims), strict=True)
    tiles = math.prod(sizes[:-2]) * math.prod(blocks_for(size, _TILE) for size in sizes[-2:])
    _copies.transpose(tiles, 256, source, source_strides, target, target_strides, sizes)
    return True


def fill(target: Placeholder, number: Any) -> None:
    if target.dtype.kind == "c":
        raise Unplannable("no loop stores complex numbers")
    if target.size:
        loop = Loop([target.dtype.type(number)], [], [(0, target)], [])
        loops.run(loops.in_memory_order(loop, target))


def compute(out: Placeholder, code: str, *operands: Any, name: str = "map") -> None:
    """Set `out` to a C expression in {0}, {1}..., of arrays that broadcast to it and of numbers.

    Half types and numbers are read as float. `out` may be one of the operands.
    """
    loop = Loop(*_formula(code, name, out, out.shape, operands), [(len(operands), out)], [])
    loops.run(loops.in_memory_order(loop, out))


def add_up(out: Placeholder, *operands: Any, code: str = "{0}") -> None:
    """Sum an expression, as for `compute`, over the dimensions along which `out` broadcasts.

    `out` is gapless, and the first operand has the whole shape.
    """
    whole = operands[0]
    if out.size == whole.size:
        compute(out.reshape(whole.shape), code, *operands)
        return
    wide = out if out.itemsize != 2 or out.dtype.kind in "iu" else empty((), FLOAT32)
    sums = [(len(operands), broadcast(out, whole.shape))]
    loop = Loop(
        *_formula(code, "copy" if code == "{0}" else "map", wide, whole.shape, operands), [], sums
    )
    loops.run(loops.in_memory_order(loop, whole))


def _formula(
    code: str, name: str, out: Placeholder, shape: Shape, operands: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    loads = [
        broadcast(each, shape)
        if type(each) is Placeholder
        else loops.Number(each, FLOAT32)
        if type(each) is Late
        else np.float32(each)
        for each in operands
    ]
    term = Term(name, code, (), dtypes.from_numpy(out.dtype))
    return loads, [(term, tuple(range(len(loads))))]
