import json
import re
from pathlib import Path

import pytest

from autograd_core.benchmarks import saved
from tests.benchmarks.runs import run, timing

ROW = timing("mlp", "native", 1.0)


def save(name, document):
    Path(name).write_text(document if isinstance(document, str) else json.dumps(document))
    return name


@pytest.mark.parametrize(
    ("new", "flags", "code", "said"),
    [
        (run(timing("mlp", "native", 1.02)), [], 0, "no slowdown of over 10%"),
        (run(timing("mlp", "native", 1.25)), [], 1, r"1.00 s +1.25 s +\+25% +1% +- +SLOWER"),
        (run(timing("mlp", "native", 1.25)), ["--threshold", 30], 0, "no slowdown of over 30%"),
        (run(timing("mlp", "native", [0.8, 1.3, 2])), [], 0, "too noisy to tell: native on mlp"),
        (run(ROW), [], 0, "the very same timings"),
        (run(ROW, timing("cnn", "native", 1.0)), [], 0, "Only in the new run: native on cnn"),
        (run(ROW, hardware=run()["hardware"] | {"cpu": "Other"}), [], 0, "hardware differs"),
        (run(failed={"mlp": "it broke"}), [], 2, "native on mlp is missing .*: it broke"),
        (run(ROW, kind="ops"), [], 2, "kind was steps and is ops"),
        (run(ROW), ["--threshold", "inf"], 2, "give a percentage"),
        (run(ROW), ["--html", "."], 2, "it is a folder"),
        ("[]", [], 2, "new.json is not a run of bench"),
    ],
)
def test_compare_exits_by_what_it_finds(command, new, flags, code, said):
    outcome = command("bench", "compare", save("old.json", run(ROW)), save("new.json", new), *flags)
    assert outcome.exit_code == code
    assert re.search(said, outcome.out + outcome.err)


def test_compare_says_what_it_puts_down_to_drift(command):
    for name, seconds in (("old.json", 1.0), ("new.json", 1.3)):
        save(name, run(timing("mlp", "native", seconds, machine_flops_per_second=1e9 / seconds)))
    outcome = command(
        "bench", "compare", "old.json", "new.json", "--markdown=a.md", "--html=a.html"
    )
    assert outcome.exit_code == 0
    for text in (outcome.out, Path("a.md").read_text(), Path("a.html").read_text()):
        assert "so was the machine: native on mlp (+30%, machine +30%)" in text


def test_compare_does_not_pass_on_nothing(command):
    peers = save("peers.json", run(timing("mlp", "torch", 1.0)))
    assert command("bench", "compare", peers, peers).exit_code == 2
    assert command("bench", "compare", peers, "absent.json").exit_code == 2


def test_report_writes_each_format(command):
    flags = "--markdown", "new/a.md", "--html", "a.html", "--svg", "a.svg"
    outcome = command("bench", "report", save("run.json", run(ROW)), *flags)
    for text in (outcome.out, *(Path(name).read_text("utf-8") for name in flags[1::2])):
        assert "1.00 s" in text


def test_no_output_replaces_the_run_or_another_output(command):
    name = save("run.json", run(ROW))
    assert "also a file to read" in command("bench", "report", name, "--html", name).refusal
    assert "also the file of --json" in command("bench", "--json=a", "--html=./a").refusal
    assert "no chart" in command("bench", "report", save("empty.json", run()), "--svg=a").err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_powershell_reads_the_same(tmp_path, encoding):
    document = run(timing("modèle.py:step", "native", 1.0), later="A key of a later version.")
    text = json.dumps(document, indent=4, ensure_ascii=False)
    (tmp_path / "run.json").write_text(text, encoding, newline="\r\n")
    assert saved.load(tmp_path / "run.json") == saved.parse(document)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("", "is empty"),
        ('{"format": 1,', "is not JSON: .*line 1"),
        pytest.param("[" * 100_000, "nested far deeper", id="deep"),
        (run(format=2), "has format 2, .* upgrade"),
        ({"device": "cpu"}, 'not an object with "format": 1'),
        ({"format": 1}, "kind is missing"),
        (run(kind="laps"), "kind is 'laps', and must be steps or ops or scaling"),
        (run(results={}), "results is {}, and must be a list"),
        (run(ROW, kind="scaling"), r"results\[0\].batch_per_rank is missing"),
        (run(ROW, ROW), "2 rows for native on mlp"),
        (run(ROW | {"workload": None}), "workload is null, and must be text"),
        (run(ROW | {"speedup": True}), "speedup is True, and must be a number"),
        (run(ROW | {"sample_seconds": [1, float("nan")]}), r"sample_seconds\[1\] is nan"),
        (run(ROW | {"sample_seconds": [0]}), r"sample_seconds\[0\] is 0"),
        (run(ROW | {"sample_seconds": []}), "not the median"),
        (run(ROW | {"median_seconds": 2}), "not the median"),
        (run(ROW | {"quartile_seconds": [1]}), "must be a list of 2"),
        (run(dropped=[{"workload": "mlp"}]), r"dropped\[0\].contender is missing"),
    ],
)
def test_a_bad_file_is_refused_with_the_place(command, document, message):
    assert re.search(message, command("bench", "report", save("run.json", document)).refusal)


def test_a_huge_file_is_refused(command):
    with open("run.json", "wb") as file:
        file.truncate(saved.MAX_BYTES + 1)
    assert "limit of 16 MiB" in command("bench", "report", "run.json").refusal


def test_each_command_has_its_own_help(command):
    plain = " ".join(command("bench", "--help").out.split())
    assert all(f"bench {name}" in plain for name in ("ops", "scaling", "compare", "report"))
    assert "--threshold" in command("bench", "compare", "--help").out
