"""What the cases of the creation, shape, joining and indexing functions cannot draw."""

import numpy as np
import pytest
from numpy.exceptions import AxisError
from numpy.lib.stride_tricks import sliding_window_view

import autograd_core as ag
from tests.interop.drawing import lifted

MATRIX = np.arange(6.0).reshape(2, 3)


REFUSED_BY_BOTH = [
    (ValueError, "copy=False", lambda x: np.asarray(x, "f4", copy=False, like=x)),
    (ValueError, "order='Z'", lambda x: np.zeros_like(x, order="Z")),
    (ValueError, "could not broadcast", lambda x: np.full_like(x, [1, 2])),
    (OverflowError, "300", lambda x: np.full_like(x, 300, np.uint8)),
    (ValueError, "negative", lambda x: np.eye(-1, like=x)),
    (ValueError, "num=-1", lambda x: np.linspace(x, 1, -1)),
    (ValueError, "cannot include 0", lambda x: np.geomspace(x, 1)),
    (ValueError, "indexing='yx'", lambda x: np.meshgrid(x, indexing="yx")),
    (ValueError, "pass a vector", np.vander),
    (ValueError, "invalid for input", lambda x: x.reshape(4)),
    (ValueError, "copy=False", lambda x: x.T.reshape(6, copy=False)),
    (ValueError, "order='K'", lambda x: x.reshape(6, order="K")),
    (ValueError, "each dimension once", lambda x: x.transpose(0)),
    (AxisError, "out of bounds", lambda x: x.swapaxes(0, 2)),
    (ValueError, "differ in length", lambda x: np.moveaxis(x, (0, 1), 0)),
    (ValueError, "not of size 1", lambda x: x.squeeze(0)),
    (ValueError, "cannot become", lambda x: np.broadcast_to(x, (-1, 3))),
    (ValueError, "2 or more", lambda x: np.fliplr(x[0])),
    (ValueError, "two dimensions", lambda x: np.rot90(x, 1, (0,))),
    (ValueError, "one size for each", lambda x: sliding_window_view(x, 2)),
    (ValueError, "do not fit", lambda x: sliding_window_view(x, 3, 0)),
    (ValueError, "must match", lambda x: np.concatenate([x, np.zeros(0)])),
    (ValueError, "1 or more", lambda x: np.concatenate([x[0, 0], x[0, 0]])),
    (TypeError, "cannot cast", lambda x: np.vstack([x, x], dtype=int)),
    (TypeError, "'safe'", lambda x: np.stack(x, out=x.astype("f4"), casting="safe")),
    (ValueError, "equal size", lambda x: np.stack([x, x.T])),
    (ValueError, "same depth", lambda x: np.block([[x], x])),
    (TypeError, "use a list", lambda x: np.block([x, (1,)])),
    (ValueError, "cannot be empty", lambda x: np.block([[x], []])),
    (ValueError, "use array_split", lambda x: np.hsplit(x, 2)),
    (ValueError, "0 sections", lambda x: np.array_split(x, 0)),
    (ValueError, "negative", lambda x: x.repeat(-1)),
    (ValueError, "negative", lambda x: np.resize(x, -1)),
    (ValueError, "number or a vector", lambda x: np.roll(x, [[1]], 0)),
    (IndexError, "index 7", lambda x: np.insert(x, 7, 0)),
    (IndexError, "7", lambda x: np.insert(x, [0, 7], 0)),
    (IndexError, "index 6", lambda x: np.delete(x, 6)),
    (ValueError, "trim='x'", lambda x: np.trim_zeros(x[0], "x")),
    (ValueError, "negative", lambda x: np.pad(x, -1)),
    (TypeError, "integers", lambda x: np.pad(x, 1.5)),
    (ValueError, "does not take", lambda x: np.pad(x, 1, "edge", constant_values=1)),
    (ValueError, "is empty", lambda x: np.pad(x[:0], 1, "wrap")),
    (ValueError, "no vector or matrix", lambda x: np.diag(x[None])),
    (ValueError, "of one size", lambda x: np.fill_diagonal(x[None], 0)),
    (ValueError, "no matrix", lambda x: np.tril_indices_from(x[0])),
    (IndexError, "6", lambda x: x.take(6)),
    (TypeError, "float64", lambda x: x.take(x)),
    (ValueError, "mode='none'", lambda x: x.put(0, 1, mode="none")),
    (IndexError, "float64", lambda x: np.take_along_axis(x, x, 0)),
    (ValueError, "2 dimensions", lambda x: np.take_along_axis(x, np.array([0]), 0)),
    (IndexError, "2", lambda x: x.compress([0, 0, 1], 0)),
    (ValueError, "same size", lambda x: np.putmask(x, [True], 0)),
    (TypeError, "cannot cast", lambda x: np.putmask(x.astype(int), x > 0, x)),
    (ValueError, "no values", lambda x: np.place(x, x > 0, [])),
    (TypeError, "cannot cast", lambda x: np.copyto(x.astype(int), 0.5)),
    (ValueError, "1 or more", lambda x: np.nonzero(x[0, 0, ...])),
    (ValueError, "must be a vector", np.ix_),
    (ValueError, "out of bounds", lambda x: np.unravel_index(x.astype(int) - 1, 9)),
    (ValueError, "out of bounds", lambda x: np.ravel_multi_index(x.astype(int), (3, 5))),
    (ValueError, "no vector", lambda x: np.apply_along_axis(len, 1, x[:0])),
    (ValueError, "turned shape", lambda x: np.apply_over_axes(lambda a, _: a[0, 0], x, 0)),
]


@pytest.mark.parametrize(("error", "words", "function"), REFUSED_BY_BOTH)
def test_bad_input_raises_what_numpy_does(error, words, function):
    with pytest.raises(error):
        function(MATRIX.copy())
    with pytest.raises(error, match=words):
        function(lifted(MATRIX))


@pytest.mark.parametrize(
    ("words", "function"),
    [
        ("not supported", lambda x: np.pad(x, 1, lambda *_: None)),
        ("writeable=False", lambda x: sliding_window_view(x, 2, 0, writeable=True)),
        ("reflect_type='both'", lambda x: np.pad(x, 1, "reflect", reflect_type="both")),
    ],
)
def test_what_cannot_be_honoured_is_refused(words, function):
    with pytest.raises(ValueError, match=words):
        function(lifted(MATRIX))


def test_arange_is_differentiable_in_its_start_and_step():
    def total(start, step):
        return (np.arange(start, 2.0, step, like=start) ** 2).sum()

    values = np.arange(0.1, 2.0, 0.5)
    expected = 2 * values.sum(), 2 * values @ np.arange(4)
    np.testing.assert_allclose(ag.func.grad(total, (0, 1))(0.1, 0.5), expected)


def test_a_diagonal_may_lie_any_distance_outside():
    x = ag.ones(1)
    for k in (2**64 - 1, 3, -2, -(2**70)):
        assert not np.eye(2, 3, k, like=x).any()
        assert np.tri(2, 3, k, like=x).sum() == 6 * (k > 0)


def test_pad_takes_widths_by_axis():
    padded = np.pad(lifted(MATRIX), {-1: (1, 2)}, "edge")
    np.testing.assert_array_equal(padded.tolist(), np.pad(MATRIX, ((0, 0), (1, 2)), "edge"))


def test_put_along_no_axis_writes_to_the_array_itself():
    x = lifted(MATRIX)
    np.put_along_axis(x.T, np.array([1, -1]), 9, None)
    assert x.tolist() == [[0, 1, 2], [9, 4, 9]]


def test_a_taken_element_is_a_scalar():
    first = second = lifted(MATRIX).take(1)
    second += 1
    assert (first.item(), second.item()) == (1, 2)


def test_a_callback_is_given_arrays():
    result = np.apply_along_axis(lambda row: row.size, 1, ag.asarray(MATRIX))
    assert result.tolist() == [3, 3]


def test_new_arrays_can_take_a_batch():
    def filled(x):
        outs = np.eye(3, like=x), np.zeros_like(x, shape=(3, 3)), np.full((3, 3), [1.0], like=x)
        for out in outs:
            out[0] = x
        return np.stack(outs)

    np.testing.assert_array_equal(ag.vmap(filled)(MATRIX), [filled(row) for row in MATRIX])
