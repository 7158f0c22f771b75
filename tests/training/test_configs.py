import dataclasses
import enum
import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import pytest

from autograd_core.nn.training import load_config, save_config


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


@dataclass(frozen=True)
class Optimizer:
    lr: float
    betas: tuple[float, float] = (0.9, 0.999)
    kind: Literal["sgd", "adam"] = "adam"

    def __post_init__(self):
        if self.lr < 0:
            raise ValueError("lr must not be negative")


@dataclass
class Config:
    name: str = "first"
    epochs: int = 1
    amp: bool = False
    clip: float | None = 1.0
    resume: Path | None = None
    size: Size = Size.SMALL
    version: Literal[1, 2] = 1
    optimizer: Optimizer | None = None
    stages: list[Optimizer] = field(default_factory=list)
    widths: int | tuple[int | None, ...] = 8
    weights: dict[int, float] = field(default_factory=dict)
    anything: Any = None
    derived: int = field(init=False, default=0)


FULL = Config(
    *('naïve "None"\r\n\\ \x1b\ufeff😀', 2**40, True, None, Path("a b/c"), Size.LARGE, 2),
    *(Optimizer(1e-30), [Optimizer(math.inf, (-math.inf, math.nan), "sgd")], (1, None)),
    *({3: 0.1}, {"a.b": [None, 1]}),
)


@pytest.mark.parametrize("name", ["a.toml", "a.JSON", "a.Toml"])
@pytest.mark.parametrize("config", [Config(), FULL])
def test_round_trip(config, name, tmp_path):
    save_config(config, tmp_path / name)
    assert repr(load_config(Config, tmp_path / name)) == repr(config)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", 'name = "é"\nclip = { none = true }\n[optimizer]\nlr = 1\n'),
        ("a.json", '{"name": "é",\n"clip": null,\n"optimizer": {"lr": 1}}'),
    ],
)
def test_files_as_people_save_them(name, text, encoding, tmp_path):
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    expected = Config("é", clip=None, optimizer=Optimizer(1.0))
    assert repr(load_config(Config, tmp_path / name)) == repr(expected)


BAD_TOML = {
    "epoch = 3": "epoch is not a known key; the nearest is epochs.",
    "optimizer.Beta = 2": "optimizer.Beta is not a known key; the nearest is optimizer.betas.",
    "[[stages]]\nkind = 'sgd'": "stages[0].lr is missing; expected float.",
    "derived = 1": "derived is not a known key",
    "epochs = true": "epochs is true; expected int.",
    "epochs = 2.0": "epochs is 2.0; expected int.",
    "version = true": "version is true; expected 1 or 2.",
    "amp = 1": "amp is 1; expected bool.",
    "clip = '1'": 'clip is "1"; expected float or None.',
    "clip = true": "clip is true; expected float or None.",
    "resume = 1": "resume is 1; expected a path or None.",
    "size = 'big'": 'size is "big"; expected "small" or "large".',
    "widths = 'a'": 'widths is "a"; expected int or tuple[int or None, ...].',
    "widths = [1, 'a']": 'widths[1] is "a"; expected int or None.',
    "weights = {a = 1}": "weights.a is not a valid key; expected int.",
    "optimizer = {lr = 1, betas = [1]}": "optimizer.betas[1] is missing; expected float.",
    "weights = {1 = 1, 01 = 2}": "weights.1 is given twice, in two spellings",
    "optimizer.lr = -1": "optimizer is refused: lr must not be negative",
    "name = 2024-01-02": "name is the date or time 2024-01-02; put it in quotes.",
    "[optimizer]\nbetas = [1, 2]\nbetas = [\n1,\n2]\n": "optimizer.betas is given twice",
    "[optimizer]\n[optimizer]": "optimizer is given twice, again on line 2",
    "amp = true\nname = first\n": "line 2 is not valid TOML",
    "amp = true\nname = [\n": "line 2 is not valid TOML",
    '"\\u001b[2J" = 1': "\\x1b[2J is not a known key",
    "a" + ".a" * 400_000 + " = 1": "nested over 32 deep",
    "a = " + "[" * 5000: "nested over 32 deep",
    "#" * 2**20 + "\n": "over the limit of 1 MiB",
}
BAD_JSON = {
    '{"stages": [{"lr": 1, "lr": 1}]}': "stages[0].lr is given twice",
    '{"amp": true,\n"name" 1}': "line 2 is not valid JSON",
    '{"epochs": null}': "epochs is null; expected int.",
    "[]": "the whole file is []; expected a table of Config's keys.",
    "": "line 1 is not valid JSON",
    "[" * 40 + "]" * 40: "nested over 32 deep",
}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        pytest.param(name, text, message, id=message)
        for name, cases in {
            "a.toml": BAD_TOML,
            "a.json": BAD_JSON,
            "a.yaml": {"": ".toml or"},
        }.items()
        for text, message in cases.items()
    ],
)
def test_a_bad_file_is_explained(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"(?s){name}.*{re.escape(message)}"):
        load_config(Config, tmp_path / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epochs": "3"}, 'epochs is "3"; expected int.'),
        ({"anything": Size.SMALL}, "would load as 'small'"),
        ({"anything": {"none": True}}, "would load as None"),
        ({"anything": {"a": (1, 2)}}, "anything.a is (1, 2), which would load as [1, 2]"),
        ({"anything": [print]}, "anything[0] is a builtin_function_or_method"),
        ({"name": "a" * 2**20}, "over the limit"),
    ],
)
def test_what_would_not_load_is_not_saved(change, message, tmp_path):
    save_config(Config(), tmp_path / "a.toml")
    with pytest.raises(ValueError, match=re.escape(message)):
        save_config(dataclasses.replace(Config(), **change), tmp_path / "a.toml")
    assert [load_config(Config, path) for path in tmp_path.iterdir()] == [Config()]


def test_only_true_stands_for_none(tmp_path):
    counts = dataclasses.make_dataclass("Counts", [("words", dict[str, int] | None)])
    save_config(counts({"none": 1}), tmp_path / "a.toml")
    assert load_config(counts, tmp_path / "a.toml").words == {"none": 1}


@pytest.mark.parametrize(("key", "other"), [(int, "01"), (float, "1.0"), (Path, "./1")])
def test_two_spellings_of_a_key_are_found_at_any_depth(key, other, tmp_path):
    nested = dataclasses.make_dataclass("Nested", [("a", int | dict[int, list[dict[key, int]]])])
    (tmp_path / "a.json").write_text(f'{{"a": {{"7": [{{"1": 1, "{other}": 2}}]}}}}')
    with pytest.raises(ValueError, match=re.escape("a.7[0].1 is given twice")):
        load_config(nested, tmp_path / "a.json")


def test_a_named_pipe_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "a.toml")
    with pytest.raises(ValueError, match=r"a\.toml' is a folder, a pipe or a device"):
        save_config(Config(), pipe)
    assert pipe.is_fifo()
