"""Schedules, tables, files and mistakes."""

import json
import os

import pytest

import autograd_core as ag
from autograd_core.backends.cuda import availability
from autograd_core.profiler import (
    ProfilerActivity,
    _session,
    profile,
    record_function,
    schedule,
    tensorboard_trace_handler,
)
from tests.profiler.scripts import by_key, names_of, read_trace


@pytest.mark.parametrize(
    ("options", "accumulates", "cycles"),
    [
        ({"repeat": 2}, False, [[2, 3], [6, 7]]),
        ({"repeat": 2}, True, [[2, 3], [2, 3, 6, 7]]),
        ({}, False, [[2, 3], [6, 7], [10]]),
        ({"skip_first": 3, "skip_first_wait": 1}, False, [[4, 5], [8, 9]]),
    ],
)
def test_a_schedule_chooses_the_steps(options, accumulates, cycles):
    seen = []

    def ready(prof):
        steps = [event for event in prof.events() if event.cpu_parent is None]
        seen.append([int(event.name.removeprefix("ProfilerStep#")) for event in steps])
        assert by_key(prof.key_averages())["ProfilerStep*"].count == len(steps)

    plan = schedule(wait=1, warmup=1, active=2, **options)
    with profile(schedule=plan, on_trace_ready=ready, acc_events=accumulates) as prof:
        for _ in range(10):
            ag.ones(2)
            prof.step()
    assert seen == cycles


@pytest.mark.parametrize("use_gzip", [False, True])
def test_each_cycle_gets_a_file(use_gzip, tmp_path):
    save = tensorboard_trace_handler(tmp_path / "new" / "logs", "rank0", use_gzip)
    prof = profile(schedule=schedule(wait=0, warmup=0, active=1), on_trace_ready=save)
    prof.start(), prof.step(), prof.stop(), prof.stop()
    files = sorted(tmp_path.glob(f"new/logs/rank0.*.pt.trace.json{'.gz' * use_gzip}"))
    steps = [[r["name"] for r in read_trace(file) if r["ph"] == "X"] for file in files]
    assert steps == [["ProfilerStep#0"], ["ProfilerStep#1"]]


def test_names_stay_text(tmp_path):
    name = '"}\x1b[2J\n[bold]\u202e\ud800\\'
    with profile() as prof, record_function(name, args=name):
        pass
    table = prof.key_averages().table(header=name)
    assert table.count(r'"}\x1b[2J\n[bold]\u202e\ud800' + "\\") == 2 and table.isascii()
    prof.export_chrome_trace(tmp_path / "trace.JSON.GZ")
    record = read_trace(tmp_path / "trace.JSON.GZ")[-1]
    assert record["name"] == record["args"]["args"] == name


def test_a_table_sorts_limits_and_filters():
    with profile(profile_memory=True) as prof, record_function("a name that is long"):
        ag.ones(512).sum()

    def rows(**options):
        lines = prof.key_averages().table(**options).splitlines()
        return [line.split("  ")[0] for line in lines[2:-2]]

    assert rows(sort_by="self_cpu_memory_usage", row_limit=2) == ["full", "sum"]
    assert rows(sort_by="self_cuda_time_total", row_limit=-1)[1:] == ["full", "sum"]
    assert rows(top_level_events_only=True, max_name_column_width=9) == ["a n...ong"]
    table = prof.key_averages().table(time_unit="s")
    assert "2.00 KB" in table and "us" not in table and "CUDA" not in table


def test_events_are_bounded(monkeypatch):
    monkeypatch.setattr(_session, "MAX_EVENTS", 3)
    with pytest.warns(UserWarning, match="first 3 events"), profile(profile_memory=True) as prof:
        total = sum(ag.ones(2) for _ in range(5))
    assert len(prof.events()) == 3 and total.tolist() == [5, 5]


def test_a_second_profiler_is_refused_and_the_first_goes_on():
    with profile() as first:
        with pytest.raises(RuntimeError, match="already running"), profile():
            pass
        ag.ones(2)
    assert names_of(first.events()) == ["full"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_collects_nothing_and_may_profile_itself():
    with profile():
        if (child := os.fork()) == 0:
            status = 1
            try:
                with profile() as own:
                    ag.ones(2)
                status = names_of(own.events()) != ["full"]
            finally:
                os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def test_without_a_gpu_the_cpu_is_still_timed(monkeypatch):
    monkeypatch.setattr(availability, "problem", lambda: "there is no driver")
    assert ag.profiler.supported_activities() == {ProfilerActivity.CPU}
    with pytest.warns(UserWarning, match="only the CPU is timed, because there is no driver"):
        profile(activities=list(ProfilerActivity))


def test_the_older_spelling():
    older = ag.autograd.profiler
    with older.profile(enabled=False) as off, older.profile() as prof, older.record_function("own"):
        ag.ones(2)
    assert off is None and names_of(prof.function_events) == ["own", "full"]
    assert "Self CPU time total" in str(prof)


def finished(**options):
    with profile(**options) as prof:
        ag.ones(2)
    return prof


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: profile(activities=["cpu"]), TypeError, "ProfilerActivity.CPU"),
        (lambda: profile(activities=ProfilerActivity.CPU), TypeError, "use a list"),
        (lambda: profile(on_trace_ready="logs"), TypeError, "must be a function"),
        (lambda: profile(schedule=lambda step: True).start(), TypeError, "not a ProfilerAction"),
        (lambda: profile().step(), RuntimeError, "not running"),
        (lambda: profile().events(), RuntimeError, "after the `with` block"),
        (lambda: schedule(wait=0, warmup=0, active=0), ValueError, "active=0"),
        (lambda: schedule(wait=-1, warmup=0, active=1), ValueError, "wait=-1"),
        (lambda: record_function(len), TypeError, "must be text"),
        (lambda: tensorboard_trace_handler("logs", "a/b"), ValueError, "is a path"),
        (lambda: finished().module_averages(), RuntimeError, "with_modules=True"),
        (lambda: finished().peak_memory(), RuntimeError, "profile_memory=True"),
        (lambda: finished().events().table("speed"), ValueError, "self_cpu_time_total"),
        (lambda: finished().events().table(time_unit="h"), ValueError, "'ms'"),
        (lambda: finished().export_chrome_trace("no/such.json"), FileNotFoundError, "no/such"),
        (
            lambda: finished(schedule=schedule(wait=1, warmup=0, active=1)).events(),
            RuntimeError,
            r"call step\(\)",
        ),
    ],
)
def test_a_mistake_is_explained(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()
    assert names_of(finished().events()) == ["full"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_trace_is_written_into_a_pipe_and_does_not_replace_it(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with profile() as prof, record_function("block"):
        pass
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        prof.export_chrome_trace(pipe)
        assert pipe.is_fifo()
        assert json.load(reader)["traceEvents"][-1]["name"] == "block"
