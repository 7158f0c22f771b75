"""How a compiled graph asks a device for calls that can be replayed without Python."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from autograd_core.backends import dtypes
from autograd_core.backends.generic import Kernel
from autograd_core.backends.placeholders import Buffer, Placeholder

Table: TypeAlias = list[Any]
"""The arrays and settings of one replay, by slot."""

MAX_LOOP_ARRAYS = 64
"""How many arrays and numbers one loop may read and write."""


BITWISE_CODE = {
    "bitwise_and": "{0} & {1}",
    "bitwise_or": "{0} | {1}",
    "bitwise_xor": "{0} ^ {1}",
    "bitwise_not": "~{0}",
}


class Term(NamedTuple):
    """One elementwise op. With no `code`, the name is `copy`, `bitwise_*` or `row_sum`.

    `row_sum` gives each element the sum of its row: the last dimensions, of `row` elements in all.
    """

    name: str
    code: str | None  # In C, with {0}, {1}... for the operands.
    operand_dtypes: tuple[dtypes.dtype, ...]
    dtype: dtypes.dtype
    row: int = 0


class Loop(NamedTuple):
    """Elementwise ops over arrays of one shape, whose last dimension is best run innermost.

    Values are numbered: first the loads, then the terms. The array for a sum is gapless but for
    stride 0 along the summed dimensions, which are the same for every sum.
    """

    loads: Sequence[Placeholder | np.generic]
    terms: Sequence[tuple[Term, tuple[int, ...]]]
    stores: Sequence[tuple[int, Placeholder]]
    sums: Sequence[tuple[int, Placeholder]]


class Call(Protocol):
    @property
    def name(self) -> str: ...

    def buffers(self) -> list[Buffer]: ...


class Counts(NamedTuple):
    """What some calls do, worked out from their arguments. Each array is counted as moved once."""

    launches: int
    flops: int  # Of matrix products.
    product_bytes: int
    other_bytes: int


Issue: TypeAlias = Callable[[int, int], int]
"""Makes a runner's calls from one number up to another, and counts those that succeed."""
Drive: TypeAlias = Callable[[Issue], None]


class Runner(NamedTuple):
    """`whole` makes all the calls, and counts those that succeed.

    `in_parts` leaves it to a function to issue the same calls, so that each can be timed.
    """

    whole: Callable[[Table], int]
    in_parts: Callable[[Table, Drive], object]


class Stack(Protocol):
    def pop(self) -> Any:
        """Raise IndexError if there is nothing."""

    def append(self, item: Any, /) -> None: ...


class Planner(Protocol):
    """Collects a device's calls for one graph. A method that cannot serve raises Unplannable."""

    alignment: int  # Of the buffers in an arena.
    launch_bound_size: int  # Up to this many elements, a loop costs no more than starting it.
    stops_at_errors: bool  # Whether a call that finds an index out of range ends the replay.

    def can_generate(self, term: Term) -> bool:
        """Tell whether a loop may hold this op."""

    def trace(self, kernel: Kernel, *args: Any) -> Any:
        """Run a kernel's glue on placeholders, noting its calls. Return what it does."""

    def loop(self, loop: Loop) -> None: ...

    def product(
        self, x: Placeholder, y: Placeholder, out: Placeholder, then: Loop | None = None
    ) -> None:
        """Multiply matrices, then run a loop on the result, if possible while it is in cache."""

    def copy_into(self, target: Placeholder, source: Placeholder) -> None: ...

    def fill(self, target: Placeholder, number: np.generic) -> None: ...

    def uniform(self, place: Placeholder, out: Placeholder, threshold: float | None = None) -> None:
        """Do as the `random` kernel does, with the seed and counter that `place` holds."""

    def take_calls(self) -> list[Call]:
        """Return the calls that have been noted, and forget them."""

    def build(self) -> None:
        """Compile the loops noted so far."""

    def counts_of(self, calls: Sequence[Call]) -> Counts | None: ...

    def spare_arenas(self, nbytes: int) -> Stack:
        """Return where a program keeps its arena between runs."""

    def runner(self, calls: Sequence[Call], arena: int, unset: Collection[int]) -> Runner:
        """Return what makes these calls, once buffers have places.

        `arena` is the arena's slot, and `unset` are the slots whose arrays hold nothing yet.
        """
