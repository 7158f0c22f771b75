"""Device time comes from events, which are read only afterwards."""

import pytest

import autograd_core as ag
from autograd_core.profiler import ProfilerActivity, profile
from tests.profiler.scripts import by_key, read_trace, small_model, training_step


@pytest.mark.parametrize("prepare", [lambda step: step, ag.compile])
def test_nothing_waits_and_the_same_kernels_run(prepare, emulator, tmp_path):
    step, x = prepare(training_step(ag, small_model(ag).cuda())), ag.randn(5, 8, device="cuda")

    def counted():
        emulator.counters.reset()
        step(x)
        counters = emulator.counters
        return dict(counters.kernels), counters.gemms, counters.syncs, counters.d2h

    *_, unprofiled = [counted() for _ in range(3)]
    with profile(profile_memory=True) as prof:
        assert counted() == unprofiled
    forward = by_key(prof.events())["forward"]
    inside = sum(child.device_time_total for child in forward.cpu_children)
    assert forward.device_time_total == pytest.approx(inside) and inside > 0
    assert "Self CUDA time total" in prof.key_averages().table(sort_by="cuda_time_total")
    prof.export_chrome_trace(tmp_path / "trace.json")
    records = read_trace(tmp_path / "trace.json")
    (card,) = [r["pid"] for r in records if r["args"].get("name") == "cuda:0"]
    assert any("tanh" in r["name"] for r in records if r["pid"] == card)


def test_the_cpu_alone_can_be_chosen():
    with profile(activities=[ProfilerActivity.CPU]) as prof:
        ag.ones(2, device="cuda")
    assert prof.events().total_average().device_time_total == 0 < len(prof.events())
