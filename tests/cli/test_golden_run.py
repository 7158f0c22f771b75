"""A run in format 1, which must always resume alike.

It is `train --epochs 2 --no-compile` after one epoch. To keep it small, all the weights but
the last bias were set to 0.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest

import autograd_core as ag

LAST_BIAS = [0.075674, 0.021356, 0.010759, -0.049809]


@pytest.fixture
def run(command):
    folder = shutil.copytree(Path(__file__).parent / "golden" / "interrupted_1", Path("runs/old"))
    (packed,) = folder.glob("*.gz")
    packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


def rewrite(path, change):
    summary = json.loads(path.read_text())
    change(summary)
    path.write_text(json.dumps(summary))


def test_it_resumes(command, run):
    assert command("train", "--resume", "--out", run, "--json").metrics["epochs"] == 2
    bias = ag.load(run / "weights.safetensors")["5.bias"][:4]
    assert bias.tolist() == pytest.approx(LAST_BIAS, abs=1e-5)
    assert [json.loads(line)["step"] for line in (run / "log.jsonl").read_text().splitlines()] == [
        23,
        46,
    ]


def test_it_is_listed_with_its_score(command, run):
    rewrite(run / "run.json", lambda it: it.update(status="finished"))
    assert command("runs").out.split()[-5:] == [
        "digits",
        "finished",
        "1/2",
        "test_accuracy",
        "0.9333",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: it.update(format=2), "later version"),
        (lambda it: it["config"].update(format=2), "in format 1"),
    ],
)
def test_a_later_format_is_refused_and_left_as_it_is(command, run, change, message):
    rewrite(run / "run.json", change)
    before = (run / "run.json").read_text()
    assert message in command("train", "--resume", "--out", run).refusal
    assert (run / "run.json").read_text() == before
