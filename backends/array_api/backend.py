"""`ArrayApiBackend`, which plug-ins make or subclass."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from autograd_core.backends import dtypes, layout
from autograd_core.backends.array_api.aliases import Alias, on_aliases
from autograd_core.backends.array_api.namespace import AliasNamespace
from autograd_core.backends.array_api.trial import trial_of
from autograd_core.backends.base import Backend, HostArray
from autograd_core.backends.devices import device
from autograd_core.backends.generic import Array, Kernel, Namespace, reductions
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.trials import Trial

_LONGEST_PLAIN_SUM = 128
_DTYPES = [each for each in dtypes.BY_NAME.values() if not each.is_half]
# They make or write to views, which the library's own arrays know nothing of.
_FIXED_KERNELS = """
    accumulate assign diagonal expand imag index permute real strided unfold view
    view_as_complex view_as_real
"""


class ArrayApiBackend(Backend):
    """A device on any `namespace` that follows the Array API standard, 2024.12 or later.

    `kernels` replaces generic kernels by name. Each takes the library's arrays, which it must not
    change, and returns one. If the library works asynchronously, override `synchronize`.
    """

    def __init__(
        self, device: device, namespace: Namespace, *, kernels: Mapping[str, Kernel] | None = None
    ) -> None:
        _check_dtypes(namespace)
        super().__init__(device, AliasNamespace(namespace))
        self.kernel_family, self._library = device.type, namespace
        self.kernels.update(view_as_real=Alias.pairs, view_as_complex=Alias.paired)
        self.kernels["sum"] = functools.partial(_sum_in_double, self.xp)
        for name, kernel in (kernels or {}).items():
            self._replace(name, kernel)

    def _replace(self, name: str, kernel: Kernel) -> None:
        replaceable = sorted({*self.kernels} - {*_FIXED_KERNELS.split()})
        if name not in replaceable:
            raise ValueError(
                f"ArrayApiBackend: no kernel {name!r} can be replaced; choose from "
                f"{', '.join(replaceable)}."
            )
        pure = self.kernels[name] = on_aliases(self._library, kernel)
        if name == "put":  # The only one that the ops expect to work in place.
            self.kernels[name] = lambda x, *args: x.write(pure(x, *args).read())

    def array_dtype(self, dtype: dtypes.dtype) -> Any:
        if dtype.is_half:
            raise TypeError(
                f"device {self.device} has no {dtype.name}, which the Array API standard lacks; "
                "use float32."
            )
        return getattr(self._library, dtype.name)

    # Storages share the library's arrays freely, so nobody else may get at their memory.

    def from_host(self, array: HostArray) -> Array:
        dtype = self.array_dtype(dtypes.from_numpy(array.dtype))
        return self.xp.asarray(np.array(array, order="C"), dtype=dtype)

    def to_host(self, array: Array) -> HostArray:
        return np.array(np.from_dlpack(array.read(), device="cpu"))

    def exported(self, array: Array) -> Array:
        copy = self._library.asarray(array.read(), copy=True)
        return self._library.broadcast_to(copy, copy.shape)  # Read-only, if the library has that.

    def trial(self) -> Trial:
        return trial_of(self)

    # Layout

    def strides(self, array: Alias) -> Shape:
        return array.strides

    def is_contiguous(self, array: Alias) -> bool:
        return array.place.c_contiguous

    def is_writable(self, array: Alias) -> bool:
        return not layout.may_overlap(array.shape, array.strides)

    def can_view(self, array: Alias, shape: Shape) -> bool:
        return array.can_view(shape)

    def has_pairs(self, array: Alias) -> bool:
        *steps, last = array.strides
        moves = [step for step, size in zip(steps, array.shape, strict=False) if size > 1]
        return 0 in array.shape or (last == 1 and math.gcd(array.place.offset, *moves) % 2 == 0)

    def restride(self, array: Alias, shape: Shape, strides: Shape) -> Alias:
        return array.at(array.place.restrided(shape, strides))

    def position(self, array: Alias) -> int:
        return self.allocation_start(array) + array.place.offset * self._dtype_of(array).itemsize

    def allocation_start(self, array: Alias) -> int:
        return id(array.storage) << 64  # Far enough from any other's.

    def view_in_allocation(
        self, array: Alias, byte_offset: int, shape: Shape, byte_strides: Shape, dtype: Any
    ) -> Alias:
        own = self._dtype_of(array)
        if own.numpy != dtype:
            raise RuntimeError(
                f"view: device {self.device} cannot see the bytes of {own.name} as {dtype}, which "
                "the Array API standard does not allow for; use .cpu() first."
            )
        strides = tuple([step // own.itemsize for step in byte_strides])
        return array.at(array.place.restrided(shape, strides, byte_offset // own.itemsize))

    def _dtype_of(self, array: Alias) -> dtypes.dtype:
        return next(each for each in _DTYPES if self.array_dtype(each) == array.dtype)

    # Kernels

    def compute(self, name: str, *args: Any) -> Array:
        return Alias.of(self._library, self.call(name, *args).read())

    def copy(self, array: Array, dtype: dtypes.dtype, order: Order = None) -> Array:
        library, wanted = self._library, self.array_dtype(dtype)

        def converted(values: Array) -> Array:
            is_float = library.isdtype(values.dtype, "real floating")
            if is_float and dtype.kind is dtypes.Kind.INTEGER and not dtype.is_signed:
                # Negative numbers wrap round, where some libraries would give 0.
                wrapped = library.astype(library.astype(values, library.int64), wanted)
                is_huge = values >= 2.0**63
                return library.where(is_huge, library.astype(values, wanted), wrapped)
            return library.astype(values, wanted, copy=False)

        return Alias.of(library, self.scope().run(converted, array.read()), order)

    def map(self, name: str, code: str | None, dtype: dtypes.dtype, *operands: Any) -> Array:
        typed = self._typed(operands, dtype)
        result = self.call(name, *typed).read()
        shape = tuple(result.shape)
        strides = [self.xp.broadcast_to(each, shape).strides for each in typed]
        return Alias.of(self._library, result, layout.result_order(shape, strides))


def _sum_in_double(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    """A library may add one by one, which in float32 is off by 1% after a million terms."""
    is_single = x.dtype in (xp.float32, xp.complex64)
    if not is_single or math.prod([x.shape[dim] for dim in dims]) <= _LONGEST_PLAIN_SUM:
        return reductions.sum(xp, x, dims, keepdim)
    wide = xp.astype(x, xp.result_type(x.dtype, xp.float64))
    return xp.astype(reductions.sum(xp, wide, dims, keepdim), x.dtype)


def _check_dtypes(library: Namespace) -> None:
    """Refuse a library that would narrow a dtype unasked, as JAX does until it is told not to."""

    def is_kept(name: str) -> bool:
        dtype = getattr(library, name, None)
        return dtype is not None and library.zeros((), dtype=dtype).dtype == dtype

    with warnings.catch_warnings(action="ignore"):
        lacking = [each.name for each in _DTYPES if not is_kept(each.name)]
    if lacking:
        raise TypeError(
            f"ArrayApiBackend: the namespace makes no arrays of {', '.join(lacking)}; it must have "
            "every dtype of the Array API standard."
        )
