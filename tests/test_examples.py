"""The programs in examples/ run. Those that train a network are PyTorch but for their imports."""

import math
import re
import runpy

import pytest

import autograd_core as ag
from tests.interpreter import ROOT

SHORT_RUNS = {
    "cnn": {"epochs": 2, "batches": 3},
    "gan": {"steps": 4},
    "gpt": {"steps": 6, "recited": 2},
    "per_sample_gradients": {"steps": 6},
    "pinn": {"steps": 6},
}


def run_briefly(name, library="autograd_core"):
    """Return an example's losses, with its import lines changed to this library."""
    path = ROOT / "examples" / f"{name}.py"
    source = re.sub(r"(?m)^(import|from) autograd_core", rf"\1 {library}", path.read_text("utf-8"))
    program = {"__name__": name}
    exec(compile(source, path, "exec"), program)
    program["device"] = "cpu"
    return program["main"](**SHORT_RUNS[name])


def test_no_example_is_left_out():
    names = {path.stem for path in (ROOT / "examples").glob("*.py")}
    assert names == SHORT_RUNS.keys() | {"dqn", "lorenz", "td3"}  # Those have tests of their own.


@pytest.mark.parametrize("name", SHORT_RUNS)
def test_each_runs_and_repeats(name):
    losses = run_briefly(name)
    assert len(set(losses)) >= 4 and all(map(math.isfinite, losses))
    ag.seed()
    assert run_briefly(name) == losses


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_lorenz_finds_the_parameters(device, compiled):
    main = runpy.run_path(str(ROOT / "examples" / "lorenz.py"))["main"]
    assert main(device, compiled, stretches=400, length=2) == pytest.approx(
        [10, 28, 8 / 3], rel=0.02
    )
