"""Tensors made from Python and NumPy data."""

from __future__ import annotations

import functools
import numbers
import reprlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from autograd_core._defaults import dtype_of_kind, get_default_dtype
from autograd_core._face import behind_face
from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.backends.base import HostArray
from autograd_core.backends.devices import DeviceLike
from autograd_core.ops._host import from_host
from autograd_core.ops._promotion import fit_number, promote_types
from autograd_core.ops.conversion import host_values
from autograd_core.ops.creation import Options, finish, resolve

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

MAX_NESTING = 64  # NumPy's limit on dimensions.


class _NotNumbers(TypeError, ValueError, RuntimeError):
    """PyTorch raises each of these, according to what it finds and where."""


def tensor(data: Any, **options: Unpack[Options]) -> Tensor:
    """Return a copy of numbers, nested sequences, an array or a tensor, with no history.

    Python floats get the default dtype; arrays keep theirs.

    >>> tensor([[1, 2], [3, 4.5]]).dtype
    autograd_core.float32
    """
    if is_tensor(data):
        backend, dtype = resolve("tensor", options, data.dtype, data)
        return finish(data.detach().to(backend.device, dtype, copy=True), options)
    found: set[dtypes.dtype] = set()
    plain = _without_tensors(data, found, 0)
    array = _exact_array(plain, found)
    inferred = functools.reduce(promote_types, found) if found else get_default_dtype()
    if inferred is dtypes.int64 and array.dtype == np.uint64:
        inferred = dtypes.uint64
    backend, dtype = resolve("tensor", options, inferred)
    if inferred.is_complex and dtype.kind in (dtypes.Kind.INTEGER, dtypes.Kind.FLOAT):
        raise TypeError(f"tensor: {dtype.name} would lose the imaginary parts; take .real first.")
    if dtype.kind is dtypes.Kind.INTEGER and array.size and not isinstance(data, np.ndarray):
        for extreme in (array.min(), array.max()):
            fit_number("tensor", extreme, dtype)
    host = from_host(array, is_shared=False)
    return finish(host.to(dtype).to(backend.device).detach(), options)


def _exact_array(plain: Any, found: set[dtypes.dtype]) -> HostArray:
    """Return a new array of the data at full precision."""
    try:
        array = np.array(plain)
    except ValueError as error:
        raise ValueError(
            "tensor: the sequences must have equal lengths; pad them, as nn.utils.rnn.pad_sequence "
            f"does. NumPy says: {error}"
        ) from None
    if array.dtype.kind == "O" and any(each.is_inexact for each in found):
        if all(isinstance(each, numbers.Real) for each in array.flat):
            array = array.astype(np.float64)  # Floats beside integers too large for NumPy.
    elif array.dtype.kind == "f" and found == {dtypes.int64} and array.size and array.min() >= 0:
        array = np.array(plain, np.uint64)  # NumPy rounds a mix of small and huge integers.
    if array.dtype.kind in "OSU":
        raise _NotNumbers(
            f"tensor: the data must be numbers that fit in 64 bits, but got {reprlib.repr(plain)}; "
            "encode text as numbers, and convert an array of objects with astype(float)."
        )
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _without_tensors(data: Any, found: set[dtypes.dtype], depth: int) -> Any:
    """Return the data with arrays in place of tensors, and collect the dtypes of its leaves."""
    if type(data) in dtypes.PYTHON_TYPES:
        found.update(_dtypes_of({type(data)}))
        return data
    if not isinstance(data, list | tuple | range):
        array = host_values(data) if is_tensor(data) else np.asarray(data)
        if array.dtype.kind not in "OSU":
            found.add(dtypes.from_numpy(array.dtype))
        return array
    if depth == MAX_NESTING:
        raise ValueError(f"tensor: the data is nested more than {MAX_NESTING} levels deep.")
    types = set(map(type, data))
    if types.issubset(dtypes.PYTHON_TYPES):
        found.update(_dtypes_of(types))
        return data
    return [_without_tensors(item, found, depth + 1) for item in data]


def _dtypes_of(python_types: set[type]) -> Iterator[dtypes.dtype]:
    return (dtype_of_kind(dtypes.Kind(dtypes.PYTHON_TYPES.index(each))) for each in python_types)


def can_share(array: HostArray) -> bool:
    whole_steps = not any(step % (array.itemsize or 1) for step in array.strides)
    return array.dtype.isnative and array.flags.aligned and whole_steps


def from_numpy(array: HostArray) -> Tensor:
    """Return a CPU tensor that shares the array's memory."""
    if is_tensor(array):  # From `np.concatenate(tensors)`, say, which in PyTorch gives an array.
        array = array.numpy()
    if not isinstance(array, np.ndarray):
        raise TypeError(
            f"from_numpy: expected an ndarray but got {type(array).__name__}; use tensor()."
        )
    dtypes.from_numpy(array.dtype)  # Refuses one that no tensor has.
    if not can_share(array):
        raise ValueError(
            f"from_numpy: memory that is byte-swapped or unaligned ({array.dtype.str}, strides "
            f"{array.strides}) cannot be shared; use tensor(), which copies."
        )
    return from_host(array.view(np.ndarray), is_shared=True)


def as_tensor(
    data: Any, dtype: dtypes.dtype | None = None, device: DeviceLike | None = None
) -> Tensor:
    """Like `tensor`, but share memory and history with the data where possible."""
    if is_tensor(data := behind_face(data)):
        return data.to(device, dtype)
    if isinstance(data, np.ndarray) and can_share(data):
        shared = from_numpy(data)
        backend, dtype = resolve("as_tensor", {"dtype": dtype, "device": device}, shared.dtype)
        return shared.to(backend.device, dtype)
    return tensor(data, dtype=dtype, device=device)


def new_tensor(input: Tensor, data: Any, **options: Unpack[Options]) -> Tensor:
    """Like `tensor`, with this tensor's dtype and device."""
    backend, dtype = resolve("new_tensor", options, input.dtype, input)
    return finish(tensor(data, dtype=dtype, device=backend.device), options)
