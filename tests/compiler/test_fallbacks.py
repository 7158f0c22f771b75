"""What cannot be replayed runs eagerly, after one warning that names the cause and the line."""

import _thread
import contextvars
import cProfile
import datetime
import inspect
import itertools
import logging
import random
import sys
import time

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import optim
from tests.autograd.helpers import check
from tests.compiler.twins import assert_same_when_compiled

numpy_generator = np.random.default_rng(0)
shared_array = np.zeros(2, np.float32)
log = logging.getLogger("a user's")
log.addHandler(logging.NullHandler())

CAUSES = [
    ("reads a tensor's values", lambda x: x * x[0].item()),
    ("reads a tensor's values", lambda x: x if x.sum() > 0 else -x),
    ("reads a tensor's values", lambda x: ag.tensor(x.numpy() * 2)),
    ("reads a tensor's values", lambda x: ag.tensor([x[0], x[1]])),
    ("reads a tensor's values", lambda x: x * ag.ones(2).add_(x)[0].item()),
    ("reads a tensor's values", lambda x: x + 0 * ag.rand(()).item()),
    ("reads a tensor's values", lambda x: (t := ag.ones(2)).numpy().fill(5) or x * t),
    ("shape depends on data", lambda x: x[x > 1]),
    ("reads a clock", lambda x: x + 0 * time.perf_counter()),
    ("reads a clock", lambda x: x + 0 * datetime.datetime.now().second),
    ("reads a clock", lambda x: log.error("a step") or x),
    ("prints", lambda x: print("a step") or x),
    ("prints", lambda x: x + 0 * sys.stdout.write("a step")),
    ("random numbers", lambda x: x + 0 * random.random()),
    ("random numbers", lambda x: x + 0 * np.random.rand()),
    ("random numbers", lambda x: x + 0 * numpy_generator.normal()),
    ("random numbers", lambda x: x + 0 * np.random.default_rng().normal()),
    ("seeds a generator", lambda x: ag.manual_seed(0) and x),
    ("seeds a generator", lambda x: ag.set_rng_state(ag.ones(16, dtype=ag.uint8)) or x),
    ("makes itself", lambda x: x + ag.rand(2, generator=ag.Generator())),
    ("writes to a NumPy array", lambda x: x + ag.from_numpy(shared_array).zero_()),
    ("changes a NumPy array", lambda x: (ag.from_numpy(a := np.ones(2)), a.fill(5))[0] + x),
    ("changes a NumPy array", lambda x: (ag.from_numpy(a := np.ones(2)), a.fill(5))[0]),
    ("starts a thread", lambda x: _thread.start_new_thread(int, ()) and x),
    ("data_ptr", lambda x: x + 0 * x.data_ptr()),
]


def test_a_tensor_made_from_constants_may_be_read():
    def second(x, lengths):
        packed = ag.nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
        return packed.data[int(packed.batch_sizes[0]) :]

    step, x = ag.compile(second, fullgraph=True), ag.arange(4).view(2, 2)
    assert [step(x, lengths).tolist() for lengths in ([1, 2], [2, 1], [1, 2])] == [[3], [2], [3]]


def test_the_closure_of_lbfgs_is_replayed():
    x = ag.tensor([1.0, -2.0], requires_grad=True)
    optimizer = optim.LBFGS([x], line_search_fn="strong_wolfe")

    @ag.compile(fullgraph=True)
    def closure():
        optimizer.zero_grad()
        loss = (x * x * x * x / 4 - 8 * x).sum()
        loss.backward()
        return loss

    optimizer.step(closure)
    assert x.tolist() == pytest.approx([2, 2], abs=1e-3)
    assert closure.stats.recordings <= 2 < closure.stats.replays


def test_a_new_leaf_is_replayed_with_its_views():
    step = ag.compile(lambda x: (x * 2).requires_grad_().unbind(), fullgraph=True)
    for value in (1.0, 2.0, 3.0):
        first, second = step(ag.full((2,), value))
        leaf = first._view.base
        (first * second).backward()
        assert leaf.is_leaf and leaf.grad.tolist() == [2 * value] * 2


def test_a_new_leaf_is_refused_beside_a_result_that_depends_on_it():
    step = ag.compile(lambda x: (leaf := x.clone().requires_grad_(), leaf * 2), fullgraph=True)
    with pytest.raises(RuntimeError, match="new leaf"):
        step(ag.ones(2))


@pytest.mark.parametrize(("cause", "function"), CAUSES)
def test_one_warning_with_the_cause_and_the_line(cause, function):
    step = ag.compile(function)
    with pytest.warns(UserWarning, match=cause) as caught:
        for count in range(4):
            x = ag.tensor([count - 2.0, count])
            check(step(x), function(x).tolist())
    (warning,) = caught
    assert f"{__file__}:{function.__code__.co_firstlineno}" in str(warning.message)
    assert warning.filename == __file__
    assert (step.stats.replays, step.stats.fallbacks) == (0, 4) and cause in step.explain()


@pytest.mark.parametrize(("cause", "function"), CAUSES)
def test_fullgraph_raises_and_changes_no_tensor(cause, function):
    count = ag.zeros(())
    step = ag.compile(lambda x: (count.add_(1), function(x)), fullgraph=True)
    for _ in range(2):
        with pytest.raises(RuntimeError, match=f"compile: .*{cause}"):
            step(ag.ones(2))
    assert count.item() == 0


def counting():
    calls = 0

    def step(x):
        nonlocal calls
        calls += 1
        return x * calls

    return step


def remembering():
    layer = ag.nn.Identity()
    layer.last = ag.zeros(2)

    def step(x):
        layer.last = layer.last + x
        return layer.last

    return step


def scheduling():
    weight = ag.ones(2, requires_grad=True)
    optimizer = optim.SGD([weight], 1.0)
    schedule = optim.lr_scheduler.StepLR(optimizer, 1, 0.5)

    def step(x):
        (weight * x).sum().backward()
        optimizer.step()
        schedule.step()
        return weight.detach().clone()

    return step


def iterating():
    numbers = itertools.count()
    return lambda x: x * next(numbers)


def hiding():
    hidden = contextvars.ContextVar("hidden")
    hidden.set(ag.ones(2))
    return lambda x: x + hidden.get()


def tagging():
    weight = ag.ones(2)

    def step(x):
        weight.total = getattr(weight, "total", 0) + x
        return weight.total

    return step


def stashing():
    latest = contextvars.ContextVar("latest")

    def step(x):
        latest.set(x + 1)
        return x

    return step


def catching():
    table = ag.arange(3.0)

    def step(x):
        try:
            return table[(x * 0 + 7).long()]
        except IndexError:
            return x

    return step


def replacing_data():
    weight = ag.ones(2)

    def step(x):
        weight.data = weight.data + x
        return weight * 1

    return step


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (counting, "keeps changing `calls`"),
        (remembering, "keeps changing `layer.last`"),
        (scheduling, "keeps changing"),
        (iterating, "iterator `numbers`"),
        (hiding, "guards cannot reach"),
        (tagging, "keeps changing `weight.total`"),
        (stashing, "keeps a tensor that it made"),
        (catching, "catches an error"),
        (replacing_data, "keeps changing `weight`"),
    ],
)
def test_bodies_with_state(make, cause):
    def scenario(compile):
        step = compile(make())
        for _ in range(6):
            yield step(ag.randn(2))

    with pytest.warns(UserWarning, match=cause) as caught:
        assert_same_when_compiled(scenario, fullgraph=False)
    assert len(caught) == 1


def test_the_line_that_changes_state_is_named():
    function = counting()
    step = ag.compile(function, fullgraph=True)
    lines, first = inspect.getsourcelines(function)
    line = first + [each.strip() for each in lines].index("calls += 1")
    with pytest.raises(RuntimeError, match=f":{line}"):
        for _ in range(3):
            step(ag.ones(1))


def test_a_cache_that_fills_once_is_no_reason_to_fall_back():
    masks = {}

    @ag.compile(fullgraph=True)
    def step(x):
        if len(x) not in masks:
            masks[len(x)] = ag.arange(len(x))
        return x * masks[len(x)]

    for size in [1, 2, 3, 4, 5] * 2:
        check(step(ag.ones(size)), np.arange(size))
    assert step.stats.replays == 5


def test_leaving_grad_mode_changed():
    step = ag.compile(lambda: ag.set_grad_enabled(False) and None)
    with pytest.warns(UserWarning, match="leaves grad mode"):
        for _ in range(3):
            with ag.enable_grad():
                step()
                assert not ag.is_grad_enabled()


def test_changing_an_argument_container():
    def step(items):
        items.append(items[0] + 1)

    step = ag.compile(step)
    with pytest.warns(UserWarning, match="changes its arguments"):
        for _ in range(5):
            items = [ag.ones(1)]
            step(items)
            assert len(items) == 2


def test_calls_that_never_repeat_stop_being_recorded():
    scale = 0
    step = ag.compile(lambda x, n: x * n * scale)
    with pytest.warns(UserWarning, match="calls keep differing"):
        for scale in range(100):
            check(step(ag.ones(1), 2), [2 * scale])
    assert step.stats.recordings == 16


def test_backward_into_an_earlier_graph():
    def scenario(compile):
        weight = ag.randn(3, requires_grad=True)
        step = compile(lambda hidden: (hidden * 2).sum().backward())
        for _ in range(3):
            step(weight.exp())
            yield weight.grad

    with pytest.warns(UserWarning, match="built before the call"):
        assert_same_when_compiled(scenario, fullgraph=False)


def test_a_result_that_is_no_container():
    with pytest.warns(UserWarning, match="object of type Linear"):
        assert isinstance(ag.compile(lambda: ag.nn.Linear(1, 1))(), ag.nn.Linear)


def test_an_error_in_the_body_comes_through_and_spoils_nothing():
    step = ag.compile(lambda x, y: x + y)
    with pytest.raises(RuntimeError, match="add"):
        step(ag.ones(2), ag.ones(3))
    check(step(ag.ones(2), ag.ones(2)), [2, 2])
    assert sys.getprofile() is None and step.stats.replays == 1


def test_recording_under_a_profiler():
    def afterwards():
        pass

    with cProfile.Profile() as profile:
        check(ag.compile(lambda x: x * 3)(ag.ones(2)), [3, 3])
        afterwards()
    assert afterwards.__code__ in [entry.code for entry in profile.getstats()]


def test_arrays_that_hide_their_memory():
    with pytest.warns(UserWarning, match="arrays of device strict do not show their memory"):
        assert ag.compile(lambda x: x + 1)(ag.ones(2, device="strict")).tolist() == [2, 2]


def test_inside_a_transform_or_another_compiled_function():
    inner = ag.compile(lambda x: x * x.sum())
    check(ag.func.vmap(inner)(ag.ones(2, 3)), np.full((2, 3), 3))
    outer = ag.compile(lambda x: inner(x) + 1, fullgraph=True)
    for value in (1.0, 2.0):
        check(outer(ag.full((2,), value)), [2 * value**2 + 1] * 2)
    assert (outer.stats.replays, inner.stats.recordings) == (2, 0)
