"""The arguments of attention, as both of its routes see them."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from autograd_core.backends import layout
from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("attention_dropout")
_THREADS = 256
_LEAST_RANK = 4  # Lower ranks are padded to this, so that they share its kernels.


class Dropout(NamedTuple):
    place: Placeholder  # The seed and counter of a draw with a number for each score.
    probability: float


class Problem(NamedTuple):
    """The arrays have the same leading dimensions. A mask is bool, or is added to the scores."""

    query: Placeholder
    key: Placeholder
    value: Placeholder
    mask: Placeholder | None
    is_causal: bool
    scale: float
    dropout: Dropout | None = None

    @property
    def heads(self) -> int:
        return math.prod(self.query.shape[:-2])

    @property
    def queries(self) -> int:
        return self.query.shape[-2]

    @property
    def keys(self) -> int:
        return self.key.shape[-2]

    def keys_seen_before(self, end: int) -> int:
        """Return how many of the keys the queries before `end` can see."""
        return min(self.keys, end) if self.is_causal else self.keys

    def scores_shape(self, queries: int, keys: int) -> Shape:
        """Return a kernel's `shape` argument."""
        return _padded((*self.query.shape[:-2], queries, keys), 1)

    def strided(self, x: Placeholder | None) -> tuple[Placeholder | None, Shape]:
        """Return the two arguments by which a kernel takes an operand."""
        return x, _padded((0,) * self.query.ndim if x is None else x.element_strides, 0)

    def survivors(self, first_head: int, first_query: int, shape: Shape) -> tuple[Any, ...]:
        """Draw which weights dropout keeps, in a block of (heads, queries, keys) with this corner.

        Return the three arguments by which a kernel takes them.
        """
        if self.dropout is None:
            return None, (0, 0), 1.0
        (place, probability), (heads, queries, keys) = self.dropout, shape
        bits = arrays.empty((heads, blocks_for(keys, 32), queries), np.uint32)
        _kernels.attention_survivors(
            *(blocks_for(bits.size, _THREADS), _THREADS, bits, bits.size, *bits.shape[1:]),
            *(place, probability, first_head, first_query, self.queries, self.keys, self.is_causal),
        )
        return bits, bits.shape[1:], 1 / (1 - probability) if probability < 1 else 0.0

    def new_result(self, order: Order) -> Placeholder:
        return arrays.empty((*self.query.shape[:-1], self.value.shape[-1]), self.query.dtype, order)

    def new_grads(self) -> list[Placeholder]:
        """Each is laid out like its operand, so that undoing a split into heads moves nothing."""
        return [
            arrays.empty(each.shape, each.dtype, layout.rows_order(each.shape, each.strides))
            for each in (self.query, self.key, self.value)
        ]


def _padded(numbers: Shape, filler: int) -> Shape:
    return (*[filler] * (_LEAST_RANK - len(numbers)), *numbers)
