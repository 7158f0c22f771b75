"""The arguments of attention, as both of its routes see them."""

from __future__ import annotations

import math
from typing import NamedTuple

from autograd_core.backends import layout
from autograd_core.backends.cuda import arrays
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.placeholders import Placeholder

_LEAST_RANK = 4  # Lower ranks are padded to this, so that they share its kernels.


class Problem(NamedTuple):
    """The arrays have the same leading dimensions. A mask is bool, or is added to the scores."""

    query: Placeholder
    key: Placeholder
    value: Placeholder
    mask: Placeholder | None
    is_causal: bool
    scale: float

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
