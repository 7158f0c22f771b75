"""Programs to profile, written for either library, and what must hold of any profile."""

import collections
import gzip
import itertools
import json

import pytest


def small_model(lib):
    nn = lib.nn
    body = nn.Sequential(nn.Linear(8, 16), nn.Tanh())
    return nn.Sequential(collections.OrderedDict(body=body, head=nn.Linear(16, 4)))


def training_step(lib, model):
    optimizer = lib.optim.SGD(model.parameters(), lr=0.1)

    def step(x):
        optimizer.zero_grad()
        with lib.profiler.record_function("forward"):
            loss = model(x).sum()
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def by_key(rows):
    return {row.key: row for row in rows}


def names_of(events):
    return [event.name for event in events]


def assert_times_add_up(events):
    for event in events:
        inside = sum(child.cpu_time_total for child in event.cpu_children)
        assert event.self_cpu_time_total > -1e-6
        if not event.is_async:
            assert event.self_cpu_time_total + inside == pytest.approx(event.cpu_time_total)
        for child in event.cpu_children:
            assert child.cpu_parent is event and child.thread == event.thread
            assert event.time_range.start <= child.time_range.start
            assert child.time_range.end <= event.time_range.end


def read_trace(path):
    """Return the records of a file, having checked them against the Trace Event format."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8") as file:
        records = json.load(file, parse_constant=pytest.fail)["traceEvents"]
    needs = {"X": {"ts", "dur"}, "C": {"ts", "args"}, "M": {"args"}}
    needs["b"] = needs["e"] = {"ts", "id", "cat"}
    tracks = collections.defaultdict(list)
    for record in records:
        assert needs[record["ph"]] | {"name", "pid", "tid"} <= record.keys()
        if record["ph"] == "X":
            assert record["dur"] >= 0
            start = round(1000 * record["ts"])
            tracks[record["pid"], record["tid"]].append(
                (start, start + round(1000 * record["dur"]))
            )
    for (pid, _), spans in tracks.items():
        if pid == records[0]["pid"]:  # A device's clock is coarser.
            for (_, end), (start, other_end) in itertools.combinations(sorted(spans), 2):
                assert end <= start or other_end <= end, "two events overlap without nesting"
    return records
