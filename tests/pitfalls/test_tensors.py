"""Where NumPy's habits could leak into tensors."""

import re

import numpy as np
import pytest

import autograd_core as ag
from tests.autograd.helpers import check, leaf, values

pytestmark = pytest.mark.usefixtures("on_each_device")


def names_shape(message, shape):
    """True for any usual spelling: (2, 3), [2, 3] or 2x3."""
    return (
        re.search(r"(?<!\d)" + r"(?:, ?|x)".join(map(str, shape)) + r"(?!\d)", message) is not None
    )


def test_zero_dim_results_are_real_arrays():
    x = ag.tensor([[1.0, 2.0], [3.0, 4.0]])
    total = x.sum() + 1
    assert isinstance(total.cpu().numpy(), np.ndarray)
    total.mul_(2)
    check(total, 22.0)
    x[1, 0].add_(10)
    check(x, [[1, 2], [13, 4]])


def test_float64_does_not_creep_in():
    x, n = ag.tensor([1.0, 2.0]), ag.tensor([3, 4])
    results = {
        "NumPy scalar": x * np.float64(0.5),
        "float32 + int64": x + n,
        "int / int": n / n,
        "int * Python float": n * 0.5,
        "sqrt of int": n.sqrt(),
        "0-d float64 operand": x * ag.tensor(2.0, dtype=ag.float64),
        "0-d / int": x.sum() / 3,
    }
    assert [name for name, r in results.items() if values(r).dtype != np.float32] == []


def test_numpy_on_the_left_keeps_the_graph():
    x = leaf([1, 2], "cpu")  # Where arrays are.
    (np.float32(3) * x).sum().backward()
    check(x.grad, [3, 3])
    y = np.array([5, 7], dtype=np.float32) * x
    assert isinstance(y, ag.Tensor) and y.requires_grad
    check(y, [5, 14])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_inf_and_nan_arise_silently():
    x = ag.tensor([0.0, -1.0, 200.0])
    check(x.log(), [-np.inf, np.nan, np.log(200)])
    check(x / 0, [np.nan, -np.inf, np.inf])
    check(x.exp(), [1, np.exp(-1), np.inf])
    with pytest.warns(RuntimeWarning):  # The user's own NumPy code is left as it was.
        np.log(np.zeros(1))


def test_float16_accumulates_wider():
    x = ag.ones(5000, 2, dtype=ag.float16)
    assert x.sum(0).dtype == ag.float16
    check(x.sum(0), [5000, 5000])
    check((x * 100).mean(0), [100, 100])


def test_long_sum_over_first_axis_is_accurate():
    x = ag.full((1_000_000, 2), 0.1)
    check(x.sum(0), [1e5, 1e5], rtol=1e-4)


def test_views_share_and_copies_do_not():
    source = np.zeros((2, 3), dtype=np.float32)
    x = ag.tensor(source)
    row, flipped, cloned, picked = x[0], x.t(), x.clone(), x[[0]]
    x += 1
    flipped[2, 0] = 5
    check(row, [1, 1, 5])
    check(cloned, np.zeros((2, 3)))
    check(picked, np.zeros((1, 3)))
    assert not source.any()


def test_broadcast_error_names_both_shapes():
    with pytest.raises((RuntimeError, ValueError)) as caught:
        ag.ones(2, 3) + ag.ones(4, 5)
    assert names_shape(str(caught.value), (2, 3)) and names_shape(str(caught.value), (4, 5))
