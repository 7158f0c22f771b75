"""PyTorch's switches under `backends`."""

import pytest

import autograd_core as ag
from autograd_core.backends import cudnn, settings
from tests.interpreter import run_source


@pytest.fixture(autouse=True)
def restored(monkeypatch):
    for name in (*settings.GUARDED, "cudnn_deterministic"):
        monkeypatch.setattr(settings, name, getattr(settings, name))


def test_a_scripts_preamble_starts_no_driver():
    script = """
import sys, autograd_core as ag
ag.backends.cuda.matmul.allow_tf32 = ag.backends.cudnn.benchmark = True
assert not (ag.backends.mps.is_available() or ag.backends.cudnn.is_available())
assert ag.backends.cudnn.enabled and not ag.ones(1).is_pinned()
ag.cuda.empty_cache()
assert ag.cuda.max_memory_allocated() == 0 and "cupy" not in sys.modules
"""
    run_source(script)


def test_allow_tf32_is_the_matmul_precision():
    matmul = ag.backends.cuda.matmul
    matmul.allow_tf32 = True
    assert ag.get_float32_matmul_precision() == "high" and cudnn.allow_tf32
    ag.set_float32_matmul_precision("highest")
    assert not (matmul.allow_tf32 or cudnn.allow_tf32)
    with pytest.raises(TypeError, match="allow_tf32: got 'no'"):
        matmul.allow_tf32 = "no"
    with pytest.raises(AttributeError, match="allow_tf23"):
        matmul.allow_tf23 = True


def test_either_switch_makes_a_gpu_deterministic():
    cudnn.deterministic = True
    ag.use_deterministic_algorithms(False)
    assert settings.deterministic and not ag.are_deterministic_algorithms_enabled()
    ag.use_deterministic_algorithms(True)
    cudnn.deterministic = False
    assert settings.deterministic and not cudnn.deterministic


@pytest.mark.parametrize("flag", ["deterministic", "allow_tf32"])
def test_a_switch_outdates_a_plan(flag):
    double, x = ag.compile(lambda x: x * 2), ag.ones(2)
    for _ in range(4):
        double(x)
    setattr(cudnn, flag, True)
    double(x)
    assert f"cudnn.{flag} is True" in double.explain()
