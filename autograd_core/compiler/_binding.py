"""A plan tied to the tensors that a snapshot found, and its replay."""

from __future__ import annotations

import collections
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from autograd_core._state import wrap
from autograd_core._tensor import Tensor
from autograd_core.autograd._function_node import OutputNode
from autograd_core.autograd._tape import ViewOf, attach_node, edge_of, replay, set_node
from autograd_core.backends import dtypes, layout
from autograd_core.backends.planning import Table
from autograd_core.compiler._containers import put_together
from autograd_core.compiler._leftovers import History
from autograd_core.compiler._plan import Plan, Recipe, form_of
from autograd_core.compiler._program import Allocators
from autograd_core.compiler._result_nodes import CompiledNode, SpentNode
from autograd_core.compiler._snapshot import Snapshot

_references = sys.getrefcount


class Stale(Exception):
    """A `.grad` that the plan reads is not laid out as it was. Nothing has been changed."""


class Unwritable(Exception):
    """The plan cannot write to one of its inputs, for this reason. Nothing has been changed."""


class PlainGrad(NamedTuple):
    """A new `.grad` that is an array of its own. The last one's is filled again, if it is free."""

    holder: int
    slot: int
    form: tuple[Any, ...]


class Binding:
    """A plan with all that stays the same while a snapshot holds looked up once."""

    def __init__(self, plan: Plan, snapshot: Snapshot) -> None:
        self.plan, self._program = plan, plan.executable.forward
        self._twins = dict(zip(map(id, plan.modules), snapshot.modules(), strict=False))
        self.uses = 0
        count, total = plan.argument_count, plan.tensor_count
        self._captured: list[Any] = [*snapshot.tensors, *[None] * len(plan.holders)]
        self.table: Table = [None] * self._program.slots
        for slot, constant in plan.constants.items():
            self.table[slot] = constant
        self.varying: list[tuple[int, int]] = []  # Sources that differ by call, and their slots.
        self.written_owners: set[int] = set()
        for number, slot in plan.input_slots.items():
            assert number is not None
            if count <= number < total:
                tensor = snapshot.tensors[number - count]
                self.table[slot] = tensor._array
                if number in plan.written:
                    self.written_owners.add(_owner_of(tensor))
            else:
                self.varying.append((number, slot))
        self.is_checked = False  # Whether the captured tensors are known to lie apart.
        fixed = [number for number in plan.bumped if count <= number < total]
        self.versions = [snapshot.tensors[number - count]._version for number in fixed]
        self._bumped = sorted(set(plan.bumped).difference(fixed))
        self.writes_arguments = bool(self._bumped) or any(
            n in plan.written for n, _ in self.varying
        )
        self._settings = [(use.slot, snapshot.groups[use.group], use.read) for use in plan.settings]
        self.reads_grads = [
            (number, plan.holders[number - total], form) for number, form in plan.read_grads.items()
        ]
        self._sort_leftovers()

    def _sort_leftovers(self) -> None:
        plan = self.plan
        uses = collections.Counter([*plan.returned, *plan.new_grads.values()])
        slots = collections.Counter(recipe.slot for recipe in plan.recipes)
        roots = collections.Counter(origin[:2] for origin in plan.origins)
        read = {holder for _, holder, _ in self.reads_grads}
        self.plain_grads: list[PlainGrad] = []
        self._other_grads: list[tuple[int, int | None]] = []
        made: dict[int, Recipe] = dict(enumerate(plan.recipes))
        for holder, place in plan.new_grads.items():
            origin = None if place is None else plan.origins[place]
            recipe = made[origin.number] if origin and not origin.is_source else None
            if (
                origin
                and recipe
                and uses[place] == slots[recipe.slot] == roots[origin[:2]] == 1
                and not (origin.steps or recipe.view or holder in read)
                and recipe.history is History.NONE
                and recipe.slot in self._program.allocators
            ):
                del made[origin.number]
                form = *self._program.entries[recipe.slot][:4], False
                self.plain_grads.append(PlainGrad(holder, recipe.slot, form))
            else:
                self._other_grads.append((holder, place))
        self._made = list(made.items())
        self._origins = [
            (place, origin)
            for place, origin in enumerate(plan.origins)
            if origin.is_source or origin.number in made
        ]

    def replay(self, arguments: Sequence[Tensor]) -> Any:
        table, sources = self.table.copy(), [*arguments, *self._captured]
        for number, holder, form in self.reads_grads:
            sources[number] = sources[holder]._grad
            if form_of(sources[number]) != form:
                raise Stale
        is_suspect = self.writes_arguments or not self.is_checked
        for number, slot in self.varying:
            table[slot] = sources[number]._array
            is_suspect = is_suspect or _owner_of(sources[number]) in self.written_owners
        if is_suspect:
            self._check_writes(sources)
        renewed = [each for each in self.plain_grads if not _recycle(each, sources, table)]
        for version in self.versions:
            version[0] += 1
        for number in self._bumped:
            sources[number]._version[0] += 1
        self._run(table, self._program.allocators_for(table), sources, renewed)
        return self._hand_over(sources, table)

    def runner(self, renewed: list[PlainGrad]) -> Callable[[Sequence[Tensor], Table], Any]:
        """Return the rest of `replay`, for a table that a shortcut has checked and filled."""
        kept = {each.slot for each in self.plain_grads}.difference(each.slot for each in renewed)
        allocators = [pair for pair in self._program.allocators.items() if pair[0] not in kept]
        plan, captured, run = self.plan, self._captured, self._run

        def finish(arguments: Sequence[Tensor], table: Table) -> Any:
            sources = [*arguments, *captured]
            run(table, allocators, sources, renewed)
            return self._hand_over(sources, table)

        if plan.structure is not None or len(self._made) != 1 or self._other_grads:
            return finish
        slot, dtype, backend, history, view, *_ = self._made[0][1]
        is_tracked = history in (History.LIVE, History.LEAF)
        if view or is_tracked or plan.new_flags or plan.origins[0] != (False, 0, ()):
            return finish

        def finish_with_one_tensor(arguments: Sequence[Tensor], table: Table) -> Tensor:
            run(table, allocators, [*arguments, *captured], renewed)
            result = wrap(table[slot], dtype, backend)
            if history is History.SPENT:
                attach_node(SpentNode, (), result).saved = None
            return result

        return finish_with_one_tensor

    def _run(
        self, table: Table, allocators: Allocators, sources: list[Any], renewed: list[PlainGrad]
    ) -> None:
        for slot, group, read in self._settings:
            settings = read(group)
            table[slot : slot + len(settings)] = settings
        for generator, slot, blocks, offsets in self.plan.draws:
            table[slot] = (offsets + np.array(generator._reserve(blocks), "u8")).view("i8")
        try:
            self._program.run(table, allocators, self._twins)
        except BaseException:
            for each in self.plain_grads:  # They may be half written.
                sources[each.holder]._grad = None
            raise
        for holder, slot, form in renewed:
            sources[holder]._grad = wrap(table[slot], form[2], form[3])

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
            elif history is History.LEAF:
                tensor._requires_grad = True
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
        node = CompiledNode(parents, plan.executable, table, self._twins)
        for number, slot in plan.input_slots.items():
            if slot in node.table:
                node.save(sources[number])  # type: ignore[index]
        live = [(n, recipe) for n, recipe in self._made if recipe.history is History.LIVE]
        for position, (number, recipe) in enumerate(live):
            set_node(made[number], OutputNode(node, position, made[number]))  # type: ignore[arg-type]
            if recipe.source is not None:
                reason = "returned by a compiled function"
                made[number]._view = ViewOf(sources[recipe.source], None, reason)

    def _check_writes(self, sources: Sequence[Any]) -> None:
        plan = self.plan
        by_owner: dict[int, list[Any]] = {}
        for number in plan.input_slots:
            by_owner.setdefault(_owner_of(sources[number]), []).append(number)  # type: ignore[index]
        for number in plan.written:
            tensor = sources[number]  # type: ignore[index]
            others = [sources[other] for other in by_owner[_owner_of(tensor)] if other != number]
            if not getattr(tensor._array.flags, "writeable", True):
                raise Unwritable("it writes to a tensor whose memory is read-only")
            if any(_overlap(tensor, other) for other in others):
                raise Unwritable(
                    "it writes to a tensor that shares memory with another that it uses"
                )
        self.is_checked = True


def _recycle(wanted: PlainGrad, sources: list[Any], table: Table) -> bool:
    """Put the array of a `.grad` in the table if its parameter alone holds it, or else drop it."""
    grad = sources[wanted.holder]._grad
    if (
        grad is not None
        and (_references(grad), _references(grad._array), _references(grad._version))
        == _SOLE_HOLDER
        and form_of(grad) == wanted.form
        and not vars(grad)
        and grad._array.flags.owndata
        and getattr(grad._array.flags, "writeable", True)
    ):
        table[wanted.slot] = grad._array
        grad._version[0] += 1
        return True
    sources[wanted.holder]._grad = None
    return False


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
