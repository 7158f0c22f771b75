"""Checking a vector of indices, and reading and writing the slices that it names."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_core.backends import settings
from autograd_core.backends.cuda import arrays, errors
from autograd_core.backends.cuda.arrays import INT64
from autograd_core.backends.cuda.calls import ALIGNMENT, distinct_elements
from autograd_core.backends.cuda.kernels.rows import around, shape_around
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("lookups")
_THREADS = 256
_TILE = 512
_SPARSE = 64  # With this many slices for each index, a table of owners takes too much memory.


def check_index(index: Placeholder, size: int, wraps: bool, op: str) -> Placeholder | None:
    out = arrays.empty(index.shape, INT64)
    if not index.size:
        return out
    if not size:  # No index could stand in for a bad one, so the host must raise at once.
        return None
    flat = index if index.ndim == 1 else arrays.dense(index).reshape(-1)
    limits = size, -size if wraps else 0, errors.of(op)
    _over(_kernels.check_index, out.size, flat, *flat.element_strides, out, out.size, *limits)
    return out


def take(x: Placeholder, index: Placeholder, dim: int) -> Placeholder | None:
    if x.dtype.kind == "c":
        return None
    out = arrays.empty(_resized(x.shape, dim, index.size), x.dtype)
    if out.size:
        width, source, slices = _as_words(around(x, dim), around(out, dim))
        sizes, traffic = _in_packs(slices.shape, width), 2 * _bytes_of(out) + _bytes_of(index)
        arguments = source, _steps(source, width), arrays.dense(index), slices, sizes
        _over(_kernels.take, math.prod(sizes), *arguments, kWidth=width, traffic=traffic)
    return out


def put(
    x: Placeholder, index: Placeholder, values: Placeholder, dim: int, accumulate: bool
) -> bool | None:
    if x.dtype.kind == "c":
        return None
    values = arrays.broadcast(values, _resized(x.shape, dim, index.size))
    if not values.size:
        return True
    target = arrays.dense(x) if arrays.view(x, shape_around(x, dim)) is None else x
    write = _add if accumulate else _overwrite
    write(around(target, dim), arrays.dense(index), around(values, dim))
    if target is not x:
        arrays.copy_into(x, target)
    return True


def _overwrite(x: Placeholder, index: Placeholder, values: Placeholder) -> None:
    """Where an index repeats, its last value wins."""
    width, x, values = _as_words(x, values)
    write = functools.partial(_write, x, values, width, kWidth=width)
    if index.size == 1 or not values.strides[1]:
        write(_kernels.put, index, None)
    elif index.size <= _TILE or x.shape[1] > _SPARSE * index.size:
        write(_kernels.put_sorted, _sorted(index))
    else:
        owners, traffic = arrays.empty(x.shape[1:2], np.int32), _bytes_of(index) + 4 * index.size
        for is_second in (False, True):
            _over(_kernels.claim, index.size, index, index.size, owners, is_second, traffic=traffic)
        write(_kernels.put, index, owners)


def _add(x: Placeholder, index: Placeholder, values: Placeholder) -> None:
    is_exact = x.dtype.kind in "iu"
    if is_exact:  # Signed numbers wrap round as unsigned ones do.
        x, values = (_retyped(each, each.shape, each.strides, x.itemsize) for each in (x, values))
    if x.itemsize >= 4 and (is_exact or not settings.deterministic):
        _write(x, values, 1, _kernels.add_atomically, index, passes=2)
    else:
        _write(x, values, 1, _kernels.add_sorted, _sorted(index), passes=2)


def _write(
    x: Placeholder,
    values: Placeholder,
    width: int,
    kernel: Callable[..., None],
    index: Placeholder,
    *rest: Any,
    passes: int = 1,
    **templates: Any,
) -> None:
    """Launch a kernel that goes `passes` times over the slices of `x` that are named."""
    sizes = _in_packs(values.shape, width)
    traffic = passes * values.size * x.itemsize + _bytes_of(values) + _bytes_of(index)
    arguments = x, _steps(x, width), values, _steps(values, width), sizes, errors.of("put"), index
    _over(kernel, math.prod(sizes), *arguments, *rest, traffic=traffic, **templates)


def _sorted(index: Placeholder) -> Placeholder:
    """Return pairs of an index and its place, in ascending order."""
    count, run = index.size, _TILE
    pairs = arrays.empty((count, 2), INT64)
    _kernels.sort_tiles(blocks_for(count, _TILE), _TILE, index, count, pairs)
    while run < count:
        pairs, shorter = arrays.empty((count, 2), INT64), pairs
        _over(_kernels.merge_runs, count, shorter, count, run, pairs)
        run *= 2
    return pairs


def _as_words(x: Placeholder, y: Placeholder) -> tuple[int, Placeholder, Placeholder]:
    """View two arrays as the widest unsigned integers that can move their slices.

    The first result is how many of those make a pack.
    """
    size, length = x.itemsize, x.shape[2]
    if length == 1 or not x.strides[2] == y.strides[2] == size:
        return 1, _retyped(x, x.shape, x.strides, size), _retyped(y, y.shape, y.strides, size)
    steps = [each.strides[dim] for each in (x, y) for dim in (0, 1) if each.shape[dim] > 1]
    pack = math.gcd(ALIGNMENT, length * size, x.offset, y.offset, *steps)
    word = min(pack, 8)
    x, y = (
        _retyped(each, (*each.shape[:2], length * size // word), (*each.strides[:2], word), word)
        for each in (x, y)
    )
    return pack // word, x, y


def _retyped(x: Placeholder, shape: Shape, strides: Shape, itemsize: int) -> Placeholder:
    return Placeholder(x.buffer, x.offset, shape, strides, np.dtype(f"u{itemsize}"))


def _in_packs(shape: Shape, width: int) -> Shape:
    return *shape[:2], shape[2] // width


def _steps(x: Placeholder, width: int) -> Shape:
    outer, middle, inner = x.element_strides
    return outer, middle, inner * width


def _resized(shape: Shape, dim: int, size: int) -> Shape:
    dim %= len(shape)
    return *shape[:dim], size, *shape[dim + 1 :]


def _bytes_of(x: Placeholder) -> int:
    return distinct_elements(x) * x.itemsize


def _over(kernel: Callable[..., None], count: int, *arguments: Any, **options: Any) -> None:
    kernel(blocks_for(count, _THREADS), _THREADS, *arguments, **options)


KERNELS = {"check_index": check_index, "take": take, "put": put}
