"""From nodes to steps: which kernel runs each, and which buffer holds each value."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from typing import Any

from autograd_core.backends.placeholders import Buffer, Placeholder, Unplannable
from autograd_core.backends.planning import Planner
from autograd_core.backends.strided import StridedBackend
from autograd_core.compiler._fuse import is_matrix_product
from autograd_core.compiler._graph import Bundle, Graph, Node, Ref, Value
from autograd_core.compiler._operations import (
    function_of,
    glue_of,
    is_list_op,
    is_taken,
    label_of,
)
from autograd_core.compiler._placement import Placement
from autograd_core.compiler._steps import Entry, Opaque, Step, buffers_in


class Lowering:
    """Turns nodes into steps, in order. With no planner, Python runs every one.

    A kernel lays its result out as it likes, and elementwise results follow their operands. A value
    is moved to its recorded order only if a view needs that, or the caller will see it.
    """

    def __init__(self, graph: Graph, planner: Planner | None) -> None:
        self.planner = planner
        self.steps: list[Step] = []
        self.slots = graph.slots
        self.entries: dict[int, Entry] = {}
        self.allocated: list[int] = []  # Slots that a replay fills with new arrays beforehand.
        self.numbers: dict[Value, Node] = {}  # Filled arrays, which are made only if needed.
        self._placed: dict[Value, Placement] = {}
        self._bundles: dict[Value, Any] = {}
        self._holders: dict[Buffer, int] = {}  # How many values have been placed in each.
        self._backends: dict[Buffer, StridedBackend] = {}
        self._claimed: set[Buffer] = set()
        self._first_use: dict[Buffer, int] = {}
        self._last_use: dict[Buffer, int] = {}
        self._last_check = -1  # The last step that may stop the call.
        self._homes: dict[Value, Buffer] = {}
        for value, slot in graph.inputs.items():
            self._homes[value] = Buffer(value.size * value.dtype.itemsize, slot)
            self.entries[slot] = Entry.of(value)
            self.place(value, Placement(self._homes[value]))
        self._input_buffers = set(self._homes.values())

    def continuation(self) -> Lowering:
        """Return a lowering for nodes that run later, on what has been kept of these."""
        later = copy.copy(self)
        for name, member in vars(self).items():
            if isinstance(member, dict | set):
                setattr(later, name, member.copy())
        later.steps, later.allocated = [], []
        for value in self.numbers:
            later._placed.pop(value, None)
        return later

    # Values

    def place(self, value: Value, placement: Placement) -> None:
        self._placed[value] = placement
        self._holders[placement.buffer] = self._holders.get(placement.buffer, 0) + 1
        self._backends[placement.buffer] = value.backend

    def array(self, ref: Ref) -> Any:
        """Return a placeholder for a ref, or for a bundle whatever stands for it."""
        if type(ref.value) is Bundle:
            return self._bundles[ref.value]
        view = self._placement(ref.value).view(ref)
        if view is None:
            self.place(ref.value, self._copy_of(ref.value))
            return self.array(ref)
        return view

    def can_alias(self, array: Placeholder) -> bool:
        """Tell whether a copy of this array may be the array itself."""
        return array.fills_buffer and array.buffer not in self._input_buffers

    def start_in_place(self, new: Value, old: Value) -> None:
        """Give a value the memory of the one that it overwrites, or a copy if others use that."""
        placement = self._placement(old)
        is_shared = self._holders[placement.buffer] > 1 or placement.buffer in self._claimed
        if placement.axes or is_shared:
            self.place(new, self._copy_of(old))
        else:
            self._placed[new] = placement

    def _placement(self, value: Value) -> Placement:
        if value not in self._placed:
            self._fill(self.numbers[value])
        return self._placed[value]

    def _new_buffer(self, value: Value) -> Buffer:
        buffer = Buffer(value.size * value.dtype.itemsize)
        self._backends[buffer] = value.backend
        return buffer

    def _in_slot(self, buffer: Buffer, entry: Entry | None) -> int:
        buffer.slot, self.slots = self.slots, self.slots + 1
        if entry is not None:
            self.entries[buffer.slot] = entry
        return buffer.slot

    def _copy_of(self, value: Value) -> Placement:
        """Return a new copy of a value, in its recorded order."""
        target = Placement(self._new_buffer(value))
        if self.planner is None:
            self.allocated.append(self._in_slot(target.buffer, Entry.of(value)))
        self._move(value, target)
        return target

    def _move(self, value: Value, target: Placement) -> None:
        source = self._placement(value)
        ref = source.by_axis(value)
        into, out_of = target.view(ref), source.view(ref)
        assert into is not None and out_of is not None
        if ref.size:
            self.copy_into(into, out_of, value.backend)

    def copy_into(self, target: Placeholder, source: Placeholder, backend: StridedBackend) -> None:
        try:
            self._native().copy_into(target, source)
            self.end_step("copy")
        except Unplannable:
            assign = function_of(Node("update", None, (), (), backend))
            buffers = [target.buffer, source.buffer]
            self._add(Step("copy", buffers, function=assign, args=[target, source]))

    # Steps

    def _native(self) -> Planner:
        if self.planner is None:
            raise Unplannable("the device has no planner")
        return self.planner

    def end_step(self, label: str, args: Sequence[Any] = (), **fields: Any) -> None:
        """Make a step of the calls that the planner has noted."""
        calls = self._native().take_calls()
        buffers = [buffer for call in calls for buffer in call.buffers()] + buffers_in(args)
        self._add(Step(label, buffers, calls, args=args, **fields))

    def _add(self, step: Step) -> None:
        for buffer in step.buffers:
            self._first_use.setdefault(buffer, len(self.steps))
            self._last_use[buffer] = len(self.steps)
        self.steps.append(step)

    def lower(self, node: Node) -> None:
        if self.planner is not None and node.kind == "full":
            self.numbers[node.result] = node
            self._placed.pop(node.result, None)
            return
        if self.planner is not None and node.kind == "empty":
            self.place(node.result, Placement(self._new_buffer(node.result)))
            return
        for new, old in node.overwrites.items():
            self.start_in_place(new, old)
        if is_list_op(node):  # It pairs elements up by their place in memory.
            for ref in node.refs():
                if self._placement(ref.value).axes:
                    self.place(ref.value, self._copy_of(ref.value))
        args = node.map_refs(self.array)
        if node.kind == "copy" and self._is_needless(node, args[0]):
            self.place(node.result, Placement(args[0].buffer, args[0].offset))
            return
        try:
            self._lower_natively(node, args)
        except Unplannable:
            self._lower_to_python(node, args)
        if node.checks_indices and (self.steps[-1].function or self._native().stops_at_errors):
            self._last_check = len(self.steps) - 1

    def _is_needless(self, copy: Node, source: Placeholder) -> bool:
        return self.can_alias(source) and source.form[1:] == self._form_of(copy.result)

    @staticmethod
    def _form_of(value: Value) -> tuple[Any, ...]:
        return value.shape, Entry.of(value).strides, value.dtype.numpy

    def _fill(self, node: Node) -> None:
        value = node.result
        flat = Placeholder.new((value.size,), value.dtype.numpy)
        try:
            self._native().fill(flat, value.backend.scalar(node.args[0], value.dtype))
        except Unplannable:
            self._lower_to_python(node, node.args)
        else:
            self.place(value, Placement(flat.buffer))
            self.end_step("full", nodes=[node])

    def _lower_natively(self, node: Node, args: list[Any]) -> None:
        planner, glue = self._native(), glue_of(node)
        if not all(ref.size for ref in node.refs()) or any(type(arg) is Opaque for arg in args):
            raise Unplannable("an operand is empty, or was made by Python")
        if node.kind == "random" or is_matrix_product(node):
            results: Any = [Placeholder.new(node.result.shape, node.result.dtype.numpy)]
            if node.kind == "random":
                planner.uniform(args[0], results[0], *args[1:])
            else:
                planner.product(*args, *results)
        elif glue is not None and all(map(is_taken, node.refs())):
            results = planner.trace(glue, *args)
        else:
            raise Unplannable("no kernel is known")
        pairs = list(zip(node.outputs, results or (), strict=False))
        if results is None or not all(map(_fits, pairs)):
            planner.take_calls()
            raise Unplannable("the kernel declines, or its results are not planned")
        for value, result in pairs:
            if type(value) is Bundle:
                self._bundles[value] = result
                for buffer in buffers_in(result):
                    self._holders[buffer] = self._holders.get(buffer, 0) + 1
                    self._backends[buffer] = value.backend
            elif value is not None:
                self.place(value, Placement.of(result, value.strides))
        self.end_step(label_of(node), args, nodes=[node])

    def _lower_to_python(self, node: Node, args: Sequence[Any]) -> None:
        results: list[Buffer | None] = []
        for value in () if node.overwrites else node.outputs:
            results.append(None if value is None else self._new_buffer(value))
            if value is not None and (buffer := results[-1]):
                self._in_slot(buffer, None if type(value) is Bundle else Entry.of(value))
                self._bundles[value] = Opaque(buffer)
                self.place(value, Placement(buffer))
        buffers = [*buffers_in(list(args)), *filter(None, results)]
        self._add(Step(label_of(node), buffers, (), function_of(node), args, results, [node]))

    # What outlives the steps

    def keep(self, values: Iterable[Value]) -> set[int]:
        """Leave these values where later nodes can use them, and return their slots."""
        slots = set()
        for value in values:
            if value in self.numbers:
                continue
            held = self._bundles[value] if type(value) is Bundle else self._placed[value]
            for buffer in [held.buffer] if type(held) is Placement else buffers_in(held):
                if buffer.slot is None:
                    entry = Entry.raw(buffer.nbytes, self._backends[buffer])
                    self.allocated.append(self._in_slot(buffer, entry))
                assert buffer.slot is not None
                self._claimed.add(buffer)
                slots.add(buffer.slot)
        return slots

    def deliver(self, value: Value) -> int:
        """Return a slot in which the value ends up alone, as the eager call laid it out."""
        placement, entry = self._placement(value), Entry.of(value)
        buffer = placement.buffer
        is_suitable = buffer.slot is None or self.entries.get(buffer.slot) == entry
        if not (self._is_free(value, placement) and is_suitable):
            buffer = self._copy_of(value).buffer
        if buffer.slot is None:
            self.allocated.append(self._in_slot(buffer, entry))
        assert buffer.slot is not None
        self._claimed.add(buffer)
        return buffer.slot

    def _is_free(self, value: Value, placement: Placement) -> bool:
        """Tell whether a value fills a buffer that is not spoken for, in its recorded order."""
        buffer = placement.buffer
        return (
            buffer not in self._claimed
            and buffer not in self._input_buffers
            and placement == Placement(buffer)
            and buffer.nbytes == value.size * value.dtype.itemsize
        )

    def write_back(self, final: dict[Value, Value]) -> None:
        """Bring the last value of each input into the input's memory."""
        pending = {}
        for original, value in final.items():
            home, placement = self._homes[original], self._placement(value)
            if placement.buffer is not home:
                pending[value, home] = placement
        for (value, home), placement in pending.items():
            buffer = placement.buffer
            is_movable = buffer.slot is None and self._is_free(value, placement)
            if is_movable and self._is_unused_from_birth_of(buffer, home):
                buffer.slot = home.slot
                self._claimed.add(buffer)
            else:
                self._move(value, Placement(home))

    def _is_unused_from_birth_of(self, buffer: Buffer, home: Buffer) -> bool:
        birth, last_read = self._first_use.get(buffer, -1), self._last_use.get(home, -1)
        if birth <= self._last_check:  # The write may be one that an error should prevent.
            return False
        if birth == last_read:
            return (home, buffer) in self.steps[birth].may_share
        return birth > last_read


def _fits(pair: tuple[Value | None, Any]) -> bool:
    value, result = pair
    if type(value) is Bundle:
        items = result if type(result) is tuple else (result,)
        return all(each is None or isinstance(each, Placeholder | int | float) for each in items)
    return value is None or (type(result) is Placeholder and result.shape == value.shape)
