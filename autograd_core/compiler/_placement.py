"""Where a value's elements really are, when a plan stores it in another order."""

from __future__ import annotations

from typing import NamedTuple

from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Buffer, Placeholder
from autograd_core.compiler._graph import Ref, Value


class Axis(NamedTuple):
    size: int
    recorded: int  # The stride that refs assume.
    actual: int


class Placement(NamedTuple):
    """A value in a buffer. With no `axes`, it has the strides that it was recorded with."""

    buffer: Buffer
    offset: int = 0
    axes: tuple[Axis, ...] = ()

    @classmethod
    def of(cls, array: Placeholder, recorded: Shape) -> Placement:
        """Place a value in an array. `recorded` are the value's strides in the array's shape."""
        given = map(Axis, array.shape, recorded, array.element_strides)
        axes: list[Axis] = []
        for axis in sorted(given, key=lambda each: -each.recorded):
            if axis.size == 1:
                continue
            if axes and axes[-1].actual == axis.size * axis.actual:
                axis = axis._replace(size=axes.pop().size * axis.size)
            axes.append(axis)
        is_moved = any(axis.recorded != axis.actual for axis in axes)
        return cls(array.buffer, array.offset, tuple(axes) if is_moved else ())

    def view(self, ref: Ref) -> Placeholder | None:
        """Return the elements that a ref picks, or None if no strides can in this order."""
        if not self.axes:
            return self._array(ref, ref.offset, ref.strides)
        if ref.dtype is not ref.value.dtype or min(ref.strides, default=0) < 0:
            return None
        reach = self._position(ref.offset)
        offset, strides = self._distance(reach), []
        for size, stride in zip(ref.shape, ref.strides, strict=True):
            moves = self._position(stride)
            reach = [far + (size - 1) * move for far, move in zip(reach, moves, strict=True)]
            strides.append(self._distance(moves))
        if any(far >= axis.size for far, axis in zip(reach, self.axes, strict=True)):
            return None
        return self._array(ref, offset, tuple(strides))

    def by_axis(self, value: Value) -> Ref:
        """Return a ref to all of the value that `view` always serves."""
        if not self.axes:
            return value.ref
        shape, strides, _ = zip(*self.axes, strict=True)
        return value.ref.restrided(shape, strides)

    def _position(self, offset: int) -> list[int]:
        position = []
        for axis in self.axes:
            along, offset = divmod(offset, axis.recorded)
            position.append(along)
        return position

    def _distance(self, position: list[int]) -> int:
        return sum(along * axis.actual for along, axis in zip(position, self.axes, strict=True))

    def _array(self, ref: Ref, offset: int, strides: Shape) -> Placeholder:
        size = ref.dtype.itemsize
        steps = tuple([stride * size for stride in strides])
        return Placeholder(
            self.buffer, self.offset + offset * size, ref.shape, steps, ref.dtype.numpy
        )
