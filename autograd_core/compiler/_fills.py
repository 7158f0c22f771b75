"""Dropping the zeros that the gradients of slices are added into, where the slices cover them."""

from __future__ import annotations

import dataclasses
import functools
from typing import NamedTuple, TypeAlias

from autograd_core.compiler._graph import Graph, Node, Ref, Value

Box: TypeAlias = list[range]

_MAX_BOXES = 64  # Each is compared with all before it.


class _Patched(NamedTuple):
    """A filled value, and the separate boxes of it that have been written since."""

    fill: Node
    boxes: list[Box]
    written: int


def skip_covered_fills(graph: Graph) -> Graph:
    """Read what no write has reached as the number it is, and fill nothing that is never read."""
    patched: dict[Value, _Patched] = {}
    is_read: set[Node] = set()  # Fills whose elements something may still see.
    covered: set[Node] = set()
    nodes: list[Node] = []
    for node in graph.nodes:
        if node.kind == "map":
            args = node.map_refs(functools.partial(_number_at, node, patched, nodes))
            node = dataclasses.replace(node, args=args)
        values = [node.args[1].value] if node.kind == "update" else node.reads()
        is_read.update(patched[value].fill for value in values if value in patched)
        nodes.append(node)
        if node.kind == "full":
            patched[node.result] = _Patched(node, [], 0)
        elif node.kind == "update" and (old := patched.get(node.overwrites[node.result])):
            region = node.args[0]
            box = _untouched_box(region, old)
            if box and old.written + region.size == node.result.size:
                covered.add(old.fill)
            elif box and len(old.boxes) < _MAX_BOXES:
                patched[node.result] = _Patched(
                    old.fill, [*old.boxes, box], old.written + region.size
                )
            else:
                is_read.add(old.fill)
    is_read.update(patched[value].fill for value in graph.outputs() if value in patched)
    covered -= is_read
    return graph.with_nodes(
        [dataclasses.replace(n, kind="empty", args=()) if n in covered else n for n in nodes]
    )


def _number_at(user: Node, patched: dict[Value, _Patched], nodes: list[Node], ref: Ref) -> Ref:
    state = patched.get(ref.value)
    if not (state and state.boxes and _untouched_box(ref, state)):
        return ref
    value = Value.dense(ref.shape, ref.dtype, user.backend)
    nodes.append(dataclasses.replace(state.fill, outputs=[value], phase=user.phase))
    return value.ref


def _untouched_box(ref: Ref, state: _Patched) -> Box | None:
    box = _box_of(ref)
    meets = box and any(all(map(_overlap, box, other)) for other in state.boxes)
    return None if meets else box


def _overlap(first: range, second: range) -> bool:
    return first.start < second.stop and second.start < first.stop


def _box_of(ref: Ref) -> Box | None:
    """Return the range that a ref takes of each of its value's dimensions, if it is so simple."""
    value = ref.value
    taken = [(step, size) for step, size in zip(ref.strides, ref.shape, strict=True) if size != 1]
    lengths, box = dict(taken), []
    if len(lengths) < len(taken) or ref.dtype is not value.dtype or not ref.size:
        return None
    for size, step in zip(value.shape, value.strides, strict=True):
        if size > 1:
            start = ref.offset // step % size
            box.append(range(start, start + lengths.pop(step, 1)))
            if box[-1].stop > size:
                return None
    return None if lengths else box
