"""Device memory, which comes from CuPy's current allocator and is counted on the way."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeAlias

from autograd_core.backends.generic import Array

if TYPE_CHECKING:
    from autograd_core.backends.cuda.card import Card

Allocator: TypeAlias = Callable[[int], Any]

_ALLOCATION_FAILED = 2  # cudaErrorMemoryAllocation


class OutOfMemoryError(RuntimeError):
    """A GPU has too little memory for an array. The program may go on with smaller ones."""


class Memory:
    """The memory of one card. Its methods need that device to be current.

    CuPy's default pool counts its own bytes. Those of any other allocator are counted here, by a
    lease that ends when they are freed. Compiled plans on one stream take turns with one arena, so
    that its address stays fixed.
    """

    def __init__(self, card: Card) -> None:
        import cupy

        self._cuda, self._card = cupy.cuda, card
        self.allocate: Allocator = cupy.cuda.alloc
        self.exhausted: type[Exception] = cupy.cuda.memory.OutOfMemoryError
        self.idle_arenas: dict[Hashable, Array] = {}
        self._pool = cupy.get_default_memory_pool()
        self._pool_malloc, self._pooled_bytes = self._pool.malloc, self._pool.used_bytes
        self._pool_meter = _Meter(self._from_pool)
        self._leased = self._peak = self._peak_reserved = 0
        self._lease_lock = threading.RLock()  # The collector may end a lease at any moment.

    # Allocating

    def meter(self, allocator: Allocator) -> Allocator:
        """Return what stands in for an allocator while one of our ops runs."""
        if allocator == self._pool_malloc:
            return self._pool_meter
        return allocator if type(allocator) is _Meter else _Meter(self._on_lease, allocator)

    def _from_pool(self, nbytes: int) -> Any:
        try:
            memory = self._pool_malloc(nbytes)
        except self.exhausted:
            memory = self._try_again(self._pool_malloc, nbytes)
        allocated = self._pooled_bytes() + self._leased
        if allocated > self._peak:
            self._peak = allocated
        return memory

    def _on_lease(self, allocator: Allocator, nbytes: int) -> Any:
        pooled = self._pooled_bytes()
        try:
            memory = allocator(nbytes)
        except Exception as error:
            if not is_exhaustion(error):
                raise
            memory = self._try_again(allocator, nbytes)
        if self._pooled_bytes() < pooled + nbytes:  # Otherwise it draws on the default pool.
            memory = self._cuda.MemoryPointer(_lease_type()(self._count_leased, memory, nbytes), 0)
        self._peak = max(self._peak, self.allocated())
        return memory

    def _try_again(self, allocator: Allocator, nbytes: int) -> Any:
        self.release_idle()
        try:
            return allocator(nbytes)
        except Exception as error:
            if is_exhaustion(error):
                raise self.exhausted(nbytes, self.allocated()) from None
            raise

    def _count_leased(self, nbytes: int) -> None:
        with self._lease_lock:
            self._leased += nbytes

    def explain(self, error: Any) -> OutOfMemoryError:
        """Return our error for CuPy's."""
        free, total = self._cuda.runtime.memGetInfo()
        return OutOfMemoryError(
            f"CUDA out of memory: tried to allocate {_size(error._size)} on "
            f"cuda:{self._card.index}, which has {_size(free)} free of {_size(total)}; "
            f"{_size(self.allocated())} is allocated, of {_size(self.reserved())} reserved. "
            "Use a smaller batch, or amp.autocast."
        )

    # Releasing

    def release_idle(self) -> None:
        """Give back to the allocator what is only kept for speed."""
        self.idle_arenas.clear()
        self._card.in_flight.release_finished()

    def empty_cache(self) -> None:
        """Give back to the driver all that no array uses."""
        self.peak_reserved()
        self.release_idle()
        for pool in filter(None, [self._pool, self._other_pool()]):
            pool.free_all_blocks()

    # Statistics

    def allocated(self) -> int:
        return int(self._pooled_bytes()) + self._leased

    def reserved(self) -> int:
        other = self._other_pool()
        return int(
            self._pool.total_bytes() + max(self._leased, other.total_bytes() if other else 0)
        )

    def peak(self) -> int:
        self._peak = max(self._peak, self.allocated())  # Arrays made with CuPy share the pool.
        return self._peak

    def peak_reserved(self) -> int:
        """A pool only grows until it is emptied, so allocations need not keep this up to date."""
        self._peak_reserved = max(self._peak_reserved, self.reserved(), self.peak())
        return self._peak_reserved

    def reset_peak(self) -> None:
        self._peak, self._peak_reserved = self.allocated(), self.reserved()

    def _other_pool(self) -> Any:
        """Return the pool that the user has made the current allocator, if there is one."""
        allocator = self._cuda.get_allocator()
        if type(allocator) is _Meter:
            allocator = allocator.args[0] if allocator.args else None
        owner = getattr(allocator, "__self__", None)
        is_pool = isinstance(owner, self._cuda.MemoryPool | self._cuda.MemoryAsyncPool)
        return owner if is_pool and owner is not self._pool else None


class _Meter(functools.partial[Any]):
    """An allocator of ours. Its type tells an op that runs within another not to add a second."""


@functools.cache
def _lease_type() -> Any:
    import cupy

    class Lease(cupy.cuda.BaseMemory):  # type: ignore[misc]
        def __init__(self, count: Callable[[int], None], memory: Any, nbytes: int) -> None:
            self._count, self._memory = count, memory
            self.ptr, self.size, self.device_id = memory.ptr, nbytes, memory.device_id
            count(nbytes)

        def __del__(self) -> None:
            self._count(-self.size)

    return Lease


def is_exhaustion(error: Exception) -> bool:
    return isinstance(error, MemoryError) or getattr(error, "status", None) == _ALLOCATION_FAILED


class SpareArenas:
    """The idle arena of the current stream, as a stack of arenas of at least one size."""

    def __init__(self, card: Card, nbytes: int) -> None:
        self._key, self._idle, self._nbytes = card.stream_key, card.memory.idle_arenas, nbytes

    def pop(self) -> Array:
        arena = self._idle.pop(self._key(), None)
        if arena is None or arena.size < self._nbytes:
            del arena  # So that its memory can go into a larger one.
            raise IndexError("no arena is idle")
        return arena

    def append(self, arena: Array, /) -> None:
        self._idle[self._key()] = arena


def _size(nbytes: int) -> str:
    power = min(max(nbytes.bit_length() - 1, 0) // 10, 4)
    return f"{nbytes / 1024**power:.2f} {'KMGT'[power - 1]}iB" if power else f"{nbytes} bytes"
