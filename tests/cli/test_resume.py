"""The `--out` folder: going on with a run, and what becomes of an earlier one."""

import json
import math
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

import autograd_core as ag
from autograd_core.cli._fit import Schedule
from tests.distributed.jobs import needs_mpi, run_ranks

DIGITS = "train", "--epochs", 2, "--no-compile", "--json"


class Killed(BaseException):
    """Like SIGKILL, it leaves no time for a checkpoint."""


@pytest.fixture
def at_step(monkeypatch):
    """Make something happen once, at the end of a step."""
    usual, due = Schedule.on_step_end, {}

    def on_step_end(self, trainer):
        usual(self, trainer)
        due.pop(trainer.step, lambda: None)()

    monkeypatch.setattr(Schedule, "on_step_end", on_step_end)
    return due.__setitem__


def kill():
    raise Killed


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def assert_same_weights(*folders):
    one, other = (ag.load(Path(folder, "weights.safetensors")) for folder in folders)
    ag.testing.assert_close(one, other, rtol=0, atol=0)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*.*")}


def test_a_run_killed_in_an_epoch_ends_with_the_same_weights(
    command, at_step, short_samples, capsys
):
    Path("text").write_text("abcde" * 20)
    Path("a.toml").write_text("batch_size = 4\ncheckpoint_seconds = 0\ncompile = false")
    flags = "train", "gpt", "--data", "text", "--epochs", 2, "--config", "a.toml", "--out"
    command(*flags, "whole")
    at_step(7, kill)
    with pytest.raises(Killed):
        command(*flags, "cut")
    capsys.readouterr()
    assert Path("cut/step-00000006.safetensors").is_file()

    Path("text").rename("moved")
    Path("text").write_text("edcba" * 20)
    assert "is not what the run in cut began" in command("train", "--resume", "--out=cut").refusal
    assert "Resuming gpt" in command("train", "--resume", "--out", "cut", "--data", "moved").out
    assert_same_weights("whole", "cut")


def test_ctrl_c_says_how_to_go_on_and_only_that_is_allowed(command, at_step):
    expected = command(*DIGITS, "--resume", "--out", "whole").metrics
    at_step(30, ctrl_c)
    stopped = command(*DIGITS, "--out", "my run")
    assert stopped.exit_code == 130
    assert stopped.err.endswith("autograd-core train --resume --out 'my run'\n")
    for folder in ".", "my run":
        assert "my run  digits  interrupted  1/2" in command("runs", folder).out
    assert "is a file" in command("runs", "my run/run.json").refusal

    before = contents("my run")
    for arguments, message in [
        (["train"], "Go on with it by --resume"),
        (["train", "--resume", "--epochs", 3], "epochs = 2, not 3"),
        (["train", "gpt", "--resume", "--amp"], "recipe = 'digits', not 'gpt'; amp = False"),
    ]:
        assert message in command(*arguments, "--out", "my run").refusal
    assert "no trained model yet" in command("predict", "my run", "a.png").refusal
    assert contents("my run") == before

    for _ in range(2):  # The second finds nothing left to do.
        found = command("train", "--resume", "--out", "my run", "--json").metrics
        assert found | {"seconds": 0} == expected | {"seconds": 0}
    assert_same_weights("whole", "my run")
    assert f"2/2     test_accuracy {found['test_accuracy']:.4f}" in command("runs", ".").out


def test_without_out_nothing_is_saved(command, at_step, tmp_path):
    at_step(1, ctrl_c)
    assert "nothing was saved" in command(*DIGITS).err
    assert "--resume needs --out" in command("train", "--resume").refusal
    assert "no runs" in command("runs").out
    assert not [*tmp_path.iterdir()]


def test_a_finished_run_is_kept_when_another_takes_its_place(command):
    command(*DIGITS, "--epochs", 1, "--out", "run")
    first = contents("run")
    assert "earlier-1" in command(*DIGITS, "--epochs", 1, "--seed", 1, "--out", "run").out
    assert contents("run/earlier-1") == first
    assert json.loads(Path("run/metrics.json").read_text())["seed"] == 1


def test_the_schedule_keeps_its_place_when_epochs_get_more_steps():
    group = {}
    trainer = SimpleNamespace(epoch=1, optimizers=[SimpleNamespace(param_groups=[group])])
    coarse, fine = Schedule(1.0, 4, steps_per_epoch=2), Schedule(1.0, 4, steps_per_epoch=10)
    coarse.on_epoch_start(trainer)
    coarse.on_step_end(trainer)
    fine.load_state_dict(coarse.state_dict())
    fine.on_step_end(trainer)
    assert group["lr"] == pytest.approx((1 + math.cos(math.pi * 1.6 / 4)) / 2)


@needs_mpi
def test_two_ranks_finish_the_run_of_one_process(command, at_step):
    alone = command(*DIGITS).metrics
    at_step(10, ctrl_c)
    command(*DIGITS, "--out", "run")
    job = run_ranks(2, "-m", "autograd_core", "train", "--resume", "--out", "run", "--json")
    assert job.returncode == 0, job.stdout
    assert job.stdout.count("Resuming") == job.stdout.count("train_loss:") == 1
    shared = json.loads(job.stdout.splitlines()[-1])
    assert shared == json.loads(Path("run/metrics.json").read_text())
    assert json.loads(Path("run/run.json").read_text())["step"] == 46
    for key in "train_loss", "test_accuracy":  # Only the dropout differs.
        assert shared[key] == pytest.approx(alone[key], abs=0.03)
