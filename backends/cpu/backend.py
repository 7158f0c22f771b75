"""The CPU backend."""

from __future__ import annotations

import functools
import sys
from typing import Any

import numpy as np

from autograd_core.backends import dtypes, settings
from autograd_core.backends.base import Allocation, HostArray
from autograd_core.backends.cpu import lapack
from autograd_core.backends.cpu.fourier import FOURIER
from autograd_core.backends.cpu.fused import FUSED
from autograd_core.backends.cpu.sorting import stable_order
from autograd_core.backends.cpu.summation import blocked_sum
from autograd_core.backends.devices import device
from autograd_core.backends.generic import Array, scans, sorting, special
from autograd_core.backends.generic.indexing import along
from autograd_core.backends.layout import Shape
from autograd_core.backends.strided import StridedBackend

_ndarray = np.ndarray
# Kernels that are not ufuncs, and so need their numbers typed.
_NEED_TYPED_NUMBERS = frozenset({"pow", "floor_divide", "remainder", "fmod", "complex"})


class NumPyBackend(StridedBackend):
    """The CPU on NumPy alone."""

    kernel_family = "numpy"

    def __init__(self, device: device) -> None:
        super().__init__(device, np)
        self.smallest_generated = sys.maxsize  # The size from which `map_code` may pay.
        self.kernels.update(special.HOST_KERNELS)
        self.kernels.update(sum=blocked_sum, expand=self._expand, full=_full, take=_take)
        self.kernels.update(put_extreme=_put_extreme, nonzero=_nonzero)
        self.kernels.update(running_max=np.maximum.accumulate, logcumsumexp=_logcumsumexp)
        self.kernels.update(argsort=functools.partial(sorting.argsort, np, order=stable_order))
        self.kernels |= FOURIER
        self.kernels |= {kernel.__name__: kernel for kernel in lapack.KERNELS}
        self.fused |= FUSED

    def from_host(self, array: HostArray) -> Array:
        return array

    def to_host(self, array: Array) -> HostArray:
        host: HostArray = array
        return host

    def could_be_copy_of(self, original: Array, array: Array) -> bool:
        is_plain = original.flags.c_contiguous and array.flags.c_contiguous
        return is_plain or super().could_be_copy_of(original, array)

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def restride(self, array: Array, shape: Shape, byte_strides: Shape) -> Array:
        if array.flags.c_contiguous and array.size:
            return _ndarray(shape, array.dtype, array.reshape(-1).view(np.uint8), 0, byte_strides)
        # The array interface cannot describe bfloat16.
        raw = array.view(f"V{array.itemsize}")
        return np.lib.stride_tricks.as_strided(raw, shape, byte_strides).view(array.dtype)

    def view_at(
        self, array: Array, byte_offset: int, shape: Shape, byte_strides: Shape, dtype: Any
    ) -> Array:
        if array.flags.c_contiguous and array.dtype.isbuiltin == 1:
            return _ndarray(shape, dtype, array, byte_offset, byte_strides)
        return self.view_in_allocation(array, byte_offset, shape, byte_strides, dtype)

    def view_in_allocation(
        self, array: Array, byte_offset: int, shape: Shape, byte_strides: Shape, dtype: Any
    ) -> Array:
        raw = _Memory(array, byte_offset, shape, byte_strides, dtype.itemsize)
        return np.asarray(raw).view(dtype)

    def allocation_start(self, array: Array) -> int:
        return np.lib.array_utils.byte_bounds(_whole_of(array))[0]

    def allocation_of(self, array: Array) -> Allocation:
        whole = _whole_of(array)
        return Allocation(id(whole), whole.nbytes, whole)

    def owner_of(self, array: Array) -> int:
        while (base := getattr(array, "base", None)) is not None:
            array = base
        return id(array) if isinstance(array, _ndarray) else 0  # 0 is all foreign memory.

    def map(self, name: str, code: str | None, dtype: dtypes.dtype, *operands: Any) -> Array:
        for operand in operands:
            if type(operand) is _ndarray:
                if operand.size >= self.smallest_generated and code and dtype is dtypes.float32:
                    result, code = self.map_code(code, *operands), None
                    if result is not None:
                        return result
                if operand.ndim > 1 and not operand.flags.c_contiguous:
                    break
            elif name in _NEED_TYPED_NUMBERS:
                break
        else:
            result = self.scope().run(self.kernels[name], *operands)
            return result if type(result) is _ndarray else np.asarray(result)
        return super().map(name, code, dtype, *operands)

    def map_pair(self, name: str, code: str | None, dtype: dtypes.dtype, x: Array, y: Any) -> Array:
        if (
            type(y) is _ndarray
            and x.size < self.smallest_generated > y.size
            and (x.ndim < 2 or x.flags.c_contiguous)
            and (y.ndim < 2 or y.flags.c_contiguous)
        ):
            result = self.scope().run(self.kernels[name], x, y)
            return result if type(result) is _ndarray else np.asarray(result)
        return self.map(name, code, dtype, x, y)

    def try_adding_into(self, target: Array, source: Array) -> bool:
        if target.size < self.smallest_generated and target.flags.c_contiguous:
            self.scope().run(np.add, target, source, target)
            return True
        return super().try_adding_into(target, source)

    def would_fuse(self, array: Array) -> bool:
        return array.size >= self.smallest_generated  # type: ignore[no-any-return]

    def _expand(self, x: Array, shape: Shape) -> Array:
        """Broadcast without losing the right to write, which `np.broadcast_to` takes away."""
        kept = [step if size > 1 else 0 for step, size in zip(x.strides, x.shape, strict=True)]
        return self.restride(x, shape, (*[0] * (len(shape) - x.ndim), *kept))


class _Memory:
    """Describes a view to NumPy, and keeps its memory alive."""

    def __init__(self, base: Array, offset: int, shape: Shape, strides: Shape, size: int) -> None:
        self.base = base
        self.__array_interface__ = {
            "version": 3,
            "data": (base.ctypes.data + offset, not base.flags.writeable),
            "typestr": f"|V{size}",
            "shape": shape,
            "strides": strides,
        }


def _whole_of(array: Array) -> Array:
    whole = array
    while (array := getattr(array, "base", None)) is not None:
        whole = array if isinstance(array, _ndarray) else whole
    return whole


def _full(shape: Shape, value: complex, dtype: Any) -> Array:
    out = np.empty(shape, dtype)  # `np.full` takes three times as long on a small array.
    out[...] = value
    return out


def _logcumsumexp(x: Array, dim: int) -> Array:
    if x.dtype.kind == "c":
        return scans.logcumsumexp(np, x, dim)
    return np.logaddexp.accumulate(x, dim, np.float64).astype(x.dtype, copy=False)


def _take(x: Array, index: Array, dim: int) -> Array:
    if x.flags.c_contiguous:
        return x.take(index, dim)
    return x[(..., index, *[slice(None)] * (-1 - dim))]  # `take` would first copy all of x.


def _nonzero(mask: Array) -> Array:
    return mask.nonzero()[0][:, None] if mask.ndim == 1 else np.stack(mask.nonzero(), 1)


def _put_extreme(x: Array, index: Array, values: Array, dim: int, largest: bool, _: bool) -> Array:
    out = x.copy()
    key = index if x.ndim == 1 else along(x.ndim, dim, index)  # A bare index takes a faster loop.
    (np.maximum if largest else np.minimum).at(out, key, values)
    return out


@functools.cache
def _backend() -> NumPyBackend:
    from autograd_core.backends.cpu.native import backend

    return (NumPyBackend if settings.is_native_off() else backend.NativeBackend)(device("cpu"))


def open_backend(index: int | None) -> NumPyBackend:
    return _backend()
