import pytest

import autograd_core as ag
from autograd_core.backends.cuda import source
from autograd_core.backends.cuda.kernels import softmax
from autograd_core.backends.devices import backend_for
from autograd_core.checks import _survey, build_kernels, survey
from autograd_core.checks._comparison import compare
from tests.cuda.sabotage import WRONG_SOFTMAX, sabotage, start_afresh


def findings_of(op):
    """Yield them one by one, float32 first."""
    return (find() for name, find in survey(backend_for("cuda").trial()) if name == op)


@pytest.mark.parametrize(
    ("wrong", "verdict"),
    [
        (WRONG_SOFTMAX, "mismatch"),
        (("softmax", "1 / total", "0.0f / (total - total)"), "mismatch"),
        (("softmax", "1 / total", "1 /"), "failed"),
    ],
)
def test_a_wrong_kernel_is_found_whatever_is_cached(wrong, verdict, monkeypatch, tmp_path):
    start_afresh(monkeypatch, tmp_path)
    ag.ones(2, 8, device="cuda").softmax(-1)
    sabotage(monkeypatch, softmax._kernels, *wrong)
    found = next(findings_of("softmax"))
    assert (found.verdict, found.is_bad) == (verdict, True)
    assert ("CompileException" in str(found.exception)) == (verdict == "failed")


def test_a_kernel_that_declines_has_not_passed(monkeypatch):
    monkeypatch.setattr(softmax, "_along", lambda *_: None)
    assert next(findings_of("softmax")).verdict == "not reached"


def test_every_op_with_a_kernel_has_a_probe():
    main_probes = {probe.name for probe in _survey.PROBES if probe.title is None}
    assert backend_for("cuda").op_names <= main_probes


@pytest.mark.parametrize("probe", _survey.PROBES, ids=lambda probe: probe.title or probe.name)
def test_the_cases_of_a_first_use_reach_the_kernels(probe):
    owner = "cuda" if probe.name in backend_for("cuda").op_names else "cpu"
    outcome = compare(backend_for(owner).trial(), probe, probe.first, probe.dtypes[0])
    assert (outcome.fault, outcome.reached) == (None, len(probe.first))


@pytest.mark.parametrize("route", ["cublas", "mma"])
def test_a_route_is_taken_when_it_is_checked(route, emulator):
    (probe,) = (each for each in _survey.PROBES if each.name == "attention")
    emulator.counters.reset()
    outcome = compare(backend_for("cuda").trial(), probe, probe.first, ag.bfloat16, route)
    assert (outcome.fault, outcome.reached) == (None, 1)
    assert bool(emulator.counters.gemms) == (route == "cublas")


def test_building_ahead_launches_nothing_and_leaves_nothing_to_build(emulator, monkeypatch):
    (probe,) = (each for each in _survey.PROBES if each.name == "softmax")
    monkeypatch.setattr(_survey, "PROBES", [probe._replace(dtypes=[ag.float32])])
    monkeypatch.setattr(source, "INSTANCES", {})
    emulator.counters.reset()
    build_kernels(backend_for("cuda").trial())
    assert "softmax" not in emulator.counters.kernels
    monkeypatch.setattr("cupy.RawModule", None)
    assert next(findings_of("softmax")).verdict == "passed"
