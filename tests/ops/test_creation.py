"""Tensors from shapes, rules and data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autograd_core as ag
from tests.ops.arrays import assert_close, assert_equal, dtypes_on


def test_filled_tensors_in_every_dtype(any_device):
    for dtype in dtypes_on(any_device):
        x = ag.full((2, 3), 7, dtype=dtype, device=any_device)
        assert x.device.type == any_device
        assert_equal(x, np.full((2, 3), 7, dtype.numpy))
        assert_equal(x.new_ones(2), np.ones(2, dtype.numpy))
        assert_equal(ag.zeros_like(x.T), np.zeros((3, 2), dtype.numpy))
        assert (x.new_empty(0, 2).shape, x.new_empty(0, 2).dtype) == ((0, 2), dtype)


@given(st.integers(-9, 9), st.integers(0, 20), st.sampled_from([1, 3, -2, 0.25, -1.5]))
def test_arange(any_device, start, distance, step):
    end = start + distance * (1 if step > 0 else -1)
    got = ag.arange(start, end, step, device=any_device)
    assert got.dtype is (ag.int64 if isinstance(step, int) else ag.float32)
    assert_equal(got, np.arange(start, end, step))


def test_arange_by_name():
    assert ag.arange(end=2).tolist() == ag.arange(2).tolist() == [0, 1]
    assert ag.arange(start=1, end=3).tolist() == ag.arange(1, end=3).tolist() == [1, 2]
    for args, named in [((), {}), ((), {"start": 3}), ((5,), {"start": 3})]:
        with pytest.raises(TypeError, match=r"arange\(start, end\)"):
            ag.arange(*args, **named)


@given(st.floats(-9, 9), st.floats(-9, 9), st.integers(0, 9))
def test_linspace(any_device, start, end, steps):
    got = ag.linspace(start, end, steps, dtype=ag.float64, device=any_device)
    assert_close(got, np.linspace(start, end, steps))
    assert steps < 2 or (got[0].item(), got[-1].item()) == (start, end)


def test_integer_ranges_truncate_their_arguments():
    assert ag.arange(0.5, 4, 1.5, dtype=ag.int64).tolist() == [0, 1, 2, 3]
    assert ag.linspace(4.9, 3, 4, dtype=ag.int64).tolist() == [4, 3, 3, 3]
    assert ag.arange(2**60, 2**60 + 2).tolist() == [2**60, 2**60 + 1]


@pytest.mark.parametrize("sizes", [(3,), (2, 3), (0, 2)])
def test_eye(sizes, any_device):
    assert_equal(ag.eye(*sizes, device=any_device), np.eye(*sizes))


@pytest.mark.parametrize(
    ("data", "dtype", "values"),
    [
        (True, ag.bool, True),
        ([], ag.float32, []),
        ([[], []], ag.float32, [[], []]),
        ([True, 2], ag.int64, [1, 2]),
        ((1, 2.5), ag.float32, [1, 2.5]),
        ([1, 2j], ag.complex64, [1, 2j]),
        (range(2), ag.int64, [0, 1]),
        ([2**70, 1.0], ag.float32, [2**70, 1]),
        ([1, 2**63 + 1], ag.uint64, [1, 2**63 + 1]),
        (np.float64(0.1), ag.float64, 0.1),
        (np.array([1, 2], ">i2"), ag.int16, [1, 2]),
        ([np.ones(1, np.uint8), [2.0]], ag.float32, [[1], [2]]),
        ([ag.tensor(1), ag.tensor(2)], ag.int64, [1, 2]),
    ],
)
def test_tensor_infers_its_dtype(data, dtype, values):
    x = ag.tensor(data)
    assert (x.dtype, x.tolist()) == (dtype, values)


def test_python_floats_are_rounded_only_to_the_dtype_asked_for():
    assert ag.tensor([0.1], dtype=ag.float64).item() == 0.1
    ag.set_default_dtype(ag.float64)
    assert ag.tensor(0.1).item() == ag.full((), 0.1).item() == 0.1


def test_which_constructors_share_memory():
    array = np.zeros(2)
    copied, shared = ag.tensor(array), [ag.from_numpy(array), ag.as_tensor(array)]
    array += 1
    assert copied.tolist() == [0, 0]
    assert [each.tolist() for each in shared] == [[1, 1]] * 2


def test_as_tensor_copies_what_it_cannot_share():
    records = np.array([(1j, 2), (3j, 4)], [("z", np.complex64), ("n", np.int32)])
    assert ag.as_tensor(records["z"]).tolist() == [1j, 3j]


def test_requires_grad_gives_a_leaf():
    like = ag.ones(2, 3).T
    for make in (ag.zeros_like, ag.rand_like, ag.randn_like, ag.tensor):
        x = make(like, requires_grad=True)
        assert x.is_leaf and x.requires_grad and not like.requires_grad
