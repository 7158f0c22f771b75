"""`x[key]` and `x[key] = value` against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core import func
from tests.ops.arrays import assert_equal, dtypes_on, placed
from tests.ops.keys import SHAPES, integers_first, keys, with_tensors


def for_keys(device, check):
    count = settings().max_examples
    settings(max_examples=count // 2 if device == "cuda" else count * 4)(given(st.data())(check))()


def draw_case(data, device):
    shape = data.draw(SHAPES)
    array = np.arange(np.prod(shape), dtype=np.float64).reshape(shape)
    key = data.draw(keys(shape))
    make = data.draw(st.sampled_from([lambda index: placed(index, device), np.asarray, ag.tensor]))
    return array, placed(array, device, data.draw(st.booleans())), key, with_tensors(key, make)


def test_getitem_and_its_gradient(any_device):
    def check(data):
        array, x, key, our_key = draw_case(data, any_device)
        view, rest = integers_first(array, key)
        out = x.requires_grad_()[our_key]
        assert_equal(out, view[rest])
        out.backward(ag.ones_like(out))
        uses = np.bincount(view[rest].astype(int).ravel(), minlength=array.size)
        assert_equal(x.grad, uses.reshape(array.shape) * 1.0)

    for_keys(any_device, check)


def test_setitem(any_device):
    def check(data):
        array, x, key, our_key = draw_case(data, any_device)
        view, rest = integers_first(array, key)
        shape = view[rest].shape
        shape = shape[data.draw(st.integers(0, len(shape))) :]
        values = np.asarray(-1.0 - np.arange(np.prod(shape)).reshape(shape))
        x[our_key] = placed(values, any_device).requires_grad_(data.draw(st.booleans()))
        view[rest] = values
        assert_equal(x, array)

    for_keys(any_device, check)


@pytest.mark.parametrize(
    "key",
    [[0, 1], [], [True, False], (slice(None), [2, 0]), ([[0], [1]], range(2)), True, False],
    ids=repr,
)
def test_python_sequences_and_bools(key):
    array = np.arange(6).reshape(2, 3)
    assert_equal(ag.tensor(array)[key], array[key])


def test_a_0d_index_acts_as_an_integer(any_device):
    array = np.arange(120.0).reshape(2, 3, 4, 5)
    x, one = placed(array, any_device), ag.tensor(1, device=any_device)
    expected = array[1][:, [0, 2]]
    assert_equal(x[one, :, [0, 2]], expected)
    assert_equal(func.vmap(lambda index: x[index, :, [0, 2]])(one[None]), expected[None])
    x[one].zero_()
    assert not x[1].any()


@pytest.mark.parametrize(
    ("target", "source"),
    [
        (slice(1, None), slice(None, -1)),
        (slice(None, -1), slice(1, None)),
        (slice(None), slice(None, None, -1)),
        (slice(1, None, 2), slice(1, 4)),
        (slice(0, None, 2), slice(1, 4)),
        ([1, 2, 3], slice(3)),
    ],
)
def test_an_overlapping_source_is_read_first(target, source, any_device):
    array = np.arange(6.0)
    x = placed(array, any_device)
    x[target] = x.data[source]
    array[target] = array[source].copy()
    assert_equal(x, array)


def test_repeated_indices_in_every_dtype(any_device):
    index = ag.tensor([1, 1, 0, 1], device=any_device)
    for dtype in dtypes_on(any_device):
        x, values = np.array([1, 0, 1]).astype(dtype.numpy), np.array([2, 3, 0, 5], dtype.numpy)
        tensors = placed(x, any_device), 0, index, placed(values, any_device)
        assert_equal(ag.scatter(*tensors), np.array([0, 5, 1], dtype.numpy))
        assert_equal(ag.scatter_add(*tensors), np.array([1, 10, 1], dtype.numpy))


@pytest.mark.parametrize("bad", [3, -4, 2**40])
def test_an_index_out_of_range_is_caught_and_writes_nothing(bad, any_device):
    x, index = ag.ones(3, device=any_device), ag.tensor([0, bad], device=any_device)
    for attempt in (
        lambda: x[index],
        lambda: x[bad],
        lambda: x.gather(0, index),
        lambda: x.index_select(0, index),
        lambda: x.__setitem__(index, 0),
        lambda: x.scatter_(0, index, 0),
        lambda: x.index_add_(0, index, x[:2]),
    ):
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds for size 3"):
            _ = attempt(), x.tolist()  # On a GPU it is the read that raises.
    assert x.tolist() == [1, 1, 1]
