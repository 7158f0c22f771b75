"""Mistakes with paths and streams. `command` fails on a traceback."""

import os
import sys

import pytest

from autograd_core import cli


@pytest.mark.parametrize(
    ("arguments", "cause", "remedy"),
    [
        ("train gpt --data absent.txt", "absent.txt: No such file", "check its spelling"),
        ("train --config absent.toml", "absent.toml: No such file", "check its spelling"),
        ("train speech --data file", "file: Not a directory", "give a folder"),
        ("runs file", "file is a file", "give the folder"),
        ("train --epoch 3", "No such option", "--epochs"),
        ("train mnist", "no recipe 'mnist'", "fashion-mnist"),
    ],
)
def test_the_message_names_cause_and_remedy(command, tmp_path, arguments, cause, remedy):
    (tmp_path / "file").touch()
    refusal = command(*arguments.split()).refusal
    assert cause in refusal
    assert remedy in refusal


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_output_to_a_full_disk(command, monkeypatch):
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        refusal = command("--version").refusal
    assert "cannot write the output: No space left on device; free some space" in refusal


def test_closed_output(command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        assert command("--version") == (0, "", "")
        sys.stdout.close()


@pytest.mark.parametrize(
    "before",
    ["train --out", "train --data", "train --config", "runs", "bench --json", "bench report"],
)
def test_an_empty_path_is_not_this_folder(command, before):
    assert "it is empty" in command(*before.split(), "").refusal
    assert os.listdir() == []


@pytest.mark.parametrize("line", ["bench --json --peers", "bench --html -", "train --out --resume"])
def test_a_flag_is_not_taken_for_a_path(command, line):
    assert "it needs a path" in command(*line.split()).refusal
    assert os.listdir() == []


def test_ctrl_c_while_the_commands_load(command, monkeypatch):
    def interrupt(name):
        raise KeyboardInterrupt

    monkeypatch.delattr(cli, "_app", raising=False)
    monkeypatch.setattr(cli, "__getattr__", interrupt, raising=False)
    assert command("info") == (130, "", "")
