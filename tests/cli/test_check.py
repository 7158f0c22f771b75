import json
import re

import pytest

from autograd_core.backends.cpu.native import losses, runtime
from autograd_core.checks import _survey
from tests.interpreter import run_python


@pytest.fixture
def native():
    if problem := runtime.problem():
        pytest.skip(problem)


@pytest.fixture
def only(monkeypatch):
    def keep(*ops):
        probes = [each for each in _survey.PROBES if (each.title or each.name) in ops]
        monkeypatch.setattr(
            _survey, "PROBES", [each._replace(more=(), dtypes=each.dtypes[:1]) for each in probes]
        )

    return keep


def verdicts_in(outcome):
    record = json.loads(outcome.out.splitlines()[-1], parse_constant=pytest.fail)
    assert record["passed"] == (outcome.exit_code == 0)
    return {row["op"]: row["verdict"] for row in record["results"]}


def test_every_native_kernel_is_reached_and_passes(command, native):
    outcome = command("check", "--json")
    assert set(verdicts_in(outcome).values()) == {"passed"}
    assert re.search(r"convolution +float32 +6/6 +\d\.\de-0\d +5\.0e-05 +passed", outcome.out)
    assert "cpu, native kernels: " in outcome.out and outcome.exit_code == 0


def test_a_wrong_native_kernel_fails_the_command(command, native, only, monkeypatch):
    only("softmax", "log_softmax", "softmax_backward")
    along_rows = losses._along_rows
    monkeypatch.setattr(
        losses, "_along_rows", lambda name, *args: along_rows(name.removeprefix("log_"), *args)
    )
    outcome = command("check", "--json")
    found = verdicts_in(outcome)
    assert (found["log_softmax"], found["softmax"]) == ("mismatch", "passed")
    assert found["matmul"] == "no probe"
    assert outcome.exit_code == 1 and "kernels of log_softmax do not agree" in outcome.err


def test_a_kernel_that_declines_has_not_passed(command, native, only, monkeypatch):
    only("softmax", "cross_entropy")
    monkeypatch.setattr(losses, "_along_rows", lambda *_: None)
    monkeypatch.setattr(losses, "_by_row", lambda grad: "no array")  # Only backward declines.
    found = verdicts_in(command("check", "--json"))
    assert found["softmax"] == found["cross_entropy"] == "not reached"


def test_a_device_with_nothing_to_check_is_refused(command):
    assert "'gpu' is not a device" in command("check", "--device", "gpu").refusal
    assert "'_" not in command("check", "--device", "gpu").refusal
    done = run_python("-m", "autograd_core", "check", "--device=cpu", AUTOGRAD_CORE_NATIVE=0)
    assert done.returncode == 1 and "has no fast kernels to check" in done.stderr
