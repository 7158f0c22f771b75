"""Transformers and the functional form of their attention, from PyTorch's weights."""

import numpy as np
import pytest

import autograd_core as ag
from tests.parity.test_layers import Pair, array, normal

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:enable_nested_tensor", "ignore:Support for mismat")

SOURCE, TARGET = normal(5, 3, 8), normal(4, 3, 8)


def future(queries, keys):
    return np.triu(np.ones((queries, keys), bool), 1)


def padding(keys):
    return np.arange(keys) >= np.array([[keys], [2], [1]])


MASKS = [
    {},
    {"src_mask": normal(6, 5, 5), "tgt_mask": future(4, 4), "memory_mask": normal(4, 5)},
    {"src_mask": future(5, 5), "tgt_mask": future(4, 4), "memory_mask": future(4, 5)}
    | {"src_is_causal": True, "tgt_is_causal": True, "memory_is_causal": True},
    {"src_key_padding_mask": padding(5), "memory_key_padding_mask": padding(5)}
    | {"tgt_key_padding_mask": padding(4), "tgt_mask": future(4, 4), "tgt_is_causal": True},
]


OTHER_SETTINGS = {
    "batch_first": True,
    "norm_first": True,
    "activation": "gelu",
    "layer_norm_eps": 0.1,
}


@pytest.mark.parametrize(
    ("settings", "masks"), list(zip([{}, OTHER_SETTINGS] * 2, MASKS, strict=True))
)
def test_transformer(settings, masks):
    pair = Pair("Transformer", 8, 2, 2, 2, 6, 0.0, dtype="float64", **settings)
    pair.check(*(x.swapaxes(0, 1).copy() if settings else x for x in (SOURCE, TARGET)), **masks)


@pytest.mark.parametrize("name", ["TransformerEncoderLayer", "TransformerDecoderLayer"])
def test_layers_without_a_batch_drop_out_only_in_training(name):
    pair = Pair(name, 8, 2, 6, 1.0, lambda x: x.tanh(), bias=False, dtype="float64")
    inputs = [TARGET[:, 0], SOURCE[:, 0]][: 1 + ("Decoder" in name)]
    pair.check(*inputs)
    pair.ours.eval(), pair.theirs.eval()
    pair.check(*inputs)


def test_a_stack_holds_separate_copies():
    layer = ag.nn.TransformerEncoderLayer(8, 2, 6, activation=ag.nn.GELU())
    stack = ag.nn.TransformerEncoder(layer, 3)
    theirs = torch.nn.TransformerEncoderLayer(8, 2, 6, activation=torch.nn.GELU())
    expected = repr(torch.nn.TransformerEncoder(theirs, 3))
    assert repr(stack) == expected.replace("NonDynamicallyQuantizable", "")
    assert len({*stack.parameters(), *layer.parameters()}) == 4 * len([*layer.parameters()])


def test_the_causal_mask():
    ours, theirs = (
        fw.nn.Transformer.generate_square_subsequent_mask(3, "cpu", fw.float64)
        for fw in (ag, torch)
    )
    assert ours.tolist() == theirs.tolist() and ours.dtype is ag.float64


SEPARATE = {f"{part}_proj_weight": normal(8, 8) * n for n, part in enumerate("qkv", 1)}


@pytest.mark.parametrize("need_weights", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        {"dropout_p": 0.5, "training": False, "average_attn_weights": False},
        {"use_separate_proj_weight": True, "in_proj_weight": None, **SEPARATE},
        {"bias_k": normal(1, 1, 8), "bias_v": -normal(1, 1, 8), "attn_mask": future(4, 5)},
        {"static_k": normal(6, 7, 4), "static_v": -normal(6, 7, 4), "add_zero_attn": True}
        | {"key_padding_mask": padding(7)},
    ],
)
def test_multi_head_attention_forward(options, need_weights):
    given = {"query": TARGET, "key": SOURCE, "value": -SOURCE, "need_weights": need_weights}
    given |= {"embed_dim_to_check": 8, "num_heads": 2, "bias_k": None, "bias_v": None}
    given |= {"in_proj_weight": normal(24, 8), "in_proj_bias": normal(24), "add_zero_attn": False}
    given |= {"dropout_p": 0.0, "out_proj_weight": normal(8, 8), "out_proj_bias": normal(8)}

    def run(fw):
        named = {
            key: fw.tensor(each, requires_grad=each.dtype != bool) if np.ndim(each) else each
            for key, each in (given | options).items()
        }
        outs = fw.nn.functional.multi_head_attention_forward(**named)[: 1 + need_weights]
        sum(out.square().sum() for out in outs).backward()
        return [*outs, *(x.grad for x in named.values() if getattr(x, "grad", None) is not None)]

    for ours, theirs in zip(map(array, run(ag)), map(array, run(torch)), strict=True):
        np.testing.assert_allclose(ours, theirs, 0, 1e-11 * np.abs(theirs).max(), strict=True)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda fw: fw.nn.TransformerEncoderLayer(8, 2, activation="swish"),
        lambda fw: fw.nn.TransformerDecoderLayer(8, 3),
        lambda fw: fw.nn.TransformerEncoderLayer(8, 2, 4)(fw.zeros(3, 8), is_causal=True),
        lambda fw: fw.nn.Transformer(8, 2, 1, 1, 4)(fw.zeros(3, 2, 8), fw.zeros(3, 1, 8)),
        lambda fw: fw.nn.Transformer(8, 2, 1, 1, 4)(fw.zeros(3, 8), fw.zeros(3, 7)),
    ],
)
def test_mistakes_raise_the_same_type(mistake):
    with pytest.raises((RuntimeError, AssertionError)) as theirs:
        mistake(torch)
    with pytest.raises(theirs.type, match=r"Transformer|MultiheadAttention"):
        mistake(ag)
