"""Indexing and random draws, bit for bit against NumPy."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import autograd_core as ag
from autograd_core.backends.cpu.native import draws, lookups
from autograd_core.nn import functional as F
from tests.native.comparison import (
    assert_matches_float64,
    laid_out,
    layouts,
    never_declining,
    normal,
    thread_counts,
    unreachable,
)

shapes = st.lists(st.one_of(st.integers(1, 5), st.integers(15, 20)), min_size=1, max_size=4)


def indices(count, size):
    return np.random.default_rng(0).integers(size, size=2 * count)[::2]


@given(shapes, st.integers(0, 3), st.integers(1, 60), layouts, thread_counts)
@example([50, 130], 0, 2000, "dense", 8)
@example([3, 50], 1, 30000, "reversed", 2)
@example([2, 3, 4, 5], 0, 7, "reversed", 1)
def test_take(shape, place, count, layout, threads):
    ag.set_num_threads(threads)
    dim = place % len(shape) - len(shape)
    x, index = laid_out(normal(0, *shape), layout), indices(count, shape[dim])
    assert_array_equal(lookups.take(unreachable, x, index, dim), x.take(index, dim), strict=True)


@given(shapes, st.integers(1, 40), st.sampled_from([None, 0, -1]), layouts, thread_counts)
@example([20, 20], 130, 3, "dense", 8)
def test_embedding(shape, width, padding, layout, threads):
    ag.set_num_threads(threads)
    index = indices(np.prod(shape[:2]), 9).reshape(shape[:2])
    with never_declining("embedding"):
        assert_matches_float64(
            lambda *pair: F.embedding(*pair, padding), [index, normal(0, 9, width)], layout=layout
        )


@pytest.mark.parametrize("accumulate", [False, True])
@given(shapes, st.integers(0, 3), st.integers(1, 60), layouts, layouts, thread_counts)
@example([50, 130], 0, 2000, "dense", "dense", 8)
@example([3, 50, 130], 1, 500, "dense", "flipped", 8)
@example([2, 3, 4, 5], 0, 7, "reversed", "spaced", 1)
def test_put(accumulate, shape, place, count, layout, values_layout, threads):
    ag.set_num_threads(threads)
    place %= len(shape)
    expected, index = normal(0, *shape), indices(count, shape[place])
    x = laid_out(expected, layout)
    values = laid_out(normal(1, *shape[:place], count, *shape[place + 1 :]), values_layout)
    lookups.put(unreachable, x, index, values, place - len(shape), accumulate)
    slices = np.moveaxis(expected, place, 0)
    for at, value in zip(index, np.moveaxis(values, place, 0), strict=True):
        slices[at] = slices[at] + value if accumulate else value
    assert_array_equal(x, expected)


@pytest.mark.parametrize("name", ["gather", "scatter", "scatter_add"])
@given(shapes, st.integers(0, 3), st.integers(1, 9), st.booleans(), layouts, thread_counts)
@example([30, 700], 0, 60, False, "dense", 8)
@example([3, 40, 300], 1, 50, True, "flipped", 8)
@example([90, 40], 1, 500, False, "reversed", 2)
def test_along_a_dimension(name, shape, place, count, is_expanded, layout, threads):
    ag.set_num_threads(threads)
    dim, own = place % len(shape), [max(size - 1, 1) for size in shape]
    own[dim] = count
    index = np.random.default_rng(0).integers(shape[dim], size=own)

    def function(x, index, values):
        index = index[..., :1].expand(own) if is_expanded else index
        if name == "gather":
            return x.gather(dim, index) * values
        return getattr(x, name)(dim, index, values)

    with never_declining(name.removesuffix("_add")):
        assert_matches_float64(function, [normal(0, *shape), index, normal(1, *own)], layout=layout)


@pytest.mark.parametrize("call", [ag.gather, lambda *args: ag.scatter(*args, 1.0)])
def test_gather_and_scatter_check_each_index(call):
    step = ag.compile(lambda x, index: (call(x, 0, index), x + 1)[1], fullgraph=True)
    step(ag.zeros(4, 2), ag.tensor([[0, 3]]))
    for outside in (-1, 4, 2**40):
        for run in (step, lambda x, index: call(x, 0, index[:, 1:].expand(1, 2))):
            with pytest.raises(IndexError, match=f"index {outside} "):
                run(ag.zeros(4, 2), ag.tensor([[0, outside]]))


def test_put_reads_overlapping_values_first():
    x = ag.arange(6.0)
    x[ag.tensor([1, 2, 3])] = x[:3]
    assert x.tolist() == [0, 0, 1, 2, 4, 5]


@pytest.mark.parametrize("outside", [-1, 4, 2**40])
def test_an_index_out_of_range_is_left_to_the_fallback(outside):
    x, index, fallback = np.zeros((4, 3), np.float32), np.array([0, outside]), mock.Mock()
    lookups.check_index(fallback, index, 4, False, "op")
    lookups.take(fallback, x, index, -2)
    lookups.put(fallback, x, index, np.ones((2, 3), np.float32), -2, True)
    assert fallback.call_count == 3 and not x.any()


def test_check_index_counts_from_the_end():
    index = np.array([[-4, 3], [-1, 0]]).T
    assert lookups.check_index(unreachable, index, 4, True, "op").tolist() == [[0, 3], [3, 0]]
    with pytest.raises(IndexError, match="index -5 "):
        ag.zeros(4)[ag.tensor([-5])]


@given(
    st.integers(0, 2**64 - 1), st.integers(0, 2**64 - 1), st.integers(4096, 70000), thread_counts
)
@example(2**64 - 1, 2**64 - 100, 5003, 2)  # The counter carries into its second word.
def test_uniform_draws_are_numpys(seed, counter, count, threads):
    ag.set_num_threads(threads)
    expected = np.random.Generator(np.random.Philox(key=seed, counter=counter))
    got = draws.random(unreachable, (count,), seed, counter, np.dtype(np.float32))
    assert_array_equal(got, expected.random(count, np.float32), strict=True)


def test_the_largest_in_each_bag_with_ties_nan_and_empty_bags():
    table = normal(0, 9, 19).round()
    table[2, ::3], table[3], table[4, ::2] = np.nan, -np.inf, np.nan
    index, offsets = np.array([3, 3, 0, 2, 4, 1, 5, 6, 7, 8, 0]), np.array([0, 2, 2, 6, 10])

    def largest(index, table, offsets):
        return F.embedding_bag(index, table, offsets, mode="max", padding_idx=0)

    with never_declining("winners_of_bags"):
        assert_matches_float64(largest, [index, table, offsets])


@given(st.integers(1, 70) | st.just(50_001), thread_counts)
def test_normal_draws_are_box_mullers_of_the_uniform_ones(count, threads):
    ag.set_num_threads(threads)
    u, v = ag.rand(count, 2, generator=ag.Generator().manual_seed(count)).double().numpy().T
    expected = np.sqrt(-2 * np.log(1 - u)) * np.exp(2j * np.pi * v)
    with never_declining("box_muller"):
        found = ag.randn(count, generator=ag.Generator().manual_seed(count))
    np.testing.assert_allclose(found.numpy(), expected.view(float)[:count], rtol=0, atol=4e-6)
