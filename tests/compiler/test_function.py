"""The object that `compile` returns: its options, its report, and what it keeps alive."""

import gc
import pickle
import weakref

import pytest

import autograd_core as ag
from autograd_core import nn, optim
from autograd_core.compiler import _function


def test_a_model_that_is_replaced_is_freed():
    def renew(width):
        nonlocal model, optimizer
        model = nn.Linear(2, width)
        optimizer = optim.Adam(model.parameters())
        return weakref.ref(model.weight)

    @ag.compile
    def step():
        model(ag.ones(2)).sum().backward()
        optimizer.step()

    model = optimizer = None
    weights = []
    for width in (1, 2, 3):
        weights.append(renew(width))
        for _ in range(6):
            step()
    gc.collect()
    assert [weight() is None for weight in weights] == [True, True, False]


def test_a_dropped_step_frees_its_model_with_no_cycle_collector():
    def train():
        model = nn.Linear(2, 1)
        optimizer = optim.Adam(model.parameters())

        @ag.compile(fullgraph=True)
        def step():
            optimizer.zero_grad()
            model(ag.ones(2)).sum().backward()
            optimizer.step()

        for _ in range(6):
            step()
        return weakref.ref(model.weight)

    gc.disable()
    try:
        assert train()() is None
    finally:
        gc.enable()


@ag.compile
def at_module_level(x):
    return x


def test_pickling_by_name():
    assert pickle.loads(pickle.dumps(at_module_level)) is at_module_level


def test_plans_are_bounded_and_hold_no_tensor(monkeypatch):
    monkeypatch.setattr(_function, "MAX_PLANS", 3)
    step = ag.compile(lambda x: x.t())
    for size in range(1, 7):
        x = ag.ones(size, 2)
        step(x)
    argument = weakref.ref(x._array)
    del x
    gc.collect()
    assert argument() is None and step.explain().count("Plan ") == 3


def test_explain_gives_kernels_memory_and_reasons():
    scale, weight = 2.0, ag.randn(4, 4)
    step = ag.compile(lambda x: (x @ weight * scale).relu())
    step(ag.ones(3, 4))
    step(ag.ones(5, 4))
    scale = 3.0
    step(ag.ones(5, 4))
    text = step.explain()
    assert "3 recordings, 3 replays, 0 fallbacks" in text and "memory: an arena of" in text
    assert "tensor argument 0 differs in shape: (5, 4), not (3, 4)" in text
    assert "`scale` has changed" in text and "matmul" in text and "relu" in text


def test_options():
    def double(x):
        """Twice."""
        return x * 2

    assert ag.compile(double, disable=True) is double
    hinted = ag.compile(mode="max-autotune", dynamic=False, backend="inductor")(double)
    assert (hinted.__name__, hinted.__doc__, hinted(ag.ones(())).item()) == ("double", "Twice.", 2)
    for error, arguments in [
        (TypeError, {"model": 3}),
        (TypeError, {"model": double, "full_graph": True}),
        (TypeError, {"model": double, "backend": double}),
        (RuntimeError, {"model": double, "mode": "fast"}),
    ]:
        with pytest.raises(error, match="compile: "):
            ag.compile(**arguments)
