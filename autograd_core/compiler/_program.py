"""Steps made ready to run on a table."""

from __future__ import annotations

import collections
import functools
import itertools
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, NoReturn, TypeAlias

from autograd_core._sites import Profiling, Twins
from autograd_core.backends import layout
from autograd_core.backends.generic import Array
from autograd_core.backends.placeholders import Placeholder, Setting
from autograd_core.backends.planning import Issue, Runner, Stack, Table
from autograd_core.backends.strided import StridedBackend
from autograd_core.compiler._lowering import Lowering
from autograd_core.compiler._memory import plan_memory
from autograd_core.compiler._operations import explain_decline
from autograd_core.compiler._steps import Entry, Opaque, Step

Reader: TypeAlias = Callable[[Table], Any]
Perform: TypeAlias = Callable[[Step, Callable[[], Any]], Any]
"""Calls the function that does one step, and returns its result."""
Allocators: TypeAlias = Sequence[tuple[int, Callable[[], Array]]]


class Program:
    """Runs the steps of a lowering. Neighbouring native steps are one call.

    Afterwards the table still has the slots in `kept`, and those that it was given.
    """

    def __init__(
        self, lowering: Lowering, kept: Collection[int], backend: StridedBackend | None
    ) -> None:
        steps, planner, arena = lowering.steps, lowering.planner, lowering.slots
        self.slots = arena + 1
        self.entries = entries = dict(lowering.entries)
        unset, alignment = set(lowering.allocated), planner.alignment if planner else 64
        self.arena_bytes, self.unshared_bytes = plan_memory(steps, arena, unset, alignment)
        self.kept_bytes = sum(_size_of(entries[slot]) for slot in lowering.allocated)
        self.allocators = {slot: _allocator(entries[slot]) for slot in lowering.allocated}
        self._spare_arenas: Stack = collections.deque(maxlen=1)
        if planner is not None and self.arena_bytes:
            self._spare_arenas = planner.spare_arenas(self.arena_bytes)
        self._new_arena: Callable[[], Array] = type(None)
        if self.arena_bytes and backend is not None:
            entries[arena] = Entry.raw(self.arena_bytes, backend)
            self._new_arena = _allocator(entries[arena])
        self.steps, self.backend = steps, backend
        self.counts = planner and planner.counts_of([c for step in steps for c in step.calls])
        if planner is not None:
            planner.build()

        # What Python makes along the way is dropped after its last use.
        made = {buffer.slot for step in steps for buffer in step.results if buffer}
        last = {buffer.slot: step for step in steps for buffer in step.buffers}
        self._dropped: dict[Step, list[Any]] = {step: [] for step in steps}
        for slot in made.difference(kept):
            self._dropped[last[slot]].append(slot)
        self.stages: list[Callable[[Table], None]] = []
        self._stepwise: list[Callable[[Table, Perform], None]] = []
        for is_native, run in itertools.groupby(steps, lambda step: step.function is None):
            stage = list(run)
            if is_native and planner is not None:
                calls = [call for step in stage for call in step.calls]
                self._add_native_stage(stage, planner.runner(calls, arena, unset))
            else:
                for step in stage:
                    self._add_python_stage(step)
            unset = unset - {buffer.slot for step in stage for buffer in step.buffers}
        del self._dropped

    def allocators_for(self, table: Table) -> Allocators:
        return [pair for pair in self.allocators.items() if table[pair[0]] is None]

    def run(self, table: Table, allocators: Allocators, twins: Twins) -> None:
        for slot, allocate in allocators:
            table[slot] = allocate()
        try:
            table[-1] = self._spare_arenas.pop()
        except IndexError:
            table[-1] = None
        if table[-1] is None:
            table[-1] = self._new_arena()
        if (session := Profiling.session) is None:
            for stage in self.stages:
                stage(table)
        else:
            session.replay(self, table, [table[slot] for slot, _ in allocators], twins)
        self._spare_arenas.append(table[-1])

    def run_stepwise(self, table: Table, perform: Perform) -> None:
        """Make the same calls as the stages do, on a table that `run` has filled."""
        for stage in self._stepwise:
            stage(table, perform)

    def _add_native_stage(self, steps: Sequence[Step], runner: Runner) -> None:
        owners = [step for step in steps for _ in step.calls]
        count, dropped = len(owners), [slot for step in steps for slot in self._dropped[step]]
        whole, entries = runner.whole, self.entries

        def explain(step: Step, table: Table) -> NoReturn:
            explain_decline(step.nodes[0], _reader(entries, list(step.args))(table))

        def run(table: Table) -> None:
            done = whole(table)
            if done != count:
                explain(owners[done], table)
            for slot in dropped:
                table[slot] = None

        def run_stepwise(table: Table, perform: Perform) -> None:
            def drive(issue: Issue) -> None:
                end = 0
                for step in steps:
                    first, end = end, end + len(step.calls)
                    if perform(step, functools.partial(issue, first, end)) != end - first:
                        explain(step, table)

            runner.in_parts(table, drive)
            for slot in dropped:
                table[slot] = None

        self.stages.append(run)
        self._stepwise.append(run_stepwise)

    def _add_python_stage(self, step: Step) -> None:
        function, read = step.function, _reader(self.entries, list(step.args))
        assert function is not None
        slots = [buffer.slot if buffer else None for buffer in step.results]
        targets = [
            (place, slot, self.entries.get(slot))
            for place, slot in enumerate(slots)
            if slot is not None
        ]
        dropped = self._dropped[step]

        def run(table: Table) -> None:
            results = function(*read(table))
            for place, slot, entry in targets:
                array = results[place]
                if entry and array.strides != entry.strides and not entry.is_layout_of(array):
                    array = entry.backend.copy(array, entry.dtype, entry.order)
                table[slot] = array
            for slot in dropped:
                table[slot] = None

        self.stages.append(run)
        self._stepwise.append(lambda table, perform: perform(step, functools.partial(run, table)))


def _reader(entries: dict[int, Entry], arg: Any) -> Reader:
    """Return what finds an argument in the table."""
    if type(arg) is list or (type(arg) is tuple and any(type(each) is Placeholder for each in arg)):
        kind, slots = type(arg), [_slot_of(entries, each) for each in arg]
        if len(arg) > 1 and None not in slots:
            pick = operator.itemgetter(*slots)
            return lambda table: kind(pick(table))
        readers = [_reader(entries, each) for each in arg]
        return lambda table: kind([read(table) for read in readers])
    slot = _slot_of(entries, arg)
    if slot is not None:
        return operator.itemgetter(slot)
    if type(arg) is not Placeholder:
        return lambda _: arg
    slot = arg.buffer.slot
    assert slot is not None
    view_at = entries[slot].backend.view_at
    form = arg.buffer.offset + arg.offset, arg.shape, arg.strides, arg.dtype
    return lambda table: view_at(table[slot], *form)


def _slot_of(entries: dict[int, Entry], arg: Any) -> int | None:
    """Return the slot that holds exactly this argument, if one does."""
    if type(arg) is Setting:
        return arg.slot
    if type(arg) is Opaque:
        return arg.buffer.slot
    if type(arg) is not Placeholder or arg.buffer.slot is None or arg.buffer.offset:
        return None
    entry = entries[arg.buffer.slot]
    return arg.buffer.slot if arg.form == (0, *entry[:2], entry.dtype.numpy) else None


def _size_of(entry: Entry) -> int:
    return functools.reduce(operator.mul, entry.shape, entry.dtype.itemsize)


def _allocator(entry: Entry) -> Callable[[], Array]:
    scope, empty, dtype = entry.backend.scope, entry.backend.xp.empty, entry.dtype.numpy
    if entry.order is None:
        shape = entry.shape
        return lambda: scope().run(empty, shape, dtype)
    shape, back = tuple(entry.shape[dim] for dim in entry.order), layout.inverse(entry.order)
    return lambda: scope().run(empty, shape, dtype).transpose(back)
