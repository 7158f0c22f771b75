"""The profiler that the user starts, steps and asks."""

from __future__ import annotations

import enum
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Self

from autograd_core._sites import Instrument
from autograd_core._state import refuse_replay
from autograd_core.backends import devices
from autograd_core.backends.cuda import availability
from autograd_core.backends.locks import fork_safe_lock
from autograd_core.profiler import _session
from autograd_core.profiler._events import EventList, FunctionEvent, FunctionEventAvg, ModuleAvg
from autograd_core.profiler._results import Results
from autograd_core.profiler._schedule import ProfilerAction
from autograd_core.profiler._session import Options, Session
from autograd_core.profiler._spans import Span
from autograd_core.profiler._trace import write_trace

_RECORDING = ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE
_UNREPLAYABLE = "it steps, reads, starts or stops a profiler; do that between calls"
_lock = fork_safe_lock()
_running: dict[int, profile] = {}  # By process, since a forked child is free to have its own.


class ProfilerActivity(enum.Enum):
    """What is timed. The host's events are always kept, since they name the device's."""

    CPU = 0
    CUDA = 2


def supported_activities() -> set[ProfilerActivity]:
    """Return what can be timed on this machine."""
    return set(ProfilerActivity) if availability.problem() is None else {ProfilerActivity.CPU}


class profile(Instrument):
    """Collect the time and memory of every op on every thread, in a `with` block or after `start`.

    `schedule` maps the number of calls of `step` to a `ProfilerAction`. `on_trace_ready` is given
    the profiler after each cycle, whose events replace the earlier ones unless `acc_events`.
    """

    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], object] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool = False,
        acc_events: bool = False,
    ) -> None:
        for name, given in ("schedule", schedule), ("on_trace_ready", on_trace_ready):
            if given is not None and not callable(given):
                raise TypeError(f"profile: {name} must be a function, but got {given!r}.")
        self.schedule, self.on_trace_ready = schedule, on_trace_ready
        self._step, self._action = 0, ProfilerAction.NONE
        self._options = Options(
            _times_devices(activities),
            record_shapes,
            profile_memory,
            with_stack,
            with_flops,
            with_modules,
        )
        self._accumulates = acc_events
        self._session: Session | None = None
        self._step_span: Span | None = None
        self._finished: Results | None = None

    @property
    def step_num(self) -> int:
        """The number of the current step: 0 at first, and one more after each `step`."""
        refuse_replay(_UNREPLAYABLE)
        return self._step

    @property
    def current_action(self) -> ProfilerAction:
        """What the schedule has the profiler do in the current step."""
        refuse_replay(_UNREPLAYABLE)
        return self._action

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begin profiling, as entering the `with` block does. Only one profiler runs at a time."""
        refuse_replay(_UNREPLAYABLE)
        action = self._action_at(self._step)
        with _lock:
            if os.getpid() in _running:
                raise RuntimeError(
                    "profile: a profiler is already running, and it sees every thread; stop() that "
                    "one first, or name the part with record_function()."
                )
            self._begin_step(action)
            _running[os.getpid()] = self

    def step(self) -> None:
        """End one step of the schedule, and begin the next."""
        refuse_replay(_UNREPLAYABLE)
        if not self._is_running():
            raise RuntimeError("profile.step: it is not running; use `with`, or call start().")
        action = self._action_at(self._step + 1)
        self._step += 1
        self._end_step(self._action is ProfilerAction.RECORD and action in _RECORDING)
        if self._is_running():  # `on_trace_ready` may have stopped it.
            self._begin_step(action)

    def stop(self) -> None:
        """End profiling, and call `on_trace_ready` if a recording was under way."""
        refuse_replay(_UNREPLAYABLE)
        if self._is_running():
            del _running[os.getpid()]
            self._end_step(goes_on=False)

    def _is_running(self) -> bool:
        return _running.get(os.getpid()) is self

    def _kept(self) -> Sequence[Session]:
        return self._finished.sessions if self._finished and self._accumulates else ()

    def _action_at(self, step: int) -> ProfilerAction:
        action = ProfilerAction.RECORD if self.schedule is None else self.schedule(step)
        if not isinstance(action, ProfilerAction):
            raise TypeError(
                f"profile: the schedule gave {action!r} for step {step}, and not a ProfilerAction; "
                "make one with profiler.schedule(wait=..., warmup=..., active=...)."
            )
        return action

    def _begin_step(self, action: ProfilerAction) -> None:
        self._action = action
        if action in _RECORDING:
            if self._session is None:
                room = _session.MAX_EVENTS - sum(len(each.spans) for each in self._kept())
                self._session = Session(self._options, room)
            if self.schedule is not None:
                self._step_span = self._session.enter_label(f"ProfilerStep#{self._step}")

    def _end_step(self, goes_on: bool) -> None:
        if self._step_span is not None:
            self._step_span.close()
        session, self._step_span = self._session, None
        if session is None or goes_on:
            return
        session.stop()
        session.read_clocks()
        self._session, self._finished = None, Results([*self._kept(), session])
        if session.is_full:
            warnings.warn(
                f"profile: only the first {_session.MAX_EVENTS:,} events were kept; profile fewer "
                "steps, as with schedule=.",
                stacklevel=3,
            )
        if self.on_trace_ready is not None:
            self.on_trace_ready(self)

    # Results

    def _results(self, asker: str, *needed: str) -> Results:
        refuse_replay(_UNREPLAYABLE)
        for option in needed:
            if not getattr(self._options, option):
                raise RuntimeError(f"{asker}: it needs profile({option}=True).")
        if self._finished is None:
            remedy = "call it after the `with` block, or stop()"
            if self.schedule is not None and self._session is None:
                remedy = f"the schedule has recorded none of {self._step + 1} steps; call step()"
            raise RuntimeError(f"{asker}: no recording has finished; {remedy}.")
        return self._finished

    def events(self) -> EventList[FunctionEvent]:
        """Return each event of the last cycle, in the order in which they began."""
        return self._results("events").events

    def key_averages(
        self, group_by_input_shape: bool = False, group_by_stack_n: int = 0
    ) -> EventList[FunctionEventAvg]:
        """Sum the events by name, and perhaps by shapes and by the innermost lines of the stack."""
        events = self._results("key_averages").events
        return events.key_averages(group_by_input_shape, group_by_stack_n)

    def module_averages(self) -> EventList[ModuleAvg]:
        """Sum the events by Module. Backward counts for the Module whose forward it belongs to."""
        return self._results("module_averages", "with_modules").by_module()

    def peak_memory(self, device: devices.DeviceLike = "cpu") -> int:
        """Return the most bytes that tensors and plans held on a device at one time."""
        wanted = str(devices.backend_for(device).device)
        changes = self._results("peak_memory", "profile_memory").live_memory()
        return max((nbytes for _, where, nbytes in changes if where == wanted), default=0)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write the events as JSON for Perfetto, compressed if the name ends in `.gz`."""
        write_trace(self._results("export_chrome_trace"), os.fspath(path))


def _times_devices(activities: Iterable[ProfilerActivity] | None) -> bool:
    if activities is None:
        return True
    given = list(activities) if isinstance(activities, Iterable) else []
    if not given or not all(isinstance(each, ProfilerActivity) for each in given):
        raise TypeError(
            f"profile: activities={activities!r}; use a list of ProfilerActivity.CPU and .CUDA."
        )
    if ProfilerActivity.CUDA in given and (problem := availability.problem()):
        warnings.warn(f"profile: only the CPU is timed, because {problem}.", stacklevel=3)
    return ProfilerActivity.CUDA in given
