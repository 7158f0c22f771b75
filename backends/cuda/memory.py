"""Device memory, which comes from CuPy's current allocator."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from autograd_core.backends.generic import Array

if TYPE_CHECKING:
    from autograd_core.backends.cuda.card import Card


class OutOfMemoryError(RuntimeError):
    """A GPU has too little memory for an array. The program may go on with smaller ones."""


class Memory:
    """Compiled plans on one stream take turns with one arena, so that its address stays fixed."""

    def __init__(self, card: Card) -> None:
        import cupy

        self._cuda, self._card = cupy.cuda, card
        self.exhausted: type[Exception] = cupy.cuda.memory.OutOfMemoryError
        self.idle_arenas: dict[Hashable, Array] = {}

    def allocate(self, nbytes: int) -> Any:
        try:
            return self._cuda.alloc(nbytes)
        except self.exhausted:
            self.release_idle()
        return self._cuda.alloc(nbytes)

    def release_idle(self) -> None:
        """Give back what is only kept for speed."""
        self.idle_arenas.clear()

    def explain(self, error: Any) -> OutOfMemoryError:
        """Return our error for CuPy's."""
        self.release_idle()
        free, total = self._cuda.runtime.memGetInfo()
        return OutOfMemoryError(
            f"CUDA out of memory: tried to allocate {_size(error._size)} on "
            f"cuda:{self._card.index}, which has {_size(free)} free of {_size(total)}; this "
            f"process holds {_size(error._total)}. Use a smaller batch, or amp.autocast."
        )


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
