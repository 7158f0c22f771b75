"""CUDA devices. CuPy is imported only when one of these is called."""

from __future__ import annotations

from autograd_core._generator import manual_seed as _seed_every_device
from autograd_core.backends.cuda import availability
from autograd_core.backends.cuda.availability import device_count
from autograd_core.backends.cuda.backend import CudaBackend
from autograd_core.backends.devices import DeviceLike, backend_for
from autograd_core.cuda import amp

__all__ = [
    "amp",
    "current_device",
    "device_count",
    "get_device_name",
    "is_available",
    "manual_seed",
    "manual_seed_all",
    "synchronize",
]


def _gpu(device: DeviceLike | None) -> CudaBackend:
    backend = backend_for("cuda" if device is None else device)
    if not isinstance(backend, CudaBackend):
        raise ValueError(f"cuda: expected a CUDA device, but got {backend.device}.")
    return backend


def is_available() -> bool:
    """Tell whether CUDA works. `autograd-core info` says why, if it does not."""
    return availability.problem() is None


def current_device() -> int:
    """Return the index of the GPU that `"cuda"` means."""
    return _gpu(None).device.index or 0


def get_device_name(device: DeviceLike | None = None) -> str:
    """Return a GPU's product name."""
    return _gpu(device).name()


def synchronize(device: DeviceLike | None = None) -> None:
    """Wait for all work on a GPU."""
    _gpu(device).synchronize()


def manual_seed(seed: int) -> None:
    """Seed the default generator, which the CPU and every GPU share."""
    _seed_every_device(seed)


manual_seed_all = manual_seed
