"""Memory order, worked out from shapes and strides (in elements)."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TypeAlias

Shape: TypeAlias = tuple[int, ...]
Order: TypeAlias = tuple[int, ...] | None
"""Dimensions from the outermost in memory to the innermost. None is row-major."""


def dense_strides(shape: Shape, order: Order = None) -> Shape:
    """Return the strides of a gapless array."""
    strides, step = [0] * len(shape), 1
    for dim in reversed(order or range(len(shape))):
        strides[dim] = step
        step *= max(shape[dim], 1)
    return tuple(strides)


def has_order(shape: Shape, strides: Shape, order: Order) -> bool:
    """Tell whether an array is gapless and laid out in this order."""
    wanted = dense_strides(shape, order)
    return 0 in shape or all(
        size == 1 or got == want for size, got, want in zip(shape, strides, wanted, strict=True)
    )


def memory_order(strides: Shape) -> Shape:
    """Return the dimensions from the longest stride to the shortest."""
    return tuple(sorted(range(len(strides)), key=lambda dim: -abs(strides[dim])))


def is_gapless(shape: Shape, strides: Shape) -> bool:
    """Tell whether the elements fill a stretch of memory, in whatever order."""
    return has_order(shape, strides, memory_order(strides))


def natural_strides(shape: Shape, strides: Shape, unit: int = 1) -> Shape:
    """Give the strides that mean nothing the values that a row-major array would have."""
    if 1 not in shape and 0 not in shape:
        return strides
    steps, inner = list(strides), unit
    for dim in reversed(range(len(shape))):
        if shape[dim] == 1 or 0 in shape:
            steps[dim] = inner
        inner = steps[dim] * max(shape[dim], 1)
    return tuple(steps)


def reshaped_strides(shape: Shape, strides: Shape, wanted: Shape) -> Shape | None:
    """Return the strides of a view with another shape, or None if only a copy can have it."""
    if 0 in shape:
        return dense_strides(wanted)
    dims = [(size, stride) for size, stride in zip(shape, strides, strict=True) if size > 1]
    steps: list[int] = []
    left, step = dims.pop() if dims else (1, 0)  # What remains of the run that is being split.
    for size in reversed(wanted):
        while left % size:
            if not dims or (left > 1 and dims[-1][1] != left * step):
                return None
            outer, outer_step = dims.pop()
            left, step = left * outer, step if left > 1 else outer_step
        steps.append(step)
        left, step = left // size, step * size
    return tuple(reversed(steps))


def merged(dims: Sequence[tuple[int, Shape]]) -> list[tuple[int, Shape]]:
    """Join the neighbouring dimensions that every array allows, and drop those of size 1.

    A dimension is its size, and its stride in each array.
    """
    joined: list[tuple[int, Shape]] = []
    for size, steps in dims:
        if size > 1 and joined and joined[-1][1] == tuple([step * size for step in steps]):
            joined[-1] = joined[-1][0] * size, steps
        elif size > 1:
            joined.append((size, steps))
    return joined


def extent(shape: Shape, strides: Shape) -> tuple[int, int]:
    """Return the lowest and the highest offset of an element from the first."""
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)


def result_order(shape: Shape, operand_strides: Sequence[Shape]) -> Order:
    """Return the order of an elementwise result, by PyTorch's rule.

    The first operand that is not broadcast along either of two dimensions orders that pair.
    """

    def belongs_outside(first: int, second: int) -> bool | None:
        if shape[first] > 1 and shape[second] > 1:
            for strides in operand_strides:
                a, b = abs(strides[first]), abs(strides[second])
                if a and b and a != b:
                    return a > b
        return None

    inner_first = list(reversed(range(len(shape))))
    for start in range(1, len(shape)):
        moving = start
        for place in reversed(range(start)):
            swap = belongs_outside(inner_first[place], inner_first[moving])
            if swap:
                inner_first[place], inner_first[moving] = inner_first[moving], inner_first[place]
                moving = place
            elif swap is not None:
                break
    order = tuple(reversed(inner_first))
    return None if order == tuple(range(len(shape))) else order


@functools.lru_cache(maxsize=1024)
def rows_order(shape: Shape, strides: Shape) -> Order:
    """Return the order of an array's leading dimensions, with the last kept innermost."""
    leading = result_order(shape[:-1], [strides[:-1]])
    return None if leading is None else (*leading, len(leading))


def inverse(permutation: Sequence[int]) -> Shape:
    """Return the permutation that undoes this one."""
    return tuple(sorted(range(len(permutation)), key=permutation.__getitem__))


def channels_last(ndim: int) -> Shape:
    """Return the order that keeps dimension 1 innermost."""
    return (0, *range(2, ndim), 1)


def may_overlap(shape: Shape, strides: Shape) -> bool:
    """Tell whether two elements may share an address."""
    if 0 in shape:
        return False
    reach = 1
    for stride, size in sorted(zip(map(abs, strides), shape, strict=True)):
        if size > 1 and stride < reach:
            return True
        reach += (size - 1) * stride
    return False


@functools.lru_cache(maxsize=4096)
def reduced_shape(shape: Shape, dims: Shape, keepdim: bool) -> Shape:
    """Return the shape after reducing some dimensions, counted from the end."""
    sizes = [(size, dim in dims) for dim, size in enumerate(shape, -len(shape))]
    return tuple([1 if is_reduced else n for n, is_reduced in sizes if keepdim or not is_reduced])


def broadcasts_to(shape: Shape, target: Shape) -> bool:
    """Tell whether broadcasting can turn one shape into the other."""
    if not shape or shape == target:
        return True
    return len(shape) <= len(target) and all(
        size in (1, wanted) for size, wanted in zip(shape[::-1], target[::-1], strict=False)
    )
