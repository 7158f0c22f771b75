"""Sorting and searching. Every sort is stable, which any `kind` allows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograd_core._tensor import Tensor
from autograd_core.interop._table import implements
from autograd_core.interop._types import promoted
from autograd_core.interop.functions.shapes import along_one_axis, with_axis
from autograd_core.ops import searching
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import refuse_if_any
from autograd_core.ops.joining import cat


def ordinals(a: Tensor) -> Tensor:
    """Return real numbers in the same order.

    Complex ones go by real and then by imaginary part, and those with a NaN come last.
    """
    if not a.dtype.is_complex:
        return a.detach()
    parts = a.detach().real, a.detach().imag
    keys = 2 * parts[0].isnan() + parts[1].isnan()
    for part in parts:
        keys = keys * a.numel() + searching.searchsorted(part.reshape(-1).sort().values, part)
    return keys


def comparable(a: Tensor, b: Tensor) -> list[Tensor]:
    """Return the `ordinals` of two arrays, on one scale."""
    pair = promoted(a.detach(), b.detach())
    if not pair[0].dtype.is_complex:
        return pair
    keys = ordinals(cat([each.reshape(-1) for each in pair]))
    return [keys[: a.numel()].view(a.shape), keys[a.numel() :].view(b.shape)]


@implements(np.argsort)
def argsort(
    a: Tensor,
    axis: int | None = -1,
    kind: Any = None,
    order: Any = None,
    *,
    stable: bool | None = None,
) -> Tensor:
    np.sort([0], kind=kind, order=order, stable=stable)  # NumPy checks the options.
    x, axis = with_axis(a, axis)
    return ordinals(x).argsort(axis)


@implements(np.sort)
def sort(
    a: Tensor,
    axis: int | None = -1,
    kind: Any = None,
    order: Any = None,
    *,
    stable: bool | None = None,
) -> Tensor:
    x, axis = along_one_axis(a, axis)
    return gather_checked(x, axis, argsort(x, axis, kind, order, stable=stable))


@implements(np.argpartition)
def argpartition(
    a: Tensor, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None
) -> Tensor:
    """A sorted array is partitioned at every place."""
    x, axis = with_axis(a, axis)
    places, length = np.array(kth.tolist() if isinstance(kth, Tensor) else kth), x.size(axis)
    if kind != "introselect":
        raise ValueError(f"partition: kind={kind!r} is unknown; use 'introselect'.")
    if places.dtype.kind not in "iu":
        raise TypeError(f"partition: kth={kth!r}; give an integer or a sequence of them.")
    if x.numel() and ((places < -length) | (places >= length)).any():
        raise ValueError(f"partition: kth={kth!r} is out of bounds for {length} elements.")
    return argsort(x, axis, order=order)


@implements(np.partition)
def partition(
    a: Tensor, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None
) -> Tensor:
    x, axis = along_one_axis(a, axis)
    return gather_checked(x, axis, argpartition(x, kth, axis, kind, order))


@implements(np.lexsort)
def lexsort(keys: Sequence[Tensor], axis: int = -1) -> Tensor:
    if not keys:
        raise TypeError("lexsort: there are no keys; give at least one.")
    if len(shapes := {key._array.shape for key in keys}) > 1:
        raise ValueError(f"lexsort: the keys have shapes {sorted(shapes)}; they must be the same.")
    order = argsort(keys[0], axis).view(keys[0].shape)
    for key in keys[1:] if order.ndim else ():
        order = gather_checked(order, axis, argsort(gather_checked(key, axis, order), axis))
    return order


@implements(np.searchsorted)
def searchsorted(a: Tensor, v: Tensor, side: str = "left", sorter: Tensor | None = None) -> Tensor:
    if a.ndim != 1:
        raise ValueError(f"searchsorted: a has shape {a._array.shape}, but must be a vector.")
    known, values = comparable(a, v)
    return searching.searchsorted(known, values, side=side, sorter=sorter)


@implements(np.digitize)
def digitize(x: Tensor, bins: Tensor, right: bool = False) -> Tensor:
    if x.dtype.is_complex or bins.dtype.is_complex:
        raise TypeError("digitize: is not defined for complex numbers; pass the real parts.")
    if bins.ndim != 1:
        raise ValueError(f"digitize: bins has shape {bins._array.shape}, but must be a vector.")
    falls = (bins[1:] < bins[:-1]).any()
    refuse_if_any(falls & (bins[1:] > bins[:-1]), "digitize: the bins rise and fall; sort them.")
    places = searchsorted(bins.flip(0).where(falls, bins), x, "left" if right else "right")
    return (len(bins) - places).where(falls, places)
