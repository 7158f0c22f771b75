import json
from pathlib import Path

import pytest

from autograd_core.backends.cpu.native import runtime
from autograd_core.cli import _bench
from tests.benchmarks import BRIEF, FACTORY

SCRIPT = """
import autograd_core as ag
from beside import WIDTH

model = ag.nn.Linear(WIDTH, 1)
optimizer = ag.optim.SGD(model.parameters(), lr=0.1)
x = ag.randn(4, WIDTH)

@ag.compile
def step():
    optimizer.zero_grad()
    loss = model(x).square().mean()
    loss.backward()
    optimizer.step()
    print(loss.item())

def broken():
    return model(x.T)

def asking():
    print("Which?")
    input()

def leaving():
    raise SystemExit(0)

if __name__ == "__main__":
    raise SystemExit("the script itself ran")
"""


@pytest.fixture(autouse=True)
def files(command, monkeypatch):
    monkeypatch.setattr(_bench, "SCHEDULE", BRIEF)
    Path("My Work").mkdir()
    Path("My Work/a,b.py").write_text(SCRIPT, encoding="utf-8-sig", newline="\r\n")
    Path("My Work/beside.py").write_text("WIDTH = 3")
    Path("factory.py").write_text(FACTORY)


def test_a_function_that_returns_a_step_is_timed(command):
    flags = "--backend=numpy", "--mode=eager,compiled", "--batch-size=7", "--json=out.json"
    assert command("bench", "factory.py:make", *flags).exit_code == 0
    rows = json.loads(Path("out.json").read_text())["results"]
    assert [(row["workload"], row["contender"]) for row in rows] == [
        ("factory.py:make", "numpy"),
        ("factory.py:make", "numpy-compiled"),
    ]


@pytest.mark.skipif(runtime.problem() is not None, reason="there are no native kernels")
def test_a_step_that_cannot_be_compiled_is_still_timed_eagerly(command):
    outcome = command("bench", "My Work/a,b.py:step", "--backend=native", "--json=out.json")
    saved = json.loads(Path("out.json").read_text())
    assert (outcome.exit_code, [row["contender"] for row in saved["results"]]) == (0, ["native"])
    assert "cannot be replayed" in saved["dropped"][0]["reason"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["factory.py"], "write it as factory.py:step"),
        (["factory.py:make", "--json=factory.py"], "is also a file to read"),
        (["nowhere.py:step"], "there is no file nowhere.py"),
        (["C:\\work\\a.py"], "write it as C:\\work\\a.py:step"),
        (["My Work/a,b.py:broken"], "(at a,b.py:18)"),
        (["My Work/a,b.py:asking"], "EOFError"),
        (["My Work/a,b.py:leaving"], "it called sys.exit(0)"),
    ],
)
def test_a_mistake_is_explained(command, arguments, message):
    outcome = command("bench", *arguments, "--backend=numpy")
    assert outcome.exit_code == 1
    assert message in outcome.err and "Traceback" not in outcome.err
