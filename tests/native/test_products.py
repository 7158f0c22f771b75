import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core.backends.cpu.native import products
from autograd_core.nn import functional as F
from tests.native.comparison import (
    assert_matches_float64,
    laid_out,
    layouts,
    never_declining,
    normal,
    thread_counts,
)

more_examples = settings(max_examples=4 * settings.default.max_examples)
sizes = st.one_of(st.integers(0, 20), st.integers(1, 140), st.integers(250, 700))


@more_examples
@given(sizes, sizes, sizes, layouts, layouts, thread_counts)
@example(1, 6000, 7, "dense", "reversed", 2)
@example(700, 300, 1, "dense", "dense", 3)
@example(700, 300, 1, "reversed", "dense", 3)
@example(37, 2001, 50, "reversed", "dense", 3)  # Threads split the sums.
@example(390, 100, 530, "reversed", "dense", 3)  # As for a weight's gradient.
def test_matmul_kernel(rows, depth, columns, left_layout, right_layout, threads):
    ag.set_num_threads(threads)
    x, y = normal(0, rows, depth), normal(1, depth, columns)
    out = np.full((rows, columns), np.nan, np.float32)
    assert products._library.matmul(laid_out(x, left_layout), laid_out(y, right_layout), out)
    np.testing.assert_allclose(out, x.astype(float) @ y, rtol=0, atol=4e-6 * (depth + 1) ** 0.75)


@pytest.mark.parametrize("stacks", [((5,), (5,)), ((2, 1), (3,)), ((), (9,)), ((4, 3), (4, 1))])
@given(layout=layouts, threads=thread_counts)
def test_stacks_broadcast(stacks, layout, threads):
    ag.set_num_threads(threads)
    arrays = [normal(0, *stacks[0], 33, 40), normal(1, *stacks[1], 40, 70)]
    assert_matches_float64(ag.matmul, arrays, layout=layout)


@more_examples
@given(
    st.lists(st.integers(0, 12), max_size=2),
    sizes,
    sizes,
    st.booleans(),
    st.sets(st.integers(0, 2)),
    layouts,
    thread_counts,
)
def test_linear(leading, features, outputs, biased, tracked, layout, threads):
    ag.set_num_threads(threads)
    bias = normal(2, outputs) if biased else None
    arrays = [normal(0, *leading, features), normal(1, outputs, features), bias]
    with never_declining("linear"):
        assert_matches_float64(F.linear, arrays, layout=layout, tracked=tracked)


@pytest.mark.parametrize("outputs", [1, 2, 3, 5, 6, 9, 259])
@pytest.mark.parametrize("batch", [1, 2])
def test_few_rows_reach_every_output_of_uneven_streams(batch, outputs):
    arrays = [normal(0, batch, 37), normal(1, outputs, 37), normal(2, outputs)]
    with never_declining("linear"):
        assert_matches_float64(F.linear, arrays)


def test_infinity_stays_in_its_row_and_column():
    x, weight = normal(0, 20, 37), normal(1, 70, 37)
    x[3, 5], weight[69, 36] = np.inf, np.nan
    assert_matches_float64(F.linear, [x, weight, normal(2, 70)])


def test_long_reduction_is_accurate():
    x, weight = np.full((200_000, 3), 0.1, np.float32), normal(0, 5, 3)
    assert_matches_float64(lambda *args: F.linear(*args).sum(), [x, weight, normal(1, 5)])
