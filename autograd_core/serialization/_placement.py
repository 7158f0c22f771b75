"""Making tensors of a file's arrays, on the devices that `map_location` asks for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from autograd_core._state import alias, wrap
from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes, layout
from autograd_core.backends.base import Backend, HostArray
from autograd_core.backends.devices import DeviceLike, backend_for
from autograd_core.ops.from_data import from_numpy
from autograd_core.ops.storage import as_strided
from autograd_core.serialization._arrays import check_values, is_shape
from autograd_core.serialization._limits import FormatError

MapLocation: TypeAlias = (
    DeviceLike | Mapping[Any, DeviceLike] | Callable[[Tensor, str], Tensor | None] | None
)
Placement: TypeAlias = Callable[[Tensor, str], Tensor]
"""Moves a CPU tensor to where it belongs, given the name of the device it was saved from."""


def placement(map_location: MapLocation) -> Placement:
    if callable(map_location):
        return functools.partial(_place_by_function, map_location)
    if isinstance(map_location, Mapping):
        moves = {str(old): new for old, new in map_location.items()}
        return lambda host, saved: _move(
            host, backend_for(moves[saved]) if saved in moves else _saved_backend(saved)
        )
    if map_location is None:
        return lambda host, saved: _move(host, _saved_backend(saved))
    backend = backend_for(map_location)
    return lambda host, saved: _move(host, backend)


def _place_by_function(function: Callable[[Tensor, str], Any], host: Tensor, saved: str) -> Tensor:
    moved = function(host, saved)
    if moved is None:
        return _move(host, _saved_backend(saved))
    if not isinstance(moved, Tensor):
        raise TypeError(
            f"load: map_location returned a {type(moved).__name__}; return a tensor or None."
        )
    return moved


def _saved_backend(name: str) -> Backend:
    try:
        return backend_for(name)
    except (RuntimeError, ValueError) as error:
        raise FormatError(
            f"it has tensors from device {name!r:.40}, which is not available ({error!s:.400}); "
            "pass map_location='cpu'"
        ) from None


def _move(host: Tensor, backend: Backend) -> Tensor:
    """Return the tensor on a device. Unlike `to`, this need not copy, as nobody else holds it."""
    order = host._backend.order_of(host._array)
    if order is None:
        return wrap(backend.from_host(host._array), host.dtype, backend)
    in_memory_order = host._array.transpose(order)
    moved = wrap(backend.from_host(in_memory_order), host.dtype, backend)
    return moved.permute(layout.inverse(order)).detach()


def adopt(array: HostArray, place: Placement) -> Tensor | HostArray:
    """Return another program's array as a tensor, unless it holds text or times."""
    if array.dtype.name not in dtypes.BY_NAME:
        return check_values(array)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return place(from_numpy(check_values(array)), "cpu")


def view_of(flat: Tensor, offset: Any, shape: Any, strides: Any) -> Tensor:
    """Return a leaf that sees part of a 1-D tensor, as a file describes it."""
    if not (is_shape([offset]) and is_shape(shape) and is_shape(strides)) or (
        len(shape) != len(strides)
    ):
        raise FormatError("it has a tensor of impossible shape or strides, so it is damaged")
    if flat.ndim != 1 or (0 not in shape and offset + span(shape, strides) > flat.numel()):
        raise FormatError("it has a tensor that reaches past its data, so it is damaged")
    try:
        if 0 in shape:
            return flat.new_empty(shape)
        return alias(as_strided(flat, shape, strides, flat.storage_offset() + offset))
    except (ValueError, OverflowError, RuntimeError):
        raise FormatError(f"it has a tensor of the impossible shape {shape!s:.80}") from None


def span(shape: layout.Shape, strides: layout.Shape) -> int:
    """Return how many elements lie from a tensor's first to its last."""
    return 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
