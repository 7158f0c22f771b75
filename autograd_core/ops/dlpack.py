"""Exchanging tensors with other libraries, without copies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autograd_core._state import is_tensor, refuse_replay, wrap
from autograd_core.backends import dtypes
from autograd_core.backends.devices import DeviceLike, backend_for
from autograd_core.backends.dlpack import export_array, import_array

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_SHARES = "it shares memory with another library by DLPack"


def _check_detached(op: str, x: Tensor) -> None:
    if x.requires_grad:
        raise BufferError(
            f"{op}: the tensor requires grad, which shared memory would lose. "
            "Use tensor.detach() instead."
        )


def export(self: Tensor, *, stream: Any = None, **options: Any) -> Any:
    """Return a DLPack capsule of the tensor's memory."""
    _check_detached("__dlpack__", self)
    refuse_replay(_SHARES)
    if min(self.stride(), default=0) < 0:  # PyTorch, for one, would abort the process.
        raise BufferError("__dlpack__: the tensor has a negative stride; use .contiguous() first.")
    return export_array(self._backend, self._array, {"stream": stream, **options})


def device_of(self: Tensor) -> tuple[int, int]:
    """Return DLPack's number for the type of device, and the device's index."""
    kind, index = self._array.__dlpack_device__()
    return kind, index


def from_dlpack(
    ext_tensor: Any, *, device: DeviceLike | None = None, copy: bool | None = None
) -> Tensor:
    """Return a tensor that shares the memory of any array with a `__dlpack__` method."""
    if is_tensor(ext_tensor):
        _check_detached("from_dlpack", ext_tensor)
        shared = ext_tensor.detach()
    elif hasattr(ext_tensor, "__dlpack__"):
        refuse_replay(_SHARES)
        backend, array = import_array(ext_tensor)
        shared = wrap(array, dtypes.from_numpy(array.dtype), backend)
    else:
        raise TypeError(
            f"from_dlpack: a {type(ext_tensor).__name__} has no __dlpack__ method; pass the array "
            "itself, not a capsule, or use tensor()."
        )
    if copy is False and device is not None and backend_for(device) is not shared._backend:
        raise ValueError(
            f"from_dlpack: copy=False, but the data is on {shared.device}, not {device}."
        )
    return shared.to(device, copy=bool(copy))
