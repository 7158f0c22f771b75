from unittest import mock

import pytest

import autograd_core as ag
from autograd_core.backends.cuda import arrays, tuning, verdicts
from autograd_core.backends.devices import backend_for


@pytest.fixture(autouse=True)
def answers(monkeypatch):
    """The verdicts reached, which are kept away from the disk."""
    known = {}

    def remembered(card, key, decide):
        if key not in known:
            known[key] = decide()
        return known[key]

    if backend_for("cuda").card.architecture < 80:
        pytest.skip("needs sm_80")
    monkeypatch.setattr(verdicts, "remembered", remembered)
    monkeypatch.delenv("AUTOGRAD_CORE_TUNING", raising=False)
    return known


def route(factor=2.0, repeats=1):
    def glue(x):
        out = arrays.empty(x.shape, x.dtype)
        for _ in range(repeats):
            arrays.compute(out, "{0} * {1}", x, factor)
        return [out]

    return glue


def prefers(with_cublas, with_mma):
    backend = backend_for("cuda")
    planner, sample = backend.planner(), arrays.empty((40, 24), "float16", (1, 0))
    answer = planner.trace(tuning.prefers_mma, "doubling", with_cublas, with_mma, sample)
    assert not planner.calls
    return answer


def test_the_faster_route_wins_and_is_remembered(answers):
    assert prefers(route(repeats=200), route())
    assert prefers(None, None)
    answers.clear()
    assert not prefers(route(), route(repeats=200))


@pytest.mark.parametrize("factor", [2.1, float("nan")])
def test_a_route_that_disagrees_is_refused(factor):
    with pytest.warns(RuntimeWarning, match="doubling: the mma kernel disagrees with cuBLAS"):
        assert not prefers(route(repeats=200), route(factor))


def test_deterministic_mode_ignores_timings():
    assert not prefers(route(), route(repeats=200))
    with mock.patch.object(ag.backends.settings, "deterministic", True):
        assert prefers(route(), route(repeats=200))


def test_running_out_of_memory_decides_nothing(answers, emulator, monkeypatch):
    monkeypatch.setattr(emulator.settings, "memory_limit", 1)
    assert not prefers(route(repeats=200), route())
    assert not answers


def test_the_environment_forces_a_route(monkeypatch):
    for choice in ("cublas", "mma"):
        monkeypatch.setenv("AUTOGRAD_CORE_TUNING", choice)
        assert prefers(None, None) == (choice == "mma")
    monkeypatch.setenv("AUTOGRAD_CORE_TUNING", "fast")
    with pytest.raises(Exception, match="AUTOGRAD_CORE_TUNING is 'fast'; use 'measure'"):
        prefers(None, None)
