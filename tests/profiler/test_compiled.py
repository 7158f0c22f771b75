"""Profiles of plans. The tests share one model's loops, which are costly to build."""

import copy
import threading
import time

import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.compiler import _recording
from autograd_core.profiler import profile, record_function
from autograd_core.profiler._memory import Ledger
from autograd_core.profiler._session import Session
from tests.profiler.scripts import (
    assert_times_add_up,
    by_key,
    names_of,
    small_model,
    training_step,
)

pytestmark = pytest.mark.filterwarnings("error:compile")


def steps_in(event):
    return [leaf for child in event.cpu_children for leaf in steps_in(child)] or [event]


@pytest.mark.parametrize("calls_before", [0, 3])
def test_a_replay_is_shown_step_by_step_and_changes_nothing(device, calls_before):
    model, x = small_model(ag).to(device), ag.randn(5, 8, device=device)
    twin = copy.deepcopy(model)
    step, plain = (ag.compile(training_step(ag, each), fullgraph=True) for each in (model, twin))
    losses = [step(x).item() for _ in range(calls_before)]
    with profile(with_modules=True, with_flops=True, profile_memory=True) as prof:
        losses += [step(x).item() for _ in range(3)]
    losses.append(step(x).item())
    assert losses == [plain(x).item() for _ in losses]
    assert step.stats == plain.stats

    events, rows = prof.events(), by_key(prof.key_averages())
    assert_times_add_up(events)
    assert rows["compile: replay"].count == rows["forward"].count == 3
    assert ("compile: record" in rows) == (not calls_before)
    listed = [line.split(maxsplit=1) for line in step.explain().split("\nPlan")[-1].splitlines()]
    labels = [label.removesuffix("  (Python)") for number, label in listed if number.isdigit()]
    assert names_of(steps_in(by_key(events)["compile: replay"])) == labels
    tanh = next(event for event in events if "tanh" in event.name)
    assert "body.1" in tanh.modules and tanh.cpu_parent.name == "forward"

    modules = by_key(prof.module_averages())
    assert modules["body.0"].flops == 3 * 2 * (2 * 5 * 8 * 16)  # The input needs no gradient.
    assert modules["head"].flops == 3 * 3 * (2 * 5 * 16 * 4)
    assert 0 < modules["head"].backward_cpu_time_total < modules["head"].cpu_time_total
    replays = rows["compile: replay"]
    assert replays.cpu_memory_usage + replays.device_memory_usage >= 3 * (4 * 5 * 16)


def test_a_shared_plan_is_charged_to_the_model_that_it_ran_for():
    models = nn.ModuleDict({name: small_model(ag) for name in "ab"}).to("numpy")
    run = ag.compile(lambda model, x: model(x), fullgraph=True)
    models.forward = lambda x: run(models.a, x) + run(models.b, x) + run(models.b, x)
    x = ag.randn(5, 8, device="numpy")
    models(x)
    with profile(with_modules=True, with_flops=True) as prof:
        models(x).sum().backward()
    rows = by_key(prof.module_averages())
    assert run.stats.recordings == 1
    assert rows["b.head"].flops == 2 * rows["a.head"].flops == 2 * 3 * (2 * 5 * 16 * 4)
    assert rows["b.body.1"].backward_cpu_time_total > 0


@pytest.mark.parametrize("in_place", [False, True])
def test_a_compiled_child_keeps_its_path(in_place):
    model = small_model(ag).to("numpy")
    if in_place:
        model.body.compile()
    else:
        model.body = ag.compile(model.body)
    with profile(with_modules=True) as prof:
        model(ag.randn(5, 8, device="numpy"))
    assert by_key(prof.events())["tanh"].modules == ["body.1"]


def test_a_bad_index_stops_a_profiled_replay_with_its_usual_error():
    table = ag.ones(3, 2)
    look_up = ag.compile(lambda index: nn.functional.embedding(index, table), fullgraph=True)
    look_up(ag.tensor([2]))
    with pytest.raises(IndexError, match="3"), profile() as prof:
        look_up(ag.tensor([3]))
    assert names_of(prof.events())[0] == "compile: replay"
    assert_times_add_up(prof.events())


def test_a_profiler_that_a_function_can_reach_is_no_reason_to_record():
    model, x = small_model(ag).to("numpy"), ag.randn(5, 8, device="numpy")
    prof, label = profile(), record_function("label")
    run = ag.compile(lambda x: prof and label and model(x), fullgraph=True)
    run(x)
    with prof, label:
        run(x), prof.step(), run(x)
    assert run.stats.recordings == 1


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        (lambda _: time.time(), "reads a clock"),
        (profile.step, "a profiler"),
        (lambda prof: prof.step_num, "a profiler"),
    ],
)
def test_what_cannot_be_replayed_is_still_refused(act, reason):
    with profile() as prof:
        step = ag.compile(record_function("label")(lambda x: (act(prof), x)[1]), fullgraph=True)
        with pytest.raises(RuntimeError, match=reason):
            step(ag.ones(2))


def test_a_profile_that_is_read_in_the_middle_of_a_step_stays_whole(monkeypatch):
    model, x = small_model(ag), ag.randn(5, 8)
    step, timed = ag.compile(training_step(ag, model)), Session.time
    step(x)

    def stop_first(session, span, *args):  # As another thread may.
        if "matmul" in span.name:
            prof.stop()
            prof.events()
        return timed(session, span, *args)

    monkeypatch.setattr(Session, "time", stop_first)
    with profile(with_modules=True) as prof:
        step(x)
    assert_times_add_up(prof.events())
    assert "body.0" in by_key(prof.module_averages())


def test_a_profile_begun_on_another_thread_is_not_taken_for_a_leak(monkeypatch):
    prof, surveys, collected = profile(profile_memory=True), threading.Event(), threading.Event()
    thread, undo = threading.Thread(target=prof.start), _recording.Recording.undo

    def dawdle(*_):
        if not surveys.is_set():
            surveys.set()
            collected.wait(0.3)

    def start_first(*args):
        thread.start()
        surveys.wait(60)
        return undo(*args)

    monkeypatch.setattr(Ledger, "_enter", dawdle)
    monkeypatch.setattr(_recording.Recording, "undo", start_first)
    square, x = ag.compile(lambda x: x @ x), ag.ones(2, 2)
    try:
        square(x)
    finally:
        collected.set()
        thread.join()
        prof.stop()
    square(x)
    assert square.stats.fallbacks == 0
