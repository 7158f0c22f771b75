"""The CUDA backend, which mends the places where CuPy differs from NumPy."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from autograd_core.backends import dtypes, settings
from autograd_core.backends.base import HostArray, quiet_context
from autograd_core.backends.cuda import availability
from autograd_core.backends.cuda.card import Card
from autograd_core.backends.devices import device
from autograd_core.backends.generic import Array, Kernel, indexing
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.strided import StridedBackend


class CudaBackend(StridedBackend):
    """One GPU, on CuPy's own kernels."""

    kernel_family = "cupy"

    def __init__(self, index: int) -> None:
        import cupy

        from autograd_core.backends.cuda import elementwise

        super().__init__(device("cuda", index), cupy)
        self._index = index
        self._quiet = quiet_context()
        self.scope = lambda: self
        self._current_index = cupy.cuda.runtime.getDevice
        with cupy.cuda.Device(index):
            self.card = self._new_card()
        self.kernels.update(
            argsort=lambda x, dim: cupy.argsort(x, axis=dim),  # Always stable.
            **{kernel.__name__: kernel for kernel in elementwise.KERNELS},
        )

    def _new_card(self) -> Card:
        return Card(self._index)

    def run(self, kernel: Kernel, /, *args: Any) -> Any:
        """Run a kernel with this GPU as CuPy's current device."""
        if availability.Process.inherited_driver:
            availability.refuse_inherited_driver()
        try:
            if self._current_index() == self._index:
                return self._quiet.copy().run(kernel, *args)
            with self.xp.cuda.Device(self._index):
                return self._quiet.copy().run(kernel, *args)
        except self.card.memory.exhausted as error:
            refusal = self.card.memory.explain(error)
        try:
            raise refusal
        finally:
            del refusal  # A cycle through this frame would keep the failed step's arrays alive.

    def from_host(self, array: HostArray) -> Array:
        return self.run(self.xp.asarray, np.asarray(array, order="C"))

    def to_host(self, array: Array) -> HostArray:
        host: HostArray = self.run(array.get)
        self.card.errors.poll()
        return host

    def synchronize(self) -> None:
        self.run(self.xp.cuda.runtime.deviceSynchronize)
        self.card.errors.poll()

    def name(self) -> str:
        return self.card.name

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def restride(self, array: Array, shape: Shape, byte_strides: Shape) -> Array:
        return self.xp.ndarray(shape, array.dtype, array.data, byte_strides)

    def view_at(
        self, array: Array, byte_offset: int, shape: Shape, byte_strides: Shape, dtype: Any
    ) -> Array:
        return self.xp.ndarray(shape, dtype, array.data + byte_offset, byte_strides)

    def owner_of(self, array: Array) -> int:
        return int(array.data.mem.ptr)

    def compute(self, name: str, *args: Any) -> Array:
        return self.run(super().compute, name, *args)

    def copy(self, array: Array, dtype: dtypes.dtype, order: Order = None) -> Array:
        pair = {array.dtype.name, dtype.name}
        if "bfloat16" in pair and not pair <= {"bfloat16", "float32"}:
            array = super().copy(array, dtypes.float32, order)  # CuPy lacks some direct casts.
        return super().copy(array, dtype, order)

    def scatter_add(self, array: Array, key: tuple[Any, ...], values: Array) -> None:
        if array.dtype.kind == "c":
            self.scatter_add(array.real, key, values.real)
            self.scatter_add(array.imag, key, values.imag)
        elif array.itemsize < 4:  # There are no atomics for these.
            wide = array.astype(np.int32 if array.dtype.kind in "biu" else np.float32)
            self.xp.add.at(wide, key, values.astype(wide.dtype))
            array[...] = wide.astype(array.dtype)
        else:
            self.xp.add.at(array, key, values)

    def _put(self, x: Array, index: Array, values: Array, dim: int, accumulate: bool) -> None:
        if not accumulate and index.size > 1:
            # Where an index repeats CuPy lets any value win, so give each repeat the last one.
            last = self.xp.zeros(x.shape[dim], np.int64)
            self.xp.maximum.at(last, index, self.xp.arange(index.size))
            values = indexing.take(self.xp, values, last[index], dim)
        super()._put(x, index, values, dim, accumulate)


@functools.cache
def _backend(index: int) -> CudaBackend:
    from autograd_core.backends.cuda.tuned import TunedBackend

    return (CudaBackend if settings.is_native_off() else TunedBackend)(index)


def open_backend(index: int | None) -> CudaBackend:
    if availability.Process.inherited_driver:
        availability.refuse_inherited_driver()
    problem = availability.problem()
    if problem is not None:
        raise RuntimeError(f"CUDA is not usable: {problem}. Or use device='cpu' or 'auto'.")
    import cupy

    count = availability.device_count()
    if index is not None and index >= count:
        raise RuntimeError(f"device: there is no cuda:{index}; use cuda:0 to cuda:{count - 1}.")
    return _backend(cupy.cuda.runtime.getDevice() if index is None else index)
