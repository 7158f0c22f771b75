"""The CUDA backend, which mends the places where CuPy differs from NumPy."""

from __future__ import annotations

import functools
import os
from typing import Any

import numpy as np

from autograd_core.backends import dtypes, settings
from autograd_core.backends.base import Allocation, Backend, HostArray, Mark, quiet_context
from autograd_core.backends.cuda import availability, pinned
from autograd_core.backends.cuda.card import Card
from autograd_core.backends.cuda.marks import EventMark
from autograd_core.backends.devices import device
from autograd_core.backends.generic import Array, Kernel, indexing, sorting, special
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.strided import StridedBackend


class CudaBackend(StridedBackend):
    """One GPU, on CuPy's own kernels."""

    kernel_family = "cupy"

    def __init__(self, index: int) -> None:
        import cupy

        from autograd_core.backends.cuda import elementwise, linalg
        from autograd_core.backends.cuda.transfers import Transfers

        super().__init__(device("cuda", index), cupy)
        self._index = index
        self._quiet = quiet_context()
        self.scope = lambda: self
        self._current_index = cupy.cuda.runtime.getDevice
        # The parts of `using_allocator`, which as a generator is too slow to enter for each op.
        self._get_allocator = cupy.cuda.get_allocator
        self._get_own_allocator = cupy.cuda.memory._get_thread_local_allocator
        self._set_own_allocator = cupy.cuda.memory._set_thread_local_allocator
        with cupy.cuda.Device(index):
            self.card = self._new_card()
            self.transfers = Transfers(self.card)
        self.kernels.update(special.kernels_of(cupy, "cupyx.scipy.special"))
        self.kernels.update(
            argsort=functools.partial(sorting.argsort, cupy, order=cupy.argsort),  # Always stable.
            put_extreme=self._put_extreme,
            **{kernel.__name__: kernel for kernel in elementwise.KERNELS},
            **linalg.KERNELS,
        )

    def _new_card(self) -> Card:
        return Card(self._index)

    def run(self, kernel: Kernel, /, *args: Any) -> Any:
        """Run a kernel with this GPU as CuPy's current device, and its allocations counted."""
        if availability.Process.inherited_driver:
            availability.refuse_inherited_driver()
        allocator = self._get_own_allocator()
        try:
            self._set_own_allocator(self.card.memory.meter(self._get_allocator()))
            if self._current_index() == self._index:
                return self._quiet.copy().run(kernel, *args)
            with self.xp.cuda.Device(self._index):
                return self._quiet.copy().run(kernel, *args)
        except self.card.memory.exhausted as error:
            with self.xp.cuda.Device(self._index):
                refusal = self.card.memory.explain(error)
        finally:
            self._set_own_allocator(allocator)
        try:
            raise refusal
        finally:
            del refusal  # A cycle through this frame would keep the failed step's arrays alive.

    def from_host(self, array: HostArray) -> Array:
        return self._uploaded(array, non_blocking=False)

    def to_host(self, array: Array) -> HostArray:
        host = np.empty(array.shape, array.dtype)
        self._send(host, array, non_blocking=False)
        return host

    def transfer(self, array: Array, target: Backend, non_blocking: bool) -> Array | None:
        if target is self:
            return self._uploaded(array, non_blocking) if type(array) is np.ndarray else None
        if isinstance(target, CudaBackend):
            out = target.run(self.xp.empty, array.shape, array.dtype)
        elif target.xp is np:
            make: Any = pinned.empty if non_blocking else np.empty
            out = self.run(make, array.shape, array.dtype)
        else:
            return None
        self._send(out, array, non_blocking)
        return out

    def transfer_into(self, out: Array, array: Array, non_blocking: bool) -> bool:
        if type(array) is np.ndarray:
            self.run(self.transfers.upload, out, array, non_blocking)
        elif type(array) is self.xp.ndarray and type(out) in (np.ndarray, self.xp.ndarray):
            self._send(out, array, non_blocking)
        else:
            return False
        return True

    def _send(self, out: Array, array: Array, non_blocking: bool) -> None:
        if not array.flags.c_contiguous:
            array = self.copy(array, dtypes.from_numpy(array.dtype))
        if type(out) is np.ndarray:
            self.run(self.transfers.download, out, array, non_blocking)
        else:
            self.run(self.transfers.send_to_peer, out, array)

    def _uploaded(self, host: HostArray, non_blocking: bool) -> Array:
        out = self.run(self.xp.empty, host.shape, host.dtype)
        self.run(self.transfers.upload, out, host, non_blocking)
        return out

    def share_with_stream(self, array: Array, stream: Any) -> None:
        self.run(self.card.in_flight.share, array.data.mem, stream)

    def make_current(self) -> None:
        self.xp.cuda.Device(self._index).use()

    @property
    def default_stream(self) -> Any:
        is_per_thread = int(os.environ.get("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM") or 0)
        return self.xp.cuda.Stream.ptds if is_per_thread else self.xp.cuda.Stream.null

    def synchronize(self) -> None:
        self.run(self.card.synchronize)
        self.card.errors.poll()

    def mark(self) -> Mark | None:
        mark: Mark | None = self.run(
            lambda: None if self.card.is_capturing() else EventMark(self.xp)
        )
        return mark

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

    def allocation_start(self, array: Array) -> int:
        return int(array.data.mem.ptr)

    def allocation_of(self, array: Array) -> Allocation:
        memory = array.data.mem
        return Allocation(memory.ptr, memory.size, array if array.base is None else array.base)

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

    def _put_extreme(
        self, x: Array, index: Array, values: Array, dim: int, largest: bool, _: bool
    ) -> Array:
        # CuPy's atomics pass over NaN and round float64 to float32, so compare integers instead.
        xp, keys = self.xp, np.dtype(np.int64 if x.itemsize == 8 else np.int32)
        limits = xp.iinfo(keys)

        def mirrored(bits: Array) -> Array:
            """Turn the bits of floats into integers of the same order, or those back."""
            return xp.where(bits < 0, bits ^ limits.max, bits)

        def ordered(a: Array) -> Array:
            if a.dtype.kind != "f":
                return a.astype(a.dtype if a.itemsize >= 4 else keys, order="C")
            nan = keys.type(limits.max if largest else limits.min)
            return xp.where(a != a, nan, mirrored(a.view(keys)))

        out, key = ordered(x), indexing.along(x.ndim, dim, index)
        if values.size:
            (xp.maximum if largest else xp.minimum).at(out, key, ordered(values))
        return mirrored(out).view(x.dtype) if x.dtype.kind == "f" else out.astype(x.dtype)


_opened: dict[int, CudaBackend] = {}


def opened_backends() -> list[CudaBackend]:
    return list(_opened.values())


def _backend(index: int) -> CudaBackend:
    if index not in _opened:
        from autograd_core.backends.cuda.tuned import TunedBackend

        _opened[index] = (CudaBackend if settings.is_native_off() else TunedBackend)(index)
    return _opened[index]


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
