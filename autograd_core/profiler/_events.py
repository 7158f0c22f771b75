"""Events, and their sums by name and by Module. Times are in microseconds, and memory in bytes."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

from autograd_core.profiler._spans import Kind
from autograd_core.profiler._table import render

R = TypeVar("R", bound="Costs")

# A cost that includes the children's has a twin that does not, with `self_` before its name.
COSTS = ("cpu_time_total", "device_time_total", "cpu_memory_usage", "device_memory_usage")


class Interval(NamedTuple):
    start: float
    end: float

    def elapsed_us(self) -> float:
        return self.end - self.start


class DeviceWork(NamedTuple):
    device: str
    queue: int
    time_range: Interval


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class Costs:
    """What an event or a row of a table has cost."""

    key: str
    count: int = 0
    cpu_time_total: float = 0
    self_cpu_time_total: float = 0
    device_time_total: float = 0
    self_device_time_total: float = 0
    cpu_memory_usage: int = 0
    self_cpu_memory_usage: int = 0
    device_memory_usage: int = 0
    self_device_memory_usage: int = 0
    flops: int = 0
    input_shapes: Sequence[Sequence[int]] = ()
    stack: Sequence[str] = ()
    _is_top_level: bool = False  # For a sum, whether any of its events is.
    _kind: Kind = Kind.OP

    @property
    def cpu_time(self) -> float:
        """The mean in microseconds: `cpu_time_total` divided by `count`."""
        return self.cpu_time_total / max(self.count, 1)

    @property
    def device_time(self) -> float:
        """The mean in microseconds: `device_time_total` divided by `count`."""
        return self.device_time_total / max(self.count, 1)

    def _add(self, other: Costs) -> None:
        for name in ("count", "flops", *COSTS, *(f"self_{cost}" for cost in COSTS)):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self._is_top_level |= other._is_top_level

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} key={self.key!r} count={self.count} "
            f"self_cpu_time_total={self.self_cpu_time_total:.3f} "
            f"cpu_time_total={self.cpu_time_total:.3f}>"
        )


class FunctionEventAvg(Costs):
    """The sum of the events that have one name."""


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class ModuleAvg(Costs):
    """The sum of a Module's events, and of those below it. `count` is of ops and of steps."""

    type_name: str = ""
    backward_cpu_time_total: float = 0
    backward_device_time_total: float = 0


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class FunctionEvent(Costs):
    """One op, step of a plan, node of backward, Module call or `record_function`."""

    thread: int = 0
    time_range: Interval = Interval(0, 0)  # noqa: RUF009  # From the start of the profile.
    cpu_parent: FunctionEvent | None = None
    cpu_children: list[FunctionEvent] = dataclasses.field(default_factory=list)
    is_async: bool = False
    modules: Sequence[str] = ()  # The paths of those that it comes from.
    _args: str | None = None
    _device_work: DeviceWork | None = None

    @property
    def name(self) -> str:
        """Another name for `key`: what ran, or the label that it was given."""
        return self.key

    @property
    def is_user_annotation(self) -> bool:
        """Whether the event is a label, such as that of a `record_function`."""
        return self._kind is Kind.LABEL


class EventList(list[R]):
    """Events or their sums, which print as a table."""

    @property
    def self_cpu_time_total(self) -> float:
        """The CPU time of all rows in microseconds, with nested events counted once."""
        return sum(row.self_cpu_time_total for row in self)

    def total_average(self) -> FunctionEventAvg:
        """Return the sum of all rows."""
        total = FunctionEventAvg("Total")
        for row in self:
            total._add(row)
        return total

    def key_averages(
        self, group_by_input_shapes: bool = False, group_by_stack_n: int = 0
    ) -> EventList[FunctionEventAvg]:
        """Sum the rows by name, and perhaps by shapes and by the innermost lines of the stack."""
        sums: dict[Hashable, FunctionEventAvg] = {}
        for row in self:
            key = "ProfilerStep*" if row.key.startswith("ProfilerStep#") else row.key
            shapes = list(row.input_shapes) if group_by_input_shapes else []
            stack = list(row.stack[:group_by_stack_n])
            # A label such as "attention" may have the name of the very kernel inside it.
            group = key, row._kind, tuple(map(tuple, shapes)), *stack
            if group not in sums:
                sums[group] = FunctionEventAvg(
                    key, input_shapes=shapes, stack=stack, _kind=row._kind
                )
            sums[group]._add(row)
        return EventList(sums.values())

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        max_src_column_width: int = 75,
        max_name_column_width: int = 55,
        max_shapes_column_width: int = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
        time_unit: str | None = None,
    ) -> str:
        """Return the rows as text, the largest `sort_by` first. A `row_limit` of -1 shows all."""
        return render(
            [row for row in self if row._is_top_level or not top_level_events_only],
            self.total_average(),
            sort_by=sort_by,
            row_limit=row_limit,
            widths=(max_name_column_width, max_shapes_column_width, max_src_column_width),
            header=header,
            time_unit=time_unit,
        )

    def __str__(self) -> str:
        return self.table()
