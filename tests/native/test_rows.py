"""Norms, softmax and losses."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.native.comparison import (
    assert_close,
    assert_matches_float64,
    layouts,
    never_declining,
    normal,
    thread_counts,
)

# A few close values have an ill-conditioned norm, so narrower rows get a test of their own.
widths = st.one_of(st.integers(8, 40), st.integers(1000, 2100))
row_counts = st.one_of(st.integers(1, 5), st.integers(120, 300))
reductions = st.sampled_from(["mean", "sum", "none"])


@given(row_counts, widths, st.booleans(), st.booleans(), layouts, thread_counts)
def test_layer_norm(rows, width, weighted, biased, layout, threads):
    ag.set_num_threads(threads)
    weight, bias = normal(1, width) if weighted else None, normal(2, width) if biased else None
    with never_declining("layer_norm"):
        assert_matches_float64(
            lambda x, *rest: F.layer_norm(x, [width], *rest),
            [normal(0, rows, width) + 3, weight, bias],
            layout=layout,
        )


@given(
    st.integers(4, 70),
    st.integers(1, 40),
    st.lists(st.integers(1, 35), max_size=2),
    st.booleans(),
    layouts,
    thread_counts,
)
def test_batch_norm(images, channels, space, affine, layout, threads):
    ag.set_num_threads(threads)
    parameters = [normal(1, channels), normal(2, channels)] if affine else [None, None]
    with never_declining("batch_norm"):
        assert_matches_float64(
            lambda x, *rest: F.batch_norm(x, None, None, *rest, training=True),
            [normal(0, images, channels, *space) + 3, *parameters],
            layout=layout,
        )


@given(row_counts, widths, st.booleans(), layouts, thread_counts)
def test_rms_norm(rows, width, weighted, layout, threads):
    ag.set_num_threads(threads)
    with never_declining("rms_norm"):
        assert_matches_float64(
            lambda x, weight: F.rms_norm(x, [width], weight, 1e-5),
            [normal(0, rows, width) + 3, normal(1, width) if weighted else None],
            layout=layout,
        )


@given(
    st.integers(1, 5),
    st.integers(1, 5),
    st.integers(8, 20),
    st.lists(st.integers(1, 35), max_size=2),
    st.booleans(),
    layouts,
    thread_counts,
)
@example(1, 5, 8, [35, 35], True, "channels_last", 3)
@example(2, 19, 1, [9, 9], True, "channels_last", 1)
def test_group_norm(images, groups, size, space, affine, layout, threads):
    ag.set_num_threads(threads)
    channels = groups * size
    parameters = [normal(1, channels), normal(2, channels)] if affine else [None, None]
    with never_declining("group_norm"):
        assert_matches_float64(
            lambda x, *rest: F.group_norm(x, groups, *rest),
            [normal(0, images, channels, *space) + 3, *parameters],
            layout=layout,
        )


@given(st.lists(st.integers(1, 40), min_size=1, max_size=3), st.integers(0, 2), thread_counts)
@example([2, 300, 70], 1, 3)
def test_normalize(shape, place, threads):
    ag.set_num_threads(threads)
    with never_declining("normalize"):  # Some lengths are below this eps.
        assert_matches_float64(
            lambda x: F.normalize(x, dim=place % len(shape), eps=1.5), [normal(0, *shape)]
        )


@pytest.mark.parametrize("width", [1, 2, 3])
def test_narrow_rows(width):
    x = normal(0, 50, width) / 10 + np.arange(width, dtype=np.float32)
    assert_matches_float64(lambda x: F.layer_norm(x, [width]), [x])
    assert_matches_float64(lambda x: x.softmax(-1), [x])
    assert_matches_float64(F.cross_entropy, [x, np.zeros(50, np.int64)])


@pytest.mark.parametrize("tracked", [{0}, {1}, {2}, {1, 2}])
def test_norms_with_frozen_inputs(tracked):
    arrays = [normal(0, 9, 20), normal(1, 20), normal(2, 20)]
    for function in (
        lambda x, *rest: F.layer_norm(x, [20], *rest),
        lambda x, *rest: F.batch_norm(x, None, None, *rest, training=True),
        lambda x, *rest: F.group_norm(x, 2, *rest),
        lambda x, weight, bias: F.rms_norm(x, [20], weight) + bias,
    ):
        assert_matches_float64(function, arrays, tracked=tracked)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@given(rows=row_counts, width=widths, layout=layouts, threads=thread_counts)
def test_softmax(name, rows, width, layout, threads):
    ag.set_num_threads(threads)
    x = normal(0, rows, width) * 5
    x[:, 1] = -np.inf
    with never_declining(f"{name}_backward"):
        assert_matches_float64(lambda x: getattr(x, name)(-1), [x], layout=layout)


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_of_rows_that_are_not_finite(name):
    x = normal(0, 5, 19)
    x[0], x[1, 18], x[2, 0], x[3] = -np.inf, np.nan, np.inf, 3e38
    assert_matches_float64(lambda x: getattr(x, name)(-1), [x])


@given(row_counts, widths, reductions, st.sampled_from(["plain", "weight", "smooth"]), layouts)
def test_cross_entropy(rows, classes, reduction, variant, layout):
    labels = np.random.default_rng(0).integers(classes, size=rows)
    labels[1::3] = -100
    weight = np.abs(normal(1, classes)) if variant == "weight" else None
    options = {"reduction": reduction, "label_smoothing": 0.2 * (variant == "smooth")}
    with never_declining("cross_entropy"):
        assert_matches_float64(
            lambda *tensors: F.cross_entropy(*tensors, **options),
            [normal(0, rows, classes) * 5, labels, weight],
            layout=layout,
            tracked={0},
        )


@pytest.mark.parametrize("name", ["cross_entropy", "nll_loss"])
@given(st.lists(st.integers(1, 60), max_size=2), reductions, st.booleans(), layouts)
def test_labels_at_each_position(name, space, reduction, weighted, layout):
    labels = np.random.default_rng(0).integers(-1, 7, size=(3, *space))
    with never_declining(name):
        assert_matches_float64(
            lambda *tensors: getattr(F, name)(*tensors, ignore_index=-1, reduction=reduction),
            [normal(0, 3, 7, *space), labels, np.abs(normal(1, 7)) if weighted else None],
            layout=layout,
            tracked={0},
        )


@pytest.mark.parametrize("name", ["cross_entropy", "nll_loss"])
@pytest.mark.parametrize("label", [-1, 4, 2**40])
def test_label_out_of_range_is_never_read(name, label):
    with pytest.raises(IndexError, match=f"{name}: index {label} "):
        getattr(F, name)(ag.randn(2, 4), ag.tensor([0, label]))

    labels = ag.tensor([0, 1])
    loss = getattr(F, name)(ag.randn(2, 4, requires_grad=True), labels)
    labels.data[1] = label
    with pytest.raises(IndexError, match=f"index {label} "):
        loss.backward()


@pytest.mark.parametrize("name", ["mse_loss", "l1_loss", "binary_cross_entropy_with_logits"])
@given(row_counts, widths, st.sampled_from(["mean", "sum"]), layouts, thread_counts)
def test_summed_losses(name, rows, width, reduction, layout, threads):
    ag.set_num_threads(threads)
    with never_declining(name):
        assert_matches_float64(
            lambda *pair: getattr(F, name)(*pair, reduction=reduction),
            [normal(0, rows, width), normal(1, rows, width)],
            layout=layout,
        )


def test_kernels_take_the_layouts_that_a_plan_gives_them():
    def step(x, filters, table, index):
        images = F.conv2d(x, filters)  # Row-major when eager, and channels-last in a plan.
        rows = F.embedding(index, table, padding_idx=2)
        loss = (
            F.l1_loss(F.group_norm(images, 2), F.normalize(images))
            + F.binary_cross_entropy_with_logits(images, F.instance_norm(images))
            + (F.rms_norm(images, [5]) * rows).mean()
        )
        return loss, *ag.autograd.grad(loss, [filters, table])

    compiled = ag.compile(step, fullgraph=True)
    leaves = [
        ag.tensor(normal(0, *shape), requires_grad=True) for shape in [(16, 16, 3, 3), (9, 5)]
    ]
    for seed in range(2):
        args = ag.tensor(normal(seed, 2, 16, 7, 7)), *leaves, ag.arange(5) + seed
        for got, expected in zip(compiled(*args), step(*args), strict=True):
            assert_close(got, expected, 1e-5)
    with pytest.raises(IndexError, match="embedding: index 9 "):
        compiled(*args[:3], ag.arange(5) + 5)
