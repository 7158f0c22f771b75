import dataclasses
import itertools
import math
import sys
from functools import partial
from types import SimpleNamespace

import pytest

import autograd_core as ag
from autograd_core.benchmarks import agreement, budget, report, timing, worker
from autograd_core.benchmarks.contenders import CONTENDERS, OURS, BenchmarkError, Contender
from autograd_core.benchmarks.gpu_timer import GpuTimer
from autograd_core.benchmarks.ops.cases import CASES
from autograd_core.benchmarks.ops.worker import OpWorker
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.workloads import WORKLOADS
from tests.benchmarks import BRIEF
from tests.interpreter import run_python

NAMED = {each.name: each for each in CONTENDERS}
MIB = 2**20


def test_contenders_take_turns_and_each_goes_first():
    turns = itertools.count()
    assert timing.interleave([lambda: next(turns)] * 3, 3) == [[0, 5, 7], [1, 3, 8], [2, 4, 6]]


@pytest.mark.parametrize(
    "values",
    [
        {"a": [2.0, 1.0], "b": [2.0, 1.0], "c": [2.0, 1.01]},
        {"a": [2.0, 1.0], "b": [2.0, math.nan]},
        {"a": [2.0, math.inf]},
        {"a": [2.0, 1.0], "b": [2.0]},
    ],
)
def test_different_or_non_finite_results_are_not_timed(values):
    with pytest.raises(BenchmarkError, match=r"mlp was not timed.* a \[2, "):
        agreement.check_agreement("mlp", values)


def test_an_op_with_the_wrong_sign_is_caught(monkeypatch):
    runner = OpWorker(NAMED["numpy"])
    found = {"right": runner.get_ready("add", "small")}
    add = CASES["add"]

    def negated(inputs):
        call = add(inputs)
        return lambda: -call()

    monkeypatch.setitem(CASES, "add", negated)
    found["wrong"] = runner.get_ready("add", "small")
    with pytest.raises(BenchmarkError, match="differ between contenders"):
        agreement.check_agreement("add", found)


def test_a_slow_contender_sits_out_once_it_has_had_the_fewest_turns(monkeypatch):
    taken = []
    monkeypatch.setattr(timing, "perf_counter", lambda: sum(taken))
    timers = [partial(taken.append, seconds) for seconds in (1, 3, 100)]
    assert list(map(len, timing.interleave(timers, 6, patience=10, fewest=2))) == [6, 4, 2]


@pytest.mark.parametrize(("step_seconds", "steps_taken"), [(0.125, 1 + 3), (2.0, 1)])
def test_a_slot_gives_the_time_of_one_unit(tmp_path, monkeypatch, step_seconds, steps_taken):
    Task("add").write_start(tmp_path / "start.npz")
    adder = worker.Worker(NAMED[ag.backends.devices.backend_for("cpu").kernel_family])
    adder.get_ready(Task("add"), tmp_path / "start.npz")
    steps = []
    adder._trainer.step = lambda: steps.append(step_seconds)
    monkeypatch.setattr(worker, "time", SimpleNamespace(perf_counter=lambda: sum(steps)))
    assert adder.time_slot(0.3) == step_seconds / 100
    assert len(steps) == steps_taken


def test_a_cold_start_builds_in_a_cache_of_its_own(tmp_path, monkeypatch):
    if problem := NAMED["native"].problem():
        pytest.skip(problem)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    schedule = dataclasses.replace(BRIEF, cold_starts=True)
    native, numpy = timing.measure(Task("add"), [NAMED["native"], NAMED["numpy"]], schedule)
    assert native.cold_ready_seconds > 0 and native.warm_ready_seconds > 0
    assert numpy.cold_ready_seconds is None
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("tiny", {"torch-channels-last"}),
        ("cnn", {"jax"}),
        ("add", {"torch-fused", "torch-channels-last", "jax"}),
    ],
)
def test_a_contender_runs_only_where_it_makes_a_difference(name, left_out):
    workload = WORKLOADS[name](ag).traits
    on_cpu = [each for each in CONTENDERS if each.device == "cpu"]
    assert {each.name for each in on_cpu if not each.suits(workload)} == left_out


def test_every_backend_agrees_with_numpy(device, request, tmp_path, monkeypatch):
    name = ag.backends.devices.backend_for(device).kernel_family
    if device == "cuda" and request.config.getoption("--device") != "cuda":
        (tmp_path / "sitecustomize.py").write_text(
            "from tests import cuda_emulator; cuda_emulator.install()"
        )
        monkeypatch.syspath_prepend(tmp_path)
    found = timing.measure(Task("tiny"), [NAMED["numpy"], NAMED[name]], BRIEF)
    assert [(each.contender.name, len(each.samples)) for each in found] == [("numpy", 2), (name, 2)]
    assert (found[1].threads is None) == (device == "cuda")


def test_other_kernels_are_never_timed_under_a_contenders_name(monkeypatch):
    monkeypatch.setenv("AUTOGRAD_CORE_NATIVE", "0")
    with pytest.raises(BenchmarkError, match=r"native failed on add: .* it got numpy kernels"):
        timing.measure(Task("add"), [NAMED["numpy"], NAMED["native"]], BRIEF)


def test_one_that_hangs_or_fails_is_left_out_and_the_rest_go_on(tmp_path, monkeypatch):
    hanging, failing = (Contender(name, name, "cpu") for name in ("hanging", "failing"))
    (tmp_path / "hanging.py").write_text("import time; time.sleep(600)")
    (tmp_path / "failing.py").write_text("raise ImportError('no such luck')")
    monkeypatch.syspath_prepend(tmp_path)
    now, excused = timing.perf_counter(), {}
    deadlines = budget.Deadlines(peers=now + 2, ours=now + 600, end=now + 600)
    options = {"excuse": excused.__setitem__, "deadlines": deadlines}
    (found,) = timing.measure(Task("add"), [hanging, NAMED["numpy"]], BRIEF, **options)
    assert (found.contender.name, len(found.samples)) == ("numpy", 2)
    assert "it was not ready when its" in excused[hanging]
    assert not timing.measure(Task("add"), [failing], BRIEF, excuse=excused.__setitem__)
    assert "no such luck" in excused[failing]


def test_a_budget_is_shared_by_weight_and_passes_on_what_is_unused(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(budget, "perf_counter", lambda: clock.now)
    shared = budget.Budget(100)
    assert shared.deadlines(["gpt2", *["mlp"] * 6]) == (32, 80, 100)
    clock.now = 40
    assert shared.deadlines(["mlp"] * 6) == (48, 64, 70)
    clock.now = 100
    assert shared.deadlines(["mlp"]) is None


def test_a_gpu_is_timed_by_its_events_however_far_the_host_runs_ahead():
    queued, emptied = [], []

    class Event:
        def __init__(self, enable_timing):
            assert enable_timing

        def record(self):
            self.milliseconds = sum(queued)

        def synchronize(self):
            pass

        def elapsed_time(self, end):
            return end.milliseconds - self.milliseconds

    cuda = SimpleNamespace(
        Event=Event, memory_reserved=lambda: 3 << 30, empty_cache=lambda: emptied.append(True)
    )
    timer = GpuTimer(cuda, lambda: queued.append(25 if queued else 900))
    assert timer.time_slot(0.1) == 0.025
    assert (len(queued), timer.peak_bytes, len(emptied)) == (2 + 1 + 4, 3 << 30, 2)


def test_a_failed_import_is_reported():
    with pytest.raises(BenchmarkError, match="No module named 'no_such_library'"):
        timing.measure(Task("import"), [Contender("peer", "no_such_library", "cpu")], BRIEF)


def test_a_users_files_do_not_shadow_the_workers_imports(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit('shadowed')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    assert timing.measure(Task("import"), [NAMED["numpy"]], BRIEF)[0].contender.library == OURS


def test_speed_ups_compare_medians_on_the_same_device():
    samples = {"native": [1, 2, 3, 4, 100], "torch": [6], "cuda": [0.5]}
    native, torch, cuda = report.results(
        [timing.Measurement("mlp", NAMED[name], "step", each) for name, each in samples.items()]
    )
    assert (native["median_seconds"], native["quartile_seconds"]) == (3, [2, 4])
    assert (native["speedup"], torch["speedup"], cuda["speedup"]) == (2, 1, None)


def test_speed_ups_over_the_fastest_pytorch_and_over_jax():
    medians = {"compiled": 2, "torch-fused": 6, "torch": 10, "torch-compile": 8, "jax": 3}
    found = [timing.Measurement("mlp", NAMED[name], "step", [x]) for name, x in medians.items()]
    found.append(timing.Measurement("tiny", NAMED["torch"], "step", [1]))
    row = report.results(found)[0]
    assert (row["fastest_torch"], row["speedup_over_fastest_torch"]) == ("torch-fused", 3)
    assert (row["speedup"], row["speedup_over_jax"]) == (5, 1.5)


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_peak_memory_counts_freed_arrays_but_not_the_past_or_children():
    code = f"""
import subprocess, sys, numpy
from autograd_core.benchmarks.memory import PeakGrowth
numpy.ones({96 * MIB}, "u1")
growth = PeakGrowth()
numpy.ones({32 * MIB}, "u1")
with growth.paused():
    numpy.ones({96 * MIB}, "u1")
subprocess.run([sys.executable, "-c", "b'x' * {96 * MIB}"], check=True)
print(growth.read())
"""
    assert int(run_python("-c", code).stdout) == pytest.approx(32 * MIB, abs=4 * MIB)
