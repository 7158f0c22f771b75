"""Autocast beside PyTorch's. Its CUDA policies are seen on tensors that have no values."""

import numpy as np
import pytest

import autograd_core as ag
from tests.amp.ops import CALLS

torch = pytest.importorskip("torch")


def maker(fw, dtype):
    rng = np.random.default_rng(0)

    def new(*shape):
        values = np.asarray(rng.uniform(0.2, 0.9, shape))
        return fw.tensor(values, dtype=getattr(fw, dtype))

    return new


def name_of(tensor):
    return str(tensor.dtype).rpartition(".")[2]


@pytest.mark.parametrize("dtype", ["float64", "float32", "bfloat16"])
@pytest.mark.parametrize("name", CALLS)
def test_cpu_results(name, dtype):
    with torch.autocast("cpu"), ag.autocast("cpu"):
        got, expected = (CALLS[name](fw, maker(fw, dtype)) for fw in (ag, torch))
    assert name_of(got) == name_of(expected)
    tolerance = 2 * torch.finfo(expected.dtype).eps if expected.itemsize == 2 else 1e-5
    np.testing.assert_allclose(got.double().numpy(), expected.double(), tolerance, tolerance / 2)


@pytest.fixture
def torch_autocasts_cuda():
    from torch._subclasses import FakeTensorMode

    torch.set_autocast_enabled("cuda", True)
    try:
        with FakeTensorMode():
            yield
    finally:
        torch.set_autocast_enabled("cuda", False)


@pytest.mark.parametrize("name", CALLS)
def test_cuda_dtypes(name, torch_autocasts_cuda):
    from tests.amp.test_policies import cuda_dtype_of

    for dtype in ("float32", "float16"):

        def new(*shape, dtype=dtype):
            return torch.empty(shape, dtype=getattr(torch, dtype), device="cuda")

        assert cuda_dtype_of(name, dtype) == name_of(CALLS[name](torch, new))


@pytest.mark.parametrize(
    ("layer", "settings", "inputs"),
    [
        ("LSTM", (4, 4), 1),
        ("LSTMCell", (4, 4), 1),
        ("GRU", (4, 4), 1),
        ("RNN", (4, 4), 1),
        ("MultiheadAttention", (4, 2), 3),
    ],
)
def test_layers_on_the_cpu(layer, settings, inputs):
    theirs, ours = (getattr(fw.nn, layer)(*settings) for fw in (torch, ag))
    ours.load_state_dict({k: ag.tensor(v.numpy()) for k, v in theirs.state_dict().items()})
    shape = (3, 4) if layer == "LSTMCell" else (3, 2, 4)
    results = []
    for fw, module in ((ag, ours), (torch, theirs)):
        # oneDNN, the only route on which PyTorch lowers an LSTM, needs a CPU with bfloat16.
        with fw.autocast("cpu", enabled=(fw, layer) != (torch, "LSTM")):
            out = module(*[maker(fw, "float32")(*shape)] * inputs)[0]
        out.sum().backward()
        results.append([out.detach(), *(each.grad for each in module.parameters())])
    assert name_of(results[0][0]) == ("bfloat16" if layer == "LSTM" else name_of(results[1][0]))
    for got, expected in zip(*results, strict=True):
        scale = expected.abs().max().item()
        np.testing.assert_allclose(got.float().numpy(), expected.float(), 0, 0.03 * scale)
