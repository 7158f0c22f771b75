import numpy as np
import pytest

import autograd_core as ag
from autograd_core import nn
from tests.nn import references as ref


def array(tensor):
    return tensor.numpy(force=True)


def assert_close(actual, expected):
    np.testing.assert_allclose(array(actual), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: nn.Linear(2, 3, **options),
        lambda **options: nn.Conv2d(2, 3, 1, **options),
        lambda **options: nn.BatchNorm1d(2, **options),
        lambda **options: nn.LayerNorm(2, **options),
        lambda **options: nn.RMSNorm(2, **options),
        lambda **options: nn.GroupNorm(1, 2, **options),
        lambda **options: nn.Embedding(2, 3, 0, **options),
        lambda **options: nn.MultiheadAttention(2, 1, add_bias_kv=True, **options),
    ],
)
def test_layers_are_made_where_asked(make, device):
    for key, value in make(device=device, dtype=ag.float64).state_dict().items():
        assert value.device.type == device
        assert value.dtype is (ag.int64 if key == "num_batches_tracked" else ag.float64)


@pytest.mark.parametrize(
    ("mode", "numpy_mode"),
    [("zeros", "constant"), ("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")],
)
def test_same_padding_puts_the_odd_element_last(mode, numpy_mode, device):
    conv = nn.Conv2d(2, 3, (2, 3), padding="same", padding_mode=mode).to(device)
    x = ag.randn(2, 2, 4, 5, device=device)
    padded = np.pad(array(x), [(0, 0), (0, 0), (0, 1), (1, 1)], numpy_mode)
    assert_close(conv(x), ref.convolve(padded, array(conv.weight), array(conv.bias)))


@pytest.mark.parametrize(("momentum", "shares"), [(0.1, [0.81, 0.09, 0.1]), (None, [0, 0.5, 0.5])])
def test_batch_norm_tracks_unbiased_statistics(momentum, shares, device):
    norm = nn.BatchNorm1d(3, momentum=momentum, device=device)
    batches = ag.randn(2, 4, 3, device=device) * 2 + 5
    for batch in batches:
        assert_close(norm(batch), ref.standardise(array(batch), 0))
    with pytest.raises(ValueError, match="more than 1"):
        norm(batches[0, :1])
    data = array(batches)
    mean = shares[1:] @ data.mean(1)
    variance = shares[0] + shares[1:] @ data.var(1, ddof=1)
    assert_close(norm.eval()(batches[0]), (data[0] - mean) / np.sqrt(variance + 1e-5))
    assert norm.num_batches_tracked.item() == 2


def test_dropout_scales_what_it_keeps(device):
    layer, x = nn.Dropout(0.75), ag.ones(4000, device=device)
    out = array(layer(x))
    assert set(out) == {0, 4}
    assert out.mean() == pytest.approx(1, abs=0.1)
    assert layer.eval()(x) is x
    assert not nn.Dropout(1)(x).any()


def test_embedding_padding_row(device):
    layer = nn.Embedding(3, 2, padding_idx=-1, device=device)
    layer(ag.tensor([2, 0, 0], device=device)).sum().backward()
    assert layer.weight[2].tolist() == [0, 0]
    assert layer.weight.grad.tolist() == [[2, 2], [0, 0], [0, 0]]
    frozen = nn.Embedding.from_pretrained(ag.ones(2, 2, device=device), padding_idx=0)
    assert (frozen.weight.requires_grad, frozen.weight.sum().item()) == (False, 4)


@pytest.mark.parametrize("need_weights", [False, True])
def test_multihead_attention(need_weights, device):
    layer = nn.MultiheadAttention(4, 2, bias=False, batch_first=True, device=device)
    x = ag.randn(2, 3, 4, device=device)
    padding = ag.tensor([[False, False, True], [False, False, False]], device=device)
    out, weights = layer(x, x, x, padding, need_weights)
    projected = array(x) @ array(layer.in_proj_weight).T
    q, k, v = projected.reshape(2, 3, 3, 2, 2).transpose(2, 0, 3, 1, 4)
    allowed = ~array(padding)[:, None, None]
    heads = ref.attend(q, k, v, allowed).swapaxes(1, 2).reshape(2, 3, 4)
    assert_close(out, heads @ array(layer.out_proj.weight).T)
    if need_weights:
        assert_close(weights, ref.attend(q, k, np.eye(3), allowed).mean(1))
    else:
        assert weights is None


def attend(*shapes, **options):
    return nn.MultiheadAttention(4, 2)(*(ag.ones(shape) for shape in shapes), **options)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "groups=2", lambda: nn.Conv2d(3, 4, 1, groups=2)),
        (ValueError, "'same'", lambda: nn.Conv2d(1, 1, 3, stride=2, padding="same")),
        (ValueError, "'mirror'", lambda: nn.Conv1d(1, 1, 3, padding_mode="mirror")),
        (ValueError, "expected 4D", lambda: nn.BatchNorm2d(2)(ag.ones(2, 2, 2))),
        (ValueError, "Dropout.*-1", lambda: nn.Dropout(-1)),
        (AssertionError, "padding_idx=3", lambda: nn.Embedding(3, 2, 3)),
        (NotImplementedError, "sparse", lambda: nn.Embedding(3, 2, sparse=True)),
        (AssertionError, "divisible", lambda: nn.MultiheadAttention(4, 3)),
        (AssertionError, "one batch size", lambda: attend((3, 2, 4), (3, 1, 4), (3, 1, 4))),
        (RuntimeError, "attn_mask", lambda: attend(*[(3, 4)] * 3, is_causal=True)),
        (RuntimeError, r"\(3, 3\)", lambda: attend(*[(3, 4)] * 3, attn_mask=ag.ones(1, 3))),
    ],
)
def test_refusals(error, message, call):
    with pytest.raises(error, match=message):
        call()
