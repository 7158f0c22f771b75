"""Copies with the elements rolled, reversed, turned or repeated."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.ops import _layout
from autograd_core.ops._arguments import (
    Sizes,
    check_same_device,
    check_tensor,
    integers,
    new_shape,
    wrap_dim,
    wrap_dims,
)
from autograd_core.ops.conversion import copied, host_values
from autograd_core.ops.from_data import as_tensor
from autograd_core.ops.indexing import put_along, refuse_if_any, take_along
from autograd_core.ops.joining import cat, split_into, stack
from autograd_core.ops.views import expanded, reversed_along, viewed

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_SHORT_RUN = 8


def roll(input: Tensor, shifts: Sizes, dims: Sizes | None = None) -> Tensor:
    """Shift elements round along dimensions, or with none named, in row-major order."""
    check_tensor("roll", input)
    steps, named = integers("roll", [shifts]), integers("roll", [() if dims is None else dims])
    if not named and len(steps) == 1:
        return roll(input.reshape(-1), steps, 0).view(input.shape)
    if not steps or len(steps) != len(named):
        raise RuntimeError(f"roll: got shifts {steps} for dims {named}; give one for each.")
    wanted = _layout.suggested_format(input)
    for step, dim in zip(steps, named, strict=True):
        size = input.size(dim)
        moved = step % size if size else 0
        input = cat(split_into(input, [size - moved, moved], dim)[::-1], dim)
    return input if input.ndim < 4 else input.contiguous(wanted)


def fliplr(input: Tensor) -> Tensor:
    """Return a copy with dimension 1 reversed."""
    return _flipped("fliplr", input, 1)


def flipud(input: Tensor) -> Tensor:
    """Return a copy with dimension 0 reversed."""
    return _flipped("flipud", input, 0)


def _flipped(op: str, x: Tensor, dim: int) -> Tensor:
    check_tensor(op, x)
    if x.ndim <= dim:
        raise RuntimeError(f"{op}: shape {x._array.shape} has no dimension {dim} to reverse.")
    return flip(x, dim)


def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """Return a copy turned `k` quarter turns, from the first of `dims` towards the second."""
    check_tensor("rot90", input)
    if len(dims) != 2 or input.ndim < 2 or not all(-input.ndim <= d < input.ndim for d in dims):
        raise RuntimeError(
            f"rot90: dims={tuple(dims)} must name two dimensions of shape {input._array.shape}."
        )
    first, second = wrap_dims("rot90", dims, input.ndim)
    if k % 4 == 0:
        return input.clone(memory_format=_layout.contiguous_format)
    if k % 2 == 0:
        return flip(input, first, second)
    return flip(input, second if k % 4 == 1 else first).transpose(first, second)


def tile(input: Tensor, *given: Sizes, dims: Sequence[int] | None = None) -> Tensor:
    """Like `Tensor.repeat`, where leading dimensions with no count are repeated once."""
    check_tensor("tile", input)
    counts = integers("tile", given if dims is None else (*given, dims))
    return repeat(input, (1,) * (input.ndim - len(counts)) + counts)


def repeat_interleave(
    input: Tensor,
    repeats: Tensor | int | None = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeat each slice of a dimension in its place, by one count or by a count for each.

    Given only counts, it repeats 0, 1, 2 and so on. With a tensor of counts, `output_size` saves
    reading their sum, which `vmap` and `compile` cannot do and a GPU must wait for.
    """
    op = "repeat_interleave"
    check_tensor(op, input)
    if repeats is None:
        return _repeated_positions(input, output_size).to(input.dtype)
    if dim is None:
        input, dim = input.reshape(-1), 0
    size, dim = input.size(dim), wrap_dim(op, dim, input.ndim)
    if is_tensor(repeats):
        check_same_device(op, input, repeats)
        if repeats.shape not in ((), (1,), (size,)):
            raise RuntimeError(
                f"{op}: repeats has shape {repeats._array.shape}; give one count, or one for each "
                f"of the {size} slices of dimension {dim}."
            )
        index = _repeated_positions(repeats.expand(size), output_size)
        return take_along(input, index, dim - input.ndim)
    (count,) = integers(op, [repeats])
    if count < 0:
        raise RuntimeError(f"{op}: repeats={count} must not be negative.")
    if output_size not in (None, size * count):
        raise RuntimeError(f"{op}: output_size={output_size}, but the result has {size * count}.")
    before, after = input._array.shape[:dim], input._array.shape[dim + 1 :]
    if 0 < count * math.prod(after) <= _SHORT_RUN and not input.dtype.is_half:
        # The gradient is then a few long additions, and not a sum for each short run.
        copies = stack([input] * count, dim + 1)
    else:
        spread = expanded(viewed(input, (*before, size, 1, *after)), (*before, size, count, *after))
        copies = copied(spread, None)
    return viewed(copies, (*before, size * count, *after))


def _repeated_positions(counts: Tensor, total: int | None) -> Tensor:
    """Return each position of `counts`, that many times."""
    op = "repeat_interleave"
    if counts.ndim != 1 or counts.dtype not in (dtypes.int32, dtypes.int64):
        raise RuntimeError(
            f"{op}: repeats is {counts.dtype.name} of shape {counts._array.shape}; it must be a "
            "vector of int64 or int32."
        )
    if total is None:  # The host must read the counts in any case.
        lengths = host_values(counts, is_only_read=True)
        if lengths.min(initial=0) < 0:
            raise RuntimeError(f"{op}: repeats must not be negative, but one is {lengths.min()}.")
        found = np.arange(len(lengths), dtype=np.int64).repeat(lengths)
        return as_tensor(found, device=counts.device)
    complaint = f"{op}: repeats must not be negative, and must sum to output_size={total}."
    refuse_if_any((counts < 0).any() | (counts.sum() != total), complaint)
    if not len(counts) and total:
        raise RuntimeError(f"{op}: output_size={total}, but there is nothing to repeat.")
    # The position goes up by one wherever a run ends. A GPU reports bad counts late, so clamp.
    ends = counts.cumsum(0)[:-1].clamp(0, total)
    steps = put_along(ends.new_zeros(total + 1), ends, ends.new_ones(ends.shape), -1, True)
    return steps[:total].cumsum(0)


def repeat(input: Tensor, *given: Sizes, repeats: Sequence[int] | None = None) -> Tensor:
    """Tile the tensor this many times along each dimension."""
    counts = new_shape("repeat", given if repeats is None else (*given, repeats))
    if len(counts) < input.ndim:
        raise RuntimeError(
            f"repeat: got {counts} for shape {input._array.shape}; give one count per dimension."
        )
    pairs = list(zip(counts, (1,) * (len(counts) - input.ndim) + input._array.shape, strict=True))
    spaced = input.view([each for _, size in pairs for each in (1, size)])
    tiled = spaced.expand([each for pair in pairs for each in pair])
    copied = tiled.clone(memory_format=_layout.contiguous_format)
    return copied.view([count * size for count, size in pairs])


def flip(input: Tensor, *given: Sizes, dims: Sequence[int] | None = None) -> Tensor:
    """Return a copy with the order of elements reversed along these dimensions."""
    check_tensor("flip", input)
    named = wrap_dims(
        "flip", integers("flip", given if dims is None else (*given, dims)), input.ndim
    )
    return reversed_along(input, named).clone()
