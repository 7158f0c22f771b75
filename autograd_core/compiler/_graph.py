"""A recorded call as a graph of immutable values, on no device in particular.

Views are not nodes: an operand is a `Ref`, which picks elements of a value by strides. A write is
a node that makes a new value, and names the old one whose memory it may take.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from autograd_core._sites import NOWHERE, Site
from autograd_core.backends import dtypes, layout
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.strided import StridedBackend
from autograd_core.ops._effects import Effect


def significant(shape: Shape, strides: Shape) -> Shape:
    """Zero the strides that move nothing, so that equal views compare equal."""
    if 1 not in shape:
        return strides
    return tuple([step if size > 1 else 0 for size, step in zip(shape, strides, strict=True)])


class Value:
    """An array that never changes. Unless it is an input, it is gapless.

    Its strides are those that the eager call gave it. A plan may store it in another order.
    """

    __slots__ = ("backend", "dtype", "shape", "strides")

    def __init__(
        self, shape: Shape, strides: Shape, dtype: dtypes.dtype, backend: StridedBackend
    ) -> None:
        self.shape, self.strides = shape, significant(shape, strides)
        self.dtype, self.backend = dtype, backend

    @classmethod
    def dense(
        cls, shape: Shape, dtype: dtypes.dtype, backend: StridedBackend, order: Order = None
    ) -> Value:
        return cls(shape, layout.dense_strides(shape, order), dtype, backend)

    def twin(self) -> Value:
        return Value(self.shape, self.strides, self.dtype, self.backend)

    @property
    def ref(self) -> Ref:
        return Ref(self, self.shape, self.strides, 0, self.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_gapless(self) -> bool:
        return layout.is_gapless(self.shape, self.strides)

    @property
    def order(self) -> Order:
        if layout.has_order(self.shape, self.strides, None):
            return None
        return layout.memory_order(self.strides)


class Bundle(Value):
    """Whatever a fused kernel keeps for its backward half."""

    __slots__ = ()


class Ref(NamedTuple):
    """A view of a value. Strides and offset count elements of the view's own dtype."""

    value: Value
    shape: Shape
    strides: Shape
    offset: int
    dtype: dtypes.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def restrided(self, shape: Shape, strides: Shape, shift: int = 0) -> Ref:
        return Ref(self.value, shape, significant(shape, strides), self.offset + shift, self.dtype)

    def expand(self, shape: Shape) -> Ref:
        if shape == self.shape:
            return self
        return self.restrided(shape, (0,) * (len(shape) - len(self.shape)) + self.strides)

    def view(self, shape: Shape) -> Ref | None:
        strides = layout.reshaped_strides(self.shape, self.strides, shape)
        return None if strides is None else self.restrided(shape, strides)


class Phase(NamedTuple):
    """When a node runs: in the call, or only once its results are differentiated outside."""

    is_backward: bool
    # For the work of one node of the tape, the results whose gradients would make it run.
    seeds: frozenset[int] | None


FORWARD = Phase(False, None)


@dataclasses.dataclass(eq=False, slots=True)
class Node:
    """One op. Among its arguments, and in lists of them, a `Ref` stands for an array.

    A node that works in place has refs to its own outputs, and `overwrites` gives the value that
    each of those starts as.
    """

    kind: str
    op: Any
    args: Sequence[Any]
    outputs: Sequence[Value | None]
    backend: StridedBackend
    overwrites: dict[Value, Value] = dataclasses.field(default_factory=dict)
    phase: Phase = FORWARD
    site: Site = NOWHERE
    cannot_fail: bool = False  # It has already run on the only values that it will see.

    @property
    def result(self) -> Value:
        first = self.outputs[0]
        assert first is not None
        return first

    @property
    def checks_indices(self) -> bool:
        """Whether it may stop the call with an IndexError or a LinAlgError."""
        checks = "check_index", "check_matrices", "gather", "scatter", "cross_entropy", "nll_loss"
        return self.kind in checks and not self.cannot_fail

    @property
    def is_effect(self) -> bool:
        return isinstance(self.op, Effect)

    def refs(self) -> Iterator[Ref]:
        for arg in self.args:
            if type(arg) is Ref:
                yield arg
            elif type(arg) is list:
                yield from (item for item in arg if type(item) is Ref)

    def reads(self) -> list[Value]:
        return [self.overwrites.get(ref.value, ref.value) for ref in self.refs()]

    def map_refs(self, function: Callable[[Ref], Any]) -> list[Any]:
        """Return the arguments with the function's result in place of each ref."""

        def mapped(arg: Any) -> Any:
            if type(arg) is list:
                return list(map(mapped, arg))
            return function(arg) if type(arg) is Ref else arg

        return list(map(mapped, self.args))


@dataclasses.dataclass
class Graph:
    """Nodes in the order of the call, and the values that enter and leave."""

    nodes: list[Node]
    inputs: dict[Value, int]  # The slot of each in the run-time table.
    results: list[Value]  # Each is given to the caller in memory of its own.
    final: dict[Value, Value]  # What each input that was written ends up holding.
    slots: int = 0
    # Inputs: the gradients of the results that are differentiated outside.
    seeds: list[Value] = dataclasses.field(default_factory=list)
    # What the backward nodes make of those, and for each the seeds that lead to it on the tape.
    gradients: list[Value | None] = dataclasses.field(default_factory=list)
    reached_by: list[set[int]] = dataclasses.field(default_factory=list)

    def with_nodes(self, nodes: list[Node]) -> Graph:
        return dataclasses.replace(self, nodes=nodes)

    def outputs(self) -> list[Value]:
        return [*self.results, *self.final.values(), *filter(None, self.gradients)]
