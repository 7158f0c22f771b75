import json
import sys

import pytest

from autograd_core.benchmarks import gpu_report

STAND_IN = """
import json, sys, time
if sys.argv[1] == "check":
    print("a table", json.dumps({"passed": False}), sep="\\n")
    sys.exit("error: a mismatch")
budget, file = sys.argv[-3], sys.argv[-1]
with open(file, "w") as out:
    json.dump({"budget": int(budget), "workloads": sys.argv[2:-6]}, out)
time.sleep(600)
"""


def test_the_report_keeps_what_a_failed_check_and_a_hung_bench_had_found(tmp_path, monkeypatch):
    (tmp_path / "autograd_core.py").write_text(STAND_IN)
    monkeypatch.setattr(gpu_report, "ROOT", tmp_path)
    out = tmp_path / "new" / "gpu.json"
    assert gpu_report.main(["--no-install", "--seconds=3", f"--out={out}", "mlp"]) == 1
    saved = json.loads(out.read_text())
    assert (saved["check"], saved["bench"]["workloads"]) == ({"passed": False}, ["mlp"])
    assert saved["bench"]["budget"] < 3 and "a mismatch" in saved["problems"]["check"]
    assert saved["problems"]["bench"].startswith("stopped after")


@pytest.mark.parametrize(
    ("driver", "present", "installed"),
    [
        ("13.1", {"here": {"cupy", "torch"}}, []),
        ("13.1", {"here": {"cupy"}}, ["[cuda13]", "torch"]),
        ("12.8", {}, ["[cuda12]", "cu126"]),
        ("13.0", {"venv": {"cupy"}}, ["torch"]),
        ("11.8", {}, []),
    ],
)
def test_the_report_installs_only_what_is_missing(driver, present, installed, monkeypatch):
    commands = []

    def has(python, *modules):
        found = present.get("here" if python == sys.executable else "venv", set())
        return {"cupy", "torch"} & {*modules} <= found | ({"cupy"} if commands else set())

    monkeypatch.setattr(gpu_report, "_has", has)
    monkeypatch.setattr(gpu_report, "_run", lambda words: (commands.append(words), ""))
    python = gpu_report._prepared_python({"nvidia_smi": f"CUDA Version: {driver}", "problems": {}})
    assert (python == sys.executable) == (not installed)
    assert all(words[-1].endswith(end) for words, end in zip(commands, installed, strict=True))
