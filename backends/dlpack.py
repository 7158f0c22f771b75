"""Sharing memory with other libraries by the DLPack protocol."""

from __future__ import annotations

from typing import Any

from autograd_core.backends.base import Backend
from autograd_core.backends.devices import backend_for
from autograd_core.backends.generic import Array

# By DLPack's numbers. 3 is pinned host memory, and 13 is CUDA's managed memory.
_DEVICES = {1: "cpu", 2: "cuda:{}", 3: "cpu", 13: "cuda:{}"}


def export_array(backend: Backend, array: Array, options: dict[str, Any]) -> Any:
    """Return a capsule. Waiting first raises any error that the device has recorded."""
    backend.synchronize()
    return backend.scope().run(lambda: array.__dlpack__(**options))


def import_array(source: Any) -> tuple[Backend, Array]:
    """Return an array on the memory of another library's, and the backend that it belongs to."""
    kind, index = source.__dlpack_device__()
    if kind not in _DEVICES:
        raise BufferError(
            f"from_dlpack: device type {kind!r} is not supported; move the data to the CPU first."
        )
    backend = backend_for(_DEVICES[kind].format(index))
    return backend, backend.scope().run(backend.xp.from_dlpack, source)
