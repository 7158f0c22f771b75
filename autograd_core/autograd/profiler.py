"""PyTorch's older spelling of `autograd_core.profiler`."""

from __future__ import annotations

from typing import Any

from autograd_core import profiler
from autograd_core._missing import explain_missing
from autograd_core.profiler import ProfilerActivity, record_function
from autograd_core.profiler._events import EventList, FunctionEvent, FunctionEventAvg

explain_missing(globals())

__all__ = ["profile", "record_function"]


class profile(profiler.profile):
    """Like `profiler.profile`. It times the GPU with `use_device="cuda"` or `use_cuda=True`."""

    def __init__(
        self,
        enabled: bool = True,
        *,
        use_cuda: bool = False,
        use_device: str | None = None,
        record_shapes: bool = False,
        with_flops: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_modules: bool = False,
    ) -> None:
        if use_device not in (None, "cpu", "cuda"):
            raise ValueError(f"profile: use_device={use_device!r}; use 'cuda' or None.")
        self.enabled = enabled
        on_gpu = enabled and (use_cuda or use_device == "cuda")
        super().__init__(
            activities=list(ProfilerActivity) if on_gpu else [ProfilerActivity.CPU],
            record_shapes=record_shapes,
            with_flops=with_flops,
            profile_memory=profile_memory,
            with_stack=with_stack,
            with_modules=with_modules,
        )

    def __enter__(self) -> Any:
        """Give None if it is not enabled."""
        return super().__enter__() if self.enabled else None

    @property
    def function_events(self) -> EventList[FunctionEvent]:
        """The recorded events, as `events` returns them."""
        return self.events()

    @property
    def self_cpu_time_total(self) -> float:
        """The CPU time of all events in microseconds, with nested ones counted once."""
        return self.events().self_cpu_time_total

    def total_average(self) -> FunctionEventAvg:
        """Return the sum of all events, as one row."""
        return self.events().total_average()

    def table(self, *args: Any, **kwargs: Any) -> str:
        """Return `events().table(...)`."""
        return self.events().table(*args, **kwargs)

    def __str__(self) -> str:
        return repr(self) if self._finished is None else self.table()
