"""The command line on a GPU. Its child processes install the emulator too, if it is in use."""

import json
import re
import sys

import pytest

from autograd_core.benchmarks import contenders
from autograd_core.cli import _bench
from tests.benchmarks import BRIEF
from tests.cli.conftest import command  # noqa: F401
from tests.interpreter import run_source

# ruff: noqa: F811


@pytest.fixture(autouse=True)
def children(request, tmp_path, monkeypatch):
    """Return a line of Python that makes the GPU available."""
    monkeypatch.setattr(_bench, "SCHEDULE", BRIEF)
    monkeypatch.setitem(sys.modules, contenders.PEER, None)
    if request.config.getoption("--device") == "cuda":
        return ""
    line = "from tests import cuda_emulator; cuda_emulator.install()"
    (tmp_path / "sitecustomize.py").write_text(line)
    monkeypatch.syspath_prepend(tmp_path)
    return line


def test_bench_times_eager_and_compiled_steps_within_a_budget(command, tmp_path):
    flags = "--device=cuda", "--torch-compile", "--budget=300"
    outcome = command("bench", "tiny", *flags, "--json=figures.json")
    assert outcome.exit_code == 0, outcome.err
    assert re.search(r"tiny +cuda-compiled +[\d.]+ (us|ms|s) .* MiB", outcome.out)
    saved = json.loads((tmp_path / "figures.json").read_text())
    assert [row["contender"] for row in saved["results"]] == ["cuda", "cuda-compiled"]
    assert all(row["peak_memory_bytes"] > 0 for row in saved["results"])
    assert saved["unavailable"]["torch-cuda-reduce-overhead"] == "PyTorch is not installed"


def test_with_our_kernels_off_bench_says_that_it_times_cupy(command, monkeypatch):
    monkeypatch.setenv("AUTOGRAD_CORE_NATIVE", "0")
    outcome = command("bench", "add", "--device=cuda", "--budget=300")
    assert re.search(r"add +cupy +[\d.]+ (us|ms|s) ", outcome.out)
    assert "cuda-compiled was not timed: AUTOGRAD_CORE_NATIVE=0 is set" in outcome.out


def test_with_our_kernels_off_cupy_trains_as_the_cpu_does(children):
    program = f"""{children}
import autograd_core as ag
from autograd_core.backends.cuda import source
from autograd_core.benchmarks.workloads import WORKLOADS
from autograd_core.cli import _info

def losses(device, wrap):
    ag.manual_seed(0)
    step = wrap(WORKLOADS["tiny"](ag).make_step(ag, device))
    return ag.tensor([step().item() for _ in range(4)])

expected = losses("cpu", lambda step: step)
for wrap in (lambda step: step, lambda step: ag.compile(step, fullgraph=True)):
    assert ag.allclose(losses("cuda", wrap), expected, rtol=1e-4)
assert not source.INSTANCES
print(_info._facts()["CUDA kernels"])
"""
    assert run_source(program, AUTOGRAD_CORE_NATIVE=0).stdout.startswith("CuPy's")


def test_info_names_our_kernels(command):
    assert re.search(r"CUDA kernels +our own", command("info").out)
