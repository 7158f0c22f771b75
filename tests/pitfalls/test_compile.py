"""What a replayed step tends to freeze."""

import numpy as np
import pytest

import autograd_core as ag
from tests.autograd.helpers import check, normal, values

pytestmark = pytest.mark.usefixtures("on_each_device")


class Regression:
    """Least squares by SGD, next to the same arithmetic in NumPy."""

    def __init__(self):
        self.w = np.array([[1.0, -1.0, 0.5]])
        self.model = model = ag.nn.Linear(3, 1, bias=False)
        self.load(self.w)
        self.optimizer = optimizer = ag.optim.SGD(model.parameters(), lr=0.1)

        def step(x, y):
            optimizer.zero_grad()
            loss = ((model(x) - y) ** 2).mean()
            loss.backward()
            optimizer.step()
            return loss

        self.step = ag.compile(step)

    def load(self, w):
        self.w = np.array(w)
        self.model.load_state_dict({"weight": ag.tensor(self.w, dtype=ag.float32)})

    def train_and_check(self, seed, rows=4, lr=0.1):
        x, y = normal(seed, rows, 3), normal(seed + 100, rows, 1)
        error = x @ self.w.T - y
        self.w = self.w - lr * 2 * error.T @ x / rows
        check(self.step(ag.tensor(x), ag.tensor(y)), (error**2).mean(), rtol=1e-4)
        check(self.model.weight, self.w, rtol=1e-4, atol=1e-5)


def test_compile_new_inputs_and_a_smaller_last_batch():
    run = Regression()
    for seed, rows in enumerate([4, 4, 4, 4, 3] * 2):
        run.train_and_check(seed, rows)


def test_compile_sees_a_changed_learning_rate():
    run = Regression()
    for seed, lr in enumerate([0.1, 0.1, 0.1, 0.1, 0.01, 0.0, 0.05]):
        run.optimizer.param_groups[0]["lr"] = lr
        run.train_and_check(seed, lr=lr)


def test_compile_sees_weights_loaded_after_tracing():
    run = Regression()
    for seed in range(7):
        if seed == 4:
            run.load([[3.0, 2.0, 1.0]])
        run.train_and_check(seed)


def test_compile_dropout_is_fresh_per_call_and_obeys_eval():
    dropout = ag.nn.Dropout(0.5)
    step, x = ag.compile(lambda x: dropout(x)), ag.ones(256)
    assert len({values(step(x)).tobytes() for _ in range(6)}) == 6
    dropout.eval()
    check(step(x), np.ones(256))
    dropout.train()
    assert set(step(x).tolist()) == {0, 2}


def test_compile_outputs_survive_the_next_call():
    step = ag.compile(lambda x: x * 2 + 1)
    results = [step(ag.full((3,), float(i))) for i in range(6)]
    for i, result in enumerate(results):
        check(result, [2 * i + 1] * 3)


def test_compile_closure_scalar_is_never_stale():
    weight = 1.0
    step = ag.compile(lambda x: x * weight)
    for _ in range(4):
        check(step(ag.ones(2)), [1, 1])
    weight = 3.0
    check(step(ag.ones(2)), [3, 3])


def test_compile_item_inside_is_never_stale():
    step = ag.compile(lambda x: x / x.sum().item())
    with pytest.warns(UserWarning, match="reads a tensor's values"):
        for n in range(1, 7):
            check(step(ag.tensor([1.0, n])), [1 / (1 + n), n / (1 + n)])


def test_compile_really_replays():
    step = ag.compile(lambda x: x + 1)
    for i in range(20):
        check(step(ag.full((2,), float(i))), [i + 1] * 2)
    assert step.stats.replays >= 17


def test_compile_keeps_python_side_effects():
    seen = []

    def step(x):
        seen.append(None)
        return x * len(seen)

    step = ag.compile(step)
    with pytest.warns(UserWarning, match="keeps changing `seen`"):
        for calls in range(1, 9):
            check(step(ag.ones(2)), [calls] * 2)
