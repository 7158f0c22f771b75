"""Recurrent layers beside PyTorch's, from the same weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core._trees import leaves
from tests.parity.test_layers import Pair, array, normal

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:LSTM with projections")


class RecurrentPair(Pair):
    """Takes the state, and gives the results, as flat arguments. It packs to any `lengths`."""

    lengths = None

    def run(self, fw, layer, arrays, options, channels_last):
        def forward(x, *state):
            if self.lengths:
                is_sorted = self.lengths == sorted(self.lengths, reverse=True)
                x = fw.nn.utils.rnn.pack_padded_sequence(x, self.lengths, False, is_sorted)
            hx = state[0] if len(state) == 1 else state or None
            outs = type(layer).forward(layer, x, hx)
            if self.lengths:
                outs = fw.nn.utils.rnn.pad_packed_sequence(outs[0])[0], outs[1]
            return tuple(leaves(outs))

        layer.forward = forward
        return super().run(fw, layer, arrays, options, channels_last)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@given(
    settings=st.fixed_dictionaries(
        {
            "num_layers": st.integers(1, 3),
            "bias": st.booleans(),
            "batch_first": st.booleans(),
            "bidirectional": st.booleans(),
            "proj_size": st.sampled_from([0, 0, 2]),
        }
    ),
    steps=st.integers(1, 4),
    batch=st.sampled_from([(), (1,), (3,)]),
    has_state=st.booleans(),
)
def test_lstm(dtype, settings, steps, batch, has_state):
    leading = (*batch, steps) if settings["batch_first"] else (steps, *batch)
    count = settings["num_layers"] * (1 + settings["bidirectional"])
    state = normal(count, *batch, settings["proj_size"] or 6), -normal(count, *batch, 6)
    pair = RecurrentPair("LSTM", 5, 6, dtype=dtype, **settings)
    pair.check(normal(*leading, 5), *state[: 2 * has_state])


KINDS = [("RNN", {}), ("RNN", {"nonlinearity": "relu"}), ("GRU", {})]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(("name", "kind"), KINDS)
def test_layers_with_one_state(name, kind, dtype):
    stacked = RecurrentPair(name, 5, 6, 2, bidirectional=True, dtype=dtype, **kind)
    stacked.check(normal(4, 3, 5), normal(4, 3, 6))
    stacked.check(normal(4, 5), normal(4, 6))
    plain = RecurrentPair(name, 5, 6, bias=False, batch_first=True, dtype=dtype, **kind)
    plain.check(normal(3, 4, 5))
    cell = RecurrentPair(f"{name}Cell", 5, 6, dtype=dtype, **kind)
    cell.check(normal(5))
    cell.check(normal(3, 5), normal(3, 6))


@pytest.mark.parametrize(
    ("name", "kind", "lengths"),
    [
        ("RNN", {}, [3, 3, 3, 3]),
        ("GRU", {}, [2, 5, 1, 2]),
        ("LSTM", {}, [2, 4, 1, 2]),
        ("LSTM", {"proj_size": 2}, [3, 3, 2, 1]),
    ],
)
def test_packed_sequences(name, kind, lengths):
    pair = RecurrentPair(name, 5, 6, 2, bidirectional=True, dtype="float64", **kind)
    pair.lengths = lengths
    state = normal(4, 4, kind.get("proj_size", 6)), -normal(4, 4, 6)
    pair.check(normal(6, 4, 5))
    pair.check(normal(6, 4, 5), *state[: 1 + (name == "LSTM")])


def test_weights_can_be_swapped():
    ours, theirs = (pair := Pair("GRU", 5, 6, dtype="float64")).ours, pair.theirs
    results = []
    for fw, layer in (ag, ours), (torch, theirs):
        fw.nn.utils.parametrize.register_parametrization(layer, "weight_hh_l0", fw.nn.Tanh())
        weight = fw.tensor(normal(18, 5) / 3, requires_grad=True)
        x = fw.tensor(normal(4, 3, 5))
        fw.func.functional_call(layer, {"weight_ih_l0": weight}, x)[0].square().sum().backward()
        results.append([weight.grad, layer.parametrizations.weight_hh_l0.original.grad])
    for got, expected in zip(*results, strict=True):
        np.testing.assert_allclose(array(got), array(expected), 0, 1e-11)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_lstm_on_each_device(dtype, device):
    pair = RecurrentPair("LSTM", 5, 6, bidirectional=True, dtype=dtype, device=device)
    pair.check(normal(4, 3, 5), normal(2, 3, 6), -normal(2, 3, 6))


@pytest.mark.parametrize("batch", [(), (3,)])
@pytest.mark.parametrize("bias", [True, False])
def test_lstm_cell(batch, bias, device):
    pair = RecurrentPair("LSTMCell", 5, 6, bias, device=device)
    pair.check(normal(*batch, 5))
    pair.check(normal(*batch, 5), normal(*batch, 6), -normal(*batch, 6))


def test_dropout_acts_between_layers_in_training():
    pair = RecurrentPair("LSTM", 5, 6, 2, dropout=1.0)
    pair.check(normal(4, 3, 5))
    pair.ours.eval(), pair.theirs.eval()
    pair.check(normal(4, 3, 5))
    with pytest.warns(UserWarning, match="num_layers=1") as caught:
        ag.nn.LSTM(5, 6, dropout=0.5)
    assert caught[0].filename == __file__


def test_empty_batch():
    ours, theirs = (fw.nn.LSTM(5, 6)(fw.zeros(4, 0, 5)) for fw in (ag, torch))
    assert ours[0].shape == theirs[0].shape and ours[1][1].shape == theirs[1][1].shape


@pytest.mark.parametrize("name", ["LSTM", "LSTMCell"])
def test_parameters_start_uniform_within_the_same_bound(name):
    ours, theirs = (getattr(fw.nn, name)(30, 100) for fw in (ag, torch))
    for got, expected in zip(ours.parameters(), theirs.parameters(), strict=True):
        ends = [np.quantile(array(each), [0, 1]) for each in (got, expected)]
        np.testing.assert_allclose(*ends, rtol=0.05)


def test_all_weights():
    ours, theirs = (fw.nn.LSTM(5, 6, 2, bidirectional=True, proj_size=3) for fw in (ag, torch))
    ours.flatten_parameters()
    shapes = [[[p.shape for p in each] for each in layer.all_weights] for layer in (ours, theirs)]
    assert shapes[0] == shapes[1]


MISTAKES = [
    lambda fw: fw.nn.GRU(5, 6, proj_size=2),
    lambda fw: fw.nn.RNN(5, 6, 1, "gelu"),
    lambda fw: fw.nn.RNNCell(5, 6, True, "gelu")(fw.zeros(5)),
    lambda fw: fw.nn.GRU(5, 6)(fw.zeros(4, 3, 5), fw.zeros(1, 1, 6)),
    lambda fw: fw.nn.GRUCell(5, 6)(fw.zeros(3, 5), fw.zeros(1, 6)),
    lambda fw: fw.nn.LSTM(0, 6),
    lambda fw: fw.nn.LSTM(5, 0),
    lambda fw: fw.nn.LSTM(5, 6.0),
    lambda fw: fw.nn.LSTM(5, 6, 0),
    lambda fw: fw.nn.LSTM(5, 6, bias=1),
    lambda fw: fw.nn.LSTM(5, 6, 2, dropout=1.5),
    lambda fw: fw.nn.LSTM(5, 6, 2, dropout=True),
    lambda fw: fw.nn.LSTM(5, 6, proj_size=6),
    lambda fw: fw.nn.LSTM(5, 6, proj_size=-1),
    lambda fw: fw.nn.LSTM(5, 6)(fw.zeros(5)),
    lambda fw: fw.nn.LSTM(5, 6)(fw.zeros(4, 3, 7)),
    lambda fw: fw.nn.LSTM(5, 6)(fw.zeros(0, 3, 5)),
    lambda fw: fw.nn.LSTM(5, 6)(fw.zeros(4, 3, 5).double()),
    lambda fw: fw.nn.LSTM(5, 6)(fw.zeros(4, 3, 5), (fw.zeros(1, 1, 6), fw.zeros(1, 3, 6))),
    lambda fw: fw.nn.LSTM(5, 6)(fw.zeros(4, 3, 5), (fw.zeros(1, 6), fw.zeros(1, 6))),
    lambda fw: fw.nn.LSTM(5, 6)(fw.zeros(4, 5), (fw.zeros(1, 1, 6), fw.zeros(1, 1, 6))),
    lambda fw: fw.nn.LSTM(5, 6)(fw.zeros(4, 5), (fw.zeros(1, 6).double(), fw.zeros(1, 6))),
    lambda fw: fw.nn.LSTMCell(5, 6)(fw.zeros(4, 3, 5)),
    lambda fw: fw.nn.LSTMCell(5, 6)(fw.zeros(3, 7)),
    lambda fw: fw.nn.LSTMCell(5, 6)(fw.zeros(3, 5).double()),
    lambda fw: fw.nn.LSTMCell(5, 6)(fw.zeros(3, 5), (fw.zeros(1, 6), fw.zeros(3, 6))),
    lambda fw: fw.nn.LSTMCell(5, 6)(fw.zeros(3, 5), (fw.zeros(1, 3, 6), fw.zeros(1, 3, 6))),
]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistakes_raise_the_same_type(mistake):
    with pytest.raises((RuntimeError, TypeError, ValueError)) as theirs:
        mistake(torch)
    with pytest.raises(theirs.type, match=r"LSTM|GRU|RNN"):
        mistake(ag)
