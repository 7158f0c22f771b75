"""`summary`, `gradcheck_module`, counting and freezing."""

import copy
import dataclasses
import io
import random
import re
import threading

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.autograd import GradcheckError


class Tangle(nn.Module):
    """Has a tie, a module that is called twice, one that is never called, and nested outputs."""

    def __init__(self):
        super().__init__()
        self.embed, self.rnn = nn.Embedding(10, 4), nn.GRU(4, 4)
        self.act, self.spare, self.head = nn.Tanh(), nn.BatchNorm1d(3), nn.Linear(4, 10)
        self.head.weight = self.embed.weight

    def forward(self, ids, scale=1.0):
        steps, last = self.rnn(self.embed(ids))
        return {"logits": self.head(self.act(self.act(steps * scale))), "state": (last, None)}


class Restless(nn.Module):
    """Changes all that it can, and holds what `deepcopy` refuses."""

    def __init__(self):
        super().__init__()
        self.norm, self.drop = nn.BatchNorm1d(3), nn.Dropout()
        self.seen, self.lock, self.last = [], threading.Lock(), self.norm.weight * 2
        self.by_closure = lambda x: self.norm.train()(x)

    def forward(self, x):
        self.seen.append(random.random() + np.random.rand())
        self.last = self.drop.train()(self.by_closure(x.mul_(2))) * sum(self.seen)
        return self.last @ ag.ones(3, 2)


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def test_summary_prints_a_table():
    model = Tangle()
    model.rnn.freeze()
    assert str(nn.summary(model, ag.zeros(5, 2, dtype=ag.int64))).splitlines() == [
        "Module                Output                 Parameters  Trainable  Activations",
        "-" * 79,
        "Tangle                [5, 2, 10], [1, 2, 4]",
        "  embed: Embedding    [5, 2, 4]                      40         40        160 B",
        "  rnn: GRU            [5, 2, 4], [1, 2, 4]          120          0        192 B",
        "  act: Tanh           [5, 2, 4] x2                                        320 B",
        "  spare: BatchNorm1d  -                               6          6",
        "  head: Linear        [5, 2, 10]              10 (tied)         10        400 B",
        "-" * 79,
        "Parameters: 176, of which 56 are trainable",
        "Memory: parameters 704 B, buffers 32 B, activations 1.0 KiB",
    ]
    assert [model.num_parameters(trainable=each) for each in (None, True, False)] == [176, 56, 120]
    assert nn.summary(model).parameters == 176


def test_summary_from_a_shape_counts_no_view_or_write_in_place(device):
    layers = nn.Flatten(), nn.Linear(6, 4), nn.ReLU(inplace=True), nn.Unflatten(1, (2, 2))
    found = nn.summary(nn.Sequential(*layers).to(device), (5, 2, 3))
    assert found.rows["3"].outputs == (((5, 2, 2),),)
    assert found.activation_bytes == found.rows["1"].activation_bytes == 5 * 4 * 4


def test_summary_says_that_a_shape_is_no_token_ids():
    with pytest.raises(Exception, match="pass a tensor for anything else"):
        nn.summary(Tangle(), (5, 2))


@pytest.mark.filterwarnings("error")
def test_summary_takes_numpys_sizes_and_explains_other_ways_to_write_a_shape():
    layer = nn.Linear(4, 3)
    assert nn.summary(layer, (np.prod([1, 2]), 4)).rows[""].outputs == (((2, 3),),)
    for inputs in [[2, 4]], [(None, 4)], [2, 4]:
        with pytest.raises(TypeError, match="a shape is a tuple of sizes"):
            nn.summary(layer, *inputs)


def test_summary_sees_through_compile():
    inner, own = ag.compile(nn.Linear(2, 3)), nn.Sequential(nn.Linear(3, 4))
    own.compile()
    model = ag.compile(nn.Sequential(inner, own))
    rows = nn.summary(model, (1, 2)).rows
    assert (rows["0"].outputs, rows["1.0"].outputs) == ((((1, 3),),), (((1, 4),),))
    assert model[0] is inner and inner.stats.recordings == model.stats.recordings == 0


@pytest.mark.parametrize("inspect", [nn.summary, nn.gradcheck_module])
@pytest.mark.parametrize("width", [3, 4], ids=["works", "fails"])
def test_nothing_is_changed(inspect, width):
    model, x = Restless(), ag.randn(6, width)
    model.drop.eval()
    pending = model.norm.weight.square().sum()

    def observed():
        return (
            {name: (each.dtype, each.tolist()) for name, each in model.state_dict().items()},
            [(each.training, len(each._forward_hooks)) for each in model.modules()],
            (list(model.seen), id(model.last), model.norm.weight.grad, x.tolist()),
            (ag.get_rng_state().tolist(), random.getstate(), np.random.get_state()[2]),
            ag.get_default_dtype(),
        )

    before = observed()
    if width == 3:
        assert inspect(model, x)
    else:
        with pytest.raises((RuntimeError, ValueError)):
            inspect(model, x)
    assert observed() == before
    pending.backward()


@dataclasses.dataclass
class Pair:
    first: ag.Tensor
    count: ag.Tensor


RIGHT = {
    "tangle": lambda: (Tangle(), ag.randint(10, (3, 2))),
    "convolution": lambda: (
        nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2)).half(),
        ag.randn(2, 1, 6, 6),
    ),
    "complex": lambda: (nn.Linear(2, 2, dtype=ag.complex64), ag.randn(3, 2, dtype=ag.complex64)),
    "masked": lambda: (Apply(lambda x: x.masked_fill(x < 0, -ag.inf)), ag.randn(9)),
    "dataclass": lambda: (
        Apply(lambda x: Pair(x.first.exp(), x.count)),
        Pair(ag.randn(2), ag.arange(2)),
    ),
    "padding": lambda: (nn.Embedding(3, 2, padding_idx=1), ag.arange(3)),
    "near a kink": lambda: (nn.ReLU(), ag.tensor([5e-8])),
}


@pytest.mark.parametrize("case", RIGHT)
def test_right_gradients_pass(case):
    ag.manual_seed(0)
    assert nn.gradcheck_module(*RIGHT[case]())


class OneElementOff(ag.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        gradient = gradient.clone()
        gradient[7, 7] *= 2
        return gradient


def test_one_wrong_element_is_found_in_few_calls():
    ag.manual_seed(0)
    model, calls = nn.Linear(50, 50).freeze(), []
    model.forward = lambda x: calls.append(1) or x @ OneElementOff.apply(model.weight) + model.bias
    with pytest.raises(GradcheckError, match=r"1 of 3 gradients .*\n  weight: backward gives"):
        nn.gradcheck_module(model, ag.randn(4, 50))
    assert len(calls) <= 2 + 3 * 2 * 8


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (
            lambda x, y: x * y.detach(),
            GradcheckError,
            "1 of 2 gradients are wrong, last first:\n  kwargs['y']",
        ),
        (lambda x, y: x.detach(), GradcheckError, "inputs[0]: backward gives a slope of 0,"),
        (lambda x, y: (x * 0).sqrt(), GradcheckError, "a slope of nan"),
        (lambda x, y: [x.float()], ValueError, "output[0] is float32"),
        (lambda x, y: x.argmax(), ValueError, "floating point outputs"),
        (lambda x, y: x * ag.nan, ValueError, "with no NaN"),
        (lambda x, y, seen=[]: seen.append(1) or x * len(seen), ValueError, "different outputs"),
    ],
)
def test_what_gradcheck_refuses(function, error, message):
    with pytest.raises(error, match=re.escape(message)):
        nn.gradcheck_module(Apply(function), ag.ones(3), kwargs={"y": ag.ones(3)})


@pytest.mark.parametrize("kind", [ag.optim.SGD, ag.optim.RMSprop])
def test_a_frozen_parameter_stays_still_on_a_stale_gradient(kind):
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))
    optimizer = kind(model.parameters(), lr=0.1, momentum=0.9, weight_decay=0.1)

    def moved():
        before = [each.weight.tolist() for each in model]
        optimizer.zero_grad(set_to_none=False)
        model(ag.ones(2)).backward()
        optimizer.step()
        return [each.weight.tolist() != old for each, old in zip(model, before, strict=True)]

    assert moved() == [True, True]
    assert model[0].freeze() is model[0] and moved() == [False, True]
    assert model.unfreeze() is model and moved() == [True, True]


def test_unfreeze_passes_over_integers():
    model = nn.ParameterList([nn.Parameter(ag.arange(3), requires_grad=False), ag.ones(2)])
    assert model.freeze().unfreeze().num_parameters(trainable=True) == 2


class Ported(nn.Module):
    def __init__(self):
        super().__init__()
        self.freeze = True
        self.register_buffer("num_parameters", ag.tensor(3.0))
        self.add_module("unfreeze", nn.ModuleDict({"freeze": nn.Identity()}))
        self.unfreeze.set_submodule("num_parameters", nn.ParameterDict({"freeze": ag.ones(())}))

    def forward(self, x):
        return self.unfreeze.freeze(x) if self.freeze else self.num_parameters


def test_a_model_may_use_the_names_of_the_methods_that_pytorch_lacks():
    file, x = io.BytesIO(), ag.tensor(1.0)
    ag.save_model(Ported(), file)
    model = ag.load_model(io.BytesIO(file.getvalue()), classes=[Ported])
    fast = ag.compile(copy.deepcopy(model), fullgraph=True)
    assert fast.freeze is True and fast(x) == 1
    fast.freeze = False
    assert fast(x) == 3
    assert nn.Module.num_parameters(model) == nn.summary(model, x).parameters == 1
    with pytest.raises(KeyError, match="already exists"):
        model.add_module("freeze", nn.Identity())
