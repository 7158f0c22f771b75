import pytest

import autograd_core as ag
from autograd_core.backends.cuda.kernels import softmax
from autograd_core.backends.devices import backend_for
from autograd_core.checks import survey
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


@pytest.mark.parametrize("op", ["compiled training step", "index error flag"])
def test_whole_steps_pass(op):
    (found,) = findings_of(op)
    assert (found.verdict, found.cases_reached) == ("passed", found.cases)
