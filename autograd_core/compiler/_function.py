"""A compiled function: which plan answers a call, when to record one, and when to give up."""

from __future__ import annotations

import collections
import contextlib
import functools
import gc
import sys
import traceback
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

from autograd_core._sites import SURVEYING, compiling
from autograd_core._state import state
from autograd_core._tensor import Tensor
from autograd_core.autograd._anomaly import Anomalies
from autograd_core.compiler._arguments import Arguments, Key
from autograd_core.compiler._binding import Binding, Stale, Unwritable
from autograd_core.compiler._explain import Log, Stats
from autograd_core.compiler._graph import Graph
from autograd_core.compiler._members import Wrapper
from autograd_core.compiler._paths import path_text
from autograd_core.compiler._patience import ALL_CALLS, Patience, put_bounded
from autograd_core.compiler._plan import Plan
from autograd_core.compiler._recording import Recording, SnapshotIncomplete, StateChanged
from autograd_core.compiler._refusal import Unreplayable
from autograd_core.compiler._shortcut import Shortcut, shortcut_for
from autograd_core.compiler._snapshot import Signature, Snapshot
from autograd_core.compiler._tensor_facts import describe

P = ParamSpec("P")
R = TypeVar("R")

MAX_PLANS = 64
MAX_SNAPSHOTS = 32
MAX_SHORTCUTS, USES_BEFORE_SHORTCUT = 4, 2
_ESCAPED = "it keeps a tensor that it made where guards cannot see, as in a cache or a queue"


class Compiled(Wrapper, Generic[P, R]):
    """What `compile` returns for a function."""

    def __init__(self, function: Callable[P, R], fullgraph: bool) -> None:
        is_function = isinstance(function, types.FunctionType)
        functools.update_wrapper(self, function, updated=["__dict__"] if is_function else [])
        given = set(vars(self))
        self.stats = Stats()
        self._fullgraph = fullgraph
        self._names: set[str] = set()
        self._snapshots: dict[tuple[int, ...], Snapshot] = {}
        self._plans: dict[tuple[Signature, Key], Plan | Unreplayable] = {}
        self._shortcuts: list[Shortcut] = []
        self._patience = Patience()
        self._last: tuple[Signature, Key] | None = None
        self._log = Log(getattr(function, "__name__", type(function).__name__))
        self._thrashed: Unreplayable | None = None
        self._own_attributes = {"_own_attributes", *vars(self)} - given

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> str | tuple[Any, ...]:
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            return name
        return type(self), (self.__wrapped__, self._fullgraph)

    def explain(self) -> str:
        """Describe each plan's kernels and memory, and why calls were recorded or ran eagerly."""
        plans = [plan for plan in self._plans.values() if isinstance(plan, Plan)]
        return self._log.explain(self.stats, plans)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if not kwargs:
            for prepare, finish in self._shortcuts:
                if (table := prepare(args)) is not None:
                    self.stats.replays += 1
                    return finish(args, table)  # type: ignore[no-any-return]
        # Inside a transform or another recording it is just itself, as it is when debugged.
        if state.mode is not None or state.differentiating or Anomalies.are_detected:
            return self.__wrapped__(*args, **kwargs)  # type: ignore[no-any-return]
        try:
            arguments = Arguments(args, kwargs)
            snapshot = self._snapshots.get(tuple(map(id, arguments.objects)))
            if snapshot is not None and snapshot.watch.holds():
                binding = snapshot.bindings.get(arguments.key(snapshot))
            else:
                snapshot = binding = None
        except (Unreplayable, AttributeError):
            snapshot = binding = None
        if snapshot is not None and binding is not None:
            binding.uses += 1
            if binding.uses >= USES_BEFORE_SHORTCUT and not kwargs:
                self._add_shortcut(binding, snapshot, args)
            try:
                result: R = binding.replay(arguments.tensors)
            except (Stale, Unwritable):
                pass
            else:
                self.stats.replays += 1
                return result
        return self._call_slowly(snapshot, args, kwargs)  # type: ignore[no-any-return]

    def _add_shortcut(self, binding: Binding, snapshot: Snapshot, args: Any) -> None:
        if binding.uses == USES_BEFORE_SHORTCUT:
            snapshot.shortcuts[binding] = shortcut_for(binding, snapshot, args)
        shortcut = snapshot.shortcuts.get(binding)
        if shortcut is not None and shortcut not in self._shortcuts:
            self._shortcuts = [shortcut, *self._shortcuts[: MAX_SHORTCUTS - 1]]

    def _call_slowly(self, snapshot: Snapshot | None, args: Any, kwargs: Any) -> Any:
        outer_echoes = state.echoes
        try:
            try:
                return self._answer(snapshot, args, kwargs)
            except _FallBack as fallback:
                refusal = fallback.refusal
            self._report(refusal)
            return self.__wrapped__(*args, **kwargs)
        finally:
            state.echoes = outer_echoes

    def _answer(self, snapshot: Snapshot | None, args: Any, kwargs: Any) -> Any:
        arguments, outline = _examine(args, kwargs)
        if refusal := self._patience.why_suspended(outline):
            raise _FallBack(refusal)
        snapshot = snapshot or self._new_snapshot(arguments)
        key = arguments.key(snapshot)
        plan = self._plans.get((snapshot.signature, key))
        if isinstance(plan, Unreplayable):
            raise _FallBack(plan)
        if plan is not None:
            with contextlib.suppress(Stale):
                return self._replay(plan, arguments, snapshot, key)
        reason = self._reason_to_record(snapshot.signature, key)
        if not self._patience.may_record(self.stats.replays):
            raise _FallBack(self._thrashing(reason, snapshot))
        self._last = snapshot.signature, key
        self.stats.recordings += 1
        self._log.note_recording(reason)

        recording = Recording(arguments, snapshot, self._fullgraph)
        with compiling():
            try:
                recording.run(self.__wrapped__, args, kwargs)
            except BaseException as error:
                self._patience.refund()
                if isinstance(error, Unreplayable):
                    recording.undo()
                raise
            plan = self._plan_from(recording, args, kwargs, outline, key)
        if plan is None:
            return recording.result
        self._log.note_devices(plan.executable.devices, recording.recorder.scribe.first_transfer)
        # The plan answers this call too, so that no result depends on how many came before.
        recording.undo()
        state.echoes = collections.deque(recording.recorder.echoes)
        made = recording.recorder.storages.arrays_made()
        del recording
        has_escaped = _is_any_alive(made)
        self._remember(snapshot.signature, key, Unreplayable(_ESCAPED) if has_escaped else plan)
        result = self._replay(plan, arguments, snapshot, key)
        if has_escaped:
            del snapshot.bindings[key]
        return result

    def _plan_from(
        self, recording: Recording, args: Any, kwargs: Any, outline: Any, key: Key
    ) -> Plan | None:
        try:
            recording.check(args, kwargs, self._names)
            return _planned(recording, recording.conclude(self._names))
        except StateChanged as change:
            if isinstance(change, SnapshotIncomplete):
                self._snapshots.clear()
            if self._patience.keeps_changing(outline, self.stats.replays):
                self._give_up(outline, change)
                self._report(change)
        except Unreplayable as refusal:
            self._remember(recording.snapshot.signature, key, refusal.detached())
            if recording.recorder.transcript.in_backward:  # A second try could repeat its effects.
                self._patience.suspend(outline, refusal, for_good=True)
            if self._fullgraph:
                recording.undo()
            self._report(refusal)
        return None

    def _replay(self, plan: Plan, arguments: Arguments, snapshot: Snapshot, key: Any) -> Any:
        snapshot.shortcuts.pop(snapshot.bindings.get(key), None)
        binding = snapshot.bindings[key] = Binding(plan, snapshot)
        try:
            result = binding.replay(arguments.tensors)
        except Unwritable as error:
            raise _FallBack(Unreplayable(str(error))) from None
        self.stats.replays += 1
        return result

    def _new_snapshot(self, arguments: Arguments) -> Snapshot:
        if refusal := self._patience.why_suspended(ALL_CALLS):
            raise _FallBack(refusal)
        self._log.walks += 1
        try:
            snapshot = Snapshot([self.__wrapped__, *arguments.objects], self._names)
        except (Unreplayable, AttributeError) as error:
            self._give_up(ALL_CALLS, _as_refusal(error))
            raise _FallBack(_as_refusal(error)) from None
        self._shortcuts = []  # They would keep the old state alive.
        put_bounded(self._snapshots, tuple(map(id, arguments.objects)), snapshot, MAX_SNAPSHOTS)
        return snapshot

    def _give_up(self, outline: Any, refusal: Unreplayable) -> None:
        """Stop looking at such calls for a while, since that costs more than a small one."""
        if not self._fullgraph:
            self._patience.suspend(outline, refusal)

    def _reason_to_record(self, signature: Signature, key: Key) -> str:
        if self._last is None:
            return "first call"
        path = signature.first_difference(self._last[0])
        if path is not None:
            return f"`{path_text(path)}` has changed"
        return key.difference(self._last[1]) or "no plan is kept for such a call"

    def _thrashing(self, reason: str, snapshot: Snapshot) -> Unreplayable:
        remedy = "pad to a few shapes" if "shape" in reason else "make it a tensor, or keep it out"
        self._thrashed = self._thrashed or Unreplayable(
            f"its calls keep differing ({reason}); {remedy}"
        )
        if not snapshot.bindings:
            self._give_up(ALL_CALLS, self._thrashed)
        return self._thrashed

    def _remember(self, signature: Signature, key: Key, plan: Plan | Unreplayable) -> None:
        if put_bounded(self._plans, (signature, key), plan, MAX_PLANS):
            self._shortcuts = []
            for snapshot in list(self._snapshots.values()):
                snapshot.bindings.clear()
                snapshot.shortcuts.clear()

    def _report(self, refusal: Unreplayable) -> None:
        if self._fullgraph:
            raise refusal.detached()
        self.stats.fallbacks += 1
        self._log.note_fallback(refusal.reason)


class CompiledTransform(Compiled[P, R]):
    """A compiled `func.grad` or its like. Plain arrays are its inputs, and not constants."""

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if all(type(arg) is Tensor for arg in args):
            return super().__call__(*args, **kwargs)
        return self.__wrapped__._prepare_call(args, kwargs).on_arrays(super().__call__)  # type: ignore[no-any-return]


class _FallBack(Exception):
    """The call has not been made, and is to run eagerly."""

    def __init__(self, refusal: Unreplayable) -> None:
        self.refusal = refusal


def _examine(args: Any, kwargs: Any) -> tuple[Arguments, Any]:
    """Return the arguments, and what tells their kind from others whatever the state."""
    try:
        arguments = Arguments(args, kwargs)
        tensors = [describe(tensor) for tensor in arguments.tensors]
    except (Unreplayable, AttributeError) as error:
        raise _FallBack(_as_refusal(error)) from None
    if any(tensor._hooks is not None for tensor in arguments.tensors):
        raise _FallBack(Unreplayable("a tensor argument has a hook"))
    return arguments, (
        state.grad_enabled,
        arguments.structure,
        *tensors,
        *map(id, arguments.objects),
    )


def _planned(recording: Recording, graph: Graph) -> Plan:
    """A fault in a pass is no reason to lose a call that has run."""
    try:
        return Plan(recording, graph)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise Unreplayable(
            f"of a fault in the compiler, {error!r}", f"{place.filename}:{place.lineno}"
        ) from error


def _as_refusal(error: Exception) -> Unreplayable:
    if isinstance(error, Unreplayable):
        return error
    return Unreplayable(f"something that it can reach cannot be inspected ({error})")


def _is_any_alive(arrays: Sequence[weakref.ref[Any]]) -> bool:
    if all(array() is None for array in arrays):
        return False
    with SURVEYING:
        gc.collect()  # The user's code may have left them in a cycle.
        return any(array() is not None for array in arrays)
