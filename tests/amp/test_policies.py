"""The dtypes on CUDA. The parity tests hold these lists, and the CPU's results, to PyTorch's."""

import pytest

import autograd_core as ag
from autograd_core.nn import functional as F
from tests import devices
from tests.amp.ops import CALLS, LOSSES

LOWER = """
    matmul mm bmm mv linear attention conv1d conv2d conv3d sum-dtype softmax-dtype
    conv_transpose1d conv_transpose2d conv_transpose3d
    addmm addr einsum einsum-sum
    vecdot multi_dot
"""
FLOAT32 = f"""
    exp expm1 log log1p log2 log10 tan asin acos sinh cosh reciprocal rsqrt square pow
    sum prod norm cumsum cumprod logsumexp softmax log_softmax softplus normalize layer_norm
    rms_norm group_norm
    interpolate lp_pool2d local_response_norm
    cdist
    dist renorm vector_norm
    cat stack atan2 addcmul cross_entropy cross_entropy-soft nll_loss kl_div {LOSSES}
"""


def cuda_dtype_of(name, given):
    return "float16" if name in LOWER.split() else "float32" if name in FLOAT32.split() else given


@pytest.fixture(autouse=True)
def needs_cuda(request):
    chosen = request.config.getoption("--device")
    if chosen != "cuda" and (chosen or devices.why_no_emulator()):
        pytest.skip("needs a GPU or the emulator")


@pytest.mark.parametrize("name", CALLS)
def test_result_dtypes(name, monkeypatch):
    host = ag.backends.devices.backend_for("numpy")
    monkeypatch.setattr(host, "device", ag.device("cuda", 0))  # So that no kernel is compiled.
    monkeypatch.setitem(ag.backends.devices._opened, host.device, host)
    for given in ("float32", "float16"):

        def new(*shape, dtype=given):
            return ag.rand(shape, dtype=getattr(ag, dtype), device=host.device)

        with ag.autocast("cuda"):
            assert CALLS[name](ag, new).dtype.name == cuda_dtype_of(name, given)


def test_operands_of_mixed_precision_are_promoted():
    half, wide = ag.ones(2, device="cuda").half(), ag.ones(2, device="cuda")
    with ag.autocast("cuda"):
        assert half.dot(wide).dtype is ag.float32 and half.dot(half).dtype is ag.float16
        index = ag.zeros(2, dtype=ag.int64, device="cuda")
        assert half.scatter_add(0, index, wide).tolist() == [3, 1]


def test_a_loss_is_not_rounded_to_the_dtype_of_its_logits():
    logits = ag.tensor([[60000.0, -60000.0]], dtype=ag.float16, device="cuda")
    with ag.autocast("cuda"):
        assert F.cross_entropy(logits, ag.tensor([1], device="cuda")).item() == 120000


def test_binary_cross_entropy_is_refused():
    x = ag.full((2,), 0.5, device="cuda")
    with ag.autocast("cuda"), pytest.raises(RuntimeError, match=r"unsafe to autocast.*with_logits"):
        F.binary_cross_entropy(x, x)


def test_each_type_of_device_has_its_own_region():
    on_cpu, on_gpu = ag.ones(2, 2), ag.ones(2, 2, device="cuda")
    with ag.cuda.amp.autocast(dtype=ag.bfloat16):
        assert ((on_cpu @ on_cpu).dtype, (on_gpu @ on_gpu).dtype) == (ag.float32, ag.bfloat16)
        with ag.autocast("cpu", ag.float16), ag.cuda.amp.autocast(False):
            assert ((on_cpu @ on_cpu).dtype, (on_gpu @ on_gpu).dtype) == (ag.float16, ag.float32)
