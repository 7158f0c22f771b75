"""Passes that remove work from a graph."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from typing import Any

import numpy as np

from autograd_core._state import wrap
from autograd_core.backends.devices import backend_for
from autograd_core.compiler._graph import Graph, Node, Ref, Value
from autograd_core.ops._promotion import widened

_CHEAP = frozenset({"map", "copy", "full", "empty", "sum", "update"})


def drop_dead_nodes(graph: Graph) -> Graph:
    """Keep the nodes that an output depends on, those that check indices, and effects."""
    needed, kept = set(graph.outputs()), []
    for node in reversed(graph.nodes):
        if node.checks_indices or node.is_effect or not needed.isdisjoint(node.outputs):
            needed.update(node.reads())
            kept.append(node)
    return graph.with_nodes(kept[::-1])


def fold_constants(graph: Graph) -> Graph:
    """Turn elementwise ops on filled arrays into filled arrays."""
    numbers: dict[Value, Any] = {}
    nodes = []
    for node in graph.nodes:
        if node.kind in ("map", "copy") and all(
            ref.value in numbers and ref.dtype is ref.value.dtype for ref in node.refs()
        ):
            node = _filled(node, node.result, _evaluate_once(node, numbers))
        if node.kind == "full":
            numbers[node.result] = node.args[0]
        nodes.append(node)
    return graph.with_nodes(nodes)


def _evaluate_once(node: Node, numbers: dict[Value, Any]) -> Any:
    host = backend_for("cpu")
    operands = node.map_refs(
        lambda ref: wrap(np.asarray(host.scalar(numbers[ref.value], ref.dtype)), ref.dtype, host)
    )
    if node.kind == "copy":
        return host.copy(operands[0]._array, node.result.dtype).item()
    if not node.result.dtype.is_half:  # The ops of a decomposition read half types as float32.
        operands = [widened(each) for each in operands]
    return node.op.evaluate(operands)._array.item()


def _filled(node: Node, value: Value, number: Any) -> Node:
    return Node("full", None, [number], [value], value.backend, {}, node.phase, node.site)


def merge_repeats(graph: Graph) -> Graph:
    """Compute each thing once. A cheap op is done again rather than kept across a costly one."""
    overwritten = {old for node in graph.nodes for old in node.overwrites.values()}
    same: dict[Value, Value] = {}
    cheap: dict[Any, Node] = {}
    costly: dict[Any, Node] = {}
    nodes = []
    for node in graph.nodes:
        if not same.keys().isdisjoint(node.reads()):
            args = node.map_refs(lambda ref: ref._replace(value=same.get(ref.value, ref.value)))
            node = dataclasses.replace(node, args=args)
        seen = cheap if node.kind in _CHEAP else costly
        if not (node.overwrites or node.is_effect) and overwritten.isdisjoint(node.outputs):
            first = seen.setdefault(_identity_of(node), node)
            if first is not node:
                pairs = zip(node.outputs, first.outputs, strict=True)
                same.update((own, other) for own, other in pairs if own and other)
                continue
        if node.kind not in _CHEAP:
            cheap.clear()
        nodes.append(node)
    return dataclasses.replace(
        graph,
        nodes=nodes,
        results=[same.get(value, value) for value in graph.results],
        final={home: same.get(value, value) for home, value in graph.final.items()},
        gradients=[value and same.get(value, value) for value in graph.gradients],
    )


def _identity_of(node: Node) -> tuple[Any, ...]:
    # By their text, 0.0 differs from -0.0 and 1 from True.
    args = [arg if type(arg) is Ref else repr(arg) for arg in node.args]
    forms = [value and (value.shape, value.strides, value.dtype) for value in node.outputs]
    return node.kind, node.op, node.backend, node.phase, *args, *forms


def without_seeds(graph: Graph, given: Collection[int]) -> Graph:
    """Return backward for when some results have no gradient.

    A node of the tape that only those reach gives zeros, and is not run: 0 times infinity is NaN.
    """
    nodes = [
        Node("full", None, [0], [seed], seed.backend)
        for position, seed in enumerate(graph.seeds)
        if position not in given
    ]
    for node in graph.nodes:
        if node.phase.seeds is not None and node.phase.seeds.isdisjoint(given):
            nodes += [_filled(node, value, 0) for value in node.outputs if value]
        else:
            nodes.append(node)
    pairs = zip(graph.gradients, graph.reached_by, strict=True)
    gradients = [None if seeds.isdisjoint(given) else value for value, seeds in pairs]
    return drop_dead_nodes(dataclasses.replace(graph, nodes=nodes, gradients=gradients))
