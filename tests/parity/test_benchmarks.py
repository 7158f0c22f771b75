import json
import math
from functools import partial

import pytest

from autograd_core.benchmarks import agreement, report, timing, worker
from autograd_core.benchmarks.contenders import CONTENDERS
from autograd_core.benchmarks.ops import timing as op_timing
from autograd_core.benchmarks.ops.cases import CASES
from autograd_core.benchmarks.ops.worker import OpWorker
from autograd_core.benchmarks.tasks import Task
from autograd_core.benchmarks.workloads import STANDARD, VARIANTS, WORKLOADS
from autograd_core.cli import _bench_ops
from autograd_core.cli._bench_choice import Lineup
from autograd_core.cli._bench_output import Output
from tests.benchmarks import BRIEF, FACTORY

torch = pytest.importorskip("torch")

NAMED = {each.name: each for each in CONTENDERS}
OURS, *COMPILED = (
    NAMED[name] for name in (["numpy"] if NAMED["native"].problem() else ["native", "compiled"])
)


def assert_same_first_steps(name, contenders, start_file):
    Task(name).write_start(start_file)
    found = {}
    for contender in contenders:
        runner = worker.Worker(contender)
        runner.get_ready(Task(name), start_file)
        found[contender.name] = runner.first_steps()
    for values in found.values():
        assert values == pytest.approx(found[contenders[0].name], rel=agreement.TOLERANCE)


@pytest.mark.share(0.6)
@pytest.mark.parametrize("name", STANDARD | VARIANTS)
def test_one_source_computes_the_same_in_both_libraries(name, tmp_path):
    assert_same_first_steps(name, [NAMED["torch"], OURS, *COMPILED], tmp_path / "start.npz")


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("resnet18-infer", {"side": 32, "channels": 8}),
        ("gpt2-generate", {"context": 4, "width": 32, "heads": 2, "blocks": 2, "vocabulary": 99}),
    ],
)
def test_inference_computes_the_same_in_both_libraries(name, sizes, monkeypatch, tmp_path):
    monkeypatch.setitem(WORKLOADS, name, partial(WORKLOADS[name], **sizes))
    assert_same_first_steps(name, [NAMED["torch"], OURS, *COMPILED], tmp_path / "start.npz")


def test_pytorch_starts_a_users_step_from_our_weights(tmp_path):
    (tmp_path / "mine.py").write_text(FACTORY)
    found = timing.measure(Task(f"{tmp_path}/mine.py:make"), [OURS, NAMED["torch"]], BRIEF)
    ours, theirs = report.results(found)
    assert (ours["library"], theirs["library"]) == ("autograd_core", "torch")
    assert ours["speedup"] == theirs["median_seconds"] / ours["median_seconds"]


def test_tuned_pytorch_computes_the_same(tmp_path):
    assert_same_first_steps("cnn", [OURS, NAMED["torch-channels-last"]], tmp_path / "start.npz")


@pytest.mark.parametrize("name", ["mlp-odd", "tiny"])
def test_jax_agrees_and_is_timed_beside_us(name):
    if problem := NAMED["jax"].problem():
        pytest.skip(problem)
    ours, theirs = report.results(timing.measure(Task(name), [OURS, NAMED["jax"]], BRIEF))
    assert theirs["cold_ready_seconds"] > 0 and theirs["warm_ready_seconds"] is None
    assert ours["speedup_over_jax"] == theirs["median_seconds"] / ours["median_seconds"]


@pytest.mark.parametrize("name", ["torch-cuda-compile", "torch-cuda-reduce-overhead"])
def test_torch_compile_gets_its_mode(name, monkeypatch, tmp_path):
    modes = []
    monkeypatch.setattr(torch, "compile", lambda f, mode=None: modes.append(mode) or f)
    assert_same_first_steps("tiny", [OURS, NAMED[name]._replace(device="cpu")], tmp_path / "s.npz")
    assert modes == ["reduce-overhead" if name.endswith("overhead") else None]


def test_pytorch_is_found():
    assert NAMED["torch"].problem() is None
    assert (NAMED["torch-cuda"].problem() is None) == torch.cuda.is_available()


def test_each_op_computes_the_same_in_both_libraries():
    workers = [OpWorker(each) for each in (OURS, NAMED["torch"])]
    assert len(CASES) == 40
    for op in CASES:
        ours, theirs = (each.get_ready(op, "small") for each in workers)
        assert ours == pytest.approx(theirs, rel=agreement.TOLERANCE), op


def test_bench_ops_compares_with_pytorch(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(op_timing, "SCHEDULE", BRIEF)
    _bench_ops.run(["Add"], Lineup([OURS.name], peers=True), Output(tmp_path / "ops.json"))
    saved = json.loads((tmp_path / "ops.json").read_text())
    small, their_small, large, their_large = (row["median_seconds"] for row in saved["results"])
    mean = math.sqrt(their_small / small * their_large / large)
    assert saved["summary"][OURS.name]["geometric_mean"] == pytest.approx(mean)
    assert f"{mean:.2f}x PyTorch's speed" in capsys.readouterr().out
