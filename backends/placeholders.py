"""Arrays that have a place in a plan's memory but no values yet."""

from __future__ import annotations

import contextvars
import math
from typing import Any, NoReturn

import numpy as np

from autograd_core.backends import layout
from autograd_core.backends.layout import Shape

PLANNER: contextvars.ContextVar[Any] = contextvars.ContextVar("planner", default=None)
"""Whoever is running a kernel's glue on placeholders."""


class Unplannable(Exception):
    """A function needs the values of a placeholder, or a copy that it did not ask for."""


class Buffer:
    """A stretch of memory. Planning ends by placing it in an array of the run-time table."""

    __slots__ = ("nbytes", "offset", "slot")

    def __init__(self, nbytes: int, slot: int | None = None) -> None:
        self.nbytes = nbytes
        self.slot = slot
        self.offset = 0


class Setting(float):
    """A number that is read from a slot of the run-time table."""

    slot: int

    def __new__(cls, value: float, slot: int) -> Setting:
        setting = super().__new__(cls, value)
        setting.slot = slot
        return setting


class Placeholder:
    """A view of a buffer, with as much of NumPy's interface as needs no values."""

    __slots__ = ("buffer", "dtype", "offset", "shape", "strides")

    def __init__(
        self, buffer: Buffer, offset: int, shape: Shape, strides: Shape, dtype: np.dtype[Any]
    ) -> None:
        self.buffer, self.offset, self.shape, self.dtype = buffer, offset, shape, dtype
        self.strides = layout.natural_strides(shape, strides, dtype.itemsize)  # In bytes.

    @classmethod
    def new(cls, shape: Shape, dtype: np.dtype[Any], order: layout.Order = None) -> Placeholder:
        """Return a gapless array in a buffer of its own."""
        strides = tuple([step * dtype.itemsize for step in layout.dense_strides(shape, order)])
        return cls(Buffer(math.prod(shape) * dtype.itemsize), 0, shape, strides, dtype)

    def restrided(self, shape: Shape, strides: Shape, shift: int = 0) -> Placeholder:
        return Placeholder(self.buffer, self.offset + shift, shape, strides, self.dtype)

    @property
    def form(self) -> tuple[Any, ...]:
        return self.offset, self.shape, self.strides, self.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def element_strides(self) -> Shape:
        return tuple([step // self.dtype.itemsize for step in self.strides])

    @property
    def flags(self) -> Placeholder:
        return self

    @property
    def c_contiguous(self) -> bool:
        return layout.has_order(self.shape, self.element_strides, None)

    @property
    def is_gapless(self) -> bool:
        return layout.is_gapless(self.shape, self.element_strides)

    @property
    def fills_buffer(self) -> bool:
        return self.is_gapless and self.size * self.itemsize == self.buffer.nbytes

    @property
    def T(self) -> Placeholder:
        return self.restrided(self.shape[::-1], self.strides[::-1])

    def __len__(self) -> int:
        return self.shape[0]

    def transpose(self, *dims: Any) -> Placeholder:
        order = _sizes(dims)
        if not order:
            return self.T
        shape, strides = (tuple([each[dim] for dim in order]) for each in self.form[1:3])
        return self.restrided(shape, strides)

    def swapaxes(self, first: int, second: int) -> Placeholder:
        order = list(range(self.ndim))
        order[first], order[second] = order[second], order[first]
        return self.transpose(order)

    def reshape(self, *sizes: Any) -> Placeholder:
        shape = _sizes(sizes)
        if -1 in shape:
            shape = tuple(self.size // -math.prod(shape) if size < 0 else size for size in shape)
        strides = layout.reshaped_strides(self.shape, self.strides, shape)
        if strides is None:
            raise Unplannable(f"shape {self.shape} has no view of shape {shape}")
        return self.restrided(shape, strides)

    def __getitem__(self, key: Any) -> Placeholder:
        items = list(key) if type(key) is tuple else [key]
        if not any(item is ... for item in items):
            items.append(...)
        skipped = self.ndim - sum(item is not None and item is not ... for item in items)
        place = next(place for place, item in enumerate(items) if item is ...)
        items[place : place + 1] = [slice(None)] * skipped
        dims = iter(zip(self.shape, self.strides, strict=True))
        shift, kept = 0, []
        for item in items:
            size, stride = (1, 0) if item is None else next(dims)
            chosen: Any = range(size)[slice(None) if item is None else item]
            if isinstance(chosen, range):
                kept.append((len(chosen), stride * chosen.step))
                chosen = chosen.start if chosen else 0
            shift += chosen * stride
        return self.restrided(tuple(n for n, _ in kept), tuple(s for _, s in kept), shift)

    def copy(self) -> Placeholder:
        planner = PLANNER.get()
        out: Placeholder = planner.empty(self.shape, self.dtype)
        planner.copy_into(out, self)
        return out

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Unplannable("a placeholder has no values")


def _sizes(given: tuple[Any, ...]) -> Shape:
    return tuple(given[0] if len(given) == 1 and not isinstance(given[0], int) else given)
