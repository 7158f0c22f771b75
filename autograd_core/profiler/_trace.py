"""Writing a profile in Chrome's Trace Event format, which Perfetto opens."""

from __future__ import annotations

import contextlib
import gzip
import json
import os
import platform
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

from autograd_core.profiler._events import FunctionEvent, Interval
from autograd_core.profiler._results import Results
from autograd_core.profiler._spans import Kind

if TYPE_CHECKING:
    from autograd_core.profiler._profile import profile

Record: TypeAlias = dict[str, Any]

_FIRST_DEVICE = 1 << 30  # Devices appear as processes, with numbers that no process has.


def write_trace(results: Results, path: str) -> None:
    from autograd_core.serialization._files import can_replace, replacing

    with (
        replacing(path) if can_replace(path) else open(path, "wb") as raw,
        contextlib.ExitStack() as stack,
    ):
        file: Any = raw
        if path.lower().endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=6, fileobj=raw))
        file.write(b'{"schemaVersion": 1, "displayTimeUnit": "ms", "traceEvents": [')
        for number, record in enumerate(_records(results)):
            file.write(f"{',' if number else ''}\n{json.dumps(record)}".encode())
        file.write(b"\n]}\n")


def _records(results: Results) -> Iterator[Record]:
    pid = os.getpid()
    yield _naming("process", pid, 0, "autograd-core")
    for thread, name in results.thread_names().items():
        yield _naming("thread", pid, thread, name)
    devices: dict[str, int] = {}
    queues: dict[tuple[str, int], int] = {}
    for number, event in enumerate(results.events):
        name = f"nn.Module: {event.modules[0]}" if event._kind is Kind.MODULE else event.name
        record: Record = {"cat": event._kind.value, "name": name, "pid": pid, "tid": event.thread}
        record["args"] = _details(event)
        if event.is_async:
            for phase, moment in zip("be", event.time_range, strict=True):
                yield record | {"ph": phase, "id": number, "ts": moment}
        else:
            yield record | _complete(event.time_range)
        if event._device_work is not None:
            device, queue, times = event._device_work
            if device not in devices:
                devices[device] = _FIRST_DEVICE + len(devices)
                yield _naming("process", devices[device], 0, device)
            if (device, queue) not in queues:
                queues[device, queue] = len(queues) + 1
                yield _naming("thread", devices[device], len(queues), f"stream {queue:#x}")
            track = {"cat": "kernel", "pid": devices[device], "tid": queues[device, queue]}
            yield record | track | _complete(times)
    # Of the changes at one moment, such as those for what is alive at the start, the last counts.
    counters = {(moment, device): nbytes for moment, device, nbytes in results.live_memory()}
    for (moment, device), nbytes in counters.items():
        counter = {"ph": "C", "name": f"Tensor memory on {device}", "pid": pid, "tid": 0}
        yield counter | {"ts": moment, "args": {"bytes": nbytes}}


def _naming(what: str, pid: int, tid: int, name: str) -> Record:
    return {"ph": "M", "name": f"{what}_name", "pid": pid, "tid": tid, "args": {"name": name}}


def _complete(times: Interval) -> Record:
    return {"ph": "X", "ts": round(times.start, 3), "dur": round(times.elapsed_us(), 3)}


def _details(event: FunctionEvent) -> Record:
    details = {
        "Input Dims": event.input_shapes,
        "Modules": event.modules,
        "Call stack": ";".join(event.stack),
        "Bytes": event.self_cpu_memory_usage + event.self_device_memory_usage,
        "flops": event.flops,
        "args": event._args,
    }
    return {name: value for name, value in details.items() if value}


def tensorboard_trace_handler(
    dir_name: str | os.PathLike[str], worker_name: str | None = None, use_gzip: bool = False
) -> Callable[[profile], None]:
    """Return an `on_trace_ready` that writes each cycle's trace to a new file in a folder."""
    if worker_name and os.path.basename(worker_name) != worker_name:
        raise ValueError(
            f"tensorboard_trace_handler: worker_name={worker_name!r} is a path; give the folder "
            "as dir_name."
        )

    def save(profiler: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        worker = worker_name or f"{platform.node()}_{os.getpid()}"
        name = f"{worker}.{time.time_ns()}.pt.trace.json{'.gz' if use_gzip else ''}"
        profiler.export_chrome_trace(os.path.join(dir_name, name))

    return save
