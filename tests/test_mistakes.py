"""Typical mistakes. Each raises PyTorch's type of error, and names its cause and a remedy."""

import traceback
from typing import NamedTuple

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import nn, ones, tensor
from autograd_core._extras import require
from autograd_core.backends import settings
from autograd_core.backends.cpu import threads
from autograd_core.nn import functional as F


class Mistake(NamedTuple):
    source: str
    error: type[Exception]
    cause: str
    remedy: str


class Uninitialised(nn.Module):
    def __init__(self, *layers):
        for layer in layers:
            self.layer = layer


class Listed(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = [nn.Linear(3, 2)]


def failure_of(source):
    """Return the exception, and all that Python prints of it below the traceback."""
    linear = nn.Linear(3, 2)
    names = {
        **globals(),
        "linear": linear,
        "state": linear.state_dict(),
        "sgd": ag.optim.SGD(linear.parameters(), lr=0.1),
        "leaf": ones(3, requires_grad=True),
        "scores": ones(4, 3),
        "labels": tensor([0, 1, 2, 1]),
        "theirs": type("Tensor", (), {"__module__": "torch", "__dlpack__": None})(),
        "F": F,
        "np": np,
        "require": require,
    }
    with pytest.raises(Exception) as raised:
        exec(source, names)
    return raised.value, "".join(traceback.format_exception_only(raised.value))


def check(mistake):
    error, text = failure_of(mistake.source)
    assert isinstance(error, mistake.error), text
    assert mistake.cause in text
    assert mistake.remedy in text


# fmt: off
IN_A_STEP = [Mistake(*row) for row in [
    ("linear(ones(8, 1, 2, 2))", RuntimeError, "shape (8, 1, 2, 2)", "flatten the input"),
    ("scores @ scores", RuntimeError, "(4, 3) and (4, 3)", "Transpose or reshape one"),
    ("scores + ones(4)", RuntimeError, "(4, 3) and (4,)", "unsqueeze()"),
    ("scores.t().view(-1)", RuntimeError, "strides (1, 3)", "use .reshape()"),
    ("scores.view(4 / 2, -1)", TypeError, "(2.0, -1)", "divide with //"),
    ("scores.sum()[0]", IndexError, "shape ()", "use item()"),
    ("linear(tensor(np.ones(3)))", RuntimeError, "float64 and float32",
     "convert the float64 one with .to(autograd_core.float32)"),
    ("ones(4) @ labels", RuntimeError, "float32 and int64", "convert the int64 one"),
    ("linear(np.ones(3))", TypeError, "got ndarray", "convert it with tensor()"),
    ("linear((scores, scores))", TypeError, "a tuple that holds tensors", "pick one"),
    ("linear(theirs)", TypeError, "PyTorch's Tensor", "from_dlpack()"),
    ("theirs * scores", TypeError, "PyTorch's Tensor", "autograd_core in place of torch"),
    ("F.conv2d(ones(2, 8, 8, 3), ones(4, 3, 3, 3))", RuntimeError, "expects 3 channels",
     "put the channels there"),
    ("F.embedding(labels + 2, scores)", IndexError, "index 4 is out", "increase num_embeddings"),
    ("F.cross_entropy(scores, labels + 1)", IndexError, "index 3 is out", "values from 0 to 2"),
    ("F.cross_entropy(scores, labels.float())", RuntimeError, "labels are float32", ".long()"),
    ("F.cross_entropy(scores, labels[:, None])", RuntimeError, "has (4, 1)", "squeeze(1)"),
    ("F.cross_entropy(scores, F.one_hot(labels, 3))", RuntimeError, "has (4, 3)", "argmax(1)"),
    ("F.cross_entropy(scores[None], labels[None])", RuntimeError, "has (1, 4)", "movedim(-1, 1)"),
    ("F.cross_entropy(scores, labels[:2])", ValueError, "has (2,)", "one label for each example"),
    ("F.cross_entropy(labels, scores)", RuntimeError, "input is int64", "scores first"),
    ("nn.MSELoss(scores, scores)", RuntimeError, "got tensors", "nn.MSELoss()(output, target)"),
    ("y = (leaf * leaf).sum(); y.backward(); y.backward()", RuntimeError, "a second time",
     "retain_graph=True"),
    ("(leaf * 2).backward()", RuntimeError, "shape (3,)", "sum() or mean()"),
    ("scores.sum().backward()", RuntimeError, "does not require grad", "Set requires_grad=True"),
    ("leaf -= 1", RuntimeError, "A leaf Variable", "under no_grad()"),
    ("leaf.exp().add_(1).sum().backward()", RuntimeError, "ExpBackward needs", "clone()"),
    ("leaf.numpy()", RuntimeError, "requires grad", "detach().numpy()"),
    ("sgd.step(leaf.sum())", TypeError, "closure is a Tensor", "step() with no argument"),
]]

AROUND_IT = [Mistake(*row) for row in [
    ("tensor([[1, 2], [3]])", ValueError, "equal lengths", "pad_sequence"),
    ("scores.to('gpu')", RuntimeError, "'gpu' is not a device", "'cpu', 'cuda'"),
    ("scores.astype(float)", AttributeError, "'astype'", "use .to(dtype)"),
    ("nn.BatchNorm1d(3)(scores[:1])", ValueError, "shape (1, 3)", "drop_last=True"),
    ("nn.BatchNorm2d(3)(scores)", ValueError, "expected 4D", "unsqueeze()"),
    ("nn.GRU(3, 2)(ones(5, 4, 3), ones(1, 8, 2))", RuntimeError, "needs [(1, 4, 2)]",
     "Size it by this batch"),
    ("nn.LSTM(3, 2)(scores, ones(1, 2))", RuntimeError, "hx is one tensor", "a pair (h, c)"),
    ("Uninitialised(linear)", AttributeError, "cannot assign 'layer'", "super().__init__()"),
    ("Uninitialised()(scores)", AttributeError, "'Uninitialised'", "super().__init__()"),
    ("Listed()(scores)", NotImplementedError, 'Listed does not define "forward"', "spelling"),
    ("nn.ModuleList([linear])(scores)", NotImplementedError, "ModuleList", "in a loop"),
    ("nn.ModuleList(linear)", TypeError, "got one Linear", "pass a list"),
    ("nn.Sequential([linear])", TypeError, "got a list", "Sequential(*layers)"),
    ("nn.Sequential(nn.ReLU)", TypeError, "the class ReLU", "ReLU()"),
    ("nn.Sequential(F.relu)", TypeError, "got a function", "use a layer"),
    ("linear.weight = scores", TypeError, "'weight' takes a Parameter", "nn.Parameter()"),
    ("linear.device", AttributeError, "'device'", "next(model.parameters()).device"),
    ("ag.optim.Adam(Listed().parameters())", ValueError, "empty parameter list", "nn.ModuleList"),
    ("ag.optim.Adam(linear)", TypeError, "is a Linear", "model.parameters()"),
    ("ag.optim.Adam([linear.parameters()])", TypeError, "not generator", "one flat list"),
    ("linear.load_state_dict(nn.Linear(3, 5).state_dict())", RuntimeError, "shape (5, 3)",
     "with the saved sizes"),
    ("linear.load_state_dict({'module.' + k: v for k, v in state.items()})", RuntimeError,
     "'module.weight'", "k.removeprefix('module.')"),
    ("linear.load_state_dict({'epoch': 1, 'net': state})", RuntimeError, "'epoch', 'net'",
     "checkpoint['net']"),
    ("linear.load_state_dict({})", RuntimeError, "'weight', 'bias'", "strict=False"),
    ("sgd.load_state_dict(state)", KeyError, "['weight', 'bias']", "an optimizer's state_dict()"),
    ("ag.load('absent.pt')", FileNotFoundError, "'absent.pt'", "check the path"),
    ("ag.save(state, 'absent/weights.pt')", FileNotFoundError, "absent' is missing", "makedirs"),
    ("ag.save(linear, 'weights.pt')", TypeError, "Linear", "save its state_dict()"),
    ("ag.utils.data.default_collate([leaf, ones(4)])", RuntimeError, "has (4,)", "collate_fn"),
    ("require('absent', 'vision')", ModuleNotFoundError, "needs absent", "autograd-core[vision]"),
    ("ag.compile(lambda x: x.sum().item(), fullgraph=True)(leaf)", RuntimeError, "item()",
     "leave out fullgraph=True"),
    ("ag.jit.script(linear)", AttributeError, "'jit'", "use compile()"),
    ("nn.DataParallel(linear)", AttributeError, "'DataParallel'", "DistributedDataParallel"),
    ("nn.LazyConv2d(8, 3)", AttributeError, "'LazyConv2d'", "use nn.Conv2d"),
]]
# fmt: on


@pytest.mark.parametrize("mistake", IN_A_STEP + AROUND_IT, ids=lambda each: each.source)
def test_the_error_names_cause_and_remedy(mistake, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    check(mistake)


@pytest.mark.parametrize("mistake", IN_A_STEP, ids=lambda each: each.source)
@pytest.mark.filterwarnings("ignore:compile")
def test_compile_raises_the_same(mistake):
    check(mistake._replace(source=f"def step(leaf): {mistake.source}\nag.compile(step)(leaf)"))


@pytest.mark.parametrize(
    "source", ["linear.to('numpy')(scores)", "F.cross_entropy(scores, labels.to('numpy'))"]
)
def test_mixed_devices(source):
    check(Mistake(source, RuntimeError, "found cpu and numpy", "x = x.to(device)"))


@pytest.mark.parametrize(
    ("variable", "read", "remedy"),
    [
        ("AUTOGRAD_CORE_NATIVE", settings.is_native_off, "use 0 or 1"),
        ("OMP_NUM_THREADS", threads.get_num_threads, "use 1 to 256"),
    ],
)
def test_a_variable_that_makes_no_sense_is_reported(variable, read, remedy, monkeypatch):
    monkeypatch.setenv(variable, "many")
    monkeypatch.setattr(threads, "_chosen", None)
    with pytest.warns(UserWarning, match=rf"{variable}='many' is taken as \d+; {remedy}"):
        read()
