"""Grouping elementwise ops, writes and sums into loops, and attaching loops to products.

Only neighbours are fused: a run of such nodes ends at any costly one. Values then live about as
long as in the eager call, and what backward recomputes is not moved into forward and stored.
"""

from __future__ import annotations

import collections
import dataclasses
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from autograd_core.backends import layout
from autograd_core.backends.layout import Shape
from autograd_core.backends.planning import MAX_LOOP_ARRAYS, Planner, Term
from autograd_core.compiler._graph import Node, Ref, Value
from autograd_core.compiler._operations import is_single_or_half, term_of

ELEMENTWISE = ("map", "copy", "row_sum")  # Each makes one element for each that it visits.
_MAX_NODES = 256  # In one loop, to bound the time that its compiler takes.
_SOURCES = ("full", "empty", "random")  # They read nothing, and so can go before a run.


@dataclasses.dataclass(eq=False)
class Group:
    """Nodes that run as one loop. Each visits its own shape in row-major order, all in step."""

    nodes: list[Node]
    shape: Shape  # Splits the dimensions of every node's shape.
    stored: set[Value]
    product: Node | None = None  # Runs first, and the loop follows it block by block.

    def reads(self) -> list[Value]:
        return [value for node in self.nodes for value in node.reads()]


Unit: TypeAlias = Node | Group
_Path: TypeAlias = tuple[tuple[int, Shape], ...]


def space_of(node: Node) -> Shape:
    """Return the shape that a node loops over."""
    shape: Shape = node.args[0].shape if node.kind in ("sum", "update") else node.result.shape
    return shape


def operands_of(node: Node) -> Sequence[Any]:
    """Return the arguments but for a sum's dimensions, and the region that a write goes to."""
    if node.kind == "sum":
        return node.args[:1]
    return node.args[1:] if node.kind == "update" else node.args


def fuse(nodes: Sequence[Node], outputs: Iterable[Value], planner: Planner) -> list[Unit]:
    """Return an order to run the nodes in, with those that a loop can hold in groups."""
    users: dict[Value, list[Node | None]] = collections.defaultdict(list)
    for value in outputs:
        users[value].append(None)
    for node in nodes:
        for value in node.reads():
            users[value].append(node)
    filled = {node.result for node in nodes if node.kind == "full"}
    units: list[Unit] = []
    run: list[Node] = []
    for node in nodes:
        if _is_fusable(node, planner.can_generate):
            run.append(node)
            continue
        if node.kind not in _SOURCES:
            units += _Run(run, users, filled).groups(planner.launch_bound_size)
            run = []
        units.append(node)
    return _attach_to_products(
        [*units, *_Run(run, users, filled).groups(planner.launch_bound_size)]
    )


def _is_fusable(node: Node, can_generate: Callable[[Term], bool]) -> bool:
    if not all(ref.size and ref.dtype is ref.value.dtype for ref in node.refs()):
        return False
    if node.kind == "sum":
        dtype = node.result.dtype
        return can_generate(Term("sum", None, (dtype,), dtype))
    term = term_of(node)
    return term is not None and can_generate(term)


def _path(shape: Shape, strides: Shape) -> _Path:
    """Describe the order in which a view visits memory, whatever its shape."""
    return tuple(
        layout.merged([(size, (step,)) for size, step in zip(shape, strides, strict=True)])
    )


def _cuts(shape: Shape) -> set[int]:
    """Return how many elements lie in each number of trailing dimensions."""
    return {1, *itertools.accumulate(reversed(shape), operator.mul)}


def _common_shape(cuts: set[int]) -> Shape | None:
    """Return the shape whose trailing dimensions multiply to each of these, if there is one."""
    pairs = list(itertools.pairwise(sorted(cuts, reverse=True)))
    if any(outer % inner for outer, inner in pairs):
        return None
    return tuple([outer // inner for outer, inner in pairs])


def summed_view(node: Node) -> Ref:
    """Return a sum's result spread over the shape that is summed."""
    shape, dims = space_of(node), node.args[1]
    kept = tuple(1 if dim in dims else size for dim, size in enumerate(shape, -len(shape)))
    view = node.result.ref.view(kept)
    assert view is not None
    return view.restrided(shape, view.strides)


class _Cluster:
    """A group that is still growing."""

    def __init__(self, node: Node) -> None:
        self.nodes = [node]
        self.cuts = _cuts(space_of(node))
        self.summed: set[_Path] = set()  # One loop sums in only one way.
        if node.kind == "sum":
            view = summed_view(node)
            self.summed.add(_path(view.shape, view.strides))
        elif node.kind == "row_sum":  # The threads that hold a row can also sum its columns.
            self.summed.add(_path(node.result.shape, (0, 1)))


def _can_merge(clusters: Sequence[_Cluster]) -> bool:
    return (
        sum(len(each.nodes) for each in clusters) <= _MAX_NODES
        and len(set().union(*(each.summed for each in clusters))) <= 1
        and _common_shape(set().union(*(each.cuts for each in clusters))) is not None
    )


class _Run:
    """Sorts fusable neighbours into stages. Those of one stage that share data form a group."""

    def __init__(
        self, nodes: list[Node], users: dict[Value, list[Node | None]], filled: set[Value]
    ) -> None:
        self.nodes, self.users, self.filled = nodes, users, filled
        self.position = {node: place for place, node in enumerate(nodes)}
        makers = {node.result: node for node in nodes}
        # For each node, the others whose results it reads, and whether element by element.
        self.needs: dict[Node, list[tuple[Node, bool]]] = {}
        for node in nodes:
            refs = [ref for ref in operands_of(node) if type(ref) is Ref and ref.value in makers]
            self.needs[node] = [
                (makers[ref.value], _flows(makers[ref.value], ref, node)) for ref in refs
            ] + [(makers[old], False) for old in node.overwrites.values() if old in makers]

    def groups(self, launch_bound_size: int) -> list[Group]:
        stages = self._stages()
        clusters: dict[Node, _Cluster] = {}
        readers: dict[tuple[Any, ...], Node] = {}
        for node in self.nodes:
            stage = max(stages[node], self._earliest(node, stages))
            feeding = [clusters[maker] for maker, _ in self.needs[node] if stages[maker] == stage]
            joined = [*dict.fromkeys(feeding), _Cluster(node)]
            if not _can_merge(joined):
                stage, joined = stage + 1, joined[-1:]
            stages[node] = stage
            for tie in self._ties(node, launch_bound_size):
                other = clusters.get(readers.setdefault((stage, *tie), node))
                if other and other not in joined and _can_merge([*joined, other]):
                    joined.append(other)
            merged = max(joined, key=lambda each: len(each.nodes))
            clusters[node] = merged
            for cluster in joined:
                if cluster is not merged:
                    merged.nodes += cluster.nodes
                    merged.cuts |= cluster.cuts
                    merged.summed |= cluster.summed
                    clusters.update(dict.fromkeys(cluster.nodes, merged))
        ordered = dict.fromkeys(
            clusters[node] for node in sorted(self.nodes, key=stages.__getitem__)
        )
        return [
            group
            for cluster in ordered
            for group in self._within_limits(sorted(cluster.nodes, key=self.position.__getitem__))
        ]

    def _earliest(self, node: Node, stages: dict[Node, int]) -> int:
        bounds = [stages[maker] + (not flows) for maker, flows in self.needs[node]]
        for old in node.overwrites.values():
            region = node.args[0]._replace(value=old)
            for reader in self.users[old]:
                if reader is not node and reader in self.position:
                    is_in_step = (reader, True) in self.needs[node] and all(
                        ref == region and ref.shape == space_of(reader)
                        for ref in reader.refs()
                        if ref.value is old
                    )
                    bounds.append(stages[reader] + (not is_in_step))
        return max(bounds, default=0)

    def _stages(self) -> dict[Node, int]:
        """Put each node as early as it can be, then delay it to its users if that saves a store."""
        stages: dict[Node, int] = {}
        for node in self.nodes:
            stages[node] = self._earliest(node, stages)
        for node in reversed(self.nodes):
            users = self.users[node.result]
            streamed_from_run = {maker for maker, flows in self.needs[node] if flows}
            if len(streamed_from_run) <= 1 and all(
                user in self.position and (node, False) not in self.needs[user] for user in users
            ):
                stages[node] = min(stages[user] for user in users if user)
        for node in self.nodes:  # Of a value and its only use, a cast, the smaller is stored.
            for maker, flows in self.needs[node] if node.kind == "copy" else ():
                shrinks = node.result.dtype.itemsize < maker.result.dtype.itemsize
                if flows and shrinks and self.users[maker.result] == [node]:
                    stages[node] = stages[maker]
        return stages

    def _ties(self, node: Node, launch_bound_size: int) -> list[tuple[Any, ...]]:
        """Return what may join loops: an array that they stream, or a small size."""
        size = math.prod(space_of(node))
        ties: list[tuple[Any, ...]] = [
            (ref.value, ref.offset, *_path(ref.shape, ref.strides))
            for ref in operands_of(node)
            if type(ref) is Ref and ref.size == size > 1 and ref.value not in self.filled
        ]
        return [*ties, (size,)] if size <= launch_bound_size else ties

    def _within_limits(self, nodes: list[Node]) -> list[Group]:
        members = set(nodes)
        made = {node.result for node in nodes}
        stored = {value for value in made if not members.issuperset(self.users[value])}
        loads = {
            (arg, space_of(node)) if type(arg) is Ref else (repr(arg), term_of(node))
            for node in nodes
            for arg in operands_of(node)
            if type(arg) is not Ref or arg.value not in made
        }
        if len(loads) + len(stored) > MAX_LOOP_ARRAYS:
            half = len(nodes) // 2
            return self._within_limits(nodes[:half]) + self._within_limits(nodes[half:])
        shape = _common_shape(set().union(*(_cuts(space_of(node)) for node in nodes)))
        assert shape is not None
        return [Group(nodes, shape, stored)]


def _flows(maker: Node, ref: Ref, user: Node) -> bool:
    """Tell whether a node reads each element of a result just as the same loop makes it."""
    spread, value = ref.expand(space_of(user)), ref.value
    return (
        maker.kind in ELEMENTWISE
        and ref.offset == 0
        and _path(spread.shape, spread.strides) == _path(value.shape, value.strides)
    )


def is_matrix_product(node: Node) -> bool:
    return (
        node.kind == "matmul"
        and is_single_or_half(node.result.ref)
        and all(len(ref.shape) == 2 and ref.size for ref in node.refs())
    )


def _attach_to_products(units: list[Unit]) -> list[Unit]:
    """Give each product to the first group that uses it, if that reads it element by element."""
    attached: set[Unit] = set()
    for place, product in enumerate(units):
        if isinstance(product, Group) or not is_matrix_product(product):
            continue
        for later in range(place + 1, len(units)):
            unit = units[later]
            if isinstance(unit, Node):
                if unit.kind in _SOURCES:
                    continue
                break
            if unit.product or any(node.overwrites for node in unit.nodes):
                break
            if product.result in unit.reads():
                if _reads_in_order(unit, product.result):
                    unit.product = product
                    attached.add(product)
                break
    return [unit for unit in units if unit not in attached]


def _reads_in_order(group: Group, value: Value) -> bool:
    spreads = [
        ref.expand(space_of(node))
        for node in group.nodes
        for ref in node.refs()
        if ref.value is value
    ]
    return all(_path(ref.shape, ref.strides) == _path((value.size,), (1,)) for ref in spreads)
