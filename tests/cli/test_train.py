import json
import os
import sys

import numpy as np
import pytest

import autograd_core as ag
from autograd_core.backends.cpu.native import runtime
from autograd_core.cli import _app, _fit
from autograd_core.cli.recipes import digits
from autograd_core.nn.training import Run
from tests.interpreter import run_python


def test_the_default_recipe_reaches_its_target(command):
    metrics = command("train", "--json").metrics
    assert metrics["recipe"] == "digits"
    assert metrics["test_accuracy"] >= 0.97
    assert metrics["device"] == "cpu"
    assert metrics["kernels"] == ("numpy" if runtime.problem() else "native")
    assert metrics["seconds"] > 0


def test_the_target_is_reached_with_no_compiler(tmp_path):
    done = run_python(
        *("-m", "autograd_core", "train", "--device", "cpu", "--seed", 1, "--json"),
        CXX=str(tmp_path / "missing"),
        XDG_CACHE_HOME=str(tmp_path),
    )
    metrics = json.loads(done.stdout.splitlines()[-1])
    assert metrics["kernels"] == "numpy"
    assert metrics["test_accuracy"] >= 0.97


def test_digits_trains_on_every_device(command, device):
    metrics = command("train", "--device", device, "--epochs", 1, "--json").metrics
    assert metrics["device"] == device
    assert metrics["kernels"] in (("native", "numpy") if device == "cpu" else (device,))
    assert metrics["test_accuracy"] > 0.6


def test_no_digit_is_in_both_sets_whatever_the_seed():
    train, test = digits.load()
    assert (len(train.labels), len(test.labels)) == (1437, 360)
    assert len(np.unique(ag.cat([train.images, test.images]).numpy(), axis=0)) == 1797
    counts = np.bincount(ag.cat([train.labels, test.labels]).numpy())
    assert counts.tolist() == [178, 182, 177, 183, 181, 182, 181, 179, 174, 180]  # UCI's table.
    ag.manual_seed(5)
    assert ag.equal(digits.load()[1].images, test.images)


def test_the_seed_decides_the_run(command):
    first, again, other = (
        command("train", "--epochs", 1, "--seed", seed, "--json").metrics["train_loss"]
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_out_holds_the_weights_that_gave_the_metrics(command, tmp_path):
    out = tmp_path / "new" / "[bold]run"
    outcome = command("train", "--epochs", 2, "--out", out, "--json")
    assert str(out) in outcome.out
    assert json.loads((out / "metrics.json").read_text()) == outcome.metrics

    weights = [each.numpy() for each in ag.load(out / "weights.safetensors").values()]
    images, labels = (each.numpy() for each in digits.load()[1])
    x = images / 16
    for weight, bias in zip(weights[::2], weights[1::2], strict=True):
        x = np.maximum(x, 0) @ weight.T + bias
    assert outcome.metrics["test_accuracy"] == np.mean(x.argmax(1) == labels)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("file", "file is a file, not a folder"),
        ("file/below", "file is a file, not a folder"),
        ("taken", "metrics.json: it is a folder"),
        pytest.param("x" * 300, "File name too long", id="name too long"),
    ],
)
def test_an_unusable_out_is_refused_before_training(command, tmp_path, out, message):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "taken" / "metrics.json").mkdir(parents=True)
    assert message in command("train", "--out", out).refusal
    assert (tmp_path / "file").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mnist"], "choose from digits, fashion-mnist, gpt"),
        (["--data", "."], "digits has its own data"),
        (["--device", "gpu"], "'gpu' is not a device"),
        (["--epochs", "0"], "epochs"),
        (["--epochs", "many"], "epochs"),
        (["--seed", "-1"], "seed"),
        (["--colour"], "colour"),
        (["--weights", "none"], "weights is a setting of images"),
        (["--resume"], "holds no run to resume"),
        (["--config", "absent.toml"], "absent.toml"),
        (["images"], "images needs --data"),
        (["speech"], "speech needs --data"),
        (["speech", "--data", "."], "holds no .wav file"),
    ],
)
def test_mistakes_are_named_and_leave_nothing_behind(command, tmp_path, arguments, message):
    assert message in command("train", *arguments, "--out", "run").refusal
    assert not os.listdir(tmp_path)


def test_a_diverged_run_fails_and_keeps_earlier_results(command, monkeypatch, tmp_path):
    earlier = command("train", "--epochs", 1, "--out", ".", "--json").metrics
    monkeypatch.setattr(digits.Digits, "learning_rate", 1e30)
    outcome = command("train", "--epochs", 1, "--out", ".", "--json")
    assert outcome.exit_code == 1
    assert outcome.err.startswith("error: training diverged")
    assert outcome.err.count("\n") == 1
    assert json.loads((tmp_path / "metrics.json").read_text()) == earlier


def test_the_bar_is_drawn_only_on_a_terminal(command, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("FORCE_COLOR", "1")
    quiet = command("train", "--epochs", 1)
    assert "epoch" not in quiet.err
    assert "\x1b" not in quiet.out + quiet.err

    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    drawn = command("train", "--epochs", 1)
    assert "epoch 1/1" in drawn.err
    assert "\x1b" not in drawn.out


def test_compiling_is_the_default_and_changes_no_result(command):
    compiled, eager = (
        command("train", "--epochs", 1, "--json", *flags) for flags in ([], ["--no-compile"])
    )
    assert (compiled.metrics["compiled"], eager.metrics["compiled"]) == (True, False)
    assert compiled.metrics["train_loss"] == pytest.approx(eager.metrics["train_loss"], rel=1e-3)
    assert "runs eagerly" not in str(compiled)


@pytest.mark.parametrize(("capability", "half"), [((7, 5), ag.float16), ((8, 0), ag.bfloat16)])
def test_amp_is_float16_on_a_gpu_without_bfloat16(monkeypatch, capability, half):
    monkeypatch.setattr(ag.cuda, "get_device_capability", lambda device: capability)
    assert _fit._half_type(ag.device("cuda")) is half
    assert _fit._half_type(ag.device("cpu")) is ag.bfloat16


def test_amp_in_float16_scales_the_loss_and_learns_the_same(command, monkeypatch):
    flags = "train", "--epochs", 1, "--no-compile", "--json"
    plain = command(*flags).metrics["train_loss"]
    monkeypatch.setattr(_fit, "_half_type", lambda device: ag.float16)
    mixed = command(*flags, "--amp", "--out", "run").metrics["train_loss"]
    assert plain != mixed == pytest.approx(plain, rel=0.01)
    assert Run("run", ".").load()["scaler"]["scale"] == 2**16


@pytest.mark.parametrize("rank", [0, 1])
def test_only_the_first_rank_reports_a_usage_error(command, monkeypatch, rank):
    monkeypatch.setattr(os, "environ", {**os.environ, "WORLD_SIZE": "2", "RANK": str(rank)})
    monkeypatch.setattr(_app, "DEFERENCE_SECONDS", 0)
    for mistake in ("--epohcs", "--epochs=0"):
        outcome = command("train", mistake)
        assert (outcome.exit_code, bool(outcome.refusal)) == (2, rank == 0)
    assert command("runs").exit_code == command("--version").exit_code == 0


def test_amp_rounds_differently_and_learns_the_same(command):
    plain, mixed = (
        command("train", "--epochs", 1, "--no-compile", "--json", flag).metrics["train_loss"]
        for flag in ("--no-amp", "--amp")
    )
    assert plain != mixed == pytest.approx(plain, rel=0.01)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", 'recipe = "GPT"\r\nepochs = 9\r\nseed = 4\r\ndata = "t"\r\nout = "run"'),
        ("a.json", '{"recipe": "gpt", "epochs": 9, "seed": 4, "data": "t", "out": "run"}'),
    ],
)
def test_flags_override_a_config_whose_paths_start_beside_it(
    command, tmp_path, short_samples, name, text
):
    (folder := tmp_path / "project").mkdir()
    (folder / name).write_bytes(text.encode("utf-16"))
    (folder / "t").write_text("abcde" * 20)
    metrics = command("train", "--config", folder / name, "--epochs", 1, "--no-compile", "--json")
    assert [metrics.metrics[key] for key in ("recipe", "epochs", "seed")] == ["gpt", 1, 4]
    assert (folder / "run" / "weights.safetensors").is_file()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 1", "epoch is not a known key"),
        ("epochs = 'two'", "epochs"),
        ("out = ''", "out cannot be ''"),
        ("batch_size = 0", "batch_size is 0"),
        ("learning_rate = nan", "learning_rate is nan"),
        ("sample_rate = 8000", "sample_rate is a setting of speech"),
    ],
)
def test_a_faulty_config_is_explained(command, tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    assert message in command("train", "--config", "a.toml").refusal


@pytest.mark.parametrize("key", ["learning_rate", "checkpoint_seconds"])
def test_a_setting_that_json_cannot_hold_is_refused(command, tmp_path, key):
    (tmp_path / "a.toml").write_text(f"{key} = inf")
    assert f"{key} is inf; use from 0 to" in command("train", "--config=a.toml").refusal
