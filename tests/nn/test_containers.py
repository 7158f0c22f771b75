import pytest

import autograd_core as ag
from autograd_core import nn


def names(module):
    return [name for name, _ in module.named_children()]


@pytest.mark.parametrize("make", [nn.ModuleList, lambda modules: nn.Sequential(*modules)])
def test_sequences_act_as_lists(make):
    a, b, c, d = (nn.Identity() for _ in range(4))
    modules = make([a, b])
    modules += [c]
    modules.insert(-1, d)
    assert list(modules) == [a, b, d, c]
    assert (modules[-1], list(modules[1::2])) == (c, [b, c])
    assert modules.pop(0) is a
    modules[0] = a
    del modules[1:2]
    assert (list(modules), names(modules), hasattr(modules, "2")) == ([a, c], ["0", "1"], False)
    assert list(modules + make([b])) == [a, c, b]
    with pytest.raises(IndexError, match="index 2"):
        modules[2]
    with pytest.raises(TypeError, match="builtin_function"):
        modules.insert(0, len)
    assert list(modules) == [a, c]


def test_sequential_runs_a_repeated_module_each_time():
    double = nn.LeakyReLU(2)
    assert nn.Sequential(double, double)(ag.tensor(-1.0)).item() == -4


def test_appending_to_a_slice_replaces_nothing():
    tail = nn.Sequential(nn.ReLU(), nn.Tanh())[1:].append(nn.Sigmoid())
    assert [type(each) for each in tail] == [nn.Tanh, nn.Sigmoid]


def test_named_sequential():
    model = nn.Sequential({"a": nn.ReLU(), "b": nn.Tanh()})
    assert model.b is model[1]
    assert names(model[1:]) == ["b"]


def test_module_dict():
    a, b = nn.Linear(1, 1, bias=False), nn.ReLU()
    modules = nn.ModuleDict({"z": a})
    modules.update([("y", b)])
    assert list(nn.ModuleDict(modules).items()) == [("z", a), ("y", b)]
    assert (modules.z, "y" in modules, list(modules.state_dict())) == (a, True, ["z.weight"])
    assert modules.pop("z") is a
    assert (len(modules), hasattr(modules, "z")) == (1, False)
    with pytest.raises(KeyError, match="already exists"):
        modules["keys"] = a


def test_parameter_list():
    params = nn.ParameterList([ag.zeros(1)]).append(nn.Parameter(ag.ones(2)))
    params[0] = ag.ones(3)
    assert [(type(each), len(each)) for each in params] == [(nn.Parameter, 3), (nn.Parameter, 2)]
    assert params[1:][0] is params[-1]
    assert list(params.state_dict()) == ["0", "1"]
    assert "(1): Parameter containing: [autograd_core.float32 of size 2]" in repr(params)
