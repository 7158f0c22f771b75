"""Writing the nodes that stand in for a composite op."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.compiler._graph import Node, Ref, Value
from autograd_core.ops import arithmetic, products, reductions
from autograd_core.ops._arguments import broadcast_shapes


class Builder:
    """Makes the nodes that replace one. Their results are float32, whatever they read."""

    def __init__(self, replaced: Node) -> None:
        self.replaced = replaced
        self.nodes: list[Node] = []

    def emit(
        self, kind: str, op: Any, args: Sequence[Any], value: Value, old: Value | None = None
    ) -> Ref:
        overwrites = {} if old is None else {value: old}
        phase, site = self.replaced.phase, self.replaced.site
        self.nodes.append(Node(kind, op, args, [value], value.backend, overwrites, phase, site))
        return value.ref

    def new(
        self,
        kind: str,
        op: Any,
        args: Sequence[Any],
        shape: Shape,
        dtype: dtypes.dtype = dtypes.float32,
    ) -> Ref:
        return self.emit(kind, op, args, Value.dense(shape, dtype, self.replaced.backend))

    def map(self, op: Any, *args: Any) -> Ref:
        shape = broadcast_shapes(op.name, [arg.shape for arg in args if type(arg) is Ref])
        return self.new("map", op, args, tuple(shape))

    def add(self, x: Ref, y: Any) -> Ref:
        return x if y is None else self.map(arithmetic._add, x, y)

    def sub(self, x: Ref, y: Any) -> Ref:
        return self.map(arithmetic._sub, x, y)

    def mul(self, x: Ref, y: Any) -> Ref:
        return x if y is None else self.map(arithmetic._mul, x, y)

    def div(self, x: Ref, y: Any) -> Ref:
        return self.map(arithmetic._div, x, y)

    def sum(self, x: Ref, dims: Sequence[int]) -> Ref:
        """Sum over these dimensions, which are kept with size 1."""
        shape = tuple(1 if dim in dims else size for dim, size in enumerate(x.shape))
        if shape == x.shape:
            return x
        return self.new(
            "sum", reductions._sum, [x, tuple(d - len(shape) for d in dims), True], shape
        )

    def row_mean(self, x: Ref) -> Ref:
        """Give each element of a matrix the mean of its row."""
        return self.div(self.new("row_sum", None, [x], x.shape), x.shape[1])

    def matmul(self, x: Ref, y: Ref, place: int) -> Ref:
        """Multiply into the dtype of one of the replaced node's outputs."""
        output = self.replaced.outputs[place]
        assert output is not None
        return self.new("matmul", products._matmul, [x, y], (x.shape[0], y.shape[1]), output.dtype)

    def reshape(self, x: Ref, shape: Shape) -> Ref:
        return x.view(shape) or self.reshape(self.new("copy", None, [x], x.shape, x.dtype), shape)

    def rows(self, x: Ref, rank: int = 1) -> Ref:
        """Return a matrix whose rows are the last `rank` dimensions."""
        return self.reshape(x, (math.prod(x.shape[:-rank]), math.prod(x.shape[-rank:])))

    def define(self, place: int, x: Ref) -> None:
        """Make this the replaced node's output."""
        value = self.replaced.outputs[place]
        assert value is not None
        self.emit("copy", None, [self.reshape(x, value.shape)], value)

    def join(self, value: Value, parts: Sequence[Ref], dim: int) -> None:
        """Make a value by writing each part after the one before."""
        parts = [part for part in parts if part.size]
        old, start = self.emit("empty", None, (), value.twin()).value, 0
        for number, part in enumerate(parts, 1):
            new = value if number == len(parts) else value.twin()
            region = new.ref.restrided(part.shape, value.strides, start * value.strides[dim])
            self.emit("update", None, [region, part], new, old)
            old, start = new, start + part.shape[dim]
