import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

import autograd_core as ag
from autograd_core import nn
from autograd_core.cli.recipes import images
from autograd_core.nn.models import _resnet


def write(folder, counts):
    for (name, count), colour in zip(counts.items(), ["red", "blue"], strict=False):
        Path(folder, name).mkdir(parents=True)
        for index in range(count):
            Image.new("RGB", (30, 20), colour).save(Path(folder, name, f"{index}.PNG"))


@pytest.fixture
def asked_for(monkeypatch):
    """Put a tiny network in the place of ResNet-18, and list the weights that it is given."""
    asked = []

    def tiny(num_classes, weights=None):
        asked.append(weights)
        head = nn.Linear(3, num_classes, bias=False)
        nn.init.zeros_(head.weight)
        return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)

    monkeypatch.setattr(nn.models, "resnet18", tiny)
    monkeypatch.setattr(images, "any_resnet", lambda weights, n: ("resnet18", tiny(n, weights)))
    return asked


def test_it_learns_a_folder_and_then_needs_neither_that_nor_the_hub(command, asked_for):
    write("data", {"\x1b[red]\n": 3, "blue": 3})
    Path("a.toml").write_text("image_size = 64\nepochs = 1\ncompile = false")
    flags = "train", "images", "--data", "data", "--config", "a.toml", "--out", "run", "--json"
    assert command(*flags).metrics["test_accuracy"] == 1
    assert command(*flags, "--resume").metrics["test_accuracy"] == 1
    shutil.rmtree("data")

    write("new", {"a\tb": 1, "c": 1})
    Path("new/broken.jpg").write_text("not a picture")
    outcome = command("predict", "run", "new")
    assert [line.split("\t")[:2] for line in outcome.out.splitlines()] == [
        [r"new/a\tb/0.PNG", r"\x1b[red]\n"],
        ["new/c/0.PNG", "blue"],
    ]
    assert outcome.exit_code == 1
    assert "broken.jpg" in outcome.err
    as_json = command("predict", "run", "new/a\tb/0.PNG", "--json").out
    assert json.loads(as_json)["label"] == "\x1b[red]\n"
    assert asked_for == ["timm/resnet18.a1_in1k", None, None, None]


def test_the_same_pictures_are_held_out_whatever_the_seed(tmp_path, asked_for):
    write(tmp_path, {"a": 8, "b": 2})
    for seed in range(2):
        ag.manual_seed(seed)
        recipe = images.Images(tmp_path, ag.device("cpu"))
        assert (recipe.held_out, recipe.samples.indices) == ([1, 6, 9], [0, 2, 3, 4, 5, 7, 8])


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({}, "cannot use data"),
        ({"a": 2}, "only the class 'a'"),
        ({"a": 2, "b": 0}, "['b'] hold no pictures"),
        ({"a": 1, "b": 1}, "none can be held out"),
        ({"Train": 2, "val": 2}, "parts of a data set"),
        ({"a": 2, "b": 2}, "no file or folder 'absent.pth'"),
    ],
)
def test_mistakes_are_explained(command, counts, message):
    write("data", counts)
    assert message in command("train", "images", "--data=data", "--weights=absent.pth").refusal


def test_a_damaged_picture_is_found_before_training(command, asked_for):
    write("data", {"a": 2, "b": 2})
    Path("data/b/1.PNG").write_text("held out, and so read last")
    assert "1.PNG" in command("train", "images", "--data", "data").refusal


def test_the_weights_choose_the_resnet_for_resuming_and_predicting_too(command, monkeypatch):
    small = _resnet._Form(_resnet.Bottleneck, (1, 1, 1, 1), {"groups": 2, "width_per_group": 2})
    monkeypatch.setitem(_resnet.FORMS, "resnext50_32x4d", small)
    ag.save(nn.models.resnext50_32x4d(num_classes=5).state_dict(), "start.safetensors")
    write("data", {"a": 2, "b": 2})
    Path("a.toml").write_text("image_size = 64\nepochs = 1\ncompile = false")
    flags = "train", "images", "--data=data", "--config=a.toml", "--weights=start.safetensors"
    assert command(*flags, "--out=run").exit_code == 0
    assert json.loads(Path("run/model.json").read_text())["architecture"] == "resnext50_32x4d"

    Path("a.toml").write_text("architecture = 'ResNet50'")
    assert "are for resnext50_32x4d, not resnet50" in command(*flags).refusal
    Path("a.toml").write_text("architecture = 'vgg11'")
    assert "no architecture 'vgg11'" in command(*flags, "--weights=none").refusal
    ag.save(nn.Linear(1, 1).state_dict(), "start.safetensors")
    assert "not those of any of resnet18, " in command(*flags).refusal

    assert command("train", "--resume", "--out=run").exit_code == 0
    assert command("predict", "run", "data/a").out.count("\n") == 2
