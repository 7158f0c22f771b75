"""How much device memory is in use. Counts are in bytes, and are 0 before CUDA has started."""

from __future__ import annotations

from collections.abc import Callable

from autograd_core._state import refuse_replay
from autograd_core.backends.cuda import availability
from autograd_core.backends.cuda.backend import opened_backends
from autograd_core.backends.cuda.memory import Memory
from autograd_core.backends.devices import DeviceLike
from autograd_core.cuda._devices import gpu

_UNREPLAYABLE = "it uses the GPU's memory statistics"


def _ask(op: str, device: DeviceLike | None, question: Callable[[Memory], int | None]) -> int:
    refuse_replay(_UNREPLAYABLE)
    if not availability.is_started():
        return 0
    backend = gpu(op, device)
    return backend.run(question, backend.card.memory) or 0


def memory_allocated(device: DeviceLike | None = None) -> int:
    """Return what tensors hold, with the workspaces of cuBLAS and of compiled functions."""
    return _ask("memory_allocated", device, Memory.allocated)


def max_memory_allocated(device: DeviceLike | None = None) -> int:
    """Return the peak of `memory_allocated`, counting the temporaries inside ops."""
    return _ask("max_memory_allocated", device, Memory.peak)


def memory_reserved(device: DeviceLike | None = None) -> int:
    """Return what is allocated, and what the pool keeps for reuse."""
    return _ask("memory_reserved", device, Memory.reserved)


def max_memory_reserved(device: DeviceLike | None = None) -> int:
    """Return the peak of `memory_reserved`."""
    return _ask("max_memory_reserved", device, Memory.peak_reserved)


def reset_peak_memory_stats(device: DeviceLike | None = None) -> None:
    """Restart both peaks from what is allocated and reserved now."""
    _ask("reset_peak_memory_stats", device, Memory.reset_peak)


def mem_get_info(device: DeviceLike | None = None) -> tuple[int, int]:
    """Return a GPU's free and total memory as the driver sees them, over all processes."""
    refuse_replay(_UNREPLAYABLE)
    backend = gpu("mem_get_info", device)
    free, total = backend.run(backend.xp.cuda.runtime.memGetInfo)
    return free, total


def empty_cache() -> None:
    """Give the driver back the memory that is kept for reuse, on every GPU in use."""
    if availability.is_started():
        for backend in opened_backends():
            backend.run(backend.card.memory.empty_cache)
