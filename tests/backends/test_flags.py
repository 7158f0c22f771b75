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


def test_flags_hold_for_a_block_even_if_it_fails():
    with pytest.raises(LookupError), cudnn.flags(benchmark=True, deterministic=True):
        inside = cudnn.enabled, cudnn.benchmark, settings.deterministic, cudnn.allow_tf32
        raise LookupError
    assert inside == (False, True, True, True)
    assert cudnn.enabled and not settings.deterministic and settings.cudnn_tf32 is None


def test_the_choice_of_an_attention_kernel_is_a_hint():
    attention, x = ag.nn.attention, ag.randn(1, 2, 3, 4)
    with attention.sdpa_kernel([attention.SDPBackend.FLASH_ATTENTION]):
        inside = ag.nn.functional.scaled_dot_product_attention(x, x, x)
    assert inside.equal(ag.nn.functional.scaled_dot_product_attention(x, x, x))
    with pytest.raises(AssertionError, match="got 'flash'"), attention.sdpa_kernel("flash"):
        pass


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
