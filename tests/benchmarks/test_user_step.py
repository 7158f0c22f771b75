"""Users' files, run in this process. tests/cli has the few that need a process of their own."""

import random
import sys

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.backends.devices import backend_for
from autograd_core.benchmarks import holdings, referee, worker
from autograd_core.benchmarks.contenders import OURS, BenchmarkError, Contender
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.workloads import Scale
from autograd_core.nn.training import Trainer
from autograd_core.utils.data import DataLoader, TensorDataset

FILE = """
import dataclasses
import numpy as np
import autograd_core as ag
from .sizes import WIDTH

@dataclasses.dataclass
class Result:
    loss: object

class Job:
    def step(self):
        return ag.tensor(2.0) * WIDTH

def expanded():
    x = ag.ones(1).expand(WIDTH)
    return lambda: x.sum()

def count():
    weight = ag.full((1,), 5.0, requires_grad=True)
    return lambda: len(weight)

job = Job()
record = lambda: Result(ag.tensor(7.0))
mixed = lambda: {"loss": ag.tensor(0.5), "total": np.float32(1e6), "name": "a"}
empty = lambda: None
needy = lambda x: x
model = lambda: ag.nn.Linear(1, 1)
pair = lambda: (job.step, ag.ones(1))
unfed = lambda: ag.compile(needy)
width = lambda dtype=ag.float16: ag.ones(1, dtype=dtype).element_size()
single = lambda: ag.ones(1, dtype=ag.float32)
"""


@pytest.fixture
def first_steps(tmp_path, monkeypatch):
    (package := tmp_path / "their_package").mkdir()
    for name, text in {"__init__": "", "sizes": "WIDTH = 3", "train": FILE}.items():
        (package / f"{name}.py").write_text(text)
    # Loading a user's file sets these for good.
    for name, value in {"path": [*sys.path], "argv": [], "excepthook": sys.excepthook}.items():
        monkeypatch.setattr(sys, name, value)
    monkeypatch.setenv("AUTOGRAD_CORE_DEVICE", "cpu")
    for owner, name in ((ag, "set_default_dtype"), (random, "seed"), (np.random, "seed")):
        monkeypatch.setattr(owner, name, lambda _: None)

    def run(function, **options):
        task, start = Task(f"{package}/train.py:{function}", **options), tmp_path / "start.npz"
        task.write_start(start)
        runner = worker.Worker(Contender("ours", OURS, "cpu", backend_for("cpu").kernel_family))
        runner.get_ready(task, start)
        return runner.first_steps()

    return run


@pytest.mark.parametrize(
    ("function", "checked"),
    [
        ("job.step", [6]),
        ("record", [7]),
        ("mixed", [0.5, 1e6]),
        ("expanded", [3]),
        ("count", [1, 5]),
    ],
)
def test_each_number_in_a_result_is_checked_by_itself(first_steps, function, checked):
    assert first_steps(function) == [*checked * worker.CHECKED_STEPS, 0]


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("stpe", {}, "no function stpe; it has: Result, Job, expanded"),
        ("needy", {}, "missing a required argument: 'x'"),
        ("empty", {}, "return the loss"),
        ("model", {}, "returns a model"),
        ("pair", {}, "return the step alone"),
        ("unfed", {}, "takes arguments"),
        ("single", {"dtype": "float16"}, "needs a `dtype` parameter"),
        ("single", {"dtype": "float64"}, "did not run in float64"),
        ("single", {"scale": Scale(depth=2)}, "cannot be scaled"),
        ("single", {"scale": Scale(batch_size=2)}, "needs a `batch_size` parameter"),
    ],
)
def test_a_mistake_is_explained(first_steps, function, options, message):
    with pytest.raises(BenchmarkError, match=message):
        first_steps(function, **options)


@pytest.mark.parametrize(("dtype", "nbytes"), [(None, 2), ("float32", 4)])
def test_a_default_dtype_holds_unless_another_is_asked_for(first_steps, dtype, nbytes):
    assert first_steps("width", dtype=dtype)[0] == nbytes


def test_the_tensors_of_a_trainer_and_a_loader_are_found():
    model, data = ag.nn.Linear(1, 1, bias=False), ag.ones(2, 1)
    trainer = Trainer(model, ag.optim.SGD(model.parameters(), lr=0.1), ag.nn.functional.mse_loss)
    loader = DataLoader(TensorDataset(data))
    found = holdings.tensors(lambda: trainer.fit(loader), ag)
    assert list(found) == ["step.loader.dataset.tensors.0", "step.trainer.model.weight"]


def test_tensors_are_found_in_inner_code_and_keyword_defaults():
    names = {"weight": ag.ones(1), "shift": ag.ones(1)}
    exec("def step(*, bias=shift): return sum(weight + bias for _ in 'ab')", names)
    assert list(holdings.tensors(names["step"], ag)) == ["step.bias", "step.weight"]


def test_only_the_batch_of_a_data_set_counts_as_read():
    data, weight = ag.ones(1000, 4), ag.ones(4, 2)
    found = referee.count_work(lambda: data[:3] @ weight, "cpu", reads_all=False)
    assert found == (2 * 3 * 4 * 2, 4 * (3 * 4 + 4 * 2))
