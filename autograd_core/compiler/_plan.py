"""A recording made replayable, and its binding to the tensors that a snapshot found."""

from __future__ import annotations

import collections
import sys
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd_core._state import wrap
from autograd_core._tensor import Tensor
from autograd_core.autograd._function_node import _Output
from autograd_core.autograd._tape import ViewOf, attach_node, edge_of, replay, set_node
from autograd_core.backends import dtypes, layout
from autograd_core.backends.planning import Table
from autograd_core.backends.strided import StridedBackend
from autograd_core.compiler import _pipeline
from autograd_core.compiler._containers import put_together
from autograd_core.compiler._outside import CompiledNode, SpentNode
from autograd_core.compiler._reach import Snapshot
from autograd_core.compiler._recording import Recording
from autograd_core.compiler._results import History, Made, is_whole

_references = sys.getrefcount


class Stale(Exception):
    """A `.grad` that the plan reads is not laid out as it was. Nothing has been changed."""


class Overlap(Exception):
    """Something that the plan writes shares memory with another input. Nothing has been changed."""


class _Recipe(NamedTuple):
    """How to make one tensor from the table."""

    slot: int
    dtype: dtypes.dtype
    backend: StridedBackend
    history: History
    view: tuple[Any, ...] | None  # For `view_at`, unless it is the slot's array itself.
    sibling: int | None  # An earlier tensor that is made on the same memory,
    source: int | None  # or the source that owns it.


def _form(grad: Tensor) -> tuple[Any, ...]:
    array = grad._array
    return array.shape, array.strides, grad.dtype, grad._backend, grad._requires_grad


class Plan:
    """Holds no tensor: sources go by their numbers, as in the recording."""

    def __init__(self, recording: Recording) -> None:
        graph, recorder = recording.conclude(), recording.recorder
        self.argument_count, self.tensor_count = (
            len(recording.arguments.tensors),
            len(recording.tensors),
        )
        self.holders = recording.holders
        self.structure, self.returned = recording.structure, recording.returned
        self.origins = recording.leftovers.origins
        self.new_grads, self.new_flags = recording.new_grads, recording.new_flags
        self.bumped, self.written = recording.bumped, recording.written
        self.differentiated = recording.differentiated
        self.settings, self.constants = recorder.settings, recorder.constants
        self.draws = [
            (generator, draws.slot, draws.blocks, np.array([(0, n) for n in draws.starts], "u8"))
            for generator, draws in recorder.draws.items()
            if draws.starts
        ]
        self.input_slots = {each.source: graph.inputs[each.original] for each in recorder.outside}
        used = {*self.input_slots, *self.bumped, *(o.number for o in self.origins if o.is_source)}
        self.read_grads = {
            number: _form(recording.sources[number])
            for number in used
            if number is not None and number >= self.tensor_count
        }
        self.executable = _pipeline.build(graph)
        made = recording.leftovers.made
        self.recipes = [self._recipe(each, made, recording) for each in made]

    def _recipe(self, made: Made, everything: list[Made], recording: Recording) -> _Recipe:
        storage, ref = made.storage, made.ref
        first = next(n for n, each in enumerate(everything) if each.storage is storage)
        is_first = everything[first] is made
        size = ref.dtype.itemsize
        strides = layout.natural_strides(ref.shape, tuple([n * size for n in ref.strides]), size)
        view = ref.offset * size, ref.shape, strides, ref.dtype.numpy
        if storage.source is None:
            slot = self.executable.result_slots[recording.storages[storage]]
        else:
            slot = self.input_slots[storage.source]
        return _Recipe(
            slot,
            ref.dtype,
            ref.value.backend,
            made.history,
            None if is_first and is_whole(made) else view,
            None if is_first else first,
            storage.source,
        )


class Binding:
    """A plan with all that stays the same while a snapshot holds looked up once."""

    def __init__(self, plan: Plan, snapshot: Snapshot) -> None:
        self.plan, self._program = plan, plan.executable.forward
        count, total = plan.argument_count, plan.tensor_count
        self._captured: list[Any] = [*snapshot.tensors, *[None] * len(plan.holders)]
        self._table: Table = [None] * self._program.slots
        for slot, constant in plan.constants.items():
            self._table[slot] = constant
        self._varying: list[tuple[int, int]] = []
        self._written_owners: set[int] = set()
        for number, slot in plan.input_slots.items():
            assert number is not None
            if count <= number < total:
                tensor = snapshot.tensors[number - count]
                self._table[slot] = tensor._array
                if number in plan.written:
                    self._written_owners.add(_owner_of(tensor))
            else:
                self._varying.append((number, slot))
        self._writes_varying = any(number in plan.written for number, _ in self._varying)
        self._is_checked = False  # Whether the captured tensors are known to lie apart.
        fixed = [number for number in plan.bumped if count <= number < total]
        self._versions = [snapshot.tensors[number - count]._version for number in fixed]
        self._bumped = sorted(set(plan.bumped).difference(fixed))
        self._settings = [(use.slot, snapshot.groups[use.group], use.read) for use in plan.settings]
        self._read_grads = [
            (number, plan.holders[number - total], form) for number, form in plan.read_grads.items()
        ]
        self._split_grads()

    def _split_grads(self) -> None:
        """Set aside the new `.grad`s that are plain arrays of their own, which can be reused."""
        plan = self.plan
        uses = collections.Counter([*plan.returned, *plan.new_grads.values()])
        slots = collections.Counter(recipe.slot for recipe in plan.recipes)
        read = {holder for _, holder, _ in self._read_grads}
        self._plain_grads: list[list[Any]] = []
        self._other_grads: list[tuple[int, int | None]] = []
        self._recipes: list[_Recipe | None] = list(plan.recipes)
        for holder, place in plan.new_grads.items():
            origin = None if place is None else plan.origins[place]
            recipe = plan.recipes[origin.number] if origin and not origin.is_source else None
            if (
                origin
                and recipe
                and (uses[place], slots[recipe.slot]) == (1, 1)
                and not (origin.steps or recipe.view or holder in read)
                and recipe.history is History.NONE
                and recipe.slot in self._program.allocators
            ):
                self._recipes[origin.number] = None
                self._plain_grads.append([holder, recipe.slot, _no_array, recipe])
            else:
                self._other_grads.append((holder, place))
        self._origins = [
            (place, origin)
            for place, origin in enumerate(plan.origins)
            if origin.is_source or self._recipes[origin.number]
        ]
        self._made = [(n, recipe) for n, recipe in enumerate(self._recipes) if recipe]

    def replay(self, arguments: list[Tensor]) -> Any:
        plan, table = self.plan, self._table.copy()
        sources: list[Any] = [*arguments, *self._captured]
        for number, holder, form in self._read_grads:
            sources[number] = sources[holder]._grad
            if _form(sources[number]) != form:
                raise Stale
        is_suspect = self._writes_varying or not self._is_checked
        for number, slot in self._varying:
            table[slot] = array = sources[number]._array
            if sources[number]._backend.owner_of(array) in self._written_owners:
                is_suspect = True
        if is_suspect:
            self._check_overlap(sources)
        for slot, group, read in self._settings:
            settings = read(group)
            table[slot : slot + len(settings)] = settings
        for generator, slot, blocks, offsets in plan.draws:
            table[slot] = (offsets + np.array(generator._reserve(blocks), "u8")).view("i8")

        # A gradient's array is filled again if the parameter alone holds it.
        renewed = []
        for entry in self._plain_grads:
            grad = sources[entry[0]]._grad
            if (
                grad is not None
                and grad._array is entry[2]()
                and (_references(grad), _references(grad._array), _references(grad._version))
                == _SOLE_HOLDER
                and not grad._requires_grad
                and getattr(grad._array, "base", None) is None
            ):
                table[entry[1]] = grad._array
                grad._version[0] += 1
            else:
                sources[entry[0]]._grad = None
                renewed.append(entry)
        grad = None
        try:
            self._program.run(table)
        except BaseException:
            for entry in self._plain_grads:
                sources[entry[0]]._grad = None
            raise
        finally:
            for version in self._versions:
                version[0] += 1
            for number in self._bumped:
                sources[number]._version[0] += 1
        for entry in renewed:
            holder, slot, _, recipe = entry
            sources[holder]._grad = wrap(table[slot], recipe.dtype, recipe.backend)
            entry[2] = weakref.ref(table[slot])
        return self._hand_over(sources, table)

    def _hand_over(self, sources: list[Any], table: Table) -> Any:
        plan = self.plan
        made: dict[Any, Tensor] = {}
        for number, flag in plan.new_flags.items():
            sources[number].requires_grad_(flag)
        for number, (slot, dtype, backend, history, view, sibling, source) in self._made:
            array = table[slot] if view is None else backend.view_at(table[slot], *view)
            made[number] = tensor = wrap(array, dtype, backend)
            if view is not None and (sibling is not None or source is not None):
                tensor._version = (made[sibling] if source is None else sources[source])._version
            if history is History.SPENT:
                attach_node(SpentNode, (), tensor).saved = None
        if plan.executable.seed_slots:
            self._attach_backward(sources, table, made)
        tensors = {}
        for place, (is_source, number, steps) in self._origins:
            tensor = sources[number] if is_source else made[number]
            tensors[place] = replay(tensor, steps) if steps else tensor
        for holder, origin in self._other_grads:
            sources[holder]._grad = None if origin is None else tensors[origin]
        if plan.structure is None:
            return tensors[0]
        return put_together(plan.structure, map(tensors.__getitem__, plan.returned))

    def _attach_backward(self, sources: list[Any], table: Table, made: dict[int, Tensor]) -> None:
        plan = self.plan
        parents = [edge_of(sources[number]) for number in plan.differentiated]
        node = CompiledNode(parents, plan.executable, table)
        for number, slot in plan.input_slots.items():
            if slot in node.table:
                node.save(sources[number])  # type: ignore[index]
        live = [(n, recipe) for n, recipe in self._made if recipe.history is History.LIVE]
        for position, (number, recipe) in enumerate(live):
            set_node(made[number], _Output(node, position, made[number]))  # type: ignore[arg-type]
            if recipe.source is not None:
                reason = "returned by a compiled function"
                made[number]._view = ViewOf(sources[recipe.source], None, reason)

    def _check_overlap(self, sources: Sequence[Any]) -> None:
        plan = self.plan
        by_owner: dict[int, list[Any]] = {}
        for number in plan.input_slots:
            by_owner.setdefault(_owner_of(sources[number]), []).append(number)  # type: ignore[index]
        for number in plan.written:
            tensor = sources[number]  # type: ignore[index]
            others = [sources[other] for other in by_owner[_owner_of(tensor)] if other != number]
            is_read_only = not getattr(tensor._array.flags, "writeable", True)
            if is_read_only or any(_overlap(tensor, other) for other in others):
                raise Overlap
        self._is_checked = True


def _no_array() -> None:
    return None


def _owner_of(tensor: Any) -> int:
    owner: int = tensor._backend.owner_of(tensor._array)
    return owner


def _overlap(*pair: Tensor) -> bool:
    spans: list[tuple[int, int]] = []
    for tensor in pair:
        array = tensor._array
        start, (low, high) = (
            tensor._backend.address(array),
            layout.extent(array.shape, array.strides),
        )
        spans.append((start + low, start + high + array.itemsize))
    return max(start for start, _ in spans) < min(end for _, end in spans)


def _sole_holder_counts() -> tuple[int, int, int]:
    """Measure the counts for a `.grad` that nothing else holds, as interpreters differ."""
    holder = [wrap(np.empty(0), dtypes.float64, None)]  # type: ignore[arg-type]
    grad = holder[0]
    return _references(grad), _references(grad._array), _references(grad._version)


_SOLE_HOLDER = _sole_holder_counts()
