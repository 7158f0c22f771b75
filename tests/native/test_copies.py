import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import autograd_core as ag
from autograd_core.backends.cpu.native import _arrays
from autograd_core.backends.cpu.native.runtime import Library
from tests.native.comparison import normal, thread_counts


@st.composite
def views(draw, shape):
    """Return a function that takes a view of this shape, and the shape of the array to give it."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, 1, 2, -1])) for _ in shape]
    whole = [shape[dim] * abs(steps[dim]) for dim in order]
    key = (..., *(slice(None, None, step) for step in steps))
    return lambda array: array.transpose(np.argsort(order))[key], whole


@settings(max_examples=5 * settings.default.max_examples)
@given(st.data(), st.integers(0, 4), thread_counts)
def test_copy_between_any_strides(data, ndim, threads):
    ag.set_num_threads(threads)
    shape = [data.draw(st.integers(1, [50000, 600, 50, 18][ndim - 1])) for _ in range(ndim)]
    (read, source_shape), (write, target_shape) = data.draw(views(shape)), data.draw(views(shape))
    source = read(normal(0, *source_shape))
    if ndim and data.draw(st.booleans()):
        source = np.broadcast_to(source[..., :1], shape)
    got, expected = np.zeros(target_shape, np.float32), np.zeros(target_shape, np.float32)
    write(expected)[...] = source
    assert Library("copies").copy(source, write(got))
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("order", [None, (0, 2, 3, 1), (3, 2, 1, 0)])
def test_in_order(order):
    x = normal(0, 40, 5, 33, 19).swapaxes(0, 1)
    out = _arrays.in_order(x, order)
    assert out.transpose(order or range(4)).flags.c_contiguous
    np.testing.assert_array_equal(out, x)


@pytest.mark.parametrize("dim", [0, 1])
def test_large_copies_by_ops(dim):
    values = normal(0, 300, 501)
    x = ag.tensor(values)
    assert_array_equal(x.flip(dim).numpy(), np.flip(values, dim))
    joined = ag.cat([x, x.narrow(dim, 0, 0), x.flip(0)], dim)
    assert_array_equal(joined.numpy(), np.concatenate([values, values[::-1]], dim))
    x[1:] = x[:-1]
    assert_array_equal(x[1:].numpy(), values[:-1])
    assert_array_equal(x.copy_(ag.tensor(values[0])).numpy(), np.tile(values[0], (300, 1)))
