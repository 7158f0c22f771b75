"""Which memory each array of a recorded call lies in, and which value that holds now."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from autograd_core._state import is_tensor
from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes, layout
from autograd_core.backends.base import Backend
from autograd_core.backends.generic import Array
from autograd_core.backends.strided import StridedBackend
from autograd_core.compiler._graph import Ref, Value, significant
from autograd_core.compiler._refusal import Unreplayable
from autograd_core.compiler._transcript import Transcript, strided


class Storage:
    """The memory behind some arrays, and the value that it holds now."""

    __slots__ = ("in_backward", "original", "shared", "source", "value")

    def __init__(self, value: Value, in_backward: bool, source: int | None = None) -> None:
        self.value = self.original = value
        self.in_backward = in_backward
        self.source = source  # The number of the outside tensor that it belongs to.
        # The user's NumPy array, if this is one, and what it held when it was wrapped.
        self.shared: tuple[Array, bytes] | None = None


class _Located(NamedTuple):
    array: weakref.ref[Array]
    storage: Storage
    byte_offset: int


class Storages:
    """`sources` are the outside tensors that guards watch. Those that are touched become inputs."""

    def __init__(self, sources: Sequence[Tensor], transcript: Transcript) -> None:
        self.outside: list[Storage] = []
        self._transcript = transcript
        self._arrays = [tensor._array for tensor in sources]
        self._sources = {id(array): n for n, array in reversed(list(enumerate(self._arrays)))}
        self._located: dict[int, _Located] = {}  # By ids, which a dead array's heir may share.
        self._backups: dict[Storage, Array] = {}

    def find(self, array: Array) -> Storage | None:
        """Return the memory of an array that the call has already used or made."""
        located = self._located.get(id(array))
        return located.storage if located is not None and located.array() is array else None

    def locate(self, array: Array, backend: Backend) -> tuple[Storage, Ref]:
        """Return the memory that an array lies in, and the array as a view of what that holds."""
        backend, dtype = strided(backend), dtypes.from_numpy(array.dtype)
        if self.find(array) is None:
            self._admit(array, backend)
        _, storage, byte_offset = self._located[id(array)]
        if storage.shared and storage.shared[0].tobytes() != storage.shared[1]:
            raise Unreplayable("it changes a NumPy array after from_numpy(); fill it first")
        strides = significant(array.shape, backend.strides(array))
        offset = byte_offset // dtype.itemsize
        return storage, Ref(storage.value, array.shape, strides, offset, dtype)

    def ref(self, operand: Any, backend: Backend) -> Any:
        """Return a ref for a tensor or an array of this backend, and anything else as it is."""
        if is_tensor(operand):
            return self.locate(operand._array, operand._backend)[1]
        is_array = isinstance(operand, backend.xp.ndarray)
        return self.locate(operand, backend)[1] if is_array else operand

    def _admit(self, array: Array, backend: StridedBackend) -> None:
        if 0 in array.shape:  # Wherever it is from, any other empty array will do.
            self._transcript.add("empty", None, (), [self.add(array, backend).value], backend)
            return
        if id(array) not in self._sources:
            raise Unreplayable(
                f"it uses a tensor of shape {array.shape} that guards cannot reach; pass it as an "
                "argument, or keep it in a Module, a variable or a container"
            )
        self.outside.append(self.add_input(array, backend, self._sources[id(array)]))

    def add(self, array: Array, backend: StridedBackend, source: int | None = None) -> Storage:
        """Take an array for memory of its own."""
        value = Value(array.shape, backend.strides(array), dtypes.from_numpy(array.dtype), backend)
        if 0 in array.shape:
            value = Value.dense(array.shape, value.dtype, backend)
        storage = Storage(value, self._transcript.in_backward and source is None, source)
        self.add_view(array, storage, 0)
        return storage

    def add_view(self, array: Array, storage: Storage, byte_offset: int) -> None:
        self._located[id(array)] = _Located(weakref.ref(array), storage, byte_offset)

    def add_input(self, array: Array, backend: Backend, source: int | None = None) -> Storage:
        storage = self.add(array, strided(backend), source)
        self._transcript.add_input(storage.value)
        return storage

    def add_result(self, array: Array, backend: StridedBackend) -> tuple[Array, Value]:
        """Make a kernel's result a value. One that has gaps or is not new is copied first."""
        is_old = id(array) in self._sources or self.find(array) is not None
        if is_old or not layout.is_gapless(array.shape, backend.strides(array)):
            array = backend.cast(array, dtypes.from_numpy(array.dtype))
        return array, self.add(array, backend).value

    def arrays_made(self) -> list[weakref.ref[Array]]:
        return [
            array
            for array, storage, _ in self._located.values()
            if storage.source is None and storage.value.size
        ]

    def prepare_write(self, storage: Storage) -> None:
        """Refuse a write that a plan cannot repeat, and back outside memory up."""
        value = storage.original
        if storage.shared:
            raise Unreplayable("it writes to a NumPy array, through from_numpy()")
        if storage.in_backward != self._transcript.in_backward:
            raise Unreplayable("backward changes a tensor that it did not make")
        if storage.source is None or storage in self._backups:
            return
        if min(value.strides, default=0) < 0 or layout.may_overlap(value.shape, value.strides):
            raise Unreplayable("it writes to part of a tensor that is expanded or reversed")
        self._backups[storage] = value.backend.cast(self._array_of(storage), value.dtype)

    def is_backed_up(self, array: Array) -> bool:
        """Tell whether an array lies in outside memory that the call has written."""
        return self.find(array) in self._backups

    def restore(self) -> None:
        """Put back the outside memory that was written."""
        for storage, backup in self._backups.items():
            storage.value.backend.call("assign", self._array_of(storage), backup)
        self._backups.clear()

    def _array_of(self, storage: Storage) -> Array:
        assert storage.source is not None
        return self._arrays[storage.source]
