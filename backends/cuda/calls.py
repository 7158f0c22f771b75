"""What glue code leaves behind: calls on placeholders, to be given addresses later."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

from autograd_core.backends.placeholders import PLANNER, Buffer, Placeholder

if TYPE_CHECKING:
    from autograd_core.backends.cuda.card import Card

ALIGNMENT = 16
"""Every buffer starts at a multiple of this."""

Issuer: TypeAlias = Callable[[Sequence[Any]], None]
"""Puts a call on the current stream, given each slot's address, or the number that it holds."""


class Late:
    """A number that an eager call supplies anew each time. Glue can only pass it to a kernel."""

    __slots__ = ("slot",)

    def __init__(self, slot: int) -> None:
        self.slot = slot

    def __bool__(self) -> NoReturn:
        raise TypeError("glue cannot depend on a number that varies between calls")


class Access(NamedTuple):
    array: Placeholder
    reads: bool
    writes: bool


class Call:
    """A kernel launch or a product. `traffic` and `flops` are counted from its arguments."""

    name: str
    accesses: list[Access]
    setting_slots: Sequence[int] = ()
    traffic: int
    flops = 0  # Of matrix products alone.

    def buffers(self) -> list[Buffer]:
        return [access.array.buffer for access in self.accesses]

    def issuer(self, card: Card, settings_in_memory: bool) -> Issuer:
        """Prepare the call, once its buffers have slots.

        A setting's slot holds the address of its value if `settings_in_memory`, or else the value.
        """
        raise NotImplementedError


def traffic_of(accesses: Sequence[Access]) -> int:
    """Return the bytes moved if each element is read once and written once."""
    return sum(
        (reads + writes) * array.itemsize * distinct_elements(array)
        for array, reads, writes in accesses
    )


def distinct_elements(array: Placeholder) -> int:
    return math.prod([size for size, step in zip(array.shape, array.strides, strict=True) if step])


def place_of(array: Placeholder) -> tuple[int, int]:
    """Return the slot that an array lies in, and its offset from there."""
    assert array.buffer.slot is not None
    return array.buffer.slot, array.buffer.offset + array.offset


def emit(call: Call) -> None:
    PLANNER.get().calls.append(call)


def current_card() -> Card:
    """Return the card that glue is being run for."""
    card: Card = PLANNER.get().card
    return card
