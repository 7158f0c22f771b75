"""Sharing out many arrays among launches and blocks. See lists.cuh."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from autograd_core.backends import layout
from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.launch import MAX_PARAMETER_BYTES, blocks_for
from autograd_core.backends.placeholders import Placeholder

Column: TypeAlias = list[Placeholder]
"""One array for each parameter, or none at all."""

_THREADS = 256
_OTHER_PARAMETER_BYTES = 144
_DTYPES = arrays.FLOATS | {"float64"}


def can_pair(*columns: Column) -> bool:
    """Tell whether each row holds floating arrays of one shape and dtype."""
    return all(
        each.dtype.name in _DTYPES and (each.shape, each.dtype) == (row[0].shape, row[0].dtype)
        for row in zip(*filter(None, columns), strict=True)
        for each in row
    )


def can_write(*columns: Column) -> bool:
    """Tell whether no two elements share an address, as far as placeholders show."""
    written = [each for column in columns for each in column if each.size]
    if any(layout.may_overlap(each.shape, each.element_strides) for each in written):
        return False
    spans = sorted(
        (id(each.buffer), *[each.offset + end for end in layout.extent(each.shape, each.strides)])
        for each in written
    )
    return all(a[0] != b[0] or a[2] < b[1] for a, b in itertools.pairwise(spans))


def are_numbers(*columns: Column) -> bool:
    return all(
        each.size == 1 and each.dtype == arrays.FLOAT32 for each in itertools.chain(*columns)
    )


@contextlib.contextmanager
def laid_out_alike(written: Sequence[Column], read: Sequence[Column]) -> Iterator[list[Column]]:
    """Yield the columns with each row gapless in one order. Copies are written back afterwards."""
    columns = [*written, *read]
    orders = [layout.memory_order(each.strides) for each in columns[0]]
    dense = [
        [arrays.dense(each, order=order) for each, order in zip(column, orders, strict=False)]
        for column in columns
    ]
    yield dense
    for own, copy in zip(itertools.chain(*written), itertools.chain(*dense), strict=False):
        if copy is not own:
            arrays.copy_into(own, copy)


class Batch(NamedTuple):
    """The rows, all of one dtype, that one launch takes."""

    rows: list[int]
    tables: list[Column]
    slots: int
    piece: int

    @property
    def ends(self) -> list[int]:
        blocks = [blocks_for(each.size, self.piece) for each in self.tables[0]]
        return list(itertools.accumulate(blocks + [0] * (self.slots - len(blocks))))

    @property
    def blocks(self) -> int:
        return self.ends[-1]

    def launch(self, kernel: Callable[..., None], *rest: Any) -> None:
        """Call a kernel that takes the tables, `sizes` and `ends`, and then the rest."""
        if self.blocks:
            sizes = [each.size for each in self.tables[0]]
            chosen = {"kSlots": self.slots, "kPiece": self.piece}
            kernel(self.blocks, _THREADS, *self.tables, sizes, self.ends, *rest, **chosen)


def batches(columns: Sequence[Column], piece: int) -> list[Batch]:
    """Share out the rows among launches, whose blocks take `piece` elements each."""
    slots = (MAX_PARAMETER_BYTES - _OTHER_PARAMETER_BYTES) // (8 * len(columns) + 8 + 4)
    by_dtype: dict[Any, list[int]] = {}
    for row, array in enumerate(columns[0]):
        by_dtype.setdefault(array.dtype, []).append(row)
    parts = [part for rows in by_dtype.values() for part in in_parts(rows, slots)]
    return [
        Batch(rows, [column and [column[row] for row in rows] for column in columns], slots, piece)
        for rows in parts
    ]


def in_parts(items: list[Any], most: int) -> list[list[Any]]:
    return [items[start : start + most] for start in range(0, len(items), most)]
