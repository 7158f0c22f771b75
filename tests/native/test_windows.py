import contextlib
import functools
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core.backends.cpu.native import convolution
from autograd_core.nn import functional as F
from tests.native.comparison import (
    assert_close,
    assert_matches_float64,
    layouts,
    never_declining,
    normal,
    thread_counts,
)

more_examples = settings(max_examples=5 * settings.default.max_examples)
channel_counts = st.sampled_from([1, 3, 8, 16, 24, 32, 50, 80])


class Geometry(NamedTuple):
    lengths: tuple
    size: tuple
    stride: tuple
    padding: tuple
    dilation: tuple


@st.composite
def geometries(draw, pooling=False, dilated=True):
    rank = draw(st.integers(1, 3))
    axes = []
    for _ in range(rank):
        size, stride = draw(st.integers(1, 6 - rank)), draw(st.integers(1, 4))
        dilation = draw(st.sampled_from([1, 1, 2, 3, 6] if dilated else [1]))
        padding = draw(st.integers(0, size // 2 if pooling else 4))
        shortest = max((size - 1) * dilation + 1 - 2 * padding * (not pooling), 1)
        length = shortest + draw(st.integers(0, [1500, 45, 9][rank - 1]))
        axes.append((length, size, stride, padding, dilation))
    return Geometry(*zip(*axes, strict=True))


def operator(name, geometry):
    return getattr(F, f"{name}{len(geometry.size)}d")


@more_examples
@given(
    geometries(),
    st.integers(1, 5),
    st.integers(1, 3),
    st.sampled_from([1, 2, 3, 5, 16]),
    st.sampled_from([1, 2, 3, 7, 8, 16, 21, 64]),
    st.just({0, 1, 2}) | st.sets(st.integers(0, 2), min_size=1),
    layouts,
    thread_counts,
)
def test_convolution(geometry, images, groups, channels, filters, tracked, layout, threads):
    ag.set_num_threads(threads)
    arrays = [
        normal(0, images, groups * channels, *geometry.lengths),
        normal(1, groups * filters, channels, *geometry.size),
        normal(2, groups * filters),
    ]
    with never_declining("convolution"):
        assert_matches_float64(
            lambda *tensors: operator("conv", geometry)(*tensors, *geometry[2:], groups),
            arrays,
            layout=layout,
            tracked=tracked,
        )


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("x_shape", "weight_shape", "options"),
    [
        ((37, 40, 3, 3), (50, 40, 3, 3), {"padding": 1}),
        ((1, 130, 37, 41), (19, 130, 3, 3), {"padding": 1}),
        ((2, 3, 20, 700), (9, 3, 7, 7), {"stride": 2, "padding": 3}),
        ((3, 24, 17, 17), (24, 1, 5, 5), {"groups": 24, "padding": 2}),
        ((3, 200, 5, 5), (170, 200, 3, 3), {}),
        ((5, 64, 9, 9), (33, 64, 1, 1), {}),
        ((9, 6, 5, 5), (40, 6, 5, 5), {}),
        ((2, 20, 9, 9), (20, 20, 3, 3), {"stride": 10**6}),
        ((3, 1, 90, 150), (1, 1, 5, 5), {"padding": 2}),
        ((2, 44, 20, 21), (44, 4, 3, 3), {"padding": 1, "groups": 11}),
        ((1, 300, 6, 6), (290, 300, 3, 3), {"stride": 2, "padding": 1}),
        ((4, 150, 12, 12), (140, 150, 3, 3), {"padding": 1}),
        ((150, 1, 32, 32), (16, 1, 3, 3), {"padding": 1}),
        ((2, 4, 30, 30), (5, 4, 4, 2), {"padding": "same", "dilation": (1, 13)}),
    ],
)
def test_convolution_cut_into_many_boxes(x_shape, weight_shape, options, threads):
    ag.set_num_threads(threads)
    with never_declining("convolution"):
        arrays = [normal(0, *x_shape), normal(1, *weight_shape)]
        assert_matches_float64(functools.partial(F.conv2d, **options), arrays)


@pytest.mark.parametrize("value", [np.inf, np.nan])
@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(("filters", "groups"), [(2, 1), (20, 1), (18, 18)])
@pytest.mark.parametrize(("stride", "padding"), [(1, 0), (1, 1), (2, 1)])
def test_padding_does_not_spread_what_is_not_finite(stride, padding, filters, groups, place, value):
    arrays = [normal(0, 2, max(groups, 3), 6, 6), normal(1, filters, 3 if groups == 1 else 1, 3, 3)]
    arrays[place][1, -1, 1, 0] = value
    convolve = functools.partial(F.conv2d, stride=stride, padding=padding, groups=groups)
    with never_declining("convolution"):
        assert_matches_float64(convolve, arrays)


@contextlib.contextmanager
def by_winograd():
    def method(window, *_):
        return convolution._WINOGRAD[window.size]

    with mock.patch.object(convolution, "_method", side_effect=method) as chooser:
        yield
    assert chooser.called


@more_examples
@given(
    st.sampled_from([3, 3, 5]),
    st.tuples(st.integers(1, 5), st.integers(1, 2), st.integers(5, 18), st.integers(5, 30)),
    st.tuples(channel_counts, channel_counts),
    st.tuples(st.integers(0, 3), st.integers(0, 3)),
    layouts,
    thread_counts,
)
def test_winograd(size, sizes, counts, padding, layout, threads):
    ag.set_num_threads(threads)
    (images, groups, *lengths), (channels, filters) = sizes, counts

    arrays = [
        normal(0, images, groups * channels, *lengths),
        normal(1, groups * filters, channels, size, size),
        normal(2, groups * filters),
    ]
    convolve = functools.partial(F.conv2d, padding=padding, groups=groups)
    with by_winograd(), never_declining("convolution"):
        assert_matches_float64(convolve, arrays, layout=layout)


def _results(x, weight, grad):
    leaves = [ag.from_numpy(each).requires_grad_() for each in (x, weight)]
    out = F.conv2d(*leaves, padding=1)
    results = out, *ag.autograd.grad(out, leaves, ag.from_numpy(grad))
    return [each.numpy(force=True) for each in results]


@pytest.fixture
def deterministic():
    yield ag.use_deterministic_algorithms
    ag.use_deterministic_algorithms(False)


@pytest.mark.parametrize("value", [np.inf, np.nan])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_winograd_gives_way_to_direct_on_what_is_not_finite(place, value, deterministic):
    arrays = [normal(0, 3, 20, 9, 10), normal(1, 24, 20, 3, 3), normal(2, 3, 24, 9, 10)]
    arrays[place][2, 17, 0, 2] = value
    with by_winograd():
        results = _results(*arrays)
    deterministic(True)
    unaffected = (1, 2, 0)[place]
    for number, (got, expected) in enumerate(zip(results, _results(*arrays), strict=True)):
        assert np.isfinite(got).all() == (number == unaffected)
        np.testing.assert_allclose(got, expected, rtol=0, atol=2e-4 * (number == unaffected))


def test_deterministic_mode_keeps_a_huge_value_from_its_neighbours(deterministic):
    x, weight = normal(0, 8, 32, 16, 16), normal(1, 32, 32, 3, 3)
    spiked = x.copy()
    spiked[0, 0, 4, 4] = 1e12

    def beside(values):
        return F.conv2d(ag.from_numpy(values), ag.from_numpy(weight), padding=1)[0, :, 6:, 6:]

    assert not ag.are_deterministic_algorithms_enabled()
    assert not ag.equal(beside(x), beside(spiked))
    deterministic(True, warn_only=True)
    assert ag.are_deterministic_algorithms_enabled()
    assert ag.is_deterministic_algorithms_warn_only_enabled()
    assert ag.equal(beside(x), beside(spiked))
    with pytest.raises(TypeError, match="mode=1"):
        deterministic(1)


@more_examples
@given(
    geometries(), st.integers(1, 3), st.sampled_from([2, 16, 19, 48, 150]), layouts, thread_counts
)
def test_depthwise(geometry, images, channels, layout, threads):
    ag.set_num_threads(threads)
    arrays = [
        normal(0, images, channels, *geometry.lengths),
        normal(1, channels, 1, *geometry.size),
        normal(2, channels),
    ]
    with never_declining("convolution"):
        assert_matches_float64(
            lambda *tensors: operator("conv", geometry)(*tensors, *geometry[2:], channels),
            arrays,
            layout=layout,
        )


@more_examples
@given(geometries(pooling=True), channel_counts, st.booleans(), layouts, thread_counts)
def test_max_pool(geometry, planes, ceil_mode, layout, threads):
    ag.set_num_threads(threads)
    with_ties = np.round(normal(0, 2, planes, *geometry.lengths))
    with never_declining("max_pool"):
        assert_matches_float64(
            lambda x: operator("max_pool", geometry)(x, *geometry[1:], ceil_mode),
            [with_ties],
            layout=layout,
        )


@pytest.mark.parametrize("layout", ["dense", "channels_last"])
@pytest.mark.parametrize(("padding", "dilation"), [(0, 1), (1, 1), (1, 3)])
def test_max_pool_of_nan_and_minus_infinity(padding, dilation, layout):
    x = normal(0, 1, 3, 7, 7)
    x[0, 0], x[0, 1, 2, 3:5], x[0, 2, :3] = -np.inf, np.nan, np.inf
    with never_declining("max_pool"):
        assert_matches_float64(
            lambda x: F.max_pool2d(x, 3, 2, padding, dilation, ceil_mode=True), [x], layout=layout
        )


@pytest.mark.parametrize("layout", ["dense", "channels_last"])
@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
@pytest.mark.parametrize("size", [16, 17, 40])
def test_pooling_over_large_windows(size, name, layout):
    pool = functools.partial(getattr(F, f"{name}2d"), kernel_size=size, stride=9, padding=2)
    with never_declining(name):
        assert_matches_float64(pool, [normal(0, 2, 35, 50, 61)], layout=layout)


@more_examples
@given(
    geometries(pooling=True, dilated=False),
    channel_counts,
    st.tuples(st.booleans(), st.booleans(), st.sampled_from([None, None, 3])),
    layouts,
    thread_counts,
)
def test_avg_pool(geometry, planes, options, layout, threads):
    ag.set_num_threads(threads)
    with never_declining("avg_pool"):
        assert_matches_float64(
            lambda x: operator("avg_pool", geometry)(x, *geometry[1:4], *options),
            [normal(0, 2, planes, *geometry.lengths)],
            layout=layout,
        )


@pytest.mark.parametrize(
    ("filters", "size", "stride", "groups"),
    [(24, 3, 1, 1), (32, 5, 1, 1), (24, 3, 2, 1), (32, 3, 2, 32), (16, 3, 1, 4)],
)
@pytest.mark.parametrize("pool", [F.max_pool2d, F.avg_pool2d])
def test_a_plan_replays_on_values_that_are_not_finite(pool, filters, size, stride, groups):
    weight = ag.from_numpy(normal(1, filters, 32 // groups, size, size)).requires_grad_()
    bias = ag.from_numpy(normal(2, filters)).requires_grad_()

    def results(x):
        out = pool(F.conv2d(x, weight, bias, stride, 1, 1, groups), 3, 2, 1)
        return out.detach(), *ag.autograd.grad(out.sum(), [x, weight, bias])

    compiled = ag.compile(results, fullgraph=True)
    for value in (0.0, 1.0, np.inf, np.nan):
        values = normal(0, 4, 32, 14, 15)
        values[1, 2, 3, 4] = value
        x = ag.from_numpy(values).requires_grad_()
        for got, expected in zip(compiled(x), results(x), strict=True):
            assert_close(got, expected, 1e-5)
    assert compiled.stats.recordings == 1
