"""Reading and writing elements by position or by mask."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes
from autograd_core.backends.foreign import is_device_array
from autograd_core.backends.layout import Shape
from autograd_core.interop._indexing import assign
from autograd_core.interop._site import Site
from autograd_core.interop._table import implements
from autograd_core.interop._types import (
    Operand,
    Target,
    promoted,
)
from autograd_core.interop._writing import overwrite, store_result
from autograd_core.interop.functions.creation import (
    as_shape,
    fitted,
    stored_as,
)
from autograd_core.interop.functions.ranges import along_own_axes
from autograd_core.interop.functions.shapes import (
    require_dims,
    with_axis,
    with_dims,
)
from autograd_core.ops.creation import positions
from autograd_core.ops.indexing import checked_index, refuse_if_any, take_along


def as_index(site: Site, value: Any, is_mask: bool = False) -> Tensor:
    """Return int64 positions. Booleans are 0 and 1, or with `is_mask` they choose positions."""
    index = site.tensor(value)
    if is_mask and index.dtype is dtypes.bool:
        return _chosen(site, value)
    if index.dtype.is_inexact and index.numel():
        raise TypeError(f"{site.op}: indices are {index.dtype.name}; use astype(int) first.")
    return index.long()


def _chosen(site: Site, mask: Any) -> Tensor:
    """Return where a vector is true. A plain one is searched on the host, which a plan allows."""
    is_plain = not (Site(site.op, [mask]).tensors or is_device_array(mask))
    vector = np.asarray(mask) if is_plain else site.tensor(mask)
    if vector.ndim != 1:
        raise ValueError(f"{site.op}: the mask has shape {tuple(vector.shape)}; pass a vector.")
    return (
        flatnonzero(vector) if isinstance(vector, Tensor) else site.tensor(np.flatnonzero(vector))
    )


def cycled(values: Tensor, count: int) -> Tensor:
    """Return a new vector of this many elements, going round those of a tensor that has some."""
    return values.reshape(-1)[:count].repeat(-(-count // values.numel()))[:count]


def _bounded(op: str, index: Tensor, size: int, mode: str) -> Tensor:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"{op}: mode={mode!r}; use 'raise', 'wrap' or 'clip'.")
    if mode == "raise" or not size:
        return checked_index(op, index, size, wraps=True)
    return index % size if mode == "wrap" else index.clamp(0, size - 1)


def _taken(a: Tensor, places: Tensor, axis: int) -> Tensor:
    shape = (*a.shape[:axis], *places.shape, *a.shape[a.ndim + axis + 1 :])
    out = take_along(a, places.reshape(-1), axis).view(shape)
    return out if shape else out.clone()  # One element is a scalar, and no view.


@implements(np.take)
def take(
    a: Tensor, indices: Any, axis: int | None = None, *, mode: str = "raise", site: Site
) -> Tensor:
    a, axis = with_axis(a, axis)
    return _taken(a, _bounded("take", as_index(site, indices), a.shape[axis], mode), axis)


def _check_along_axis(op: str, arr: Tensor, indices: Tensor, axis: int | None) -> None:
    if indices.dtype.kind is not dtypes.Kind.INTEGER:
        raise IndexError(f"{op}: indices are {indices.dtype.name}; use astype(int) first.")
    if indices.ndim != (wanted := 1 if axis is None else arr.ndim):
        raise ValueError(
            f"{op}: indices have shape {tuple(indices.shape)}, but need {wanted} dimensions for "
            f"shape {tuple(arr.shape)} and axis={axis}."
        )


@implements(np.take_along_axis)
def take_along_axis(arr: Tensor, indices: Tensor, axis: int | None = -1) -> Tensor:
    _check_along_axis("take_along_axis", arr, indices, axis)
    arr, axis = with_axis(arr, axis)
    return arr.take_along_dim(indices, axis)


@implements(np.compress)
def compress(condition: Any, a: Tensor, axis: int | None = None, *, site: Site) -> Tensor:
    a, axis = with_axis(a, axis)
    return _taken(a, checked_index(site.op, _chosen(site, condition), a.shape[axis]), axis)


@implements(np.extract)
def extract(condition: Any, arr: Tensor, *, site: Site) -> Tensor:
    is_computed = bool(Site(site.op, [condition]).tensors)
    flat = site.tensor(condition).reshape(-1) if is_computed else np.ravel(condition)
    return compress(flat, arr, site=site)


def write_flat(target: Tensor, places: Tensor, values: Tensor) -> None:
    """Write at a vector of checked row-major positions, going round the values if they are few."""
    if values.numel() and len(places):
        target = with_dims(target, 1)
        assign(target, _coordinates(places, target.shape), cycled(values, len(places)))


@implements(np.put)
def put(a: Target, ind: Any, v: Any, mode: str = "raise", *, site: Site) -> None:
    places = _bounded("put", as_index(site, ind).reshape(-1), a.numel(), mode)
    write_flat(a, places, stored_as(site, v, a.dtype))


@implements(np.put_along_axis)
def put_along_axis(
    arr: Target, indices: Tensor, values: Any, axis: int | None, *, site: Site
) -> None:
    _check_along_axis(site.op, arr, indices, axis)
    values = stored_as(site, values, arr.dtype)
    if axis is None:
        places = checked_index(site.op, indices, arr.numel(), wraps=True)
        write_flat(arr, places, fitted(site.op, values, places.shape))
        return
    key = along_own_axes([positions(size, arr._backend) for size in arr.shape])
    key[normalize_axis_index(axis, arr.ndim)] = indices
    assign(arr, tuple(key), values)


def _mask_for(op: str, a: Tensor, mask: Tensor) -> Tensor:
    if mask.numel() != a.numel():
        raise ValueError(
            f"{op}: the mask has shape {tuple(mask.shape)} and the array {tuple(a.shape)}; they "
            "must have the same size."
        )
    return mask.bool().reshape(a.shape)


@implements(np.putmask)
def putmask(a: Target, /, mask: Tensor, values: Any, *, site: Site) -> None:
    mask, values = _mask_for("putmask", a, mask), stored_as(site, values, a.dtype, "safe")
    if values.numel():
        overwrite(a, cycled(values, a.numel()).view(a.shape).where(mask, a))


@implements(np.place)
def place(arr: Target, mask: Tensor, vals: Any, *, site: Site) -> None:
    mask, vals = _mask_for("place", arr, mask), stored_as(site, vals, arr.dtype, "safe")
    if not vals.numel():
        refuse_if_any(mask, "place: the mask chooses elements, but there are no values for them.")
        return
    turns = (mask.reshape(-1).cumsum(0) - 1) % vals.numel()
    overwrite(arr, take_along(vals.reshape(-1), turns, -1).view(arr.shape).where(mask, arr))


@implements(np.copyto)
def copyto(
    dst: Target, src: Operand, casting: str = "same_kind", where: Any = True, *, site: Site
) -> None:
    source = src if isinstance(src, Tensor) else promoted(dst, src)[1]
    mask = None if where is True else fitted("copyto", site.tensor(where).bool(), dst.shape)
    store_result("copyto", dst, fitted("copyto", source, dst.shape), casting, mask)


@implements(np.nonzero)
def nonzero(a: Tensor) -> tuple[Tensor, ...]:
    require_dims("nonzero", a, 1)
    return a.nonzero(as_tuple=True)


@implements(np.flatnonzero)
def flatnonzero(a: Tensor) -> Tensor:
    return a.reshape(-1).nonzero().view(-1)


@implements(np.argwhere)
def argwhere(a: Tensor) -> Tensor:
    return a.nonzero()


@implements(np.ix_)
def ix_(*args: Any, site: Site) -> tuple[Tensor, ...]:
    vectors = []
    for each in args:
        vector = site.tensor(each)
        if vector.ndim != 1:
            raise ValueError(f"ix_: got shape {tuple(vector.shape)}; each index must be a vector.")
        if vector.dtype is dtypes.bool:
            vector = _chosen(site, each)
        vectors.append(vector.long() if isinstance(each, list | tuple) and not each else vector)
    return tuple(along_own_axes(vectors))


def _coordinates(places: Tensor, shape: Shape) -> tuple[Tensor, ...]:
    if len(shape) == 1:
        return (places,)
    return tuple(places // math.prod(shape[dim + 1 :]) % size for dim, size in enumerate(shape))


def _direction(op: str, order: str) -> int:
    """Return the step of a slice that puts the outermost dimension first."""
    if order not in ("C", "F"):
        raise ValueError(f"{op}: order={order!r}; use 'C' or 'F'.")
    return 1 if order == "C" else -1


@implements(np.unravel_index)
def unravel_index(indices: Any, shape: Any, order: str = "C", *, site: Site) -> tuple[Tensor, ...]:
    places, shape, step = as_index(site, indices), as_shape(shape), _direction(site.op, order)
    if min(shape, default=0) < 0:
        raise ValueError(f"unravel_index: shape {shape} has a negative size.")
    is_outside = (places < 0) | (places >= math.prod(shape))
    refuse_if_any(is_outside, f"unravel_index: an index is out of bounds for shape {shape}.")
    return _coordinates(places.clone(), shape[::step])[::step]


@implements(np.ravel_multi_index)
def ravel_multi_index(
    multi_index: Sequence[Tensor], dims: Any, mode: Any = "raise", order: str = "C", *, site: Site
) -> Tensor:
    op, shape = site.op, as_shape(dims)
    modes = [mode] * len(shape) if isinstance(mode, str) else mode
    if not len(multi_index) == len(modes) == len(shape):
        raise ValueError(f"{op}: dims={shape} needs one index and one mode for each size.")
    if min(shape, default=0) < 0 or math.prod(shape) > np.iinfo(np.int64).max:
        raise ValueError(f"{op}: no array can have dims={shape}.")
    flat = site.tensor(0)
    coordinates = list(zip(multi_index, shape, modes, strict=True))
    for given, size, own in coordinates[:: _direction(op, order)]:
        index = as_index(site, given)
        if own == "raise":
            complaint = f"{op}: a coordinate is out of bounds for dims={shape}."
            refuse_if_any((index < 0) | (index >= size), complaint)
        flat = flat * size + (index if own == "raise" else _bounded(op, index, size, own))
    return flat
