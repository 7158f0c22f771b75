"""`out=`, `axis=` and `keepdims=`, which no op declares and all take."""

import pickle

import numpy as np
import pytest

import autograd_core as ag

DATA = np.arange(6.0).reshape(2, 3)[:, ::-1].copy()


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "amax", "argmin", "any"])
def test_reductions_take_numpy_names(name):
    expected = getattr(np, name)(DATA, axis=1, keepdims=True).tolist()
    assert getattr(ag, name)(ag.tensor(DATA), axis=1, keepdims=True).tolist() == expected
    assert getattr(ag.tensor(DATA), name)(axis=1, keepdims=True).tolist() == expected


def test_other_ops_take_numpy_names():
    x = ag.tensor(DATA)
    assert ag.cat([x, x], axis=1).shape == (2, 6)
    assert ag.flip(x, axis=(0,)).tolist() == DATA[::-1].tolist()
    assert ag.sub(x1=x, x2=1).tolist() == (DATA - 1).tolist()
    assert ag.linalg.vector_norm(x, 1, axis=0).tolist() == DATA.sum(0).tolist()
    assert x.cumsum_(axis=1).tolist() == DATA.cumsum(1).tolist()
    with pytest.raises(TypeError, match="both axis= and dim="):
        x.sum(axis=0, dim=1)
    with pytest.raises(TypeError, match="axis"):
        ag.exp(x, axis=0)


def test_out_is_written_and_returned(device):
    x, whole = ag.tensor(DATA, device=device), ag.zeros(2, 6, device=device)
    out = whole[:, ::2]
    assert ag.add(x, 1, out=out) is out
    assert whole[:, ::2].tolist() == (DATA + 1).tolist()
    assert ag.matmul(x, x.T @ x, out=x).tolist() == (DATA @ DATA.T @ DATA).tolist()


def test_empty_outs_are_resized_and_keep_their_names():
    outs = ag.empty(0, dtype=ag.float64), ag.empty(0, dtype=ag.int64)
    result = ag.max(ag.tensor(DATA), axis=1, out=outs)
    assert result.values is outs[0]
    assert result.indices is outs[1]
    assert [each.tolist() for each in outs] == [[2, 5], [0, 0]]


def test_out_decides_the_dtype_of_what_is_made_or_summed():
    out = ag.empty(0, dtype=ag.float64)
    assert ag.full((1,), 0.1, out=out).tolist() == [0.1]
    assert ag.sum(ag.tensor([[2.0**24, 1]]), 1, out=out).tolist() == [2**24 + 1]


def test_gradients_flow_through_out():
    x = ag.tensor([1.0, 2.0], requires_grad=True)
    ag.mul(x, x, out=ag.empty(2)).sum().backward()
    assert x.grad.tolist() == [2, 4]


def test_out_compiles():
    kept = ag.zeros(2)
    step = ag.compile(
        lambda x: ag.add(kept, x, out=kept) * ag.neg(x, out=ag.empty(0)), fullgraph=True
    )
    assert [step(ag.ones(2) * n).tolist() for n in (1, 2, 3)] == [[-1] * 2, [-6] * 2, [-18] * 2]


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (ag.zeros(3), r"exp: the result has shape \(2,\), but out= has shape \(3,\)"),
        (ag.zeros(2, dtype=ag.int64), "can't be cast"),
        ((ag.zeros(2), ag.zeros(2)), "gives 1 tensors"),
        (np.zeros(2), "takes a Tensor"),
    ],
)
def test_a_wrong_out_is_refused(out, message):
    with pytest.raises((RuntimeError, TypeError), match=message):
        ag.exp(ag.ones(2), out=out)


def test_ops_pickle_by_their_public_names():
    for op in (ag.tanh, ag.concat, ag.Tensor.sum, ag.linalg.vector_norm):
        assert pickle.loads(pickle.dumps(op)) is op


def test_fourier_transforms_take_them():
    x, out = ag.tensor(DATA), ag.empty(0, dtype=ag.complex128)
    assert ag.fft.fft(x, axis=0, out=out) is out
    np.testing.assert_allclose(out.numpy(), np.fft.fft(DATA, axis=0))
    assert ag.fft.fftshift(x=x, axis=1).tolist() == np.fft.fftshift(DATA, 1).tolist()
    frequencies = ag.fft.rfftfreq(4, 0.3, out=ag.empty(0, dtype=ag.float64))
    np.testing.assert_allclose(frequencies.numpy(), np.fft.rfftfreq(4, 0.3), rtol=1e-14)


def test_linalg_takes_its_first_argument_as_input():
    x = ag.tensor(DATA)
    assert ag.linalg.matrix_rank(input=x).item() == 2
    assert ag.linalg.vector_norm(input=x, ord=1).item() == DATA.sum()


def test_autocast_leaves_a_call_with_out_alone():
    x = ag.tensor([[257.0]])
    with ag.autocast("cpu", ag.bfloat16):
        assert ag.mm(x, x, out=ag.empty(1, 1)).item() == 257**2


def test_keywords_of_the_ops_named_after_numpy():
    x = ag.zeros(2, 4, 6)
    assert ag.swapaxes(x, axis0=0, axis1=2).shape == x.swapaxes(axis0=0, axis1=2).shape == (6, 4, 2)
    for dim, split in enumerate([ag.vsplit, ag.hsplit, ag.Tensor.dsplit]):
        assert [part.size(dim) for part in split(x, sections=2)] == [dim + 1] * 2
        assert [part.size(dim) for part in split(x, indices=[1])] == [1, 2 * dim + 1]
    assert x.swapaxes_(axis0=0, axis1=1).shape == (4, 2, 6)
