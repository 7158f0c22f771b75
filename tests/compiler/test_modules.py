"""Compiled Modules, and results that are differentiated outside."""

import copy
import pickle
import threading

import pytest

import autograd_core as ag
from autograd_core import nn
from tests.autograd.helpers import check
from tests.compiler.twins import assert_same_when_compiled, state_of


def network():
    return nn.Sequential(nn.Linear(3, 20), nn.Tanh(), nn.Linear(20, 3), nn.Sigmoid())


def test_it_is_the_same_module_in_all_but_the_call():
    model = network()
    compiled = ag.compile(model)
    assert isinstance(compiled, nn.Sequential) and compiled._orig_mod is model
    assert list(compiled.state_dict()) == list(model.state_dict()) and compiled[0] is model[0]
    assert compiled.eval() is compiled and not model.training and repr(compiled) == repr(model)
    compiled.extra = nn.Parameter(ag.ones(1))
    assert model.extra is compiled.extra and "extra" in model.state_dict()
    assert type(compiled[:2]) is nn.Sequential
    x = ag.randn(2, 3)
    for twin in (compiled, copy.deepcopy(compiled), pickle.loads(pickle.dumps(compiled))):
        check(twin(x), model(x).tolist())
        assert twin.stats.replays == 1
    with pytest.raises(AttributeError, match="missing"):
        _ = compiled.missing


@pytest.mark.usefixtures("on_each_device")
def test_several_calls_in_one_graph_and_two_backward_passes():
    def scenario(compile):
        before, model = nn.Linear(3, 3), compile(network())
        model[0].weight.register_hook(lambda grad: grad * 2)
        for _ in range(2):
            x = ag.randn(4, 3, requires_grad=True)
            loss = model(model(before(x)) * 3).t()[1].sum()
            loss.backward(retain_graph=True)
            yield ag.autograd.grad(loss, x), x.grad, state_of(model), state_of(before)
            with pytest.raises(RuntimeError, match="a second time"):
                loss.backward()

    (model,) = assert_same_when_compiled(scenario)
    assert model.stats.replays == 4


@pytest.mark.usefixtures("on_each_device")
def test_an_unused_result_gives_no_gradient_and_no_nan():
    def scenario(compile):
        both = compile(lambda x, y: (x.exp(), (x * y).log(), x.log().sign()))
        for used in ([0], [1], [0, 1], [0]):
            x, y = (ag.tensor([0.0, 2.0], requires_grad=True) for _ in range(2))
            results = both(x, y)
            sum(results[place][1:].sum() for place in used).backward()
            yield x.grad, y.grad

    assert_same_when_compiled(scenario)


def test_an_input_and_what_was_computed_from_it():
    def scenario(compile):
        product = compile(lambda x, y: x * y.sin())
        for _ in range(2):
            x = ag.randn(3, requires_grad=True)
            product(x, x.exp()).sum().backward()
            yield x.grad

    assert_same_when_compiled(scenario)


def test_a_derivative_taken_inside_is_differentiated_outside():
    def scenario(compile):
        model = network()

        @compile
        def residual(x):
            x.requires_grad_()
            (slope,) = ag.autograd.grad(model(x).sum(), x, create_graph=True)
            return slope.square().mean()

        for _ in range(3):
            x = ag.randn(4, 3)
            residual(x).backward()
            yield x.grad, state_of(model)

    assert_same_when_compiled(scenario)


def test_what_backward_reads_may_not_change_but_the_result_may():
    model, x = ag.compile(network()), ag.randn(2, 3)
    model(x).mul_(2).sum().backward()
    out = model(x)
    x += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        out.sum().backward()


def test_a_second_derivative_from_outside_is_refused():
    x = ag.randn(2, 3, requires_grad=True)
    with pytest.raises(RuntimeError, match="Compile the whole step"):
        ag.autograd.grad(ag.compile(network())(x).sum(), x, create_graph=True)


def test_a_backward_hook_runs_once_for_each_backward():
    model, calls = network(), []
    model[2].register_full_backward_hook(lambda *_: calls.append(None))
    compiled = ag.compile(model)
    with pytest.warns(UserWarning, match="compile: "):
        for count in range(1, 4):
            compiled(ag.ones(2, 3)).sum().backward()
            assert len(calls) == count


def test_threads_share_a_compiled_model():
    model = nn.Sequential(nn.Linear(64, 512), nn.GELU(), nn.Linear(512, 64))
    compiled, inputs, wrong = ag.compile(model), ag.randn(4, 300, 64), []

    @ag.no_grad()
    def serve(x):
        expected = model(x)
        wrong.extend(1 for _ in range(20) if not ag.allclose(compiled(x), expected, atol=1e-5))

    threads = [threading.Thread(target=serve, args=[x]) for x in inputs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong and compiled.stats.replays > 60


def test_a_module_compiled_in_place_follows_hooks_and_is_copied_plain():
    model, x = nn.Sequential(nn.ReLU()), ag.tensor([-1.0, 2.0])
    model.compile(fullgraph=True)
    assert [model(x).tolist() for _ in range(4)] == [[0, 2]] * 4
    with nn.modules.module.register_module_forward_hook(lambda _, args, out: out + 1):
        assert model(x).tolist() == [2, 4]
    assert model(x).tolist() == [0, 2]
    stats = model._compiled_call_impl.stats
    assert (stats.recordings, stats.replays) == (2, 6)
    other = copy.deepcopy(model)
    other[0] = nn.Identity()
    assert other(x).tolist() == [-1, 2]
