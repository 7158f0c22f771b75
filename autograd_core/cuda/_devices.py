"""Finding, choosing and describing GPUs."""

from __future__ import annotations

from typing import NamedTuple

from autograd_core.backends.cuda import availability
from autograd_core.backends.cuda.backend import CudaBackend
from autograd_core.backends.devices import DeviceLike, backend_for


def gpu(op: str, device: DeviceLike | None) -> CudaBackend:
    """Return the backend of a GPU, by default the current one."""
    backend = backend_for("cuda" if device is None else device)
    if not isinstance(backend, CudaBackend):
        raise ValueError(f"cuda.{op}: expected a CUDA device, but got {backend.device}.")
    return backend


def is_available() -> bool:
    """Tell whether CUDA works. `autograd-core info` says why, if it does not."""
    return availability.problem() is None


def init() -> None:
    """Start CUDA now, rather than on first use."""
    gpu("init", None)


def is_initialized() -> bool:
    """Tell whether this process has started CUDA."""
    return availability.is_started()


def current_device() -> int:
    """Return the index of the GPU that `"cuda"` means in this thread. It is CuPy's current one."""
    return gpu("current_device", None).card.index


def _is_negative(device: DeviceLike | None) -> bool:
    return isinstance(device, int) and device < 0


def set_device(device: DeviceLike) -> None:
    """Choose the GPU that `"cuda"` means in this thread. A negative index changes nothing."""
    if not _is_negative(device):
        gpu("set_device", device).make_current()


class device:
    """Like `set_device`, inside a `with` block."""

    def __init__(self, device: DeviceLike | None) -> None:
        self._device = None
        if device is not None and not _is_negative(device):
            backend = gpu("device", device)
            self._device = backend.xp.cuda.Device(backend.card.index)

    def __enter__(self) -> None:
        if self._device is not None:
            self._device.__enter__()

    def __exit__(self, *_: object) -> None:
        if self._device is not None:
            self._device.__exit__()


class DeviceProperties(NamedTuple):
    """What a GPU is. Sizes are in bytes."""

    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    max_threads_per_multi_processor: int
    warp_size: int


def get_device_properties(device: DeviceLike | None = None) -> DeviceProperties:
    """Return a GPU's name, compute capability and sizes."""
    backend = gpu("get_device_properties", device)
    found = backend.xp.cuda.runtime.getDeviceProperties(backend.card.index)
    keys = "major minor totalGlobalMem multiProcessorCount maxThreadsPerMultiProcessor warpSize"
    return DeviceProperties(backend.name(), *[found[key] for key in keys.split()])


def get_device_name(device: DeviceLike | None = None) -> str:
    """Return a GPU's product name."""
    return gpu("get_device_name", device).name()


def get_device_capability(device: DeviceLike | None = None) -> tuple[int, int]:
    """Return a GPU's compute capability, such as (9, 0) for an H100."""
    return divmod(gpu("get_device_capability", device).card.architecture, 10)


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Tell whether the current GPU takes bfloat16. Before capability 8.0 that is by conversion."""
    return is_available() and (including_emulation or get_device_capability() >= (8, 0))


def synchronize(device: DeviceLike | None = None) -> None:
    """Wait for all work on a GPU."""
    gpu("synchronize", device).synchronize()
