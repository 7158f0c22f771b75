"""The ways in which an Array's values leave the library. None loses a gradient silently."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core._face import Face
from autograd_core.autograd._shield import rescue_saved
from autograd_core.backends import dtypes
from autograd_core.backends.base import HostArray
from autograd_core.ops import exchange
from autograd_core.ops._layout import underlying
from autograd_core.ops.conversion import host_values, is_differentiated


class Exits(Face):
    """The methods of `Array` that give numbers, text or another library's array."""

    __slots__ = ()

    def _plain(self, op: str) -> HostArray:
        if is_differentiated(self._tensor):
            raise RuntimeError(
                f"{op}: the value requires grad, which a Python number would lose. Write np.sin "
                "for math.sin, and assign only into arrays made by np.zeros_like(x) or "
                "np.zeros(n, like=x). If no gradient is wanted, detach() it first."
            )
        return host_values(self._tensor)

    def item(self, *position: Any) -> Any:
        """Return one element as a Python number. Refused if that would lose a gradient."""
        return self._plain("item").item(*position)

    def tolist(self) -> Any:
        """Return the elements as nested lists. Refused if that would lose a gradient."""
        return self._plain("tolist").tolist()

    def tobytes(self, order: Any = "C") -> bytes:
        """Return a copy of the elements' bytes. Refused if that would lose a gradient."""
        return self._plain("tobytes").tobytes(order)

    def __float__(self) -> float:
        return float(self._plain("float"))

    def __complex__(self) -> complex:
        return complex(self._plain("complex"))

    def __int__(self) -> int:
        return int(host_values(self._tensor))

    def __index__(self) -> int:
        if self._tensor.ndim or self._tensor.dtype.kind is not dtypes.Kind.INTEGER:
            raise TypeError("Only a 0-d integer array can be converted to an index.")
        return int(self)

    def __bool__(self) -> bool:
        return bool(host_values(self._tensor))

    def __floor__(self) -> int:
        return math.floor(host_values(self._tensor))

    def __ceil__(self) -> int:
        return math.ceil(host_values(self._tensor))

    __trunc__ = __int__

    def __hash__(self) -> int:
        if not self._is_scalar:
            raise TypeError("An Array is unhashable, unless it is one element, as x[0] is.")
        return hash(self._plain("hash").item())

    def __reduce_ex__(self, protocol: Any) -> Any:
        if is_differentiated(self._tensor):
            raise RuntimeError(
                "pickle: the value requires grad, which a file or another process would lose. "
                "If no gradient is wanted, detach() it first."
            )
        return super().__reduce_ex__(protocol)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        array = exchange.as_host_array(self._tensor, dtype, copy)
        if not copy:
            rescue_saved(self._tensor)  # The tape would not see a write through that array.
        return array

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        options = {"max_version": max_version, "dl_device": dl_device, "copy": copy}
        return exchange.to_dlpack(self._tensor, stream=stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return exchange.dlpack_device(self._tensor)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return exchange.cuda_array_interface(self._tensor)

    def _shown(self) -> HostArray:
        """Return the values to print. Inside `vmap` they are those of the whole batch."""
        return host_values(underlying(self._tensor))

    def __repr__(self) -> str:
        place = "" if self._tensor.is_cpu else f", device='{self._tensor.device}'"
        return f"A{np.array_repr(self._shown())[1:-1]}{place})"

    def __str__(self) -> str:
        return str(self._shown())

    def __format__(self, spec: str) -> str:
        return format(self._shown(), spec)
