"""The steps of a plan, and the table of arrays that they work on."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from autograd_core.backends import dtypes, layout
from autograd_core.backends.generic import Array
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.placeholders import Buffer, Placeholder
from autograd_core.backends.planning import Call
from autograd_core.backends.strided import StridedBackend
from autograd_core.compiler._graph import Node, Value
from autograd_core.compiler._operations import Function


class Entry(NamedTuple):
    """The array in one slot of the table. Strides are in bytes."""

    shape: Shape
    strides: Shape
    dtype: dtypes.dtype
    backend: StridedBackend
    order: Order

    @classmethod
    def of(cls, value: Value) -> Entry:
        size = value.dtype.itemsize
        strides = layout.natural_strides(
            value.shape, tuple([n * size for n in value.strides]), size
        )
        return cls(value.shape, strides, value.dtype, value.backend, value.order)

    @classmethod
    def raw(cls, nbytes: int, backend: StridedBackend) -> Entry:
        return cls((nbytes,), (1,), dtypes.uint8, backend, None)

    def is_layout_of(self, array: Array) -> bool:
        own = layout.natural_strides(array.shape, array.strides, array.itemsize)
        return own == self.strides or 0 in self.shape


class Opaque(NamedTuple):
    """An object in the table that a step in Python made, and only another can use."""

    buffer: Buffer


@dataclasses.dataclass(eq=False)
class Step:
    """Native calls, or else a function that Python runs on `args`."""

    label: str
    buffers: list[Buffer]
    calls: Sequence[Call] = ()
    function: Function | None = None
    args: Sequence[Any] = ()
    results: Sequence[Buffer | None] = ()  # Where the function's results go.
    nodes: Sequence[Node] = ()  # Those that it stands for. A product comes first.
    # Pairs of a buffer that is read and one that is written, element by element in step.
    may_share: Sequence[tuple[Buffer, Buffer]] = ()


def buffers_in(tree: Any) -> list[Buffer]:
    if type(tree) in (Placeholder, Opaque):
        return [tree.buffer]
    if type(tree) in (list, tuple):
        return [buffer for item in tree for buffer in buffers_in(item)]
    return []
