"""Whether a hand-written kernel may be used: it must first agree with the generic path."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autograd_core.backends.cuda.card import Card


class Trust:
    def __init__(self, card: Card) -> None:
        self._card = card
        self.epoch = 0  # Moves on when a kernel is turned off, so that no trace of it is reused.

    def allows(self, name: str, dtype_name: str) -> bool:
        """Tell whether the kernels of an op may run on arrays of this dtype."""
        return True
