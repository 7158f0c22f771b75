"""Turning samples into tensors."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from autograd_core._tensor import Tensor
from autograd_core.backends import devices, dtypes
from autograd_core.ops.from_data import as_tensor, tensor
from autograd_core.ops.joining import stack

NUMERIC_KINDS = "biufcV"  # NumPy counts bfloat16 as V.


def default_collate(batch: Sequence[Any]) -> Any:
    """Stack samples along a new first dimension, field by field.

    Tensors, arrays and numbers become tensors (Python floats float64). Strings stay as they are.
    Mappings and named tuples keep their type, and tuples become lists.

    >>> default_collate([{"id": 1, "name": "a"}, {"id": 2, "name": "b"}])
    {'id': tensor([1, 2]), 'name': ['a', 'b']}
    """
    if len(batch) == 0:
        raise IndexError("default_collate: the batch has no samples.")
    first = batch[0]
    if isinstance(first, Tensor):
        return _stacked(list(batch))
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, np.ndarray | np.generic) and first.dtype.kind in NUMERIC_KINDS:
        return _stack_arrays(batch)
    if isinstance(first, float):
        return tensor(list(batch), dtype=dtypes.float64)
    if isinstance(first, int | complex):
        return tensor(list(batch))
    if isinstance(first, Mapping):
        fields = {key: default_collate([sample[key] for sample in batch]) for key in first}
        return _mapping_like(first, fields)
    if isinstance(first, Sequence):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(
                f"default_collate: each sample should be of equal size, but their lengths are "
                f"{sorted(lengths)}; pad them, or give the DataLoader a collate_fn."
            )
        return _sequence_like(first, [default_collate(field) for field in zip(*batch, strict=True)])
    found = f"an array of {first.dtype}" if isinstance(first, np.ndarray) else type(first).__name__
    raise TypeError(
        f"default_collate: samples must hold tensors, numeric arrays, numbers, strings, dicts or "
        f"lists, but found {found}; convert it in the dataset, or give the DataLoader a collate_fn."
    )


def default_convert(data: Any) -> Any:
    """Return one sample with tensors in place of its NumPy values."""
    if isinstance(data, np.ndarray | np.generic):
        return as_tensor(data) if data.dtype.kind in NUMERIC_KINDS else data
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: default_convert(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return _sequence_like(data, [default_convert(item) for item in data])
    return data


def pin_batch(batch: Any) -> Any:
    """Return a batch with its CPU tensors pinned. A class of its own may define `pin_memory`."""
    if isinstance(batch, Tensor):
        return batch.pin_memory() if batch.is_cpu else batch
    return batch.pin_memory() if hasattr(batch, "pin_memory") else _map_fields(pin_batch, batch)


def move_batch(batch: Any, device: devices.DeviceLike) -> Any:
    """Return a batch with its tensors on a device. A class of its own may define `to`."""
    if isinstance(batch, Tensor):
        # Only a copy from pinned memory can be left running, and none to the host may be.
        if batch.is_cpu and devices.device(device).type == "cuda":
            return batch.pin_memory().to(device, non_blocking=True)
        return batch.to(device)
    if callable(getattr(type(batch), "to", None)):
        moved = batch.to(device)
        return batch if moved is None else moved
    return _map_fields(lambda field: move_batch(field, device), batch)


def _map_fields(function: Callable[[Any], Any], batch: Any) -> Any:
    if isinstance(batch, Mapping):
        return _mapping_like(batch, {key: function(batch[key]) for key in batch})
    if isinstance(batch, Sequence) and not isinstance(batch, str | bytes | range):
        items = [function(item) for item in batch]
        return tuple(items) if type(batch) is tuple else _sequence_like(batch, items)
    if dataclasses.is_dataclass(batch) and not isinstance(batch, type):
        batch = copy.copy(batch)
        for field in dataclasses.fields(batch):
            if hasattr(batch, field.name):
                object.__setattr__(batch, field.name, function(getattr(batch, field.name)))
    return batch


def _stack_arrays(batch: Sequence[Any]) -> Tensor:
    kind = type(batch[0]), batch[0].dtype, batch[0].shape
    if all(type(each) is kind[0] and (each.dtype, each.shape) == kind[1:] for each in batch):
        return as_tensor(np.array(batch))
    return _stacked([as_tensor(each) for each in batch])  # With our promotion and errors.


def _stacked(samples: list[Tensor]) -> Tensor:
    try:
        return stack(samples)
    except RuntimeError as error:
        error.add_note(
            "default_collate: these are samples of one batch. Make them alike in the dataset, or "
            "give the DataLoader a collate_fn."
        )
        raise


def _mapping_like(model: Mapping[Any, Any], fields: dict[Any, Any]) -> Any:
    with contextlib.suppress(TypeError):
        if isinstance(model, MutableMapping):
            out = copy.copy(model)  # It keeps attributes, such as a defaultdict's factory.
            out.update(fields)
            return out
        return type(model)(fields)  # type: ignore[call-arg]
    return fields


def _sequence_like(model: Sequence[Any], items: list[Any]) -> Any:
    kind: Any = type(model)
    if isinstance(model, tuple):
        return kind(*items) if hasattr(model, "_fields") else items
    with contextlib.suppress(TypeError):
        return kind(items)
    return items
