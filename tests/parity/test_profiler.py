"""One script under both profilers."""

import inspect
import itertools
import json

import pytest

import autograd_core as ag
from tests.profiler.scripts import by_key, small_model, training_step

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:Profiler won't be using warmup")


def test_schedules_agree():
    names = "wait", "warmup", "active", "repeat", "skip_first", "skip_first_wait"
    for values in itertools.product([0, 2], [0, 1], [1, 3], [0, 2], [0, 3], [0, 1]):
        ours, theirs = (
            lib.profiler.schedule(**dict(zip(names, values, strict=True))) for lib in (ag, torch)
        )
        assert [ours(n).name for n in range(20)] == [theirs(n).name for n in range(20)], values


def test_a_script_gives_the_same_ranges_and_fields(tmp_path):
    def run(lib):
        step, x = training_step(lib, small_model(lib)), lib.randn(5, 8)
        with lib.profiler.profile(
            activities=[lib.profiler.ProfilerActivity.CPU],
            schedule=lib.profiler.schedule(wait=1, warmup=1, active=2, repeat=1),
            record_shapes=True,
            profile_memory=True,
        ) as prof:
            for _ in range(5):
                step(x)
                prof.step()
        prof.export_chrome_trace(str(path := tmp_path / f"{lib.__name__}.json"))
        records = json.loads(path.read_text())["traceEvents"]
        return prof, {r["name"].removeprefix("aten::"): r for r in records if r["ph"] == "X"}

    (ours, own_trace), (theirs, their_trace) = run(ag), run(torch)
    for name in "ProfilerStep#2", "ProfilerStep#3", "forward", "tanh":
        own, their = own_trace[name], their_trace[name]
        assert own.keys() == their.keys() and own["cat"] == their["cat"]
    assert own["args"]["Input Dims"] == their["args"]["Input Dims"]
    own, their = by_key(ours.key_averages()), by_key(theirs.key_averages())
    assert own["ProfilerStep*"].count == their["ProfilerStep*"].count
    assert own["tanh"].self_cpu_memory_usage == their["aten::tanh"].self_cpu_memory_usage
    public = {name for name in dir(own["tanh"]) if name[0] != "_"}
    assert public <= set(dir(their["aten::tanh"]))
    assert {name for name in dir(ours.events()[0]) if name[0] != "_"} - set(
        dir(theirs.events()[0])
    ) == {"modules"}
    signatures = [inspect.signature(each.events().table).parameters for each in (ours, theirs)]
    own, their = ([(p.name, p.default) for p in each.values()] for each in signatures)
    assert own == their
