"""Kernels that address elements by an array of indices."""

from __future__ import annotations

from typing import Any

from autograd_core.backends.generic import Array, Kernel, Namespace


def along(ndim: int, dim: int, index: Any) -> tuple[Any, ...]:
    """Return the key that applies `index` to one dimension."""
    return (*[slice(None)] * (dim % ndim), index, ...)


def check_index(xp: Namespace, index: Array, size: int, wraps: bool, op: str) -> Array:
    """Return indices in [0, size). Negative ones count from the end if `wraps`."""
    lowest = -size if wraps else 0
    if 0 not in index.shape:
        low, high = int(xp.min(index)), int(xp.max(index))
        if low < lowest or high >= size:
            raise out_of_range(op, low if low < lowest else high, size, lowest)
        if low < 0:
            return xp.where(index < 0, index + size, index)
    return xp.asarray(index, copy=True)


_SIZED_BY = {
    **dict.fromkeys(("cross_entropy", "nll_loss"), "the model's outputs to one for each class"),
    **dict.fromkeys(("embedding", "embedding_bag"), "num_embeddings"),
    "one_hot": "num_classes",
}


class Complaint(str):
    """Stands for the name of an op in `check_index`, and is the whole message of its error."""


def out_of_range(op: str, value: int, size: int, lowest: int = 0) -> IndexError | RuntimeError:
    if isinstance(op, Complaint):
        return RuntimeError(op)
    remedy = f"use values from {lowest} to {size - 1}" if size else "there is nothing to index"
    if 0 < size <= value and op in _SIZED_BY:
        remedy += f", or increase {_SIZED_BY[op]}"
    return IndexError(f"{op}: index {value} is out of bounds for size {size}; {remedy}.")


def take(xp: Namespace, x: Array, index: Array, dim: int) -> Array:
    return xp.take(x, index, axis=dim)


def put(xp: Namespace, x: Array, index: Array, values: Array, dim: int, accumulate: bool) -> None:
    add = xp.logical_or if x.dtype == xp.bool else xp.add
    _scatter(xp, x, index, values, dim, add if accumulate else None)


def put_extreme(
    xp: Namespace, x: Array, index: Array, values: Array, dim: int, largest: bool, _: bool
) -> Array:
    """Return `x` with each element the largest, or smallest, of itself and the values put there."""
    out = xp.asarray(x, copy=True)
    _scatter(xp, out, index, values, dim, xp.maximum if largest else xp.minimum)
    return out


def _scatter(
    xp: Namespace, x: Array, index: Array, values: Array, dim: int, combine: Kernel | None
) -> None:
    """Scatter in place. The standard can only gather, so each place looks up its own value."""
    count = index.shape[0]
    if 0 in values.shape:
        return
    order = xp.argsort(index, stable=True)
    index = xp.take(index, order)
    values = xp.take(xp.moveaxis(values, dim, -1), order, axis=-1)
    target = xp.moveaxis(x, dim, -1)
    reach = 1
    while combine and reach < count:  # Running results within each run of equal indices.
        combined = combine(values[..., reach:], values[..., :-reach])
        same = index[reach:] == index[:-reach]
        values[..., reach:] = xp.where(same, combined, values[..., reach:])
        reach *= 2
    places = xp.arange(target.shape[-1])
    last = xp.clip(xp.searchsorted(index, places, side="right") - 1, 0, None)
    found = xp.take(values, last, axis=-1)
    named = xp.take(index, last) == places
    target[...] = xp.where(named, combine(target, found) if combine else found, target)


def nonzero(xp: Namespace, mask: Array) -> Array:
    return xp.stack(xp.nonzero(mask), axis=1)


KERNELS: list[Kernel] = [check_index, take, put, put_extreme, nonzero]
