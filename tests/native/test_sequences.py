"""Recurrent layers and attention."""

import contextlib
import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core.nn import functional as F
from autograd_core.nn.functional._recurrent import RECURRENCES, LayerWeights
from tests.native.comparison import (
    assert_close,
    assert_matches_float64,
    layouts,
    never_declining,
    normal,
    thread_counts,
)


def layer_arrays(mode, steps, batch, features, units):
    cell = RECURRENCES[mode].cell
    rows = cell.gates * units
    states = [normal(1, batch, units), normal(2, batch, units) if cell.has_cell_state else None]
    weights = [normal(3, rows, size) / np.float32(size**0.5) for size in (features, units)]
    return [normal(0, steps, batch, features), *states, *weights, normal(4, rows), normal(5, rows)]


def run_layer(mode, x, hidden, cell, *weights, reverse=False):
    output, final = RECURRENCES[mode].over_steps(x, [hidden, cell], LayerWeights(*weights), reverse)
    return ag.cat([output, ag.stack(final)])


lstm_arrays, run_lstm = partial(layer_arrays, "LSTM"), partial(run_layer, "LSTM")


@given(
    mode=st.sampled_from(list(RECURRENCES)),
    sizes=st.tuples(
        st.integers(1, 24),
        st.one_of(st.integers(1, 15), st.integers(16, 70)),
        st.integers(1, 140),
        st.one_of(st.integers(1, 40), st.integers(100, 150)),
    ),
    biased=st.booleans(),
    reverse=st.booleans(),
    layout=layouts,
    threads=thread_counts,
)
@example("LSTM", (300, 1, 3, 20), True, True, "dense", 2)  # Several chunks each way.
@example("LSTM", (30, 13, 20, 33), True, False, "dense", 3)  # Few examples, shared among threads.
@example("LSTM", (3, 270, 270, 40), True, True, "dense", 8)  # Sums that are split.
@example("LSTM", (9, 50, 500, 33), True, False, "dense", 8)  # Threads share examples and units.
@example("GRU", (9, 50, 700, 33), True, True, "dense", 8)
def test_recurrent_layer(mode, sizes, biased, reverse, layout, threads):
    ag.set_num_threads(threads)
    arrays = layer_arrays(mode, *sizes)[: None if biased else -2]
    for tracked in (None, set()):
        with never_declining(mode.lower()):
            assert_matches_float64(
                partial(run_layer, mode, reverse=reverse), arrays, layout=layout, tracked=tracked
            )


@pytest.mark.parametrize("mode", ["LSTM", "GRU"])
@pytest.mark.parametrize("place", range(7))
def test_recurrent_layer_with_one_tracked_input(mode, place):
    arrays = layer_arrays(mode, 20, 17, 5, 19)
    with never_declining(mode.lower()):
        assert_matches_float64(partial(run_layer, mode), arrays, tracked={place})


@pytest.mark.parametrize("mode", RECURRENCES)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30])
def test_recurrent_layer_keeps_an_extreme_input_to_its_own_example(mode, value):
    arrays = layer_arrays(mode, 4, 3, 5, 19)
    arrays[0][2, 1, 0] = value
    assert_matches_float64(partial(run_layer, mode), arrays)


def test_lstm_output_can_be_overwritten_and_the_graph_run_twice():
    layer, x = ag.nn.LSTM(5, 19), ag.randn(4, 3, 5, requires_grad=True)
    (expected,) = ag.autograd.grad((layer(x)[0] * 2).sum(), x)
    loss = layer(x)[0].mul_(2).sum()
    for _ in range(2):
        assert_close(ag.autograd.grad(loss, x, retain_graph=True)[0], expected, 0)


def test_lstm_has_a_second_derivative():
    def slope(*tensors):
        return ag.autograd.grad(run_lstm(*tensors).square().sum(), tensors[0], create_graph=True)[0]

    assert_matches_float64(slope, lstm_arrays(3, 2, 4, 5))


def test_lstm_refuses_a_replaced_parameter_of_another_shape():
    layer = ag.nn.LSTM(5, 19)
    layer.weight_hh_l0 = ag.nn.Parameter(ag.zeros(76, 3))
    with pytest.raises(RuntimeError, match="shape"):
        layer(ag.randn(4, 3, 5))


lengths = st.one_of(st.integers(1, 20), st.integers(60, 300))
head_sizes = st.one_of(st.integers(1, 34), st.integers(60, 70))
batches = st.sampled_from(
    [((), ()), ((3,), (3,)), ((2, 4), (2, 4)), ((2, 3), (1, 3)), ((1,), (2, 1)), ((1, 2, 2), ())]
)


def attention_mask(kind, batch, queries, keys):
    """Return a mask. The full ones hide everything from the first query."""
    if kind is None:
        return None
    if kind == "padding":
        return np.arange(keys) < keys * 0.7
    allowed = normal(4, *batch[-1:], queries, keys) > -0.5
    allowed[..., 0, :] = False
    return allowed if kind == "bool" else np.where(allowed, normal(5, queries, keys), -np.inf)


@given(
    batches,
    st.tuples(lengths, lengths, head_sizes, head_sizes),
    st.sampled_from([None, None, "bool", "float", "padding"]),
    st.booleans(),
    layouts,
    thread_counts,
)
@example(((), ()), (300, 290, 25, 50), None, True, "dense", 8)  # Threads share a head.
@example(((3,), (3,)), (130, 300, 300, 7), None, True, "dense", 2)
@example(((2,), (2,)), (1, 300, 13, 150), "padding", False, "dense", 2)
@example(((2,), ()), (4, 9, 64, 64), "float", False, "dense", 1)
@example(((), ()), (3, 17, 8, 3), None, True, "dense", 1)
def test_attention(batches, sizes, mask, is_causal, layout, threads):
    ag.set_num_threads(threads)
    queries, keys, width, value_width = sizes
    arrays = [
        normal(0, *batches[0], queries, width),
        normal(1, *batches[1], keys, width),
        normal(2, *batches[1], keys, value_width),
        attention_mask(mask, batches[0], queries, keys),
    ]
    has_kernel = queries > 4 or keys < 128 or (layout == "dense" and min(sizes[2:]) > 1)
    with never_declining("attention") if has_kernel else contextlib.nullcontext():
        assert_matches_float64(
            lambda *tensors: F.scaled_dot_product_attention(*tensors, is_causal=is_causal),
            arrays,
            layout=layout,
            tracked={0, 1, 2},
        )


@pytest.mark.parametrize("tracked", [{0}, {1}, {2}, {3}])
def test_attention_with_one_tracked_input(tracked):
    ag.set_num_threads(2)
    arrays = [*(normal(seed, 150, 9) for seed in range(3)), normal(3, 150, 150)]
    assert_matches_float64(
        lambda *tensors: F.scaled_dot_product_attention(*tensors, scale=-0.7),
        arrays,
        tracked=tracked,
    )


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize(("queries", "row"), [(90, 0), (90, 70), (3, 0), (3, 2)])
@pytest.mark.parametrize("mask", ["causal", "bool", "float"])
def test_attention_spreads_what_is_not_finite_as_the_composite_does(
    mask, queries, row, place, value
):
    arrays = [normal(seed, 2, rows, 5) for seed, rows in enumerate([queries, 90, 90, queries])]
    arrays[place][1, row, 2] = value
    arrays.append(None if mask == "causal" else attention_mask(mask, (), queries, 90))

    def attend(query, key, value, grad_factor, mask):
        out = F.scaled_dot_product_attention(query, key, value, mask, is_causal=mask is None)
        return out * grad_factor

    with never_declining("attention"):
        assert_matches_float64(attend, arrays, tracked={0, 1, 2})


def test_attention_on_views_of_one_projection_needs_no_copy_to_merge_the_heads():
    def attend(x):
        parts = (part.view(3, 70, 2, 25).transpose(1, 2) for part in x.split(50, 2))
        out = F.scaled_dot_product_attention(*parts, is_causal=True)
        return out.transpose(1, 2).view(3, 70, 50).mul_(2)

    with never_declining("attention"):
        assert_matches_float64(attend, [normal(0, 3, 70, 150)])


def test_attention_takes_memory_in_proportion_to_the_length():
    x = ag.randn(3000, 4, requires_grad=True)
    F.scaled_dot_product_attention(x, x, x)  # Builds the kernels.
    tracemalloc.start()
    try:
        F.scaled_dot_product_attention(x, x, x).sum().backward()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * len(x) ** 2 / 10


def test_gates_and_weights_are_accurate_at_every_size():
    """With a forget gate of 0 and the other gates at 1, the cell state is one of the functions."""
    sizes = np.geomspace(1e-30, 80, 5000)
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    exact, inputs = x.astype(np.float64), ag.from_numpy(x).view(1, -1, 1)
    for gate, expected in (0, 1 / (1 + np.exp(-exact))), (2, np.tanh(exact)):
        weight, bias = ag.zeros(4, 1), ag.tensor([100.0, -100.0, 100.0, 100.0])
        weight[gate], bias[gate] = 1, 0
        state = ag.ones(len(x), 1)
        cell = run_lstm(inputs, state, state, weight, ag.zeros(4, 1), bias)[-1]
        np.testing.assert_allclose(cell.numpy().ravel(), expected, rtol=4 * 2.0**-23)
    pair = ag.tensor([[0.0], [1.0]])
    shares = F.scaled_dot_product_attention(inputs[0], pair, pair).numpy().ravel()
    np.testing.assert_allclose(shares, 1 / (1 + np.exp(-exact)), rtol=4 * 2.0**-23)
