"""Padding and packing, beside PyTorch's."""

import pickle

import numpy as np
import pytest

import autograd_core as ag
from autograd_core._trees import leaves
from autograd_core.nn.utils import rnn
from tests.parity.test_layers import array, normal

torch = pytest.importorskip("torch")

LENGTHS = [2, 5, 1, 2, 4]


def pieces(x):
    return [x[:length, place] for place, length in enumerate(LENGTHS)]


def packed(u, x):
    return u.pack_padded_sequence(x, LENGTHS, enforce_sorted=False)


CALLS = [
    lambda fw, u, x: u.pack_padded_sequence(x, [4, 4, 3, 1, 1]),
    lambda fw, u, x: u.pack_padded_sequence(x, fw.tensor([2.0, 5, 1, 2, 4, 5]), True, False),
    lambda fw, u, x: u.pad_packed_sequence(u.pack_padded_sequence(x, [6, 4, 3, 1, 1]), True),
    lambda fw, u, x: u.pad_packed_sequence(packed(u, x), False, -2.5, 8),
    lambda fw, u, x: u.pad_packed_sequence(packed(u, x[..., 0, 0]), batch_first=True),
    lambda fw, u, x: u.pad_sequence(pieces(x)),
    lambda fw, u, x: u.pad_sequence(iter([*pieces(x), x[:0, 0].long()]), True, 7, "left"),
    lambda fw, u, x: u.pad_sequence(x, padding_side="left"),
    lambda fw, u, x: u.unpad_sequence(x * 1, fw.tensor([0, 6, 1, 2, 4])),
    lambda fw, u, x: u.unpad_sequence(x, fw.tensor([*LENGTHS, 3]), batch_first=True),
    lambda fw, u, x: u.pack_sequence(pieces(x)[1:3]),
    lambda fw, u, x: u.unpack_sequence(u.pack_sequence(pieces(x), enforce_sorted=False)),
    lambda fw, u, x: u.PackedSequence(*packed(u, x)[:3]).float().cpu(),
    lambda fw, u, x: u.PackedSequence(packed(u, x)[:2]),
]


@pytest.mark.parametrize("call", CALLS)
def test_values_and_gradients(call):
    def run(fw):
        x = fw.tensor(normal(6, 5, 2, 3), requires_grad=True)
        outs = [each for each in leaves(call(fw, fw.nn.utils.rnn, x)) if each is not None]
        sum((each * each).sum() for each in outs if each.requires_grad).backward()
        return [*outs, x.grad]

    for ours, theirs in zip(run(ag), run(torch), strict=True):
        assert f"torch.{ours.dtype.name}" == str(theirs.dtype)
        assert ours.is_contiguous() == theirs.is_contiguous()
        np.testing.assert_array_equal(array(ours), array(theirs), strict=True)


def test_integers_are_padded_exactly():
    large = 2**62 + 1
    padded = rnn.pad_sequence([ag.tensor([large, 1]), ag.tensor([2])], True, -100)
    assert padded.tolist() == [[large, 1], [2, -100]]


def test_batch_sizes_stay_on_the_cpu(device):
    moved = pickle.loads(pickle.dumps(packed(rnn, ag.zeros(5, 5)))).to(device)
    kinds = [each.device.type for each in moved]
    assert kinds == [ag.device(device).type, "cpu", *[ag.device(device).type] * 2]


def test_unpadding_leaves_its_argument_alone():
    x = ag.zeros(3, 2)
    rnn.unpad_sequence(x, ag.tensor([3, 1]))
    assert x.shape == (3, 2)


X = ag.zeros(3, 2, 1)
MISTAKES = [
    (RuntimeError, "enforce_sorted", lambda: rnn.pack_padded_sequence(X, [1, 2])),
    (RuntimeError, "length of 0", lambda: rnn.pack_padded_sequence(X, [1, 0])),
    (RuntimeError, "length of 4", lambda: rnn.pack_padded_sequence(X, [4, 1])),
    (RuntimeError, "batch_first", lambda: rnn.pack_padded_sequence(X, [2, 1], True)),
    (RuntimeError, "empty", lambda: rnn.pack_padded_sequence(X[:, :0], [])),
    (RuntimeError, "length of 4", lambda: rnn.unpad_sequence(X, [4, 1])),
    (RuntimeError, "at least one", lambda: rnn.pad_sequence([])),
    (RuntimeError, "only in length", lambda: rnn.pad_sequence([X, X[:, :1]])),
    (RuntimeError, "padding_side", lambda: rnn.pad_sequence([X], padding_side="top")),
    (
        ValueError,
        "total_length",
        lambda: rnn.pad_packed_sequence(rnn.pack_sequence(X), False, 0, 1),
    ),
    (RuntimeError, "never", lambda: rnn.unpack_sequence(rnn.PackedSequence(X, ag.tensor([1, 2])))),
    (RuntimeError, "3 rows", lambda: rnn.unpack_sequence(rnn.PackedSequence(X, ag.tensor([1, 1])))),
    (RuntimeError, "2D", lambda: ag.nn.GRU(1, 2)(rnn.pack_sequence([X]))),
    (TypeError, "PackedSequence", lambda: rnn.pad_packed_sequence(X)),
]


@pytest.mark.parametrize(("error", "words", "mistake"), MISTAKES)
def test_mistakes(error, words, mistake):
    with pytest.raises(error, match=words):
        mistake()
