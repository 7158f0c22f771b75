import os

import pytest

import autograd_core as ag
from autograd_core.compiler import disable, is_compiling


def test_a_plan_leaves_out_what_is_done_only_when_not_compiling():
    def checked(x):
        if not is_compiling() and x.min() < 0:
            raise ValueError("negative")
        return x.t()

    fast, x = ag.compile(checked, fullgraph=True), -ag.ones(2, 3)
    assert [fast(x).shape for _ in range(2)] == [(3, 2)] * 2
    assert fast.stats.replays == 2
    with pytest.raises(ValueError, match="negative"):
        checked(x)


def test_a_disabled_function_runs_at_each_call(monkeypatch):
    @disable(reason="no guard sees it")
    def size():
        return 0 if is_compiling() else int(os.environ["SIZE"])

    fast = ag.compile(lambda x: x[: size()])
    monkeypatch.setenv("SIZE", "1")
    with pytest.warns(UserWarning, match=r"calls size, which compiler.disable marks \(no guard"):
        assert len(fast(ag.ones(3))) == 1
    monkeypatch.setenv("SIZE", "2")
    assert len(fast(ag.ones(3))) == 2
    with pytest.raises(RuntimeError, match="calls size"):
        ag.compile(size, fullgraph=True)()


def test_only_a_function_can_be_disabled():
    with pytest.raises(TypeError, match="ReLU is not a function; of a Module, decorate `forward`"):
        disable(ag.nn.ReLU())
