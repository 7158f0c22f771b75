"""From a group of nodes to one generated loop."""

from __future__ import annotations

import collections
from typing import Any

from autograd_core.backends import dtypes, layout
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Buffer, Placeholder
from autograd_core.backends.planning import Loop, Planner, Term
from autograd_core.compiler._fuse import ELEMENTWISE, Group, operands_of, space_of, summed_view
from autograd_core.compiler._graph import Node, Ref, Value
from autograd_core.compiler._lowering import Lowering
from autograd_core.compiler._operations import label_of, term_of
from autograd_core.compiler._placement import Placement

_WORTH_TRANSPOSING = 4096  # From this size, a copy beats reading an array across its order.


def lower_group(group: Group, lowering: Lowering, planner: Planner) -> None:
    _GroupLowering(group, lowering).emit(planner)


class _GroupLowering:
    """Values of the loop are numbered from 0 for loads, and from -1 downwards for terms."""

    def __init__(self, group: Group, lowering: Lowering) -> None:
        self.group, self.lowering = group, lowering
        self.loads: list[Any] = []
        self.terms: dict[tuple[Term, tuple[int, ...]], int] = {}
        self._load_numbers: dict[Any, int] = {}
        self._made: dict[Value, int] = {}

    def emit(self, planner: Planner) -> None:
        group, lowering = self.group, self.lowering
        matrices = self._prepare_product(group.product) if group.product else []
        numbers = {node: self._add_node(node) for node in group.nodes}
        stores: list[tuple[int, Placeholder]] = []
        sums: list[tuple[int, Placeholder]] = []
        for node in group.nodes:
            for new, old in node.overwrites.items():
                lowering.start_in_place(new, old)
                stores.append((numbers[node], lowering.array(self._spread(node.args[0], node))))
        targets = [array for _, array in stores]
        results = [
            node
            for node in group.nodes
            if node.result in group.stored
            and not node.overwrites
            and not self._alias(node, numbers[node], targets)
        ]
        order = self._order(targets, results)
        for node in results:
            (sums if node.kind == "sum" else stores).append(
                (numbers[node], self._new_result(node, order))
            )
        loop = self._loop(stores, sums, order) if stores or sums else None
        labels = [label_of(node) for node in group.nodes if node.kind != "copy"] or ["copy"]
        if matrices:
            x, y, out = matrices
            planner.product(x, y, out, loop)
            labels = ["matmul", *(labels if loop else [])]
        elif loop:
            planner.loop(loop)
        else:
            return
        may_share = _pairs_in_step(loop, [*matrices[:2], *targets]) if loop else []
        nodes = [group.product, *group.nodes] if group.product else group.nodes
        lowering.end_step(_summary(labels), nodes=nodes, may_share=may_share)

    def _prepare_product(self, product: Node) -> list[Placeholder]:
        factors = product.map_refs(self.lowering.array)
        out = Placeholder.new(product.result.shape, product.result.dtype.numpy)
        self.lowering.place(product.result, Placement(out.buffer))
        return [*factors, out]

    def _spread(self, ref: Ref, node: Node) -> Ref:
        view = ref.expand(space_of(node)).view(self.group.shape)
        assert view is not None
        return view

    def _add_node(self, node: Node) -> int:
        term = term_of(node)
        given = term.operand_dtypes if term else (node.result.dtype,)
        pairs = zip(operands_of(node), given, strict=True)
        operands = tuple([self._operand(arg, dtype, node) for arg, dtype in pairs])
        if term is None or (term.name == "copy" and term.dtype is given[0]):
            number = operands[0]
        else:
            number = self.terms.setdefault((term, operands), -1 - len(self.terms))
        if node.kind in ELEMENTWISE:
            self._made[node.result] = number
        return number

    def _operand(self, arg: Any, dtype: dtypes.dtype, node: Node) -> int:
        if type(arg) is Ref:
            if arg.value in self._made:
                return self._made[arg.value]
            filled = self.lowering.numbers.get(arg.value)
            arg = filled.args[0] if filled else self._spread(arg, node)
        if type(arg) is not Ref:
            arg = node.backend.scalar(arg, dtype)
        key = arg if type(arg) is Ref else (dtype, arg.tobytes())
        if key not in self._load_numbers:
            self._load_numbers[key] = len(self.loads)
            self.loads.append(self.lowering.array(arg) if type(arg) is Ref else arg)
        return self._load_numbers[key]

    def _recorded_strides(self, node: Node) -> Shape:
        return self._spread(
            summed_view(node) if node.kind == "sum" else node.result.ref, node
        ).strides

    def _alias(self, node: Node, number: int, targets: list[Placeholder]) -> bool:
        """Let a result that only copies an array be that array."""
        array = self.loads[number] if number >= 0 and node.kind != "sum" else None
        if type(array) is not Placeholder or not self.lowering.can_alias(array):
            return False
        if any(array.buffer is target.buffer for target in targets):
            return False
        self.lowering.place(node.result, Placement.of(array, self._recorded_strides(node)))
        return True

    def _order(self, targets: list[Placeholder], results: list[Node]) -> Shape:
        """Choose the order in memory that most of the streamed arrays have."""
        arrays = [each for each in (*targets, *self.loads) if _is_streamed(each)]
        strides = [array.strides for array in arrays]
        strides = strides or [self._recorded_strides(n) for n in results if n.kind != "sum"]
        if self.group.product or not strides or any(term.row for term, _ in self.terms):
            return tuple(range(len(self.group.shape)))
        return collections.Counter(map(layout.memory_order, strides)).most_common(1)[0][0]

    def _new_result(self, node: Node, order: Shape) -> Placeholder:
        recorded = self._recorded_strides(node)
        shape = tuple(n if step else 1 for n, step in zip(self.group.shape, recorded, strict=True))
        array = Placeholder.new(shape, node.result.dtype.numpy, order)
        self.lowering.place(node.result, Placement.of(array, recorded))
        strides = [step if size > 1 else 0 for size, step in zip(shape, array.strides, strict=True)]
        return array.restrided(self.group.shape, tuple(strides))

    def _loop(self, stores: list[Any], sums: list[Any], order: Shape) -> Loop:
        count = len(self.loads)

        def renumbered(number: int) -> int:
            return number if number >= 0 else count - 1 - number

        def ordered(array: Placeholder) -> Placeholder:
            return array.transpose(order) if order else array

        loads = [self._in_order(ordered(each)) if each.ndim else each for each in self.loads]
        return Loop(
            loads,
            [(term, tuple(map(renumbered, operands))) for term, operands in self.terms],
            [(renumbered(number), ordered(array)) for number, array in stores],
            [(renumbered(number), ordered(array)) for number, array in sums],
        )

    def _in_order(self, array: Placeholder) -> Placeholder:
        is_across = _is_streamed(array) and array.element_strides[-1] != 1
        is_large = (
            array.size >= _WORTH_TRANSPOSING
            and array.itemsize in (2, 4)
            and array.dtype.kind not in "iu"
        )
        if not (is_across and is_large and 1 in array.element_strides):
            return array
        copy = Placeholder.new(array.shape, array.dtype)
        self.lowering.copy_into(copy, array, self.group.nodes[0].backend)
        return copy


def _is_streamed(array: Any) -> bool:
    return type(array) is Placeholder and array.ndim > 0 and 0 not in array.strides


def _pairs_in_step(loop: Loop, others: list[Placeholder]) -> list[tuple[Buffer, Buffer]]:
    """Return each load that a store could overwrite, as it visits the same places with it."""
    loads = [each for each in loop.loads if type(each) is Placeholder]
    uses = collections.Counter(array.buffer for array in (*loads, *others))
    return [
        (load.buffer, store.buffer)
        for _, store in loop.stores
        for load in loads
        if load.form == store.form and uses[load.buffer] == 1 and store.buffer not in uses
        if load.fills_buffer
    ]


def _summary(labels: list[str]) -> str:
    shown = " + ".join(labels[:8])
    return shown if len(labels) <= 8 else f"{shown} + {len(labels) - 8} more"
