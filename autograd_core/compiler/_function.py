"""A compiled function: which plan answers a call, when to record one, and when to give up."""

from __future__ import annotations

import collections
import dataclasses
import functools
import types
import warnings
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

from autograd_core._state import state
from autograd_core.compiler._arguments import Arguments
from autograd_core.compiler._binding import Binding, Overlap, Stale
from autograd_core.compiler._explain import explain
from autograd_core.compiler._plan import Plan
from autograd_core.compiler._reach import Signature, Snapshot, Wrapper, describe, path_text
from autograd_core.compiler._recording import Recording, StateChanged
from autograd_core.compiler._refusal import Unreplayable, user_depth
from autograd_core.compiler._shortcut import Shortcut, shortcut_for

P = ParamSpec("P")
R = TypeVar("R")

MAX_PLANS = 64
MAX_SNAPSHOTS = 8
MAX_EVENTS = 64
MAX_SHORTCUTS, USES_BEFORE_SHORTCUT = 4, 2
# A call may set things up, as an optimizer's first step does. One that always does is left eager.
MAX_CHANGING_CALLS = 3
# Recording costs a few eager calls. After so many in a row, each must be paid for by some replays.
RECORDINGS_IN_A_ROW, REPLAYS_PER_RECORDING = 16, 8
CALLS_BETWEEN_RETRIES = 64


@dataclasses.dataclass
class Stats:
    """How many calls were recorded, answered from a plan, and left to run eagerly."""

    recordings: int = 0
    replays: int = 0
    fallbacks: int = 0


class Compiled(Wrapper, Generic[P, R]):
    """What `compile` returns for a function."""

    def __init__(self, function: Callable[P, R], fullgraph: bool) -> None:
        functools.update_wrapper(self, function, updated=())
        self.stats = Stats()
        self._fullgraph = fullgraph
        self._names: set[str] = set()
        self._snapshots: dict[tuple[int, ...], Snapshot] = {}
        self._plans: dict[tuple[Signature, Any], Plan | Unreplayable] = {}
        self._changing: collections.Counter[Any] = collections.Counter()
        self._given_up: dict[Any, Unreplayable] = {}
        self._last: tuple[Signature, tuple[Any, ...]] | None = None
        self._events: collections.deque[str] = collections.deque(maxlen=MAX_EVENTS)
        self._warned: set[str] = set()
        self._credit, self._replays_counted = RECORDINGS_IN_A_ROW * REPLAYS_PER_RECORDING, 0
        self._calls_to_skip = 0
        self._shortcuts: list[Shortcut] = []

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.__wrapped__, self._fullgraph)

    def explain(self) -> str:
        """Describe each plan's kernels and memory, and why calls were recorded or ran eagerly."""
        plans = [plan for plan in self._plans.values() if isinstance(plan, Plan)]
        return explain(self._name(), self.stats, self._events, plans)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if not kwargs:
            for prepare, finish in self._shortcuts:
                if (table := prepare(args)) is not None:
                    self.stats.replays += 1
                    return finish(args, table)  # type: ignore[no-any-return]
        if state.mode is not None:  # Inside a transform or another recording, it is just itself.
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
            except (Stale, Overlap):
                pass
            else:
                self.stats.replays += 1
                return result
        return self._call_slowly(snapshot, args, kwargs)  # type: ignore[no-any-return]

    def _add_shortcut(self, binding: Binding, snapshot: Snapshot, args: Any) -> None:
        if binding.uses == USES_BEFORE_SHORTCUT:
            binding.shortcut = shortcut_for(binding, snapshot, args)
        if binding.shortcut is not None and binding.shortcut not in self._shortcuts:
            self._shortcuts = [binding.shortcut, *self._shortcuts[: MAX_SHORTCUTS - 1]]

    def _call_slowly(self, snapshot: Snapshot | None, args: Any, kwargs: Any) -> Any:
        try:
            return self._answer(snapshot, args, kwargs)
        except _FallBack as fallback:
            refusal = fallback.refusal
        self._report(refusal)
        return self.__wrapped__(*args, **kwargs)

    def _answer(self, snapshot: Snapshot | None, args: Any, kwargs: Any) -> Any:
        arguments, outline = _examine(args, kwargs)
        if outline in self._given_up:
            raise _FallBack(self._given_up[outline])
        snapshot = snapshot or self._new_snapshot(arguments)
        key = arguments.key(snapshot)
        plan = self._plans.get((snapshot.signature, key))
        if isinstance(plan, Unreplayable):
            raise _FallBack(plan)
        if plan is not None:
            try:
                return self._replay(plan, arguments, snapshot, key)
            except Stale:
                pass
        reason = self._reason_to_record(arguments, snapshot.signature, key)
        self._pay_for_recording(reason, is_state_new=not snapshot.bindings)
        self._last = snapshot.signature, key
        self.stats.recordings += 1
        self._events.append(f"recorded: {reason}")

        recording = Recording(arguments, snapshot, self._fullgraph)
        try:
            recording.run(self.__wrapped__, args, kwargs)
        except Unreplayable:
            recording.undo()
            raise
        try:
            recording.check(args, kwargs, self._names)
            plan = Plan(recording)
        except StateChanged as change:
            self._note_change(outline, change)
            return recording.result
        except Unreplayable as refusal:
            self._remember(snapshot.signature, key, _without_frames(refusal))
            if recording.recorder.in_backward:  # Trying a backward twice could repeat its effects.
                _put(self._given_up, outline, _without_frames(refusal), MAX_PLANS)
            if self._fullgraph:
                recording.undo()
            self._report(refusal)
            return recording.result
        # The plan answers this call too, so that no result depends on how many came before.
        self._changing.pop(outline, None)
        self._remember(snapshot.signature, key, plan)
        recording.undo()
        del recording
        return self._replay(plan, arguments, snapshot, key)

    def _replay(self, plan: Plan, arguments: Arguments, snapshot: Snapshot, key: Any) -> Any:
        binding = snapshot.bindings[key] = Binding(plan, snapshot)
        try:
            result = binding.replay(arguments.tensors)
        except Overlap:
            reason = "it writes to a tensor that shares memory with another that it uses"
            raise _FallBack(Unreplayable(reason)) from None
        self.stats.replays += 1
        return result

    def _new_snapshot(self, arguments: Arguments) -> Snapshot:
        if self._calls_to_skip:
            self._calls_to_skip -= 1
            raise _FallBack(self._skipped_for)
        try:
            snapshot = Snapshot([self.__wrapped__, *arguments.objects], self._names)
        except (Unreplayable, AttributeError) as error:
            self._skip(_as_refusal(error))
            raise _FallBack(self._skipped_for) from None
        self._shortcuts = []  # They would keep the old state alive.
        _put(self._snapshots, tuple(map(id, arguments.objects)), snapshot, MAX_SNAPSHOTS)
        return snapshot

    def _skip(self, refusal: Unreplayable) -> None:
        """Stop looking at the state for a while, since that costs more than a small call."""
        self._skipped_for = _without_frames(refusal)
        self._calls_to_skip = 0 if self._fullgraph else CALLS_BETWEEN_RETRIES

    def _reason_to_record(self, arguments: Arguments, signature: Signature, key: Any) -> str:
        if self._last is None:
            return "first call"
        path = signature.first_difference(self._last[0])
        if path is not None:
            return f"`{path_text(path)}` has changed"
        if key == self._last[1]:
            return "no plan is kept for such a call"
        return arguments.difference(key, self._last[1])

    def _pay_for_recording(self, reason: str, is_state_new: bool) -> None:
        earned, self._replays_counted = (
            self.stats.replays - self._replays_counted,
            self.stats.replays,
        )
        self._credit = min(self._credit + earned, RECORDINGS_IN_A_ROW * REPLAYS_PER_RECORDING)
        if self._credit >= REPLAYS_PER_RECORDING:
            self._credit -= REPLAYS_PER_RECORDING
            self._replays_counted += 1  # The recorded call's own replay earns nothing.
            return
        refusal = Unreplayable(
            f"its calls keep differing ({reason.partition(':')[0]}); pass what varies as a tensor, "
            "and pad to a few shapes"
        )
        if is_state_new:
            self._skip(refusal)
        raise _FallBack(refusal)

    def _note_change(self, outline: Any, change: StateChanged) -> None:
        _put(self._changing, outline, self._changing[outline] + 1, MAX_PLANS)
        if self._changing[outline] >= MAX_CHANGING_CALLS:
            _put(self._given_up, outline, _without_frames(change), MAX_PLANS)
            self._report(change)

    def _remember(self, signature: Signature, key: Any, plan: Plan | Unreplayable) -> None:
        if _put(self._plans, (signature, key), plan, MAX_PLANS):
            for snapshot in self._snapshots.values():
                snapshot.bindings.clear()

    def _report(self, refusal: Unreplayable) -> None:
        if self._fullgraph:
            raise _without_frames(refusal)
        self.stats.fallbacks += 1
        if refusal.reason not in self._warned and len(self._warned) < MAX_EVENTS:
            self._warned.add(refusal.reason)
            self._events.append(f"ran eagerly: {refusal.reason}")
            warnings.warn(
                f"compile: {self._name()} runs eagerly, because {refusal.reason}.",
                stacklevel=user_depth(),
            )

    def _name(self) -> str:
        return getattr(self.__wrapped__, "__name__", type(self.__wrapped__).__name__)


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
    return arguments, (state.grad_enabled, arguments.structure, *tensors)


def _as_refusal(error: Exception) -> Unreplayable:
    if isinstance(error, Unreplayable):
        return error
    return Unreplayable(f"something that it can reach cannot be inspected ({error})")


def _without_frames(refusal: Unreplayable) -> Unreplayable:
    """Return a copy that keeps no tensor alive through a traceback."""
    return Unreplayable(refusal.reason)


def _put(cache: dict[Any, Any], key: Any, value: Any, limit: int) -> bool:
    """Add an entry, and tell whether the oldest had to go."""
    cache.pop(key, None)
    cache[key] = value
    is_full = len(cache) > limit
    if is_full:
        del cache[next(iter(cache))]
    return is_full
