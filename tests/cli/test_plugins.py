"""Devices that other packages add, and the one that is shipped the same way."""

import json
import sys
import tomllib

import pytest

import autograd_core as ag
from autograd_core.backends import devices, plugins, trials
from autograd_core.checks import _whole_table
from tests.interpreter import ROOT

SOURCE = """
import numpy as np
from autograd_core.backends import ArrayApiBackend
from tests.backends.frozen import Library

def frozen(device):
    return ArrayApiBackend(device, Library())

class Careless(ArrayApiBackend):
    def __init__(self, device):
        wrong = {"sinh": np.sin, "cbrt": lambda x: np.cbrt(x, dtype=float)}
        super().__init__(device, Library(), kernels=wrong)

def nothing(device):
    pass
"""
ENTRY_POINTS = {
    "acme": """
        frozen2 = acme_devices:frozen
        careless = acme_devices:Careless
        broken = acme_missing:open_backend
        empty = acme_devices:nothing
        disputed = acme_devices:frozen
    """,
    "rival": "disputed = acme_devices:Careless",
}


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "acme_devices.py").write_text(SOURCE)
    for name, entries in ENTRY_POINTS.items():
        folder = tmp_path / f"{name}-1.0.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        (folder / "entry_points.txt").write_text(f"[autograd_core.backends]\n{entries}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(devices, "_OPENERS", dict(devices._OPENERS))
    for module, table in ((devices, "_opened"), (plugins, "_opened"), (trials, "_private")):
        monkeypatch.setattr(module, table, dict(getattr(module, table)))
    plugins._declared.cache_clear()
    yield
    plugins._declared.cache_clear()
    sys.modules.pop("acme_devices", None)


def verdicts_in(outcome):
    rows = json.loads(outcome.out.splitlines()[-1])["results"]
    return {(row["op"], row["dtype"]): row["verdict"] for row in rows}


def test_a_plugin_is_loaded_only_when_its_device_is_used():
    assert ag.device("frozen2:0").type == "frozen2" and "acme_devices" not in sys.modules
    total = ag.ones(2, device="frozen2") + ag.ones(2, device="frozen2:0")
    assert total.tolist() == [2, 2] and total.device == ag.device("frozen2")
    with pytest.raises(RuntimeError, match=r"'frozen3' is not a device; .*'frozen2'"):
        ag.device("frozen3")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("broken", r"acme_missing:open_backend \(of acme\) raised ModuleNotFoundError"),
        ("empty", "it must return a backend for the device it is given, not None"),
        ("disputed", r"claimed by .*\(of (acme|rival)\) and .*\(of (acme|rival)\)"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_no_other(name, message):
    with pytest.raises(RuntimeError, match=f"device '{name}' .*{message}"):
        ag.ones(1, device=name)
    assert all(ag.ones(1, device=other).item() for other in ("cpu", "frozen2", "strict"))


@pytest.mark.parametrize("name", ["cpu", "My-Device"])
def test_a_name_that_no_device_can_have_is_reported(name, tmp_path):
    entries = tmp_path / "rival-1.0.dist-info/entry_points.txt"
    entries.write_text(f"[autograd_core.backends]\n{name} = acme_devices:nothing")
    with pytest.warns(UserWarning, match=f"of rival. is ignored, as .* named '{name}'"):
        assert name not in plugins.names()


def test_info_says_which_are_usable_and_how_to_install_ours(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "array_api_strict", None)
    for module in (devices, plugins):
        monkeypatch.setattr(module, "_opened", {})
    lines = {" ".join(line.split()) for line in command("info").out.splitlines()}
    assert "device frozen2 usable" in lines
    assert any(line.startswith("device broken not usable: ") for line in lines)
    assert "pip install array-api-strict" in command("train", "--device", "strict").refusal


def test_the_shipped_entry_point_is_the_declared_one():
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    assert groups == {plugins.GROUP: {plugins._SHIPPED.name: plugins._SHIPPED.value}}


def test_check_reaches_and_passes_every_kernel_on_immutable_arrays(command, monkeypatch):
    brief = [each._replace(more=(), dtypes=each.dtypes[:1]) for each in _whole_table.PROBES]
    monkeypatch.setattr(_whole_table, "PROBES", brief)
    outcome = command("check", "--device", "frozen2", "--json")
    assert {op for op, verdict in verdicts_in(outcome).items() if verdict != "passed"} == set()
    assert outcome.exit_code == 0


def test_check_finds_wrong_values_gradients_and_dtypes(command, monkeypatch):
    few = [each for each in _whole_table.PROBES if each.name in ("sin", "sinh", "cosh", "cbrt")]
    monkeypatch.setattr(_whole_table, "PROBES", few)
    outcome = command("check", "--device", "careless", "--json")
    found = {
        op: verdict for (op, dtype), verdict in verdicts_in(outcome).items() if dtype == "float32"
    }
    assert found == {"sin": "passed", "sinh": "mismatch", "cosh": "mismatch", "cbrt": "failed"}
    assert outcome.exit_code == 1 and "careless does not agree with NumPy in " in outcome.err


def test_strict_trains_as_the_cpu_does(command):
    flags = "train", "digits", "--epochs", 1, "--no-compile", "--json", "--device"
    ours, usual = (command(*flags, device).metrics for device in ("strict", "numpy"))
    assert ours["train_loss"] == pytest.approx(usual["train_loss"], rel=1e-3)
    assert ours["kernels"] == "strict" and ours["test_accuracy"] > 0.7
