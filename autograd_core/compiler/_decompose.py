"""Composite ops rewritten as products, sums and elementwise ops, which can then be fused."""

from __future__ import annotations

import collections
import dataclasses
import math
from collections.abc import Callable
from typing import Any

from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.backends.planning import Term
from autograd_core.compiler import _decompose_norms as norms
from autograd_core.compiler._builder import Builder
from autograd_core.compiler._graph import Graph, Node, Ref, Value
from autograd_core.compiler._operations import is_single_or_half, row_sum_term
from autograd_core.ops import maths


def _transposed(x: Ref) -> Ref:
    return x.restrided(x.shape[::-1], x.strides[::-1])


def _linear(b: Builder, x: Ref, weight: Ref, bias: Ref | None) -> None:
    b.define(0, b.add(b.matmul(b.rows(x), _transposed(weight), 0), bias))


def _linear_backward(
    b: Builder, grad: Ref, wanted: list[bool], _: Ref, x: Any, weight: Any, bias: Any
) -> None:
    # The sum follows what made the gradient, and the input's gradient leads what will use it.
    rows = b.rows(grad)
    if wanted[2]:
        b.define(2, b.sum(rows, [0]))
    if wanted[1]:
        b.define(1, b.matmul(_transposed(rows), b.rows(x), 1))
    if wanted[0]:
        b.define(0, b.matmul(rows, weight, 0))


def _mse_loss(b: Builder, x: Ref, target: Ref, reduction: str) -> None:
    total = b.sum(b.map(maths._square, b.sub(x, target)), range(len(x.shape)))
    b.define(0, b.div(total, x.size) if reduction == "mean" else total)


def _mse_loss_backward(
    b: Builder, grad: Ref, wanted: list[bool], _: Ref, x: Ref, target: Ref, reduction: str
) -> None:
    factor = b.mul(grad, 2 / x.size if reduction == "mean" else 2)
    for place, pair in enumerate([(x, target), (target, x)]):
        if wanted[place]:
            b.define(place, b.mul(b.sub(*pair), factor))


def _dropout(b: Builder, x: Ref, kept: Ref, scale: float) -> None:
    b.define(0, b.mul(x, b.mul(b.new("copy", None, [kept], kept.shape), scale)))


def _dropout_backward(
    b: Builder, grad: Ref, wanted: list[bool], _: Ref, x: Any, kept: Ref, scale: float
) -> None:
    _dropout(b, grad, kept, scale)


def _cat(b: Builder, *args: Any) -> None:
    b.join(b.replaced.result, args[:-1], args[-1])


def _put(b: Builder, x: Ref, index: Ref, values: Ref, dim: int, accumulate: bool) -> None:
    value = b.replaced.result
    if x.dtype.is_half and accumulate:
        value = Value.dense(x.shape, dtypes.float32, value.backend)
        values = b.new("copy", None, [values], values.shape)
    start = b.emit("copy", None, [x], value.twin()).value
    b.emit("put_", None, [value.ref, index, values, dim, accumulate], value, start)
    if value is not b.replaced.result:
        b.define(0, value.ref)


def _sum(b: Builder, x: Ref, dims: Shape, _: bool) -> None:
    if math.prod(x.shape[dim] for dim in dims) == 1:
        b.define(0, x)
    else:
        b.nodes.append(b.replaced)


_RULES: dict[str, Callable[..., None]] = {
    "linear": _linear,
    "linear_backward": _linear_backward,
    "mse_loss": _mse_loss,
    "mse_loss_backward": _mse_loss_backward,
    "dropout": _dropout,
    "dropout_backward": _dropout_backward,
    "cat": _cat,
    "put": _put,
    "sum": _sum,
    **norms.RULES,
    **norms.ROW_RULES,
}


def decompose(graph: Graph, can_generate: Callable[[Term], bool]) -> Graph:
    nodes = []
    for node in _with_wide_gradients(graph, can_generate):
        if node.kind in _RULES and _is_decomposable(node, can_generate):
            builder = Builder(node)
            _RULES[node.kind](builder, *node.args)
            nodes += builder.nodes
        else:
            nodes.append(node)
    return graph.with_nodes(nodes)


def _with_wide_gradients(graph: Graph, can_generate: Callable[[Term], bool]) -> list[Node]:
    """Have linear give a parameter's gradient in float32 at once, if it would only be cast so."""
    uses = collections.Counter(value for node in graph.nodes for value in node.reads())
    uses.update(graph.outputs())
    gradients = {
        value
        for node in graph.nodes
        if node.kind == "linear_backward" and _is_decomposable(node, can_generate)
        for value in node.outputs[1:]
        if value and value.dtype.is_half and uses[value] == 1
    }
    wide = {
        value: Value(value.shape, value.strides, dtypes.float32, value.backend)
        for node in graph.nodes
        if node.kind == "copy" and node.result.dtype is dtypes.float32
        for value in gradients.intersection(node.reads())
        if node.args[0].dtype is value.dtype
    }

    def retyped(node: Node) -> Node:
        if wide.keys().isdisjoint((*node.reads(), *node.outputs)):
            return node
        if node.kind == "copy":
            source = node.args[0]._replace(value=wide[node.args[0].value], dtype=dtypes.float32)
            return dataclasses.replace(node, args=[source])
        return dataclasses.replace(node, outputs=[v and wide.get(v, v) for v in node.outputs])

    return list(map(retyped, graph.nodes)) if wide else graph.nodes


def _is_decomposable(node: Node, can_generate: Callable[[Term], bool]) -> bool:
    if node.kind == "cat":
        return True
    if node.kind.startswith("group_norm") and "moments" not in node.backend.fused:
        return False
    if node.kind in norms.ROW_RULES and not can_generate(row_sum_term(norms.row_length(node))):
        return False
    refs = [*node.refs(), *(value.ref for value in node.outputs if value)]
    is_typed = node.kind == "sum" or is_single_or_half(node.args[0])
    return is_typed and all(ref.size for ref in refs)
