"""What `predict` reads. The golden file holds runs in format 1, which must always read alike."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.io import wavfile

import autograd_core as ag
from autograd_core.cli.recipes import digits

GOLDEN = json.loads((Path(__file__).parent / "golden" / "runs_1.json").read_text())


def pattern(*shape):
    """Return values from -1 to 1 that need no file, and follow no generator."""
    count = math.prod(shape)
    return np.resize(np.sin(np.arange(min(count, 10007)) ** 2.0).astype(np.float32), shape)


def write_run(golden):
    weights = {}
    for key, sizes in golden["shapes"].items():
        shape = [*map(int, sizes.split())]
        scale = (2 / math.prod(shape[1:])) ** 0.5 if len(shape) > 1 else 0.05
        is_norm = len(shape) == 1 and key.endswith(("weight", "running_var"))
        weights[key] = ag.tensor(pattern(*shape) * scale + is_norm)
    if "alphabet" in weights:
        weights["alphabet"] = ag.tensor([*b"abcde"])
    Path("run").mkdir()
    ag.save(weights, "run/weights.safetensors")
    Path("run/model.json").write_text(json.dumps(golden["model.json"]))


def answer(command, recipe):
    if recipe == "gpt":
        return command("predict", "run", "abc", "--json").metrics
    if recipe == "speech":
        wavfile.write("in.wav", 1000, pattern(200))
        command("predict", "run", "in.wav", "--out", "out.wav")
        return {"level": float(wavfile.read("out.wav")[1].std())}
    Image.fromarray((pattern(70, 90, 3) * 100 + 128).astype(np.uint8)).save("in.png")
    return command("predict", "run", "in.png", "--json").metrics


@pytest.mark.parametrize("recipe", GOLDEN)
def test_runs_in_format_1_give_the_same_answers(command, short_samples, recipe):
    write_run(GOLDEN[recipe])
    expected = {
        key: pytest.approx(value, rel=1e-4) if isinstance(value, float) else value
        for key, value in GOLDEN[recipe]["answer"].items()
    }
    assert answer(command, recipe) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "not in format 1"),
        ({"recipe": "video"}, "names the recipe 'video'"),
        ({"recipe": "fashion-mnist"}, "do not make a fashion-mnist model"),
        ({"classes": ["one"]}, "do not make a digits model"),
        ({}, "cannot use in.png"),
    ],
)
def test_mistakes_are_explained(command, change, message):
    golden = GOLDEN["digits"]
    write_run(golden | {"model.json": golden["model.json"] | change})
    assert message in command("predict", "run", "in.png").refusal
    assert "has no model.json" in command("predict", "elsewhere", "in.png").refusal


def test_digits_are_labelled_as_in_training_and_also_as_ink_on_paper(command):
    flags = "--epochs", 2, "--no-compile", "--out", "run"
    assert command("train", *flags).exit_code == 0
    Path("run/run.json").write_text("damaged, but not needed")
    assert "damaged" in command("runs", ".").out
    model = digits.Digits.network().eval()
    model.load_state_dict(ag.load("run/weights.safetensors"))
    images = digits.load()[1].images[:6]
    Path("in").mkdir()
    for index, image in enumerate(images.numpy()):
        picture = Image.fromarray(image.reshape(8, 8) * 15)
        if index % 2:
            large = picture.resize((80, 80), Image.Resampling.NEAREST)
            picture = ImageOps.invert(ImageOps.expand(large, (50, 5, 9, 30)))
        picture.save(f"in/{index}.png")
    labels = [line.split("\t")[1] for line in command("predict", "run", "in").out.splitlines()]
    assert labels == [*map(str, model(images / 16).argmax(1).tolist())]


def test_no_label_is_given_for_an_empty_path_or_from_nan(command):
    write_run(GOLDEN["digits"])
    answer(command, "digits")
    assert "INPUT is empty" in command("predict", "run", "").refusal
    weights = ag.load("run/weights.safetensors")
    ag.save({key: each * math.nan for key, each in weights.items()}, "run/weights.safetensors")
    assert "NaN for in.png" in command("predict", "run", "in.png", "--json").refusal
