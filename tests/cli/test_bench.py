import json
import re
import signal
import sys

import numpy as np
import pytest

from autograd_core.backends.cpu.native import runtime
from autograd_core.backends.cuda import availability
from autograd_core.benchmarks import contenders, timing
from autograd_core.benchmarks.budget import Budget
from autograd_core.benchmarks.scaling import timing as scaling
from autograd_core.benchmarks.workloads import UNSCALED
from autograd_core.cli import _bench, _files
from autograd_core.cli._bench_choice import Lineup, tasks
from autograd_core.cli._bench_shared import stopping_cleanly
from tests.benchmarks import BRIEF
from tests.distributed.jobs import needs_mpi


@pytest.fixture(autouse=True)
def brief_runs_on_the_cpu_alone(monkeypatch):
    monkeypatch.setattr(_bench, "SCHEDULE", BRIEF)
    monkeypatch.setattr(availability, "problem", lambda: "there is [no] card")
    monkeypatch.setitem(sys.modules, contenders.PEER, None)
    monkeypatch.setitem(sys.modules, contenders.JAX, None)


def test_bench_prints_a_table_and_writes_json(command, tmp_path):
    outcome = command("bench", "TINY", "import", "tiny", "--peers", "--json", "new/figures.json")
    assert outcome.exit_code == 0
    assert re.search(r"tiny +numpy +[\d.]+ (us|ms|s) +\d+% +- ", outcome.out)
    assert "cuda was not timed: there is [no] card" in outcome.out
    assert "jax was not timed: JAX is not installed" in outcome.out
    assert "torch was not timed: PyTorch is not installed" in outcome.out

    saved = json.loads((tmp_path / "new/figures.json").read_text())
    ours = ["numpy"] if runtime.problem() else ["native", "compiled", "numpy"]
    assert [(row["workload"], row["contender"]) for row in saved["results"]] == [
        *(("tiny", name) for name in [*ours, "strict"]),
        ("import", "autograd_core"),
    ]
    assert saved["unavailable"]["cuda"] == "there is [no] card"
    assert saved["versions"]["numpy"] == np.__version__
    assert saved["hardware"]["cpu"]


def test_flags_choose_the_contenders_and_the_scale(command, monkeypatch, tmp_path):
    losses = []
    monkeypatch.setattr(
        timing, "check_agreement", lambda _, found, *__, **___: losses.append(found["numpy"])
    )
    flags = "bench", "add", "--only", "numpy", "--torch-compile", "--json", "figures.json"
    assert command(*flags).exit_code == 0
    assert "Models are 3 times as deep" in command(*flags, "--scale-depth", 3).out
    saved = json.loads((tmp_path / "figures.json").read_text())
    assert [row["contender"] for row in saved["results"]] == ["numpy"]
    assert saved["unavailable"]["torch-compile"] == "PyTorch is not installed"
    assert (saved["settings"]["scale_batch"], saved["settings"]["scale_depth"]) == (1, 3)
    assert losses[1][0] == pytest.approx(3**2 * losses[0][0], rel=0.1)


def test_a_failed_workload_fails_the_run_but_keeps_the_others(command, monkeypatch, tmp_path):
    def disagree(workload, *_, **__):
        raise contenders.BenchmarkError(f"{workload} differs")

    monkeypatch.setattr(timing, "check_agreement", disagree)
    outcome = command("bench", "add", "import", "--only=numpy", "--json", "figures.json")
    assert outcome.exit_code == 1
    assert "error: add differs" in outcome.err
    saved = json.loads((tmp_path / "figures.json").read_text())
    assert saved["failed"] == {"add": "add differs"}
    assert [row["workload"] for row in saved["results"]] == ["import"]


def test_mistakes_are_refused_before_timing(command):
    assert "choose from mlp, tiny, cnn, resnet" in command("bench", "mpl").refusal
    assert "no contender 'troch'" in command("bench", "--only", "numpy,troch").refusal
    assert "JAX is not installed" in command("bench", "--only", "jax").refusal
    assert "--scale-depth" in command("bench", "--scale-depth", 0).refusal
    assert "it is a folder" in command("bench", "--json", ".").refusal
    assert "no backend 'gpu'; choose from native" in command("bench", "--backend=gpu").refusal
    assert "choose from eager, compiled" in command("bench", "--mode=jit").refusal
    assert "choose from float32" in command("bench", "--dtype=int8").refusal
    assert "has no dtype or size" in command("bench", "import", "--dtype=float64").refusal
    assert "give only one" in command("bench", "--batch-size=2", "--scale-batch=2").refusal
    assert "leave out --backend" in command("bench", "--only=numpy", "--mode=eager").refusal
    assert "use cpu or cuda" in command("bench", "--device", "cuda:1").refusal
    assert "no cuda contender 'numpy'" in command("bench", "--device=cuda", "--only=numpy").refusal
    assert "cuda-compiled was not timed: there" in command("bench", "--device=cuda").refusal


@pytest.mark.parametrize(
    ("lineup", "names"),
    [
        (Lineup(), "native compiled numpy cuda cuda-compiled strict"),
        (Lineup(["NumPy,strict"]), "numpy strict"),
        (Lineup(device="cpu", modes=["compiled"]), "compiled numpy-compiled"),
        (
            Lineup(["native"], modes=["eager"], peers=True),
            "native torch torch-fused torch-channels-last jax",
        ),
        (
            Lineup(only=["cupy"], torch_compile=True),
            "cupy torch-cuda torch-cuda-fused torch-cuda-channels-last torch-cuda-compile "
            "torch-cuda-reduce-overhead",
        ),
    ],
)
def test_flags_choose_contenders(lineup, names):
    assert [each.name for each in lineup.contenders()] == names.split()


def test_a_contender_that_suits_no_workload_is_listed(command):
    outcome = command("bench", "tiny", "--backend=numpy,strict", "--dtype=float16")
    assert "strict was not timed: a plug-in's device has no mixed precision" in outcome.out


@pytest.mark.parametrize(("peers", "names"), [(False, ["numpy"]), (True, ["numpy", "torch"])])
def test_narrower_commands_add_only_plain_pytorch(peers, names):
    found = Lineup(["numpy"], peers=peers, threads=3).among(lambda x: x.name != "jax", "bench ops")
    assert [(each.name, each.threads) for each in found] == [(name, 3) for name in names]


def test_a_cancelled_job_unwinds_so_that_its_workers_are_killed():
    with pytest.raises(SystemExit, match="143"), stopping_cleanly():
        signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_the_large_workloads_are_for_a_gpu():
    def names(given, lineup):
        return [each.name for each in tasks(given, lineup.contenders(), UNSCALED, None)]

    assert names([], Lineup(["cuda"]))[:3] == ["gpt2", "resnet50", "mlp"]
    assert "gpt2" not in names(["all"], Lineup())


def test_a_spent_budget_leaves_workloads_out(command, monkeypatch, tmp_path):
    monkeypatch.setattr(_bench, "Budget", lambda seconds: Budget(-1))
    outcome = command("bench", "add", "--budget", 1, "--json", "figures.json")
    assert outcome.exit_code == 1
    assert (
        "budget was spent" in json.loads((tmp_path / "figures.json").read_text())["failed"]["add"]
    )


def test_json_is_written_through_a_link(tmp_path):
    (tmp_path / "latest.json").symlink_to("first.json")
    _files.prepare(tmp_path / "latest.json")
    _files.write_json(tmp_path / "latest.json", [1])
    assert json.loads((tmp_path / "first.json").read_text()) == [1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["conv9d"], "no op 'conv9d'"),
        (["--budget", 5], "No such option"),
        (["--only", "jax"], "'jax'"),
    ],
)
def test_bench_ops_refuses_what_it_cannot_honour(command, arguments, message):
    assert message in command("bench", "ops", *arguments).refusal


@needs_mpi
def test_scaling_sets_two_ranks_against_one(command, monkeypatch, tmp_path):
    monkeypatch.setattr(scaling, "SCHEDULE", BRIEF)
    outcome = command("bench", "scaling", "tiny", "--only", "numpy,torch", "--json", "figures.json")
    assert re.search(r"tiny +numpy +[\d,]+ +[\d,]+ +[\d.]+x +[\d.]+x", outcome.out), outcome
    assert "torch was not timed: PyTorch is not installed" in outcome.out
    (row,) = json.loads((tmp_path / "figures.json").read_text())["results"]
    one, two = (np.median(row["step_seconds"][way]) for way in ("one_rank", "two_ranks"))
    assert row["samples_per_second"]["one_rank"] == pytest.approx(row["batch_per_rank"] / one)
    assert row["scaling"] == pytest.approx(2 * one / two)
    assert command("bench", "scaling", "--device", "cuda").exit_code != 0
