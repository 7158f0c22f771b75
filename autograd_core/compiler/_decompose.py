"""Composite ops rewritten as products, sums and elementwise ops, which can then be fused."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.compiler._graph import Graph, Node, Ref, Value
from autograd_core.ops import arithmetic, maths, products, reductions
from autograd_core.ops._arguments import broadcast_shapes


class _Builder:
    """Makes the nodes that replace one."""

    def __init__(self, replaced: Node) -> None:
        self.replaced = replaced
        self.nodes: list[Node] = []

    def emit(
        self, kind: str, op: Any, args: Sequence[Any], value: Value, old: Value | None = None
    ) -> Ref:
        overwrites = {} if old is None else {value: old}
        phase = self.replaced.phase
        self.nodes.append(Node(kind, op, args, [value], value.backend, overwrites, phase))
        return value.ref

    def new(self, kind: str, op: Any, args: Sequence[Any], shape: Shape) -> Ref:
        return self.emit(kind, op, args, Value.dense(shape, dtypes.float32, self.replaced.backend))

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

    def matmul(self, x: Ref, y: Ref) -> Ref:
        return self.new("matmul", products._matmul, [x, y], (x.shape[0], y.shape[1]))

    def reshape(self, x: Ref, shape: Shape) -> Ref:
        return x.view(shape) or self.reshape(self.new("copy", None, [x], x.shape), shape)

    def rows(self, x: Ref) -> Ref:
        return self.reshape(x, (math.prod(x.shape[:-1]), x.shape[-1]))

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


def _transposed(x: Ref) -> Ref:
    return x.restrided(x.shape[::-1], x.strides[::-1])


def _linear(b: _Builder, x: Ref, weight: Ref, bias: Ref | None) -> None:
    b.define(0, b.add(b.matmul(b.rows(x), _transposed(weight)), bias))


def _linear_backward(
    b: _Builder, grad: Ref, wanted: list[bool], _: Ref, x: Any, weight: Any, bias: Any
) -> None:
    # The sum follows what made the gradient, and the input's gradient leads what will use it.
    rows = b.rows(grad)
    if wanted[2]:
        b.define(2, b.sum(rows, [0]))
    if wanted[1]:
        b.define(1, b.matmul(_transposed(rows), b.rows(x)))
    if wanted[0]:
        b.define(0, b.matmul(rows, weight))


def _mse_loss(b: _Builder, x: Ref, target: Ref, reduction: str) -> None:
    total = b.sum(b.map(maths._square, b.sub(x, target)), range(len(x.shape)))
    b.define(0, b.div(total, x.size) if reduction == "mean" else total)


def _mse_loss_backward(
    b: _Builder, grad: Ref, wanted: list[bool], _: Ref, x: Ref, target: Ref, reduction: str
) -> None:
    factor = b.mul(grad, 2 / x.size if reduction == "mean" else 2)
    for place, pair in enumerate([(x, target), (target, x)]):
        if wanted[place]:
            b.define(place, b.mul(b.sub(*pair), factor))


def _per_channel(values: Any, x: Ref, row: int = 0) -> Any:
    """Return a vector, or one row of a matrix, lined up with dimension 1 of `x`."""
    if type(values) is not Ref:
        return None
    others = len(x.shape) - 2
    strides = (0, values.strides[-1], *[0] * others)
    return values.restrided((1, x.shape[1], *[1] * others), strides, row * values.strides[0])


def _batch_norm(b: _Builder, x: Ref, weight: Any, bias: Any, eps: float) -> None:
    dims, count = [0, *range(2, len(x.shape))], x.size // x.shape[1]
    # Relative to one of its elements, constant data is centred exactly.
    pivot = x.restrided((1, x.shape[1], *[1] * (len(x.shape) - 2)), x.strides)
    mean = b.add(b.div(b.sum(b.sub(x, pivot), dims), count), pivot)
    centred = b.sub(x, mean)  # Each square is scaled, as their sum could overflow.
    variance = b.sum(b.mul(centred, b.mul(centred, 1 / count)), dims)
    scale = b.mul(b.map(maths._rsqrt, b.add(variance, eps)), _per_channel(weight, x))
    statistics = b.replaced.outputs[1]
    assert statistics is not None
    b.join(statistics, [b.reshape(each, (1, x.shape[1])) for each in (mean, variance)], 0)
    b.define(0, b.add(b.mul(b.sub(x, mean), scale), _per_channel(bias, x)))


def _batch_norm_backward(
    b: _Builder,
    grad: Ref,
    wanted: list[bool],
    statistics: Ref,
    x: Any,
    weight: Any,
    bias: Any,
    eps: float,
) -> None:
    dims, count = [0, *range(2, len(grad.shape))], grad.size // grad.shape[1]
    total = b.sum(grad, dims)
    if wanted[2]:
        b.define(2, total)
    if not (wanted[0] or wanted[1]):
        return
    mean, variance = (_per_channel(statistics, x, row) for row in (0, 1))
    inverse = b.map(maths._rsqrt, b.add(variance, eps))
    slope = b.mul(b.sum(b.mul(grad, b.sub(x, mean)), dims), inverse)
    if wanted[1]:
        b.define(1, slope)
    if wanted[0]:
        along = b.mul(b.sub(x, mean), b.div(b.mul(slope, inverse), count))
        centred = b.sub(grad, b.add(along, b.div(total, count)))
        b.define(0, b.mul(centred, b.mul(inverse, _per_channel(weight, x))))


def _cat(b: _Builder, *args: Any) -> None:
    b.join(b.replaced.result, args[:-1], args[-1])


def _put(b: _Builder, x: Ref, *rest: Any) -> None:
    value = b.replaced.result
    start = b.emit("copy", None, [x], value.twin()).value
    b.emit("put_", None, [value.ref, *rest], value, start)


def _sum(b: _Builder, x: Ref, dims: Shape, _: bool) -> None:
    if math.prod(x.shape[dim] for dim in dims) == 1:
        b.define(0, x)
    else:
        b.nodes.append(b.replaced)


_RULES: dict[str, Callable[..., None]] = {
    "linear": _linear,
    "linear_backward": _linear_backward,
    "mse_loss": _mse_loss,
    "mse_loss_backward": _mse_loss_backward,
    "batch_norm": _batch_norm,
    "batch_norm_backward": _batch_norm_backward,
    "cat": _cat,
    "put": _put,
    "sum": _sum,
}


def decompose(graph: Graph) -> Graph:
    nodes = []
    for node in graph.nodes:
        if node.kind in _RULES and _is_decomposable(node):
            builder = _Builder(node)
            _RULES[node.kind](builder, *node.args)
            nodes += builder.nodes
        else:
            nodes.append(node)
    return graph.with_nodes(nodes)


def _is_decomposable(node: Node) -> bool:
    if node.kind == "cat":
        return True
    refs = [*node.refs(), *(value.ref for value in node.outputs if value)]
    is_typed = node.kind == "sum" or node.args[0].dtype is dtypes.float32
    return is_typed and all(ref.size for ref in refs)
