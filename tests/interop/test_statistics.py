"""NumPy's reductions, statistics, sorts and calculus: what random cases do not reach."""

import numpy as np
import pytest

import autograd_core as ag
from tests.interop.drawing import lifted

NAN, INF = np.nan, np.inf


REFUSED_AS_BY_NUMPY = [
    (np.exceptions.AxisError, lambda x: np.sum(x, 2)),
    (ValueError, lambda x: np.sum(x, (0, 0))),
    (ValueError, lambda x: np.sum(x[0], where=x > 0)),
    (ValueError, lambda x: np.sum(x, initial=x[0])),
    (ValueError, lambda x: np.max(x[:0], 0)),
    (ValueError, lambda x: np.max(x, where=x > 0)),
    (ValueError, lambda x: np.argmin(x[:0])),
    (TypeError, lambda x: np.argmin(x, (0, 1))),
    (ValueError, lambda x: np.nanargmax(x * NAN, 0)),
    (TypeError, lambda x: np.ptp(x > 0)),
    (ValueError, np.cumulative_sum),
    (ValueError, lambda x: np.var(x, ddof=1, correction=1)),
    (TypeError, lambda x: np.average(x, weights=[1, 2, 3])),
    (ValueError, lambda x: np.average(x, 0, [1, 2, 3])),
    (ZeroDivisionError, lambda x: np.average(x, 0, [1, -1])),
    (ValueError, lambda x: np.cov(x[None])),
    (ValueError, lambda x: np.cov(x, ddof=0.5)),
    (ValueError, lambda x: np.cov(x, aweights=[1, -1, 1])),
    (ValueError, lambda x: np.quantile(x, 1.5)),
    (ValueError, lambda x: np.percentile(x, [50, NAN])),
    (ValueError, lambda x: np.quantile(x, 0.5, method="cubic")),
    (ValueError, lambda x: np.quantile(x, 0.5, weights=x)),
    (ValueError, lambda x: np.quantile(x, 0.5, weights=-x, method="inverted_cdf")),
    (TypeError, lambda x: np.quantile(x * 1j, 0.5)),
    (IndexError, lambda x: np.quantile(x[:0], 0.5)),
    (ValueError, lambda x: np.sort(x, kind="bubble")),
    (ValueError, lambda x: np.sort(x, order="name")),
    (ValueError, lambda x: np.partition(x, 3)),
    (TypeError, lambda x: np.partition(x, 1.0)),
    (ValueError, lambda x: np.lexsort((x, x[0]))),
    (ValueError, lambda x: np.searchsorted(x, 1)),
    (ValueError, lambda x: np.searchsorted(x[0], 1, "middle")),
    (ValueError, lambda x: np.digitize(x, [1, 3, 2])),
    (ValueError, lambda x: np.isin(x, x, kind="hash")),
    (TypeError, lambda x: np.bincount(x[0])),
    (ValueError, lambda x: np.bincount(-x[0].astype(int))),
    (ValueError, lambda x: np.histogram(x, 0)),
    (ValueError, lambda x: np.histogram(x, [2, 1])),
    (ValueError, lambda x: np.histogram(x * INF)),
    (ValueError, lambda x: np.histogram(x, range=(2, 1))),
    (ValueError, lambda x: np.histogram(x, weights=x[0])),
    (TypeError, lambda x: np.histogram(x, "auto", weights=x)),
    (ValueError, lambda x: np.histogramdd(x, [2, 2])),
    (ValueError, lambda x: np.diff(x, -1)),
    (TypeError, lambda x: np.ediff1d(x, to_end=1j)),
    (TypeError, lambda x: np.gradient(x, 1, 2, 3)),
    (ValueError, lambda x: np.gradient(x, edge_order=2)),
    (ValueError, lambda x: np.interp(x, [1, 2], [1])),
    (ValueError, lambda x: np.interp(x, [1, 2], [1, 2], period=0)),
    (TypeError, lambda x: np.interp(x * 1j, [1, 2], [1, 2])),
]


@pytest.mark.parametrize(("error", "function"), REFUSED_AS_BY_NUMPY)
def test_bad_arguments_raise_what_numpy_raises(error, function):
    values = np.arange(1.0, 7).reshape(2, 3)
    for x in (values, lifted(values)):
        with pytest.raises(error):
            function(x)


@pytest.mark.parametrize(
    ("message", "function"),
    [
        ("must not decrease", lambda x: np.interp(x, [2, 1], [1, 2])),
        ("use a float type", lambda x: np.var(x, dtype=int)),
        ("use a float type", lambda x: np.cov(x, dtype=int)),
        ("must be whole", lambda x: np.cov(x, fweights=[1, 1.5])),
        ("complex", lambda x: np.histogram(x * 1j)),
    ],
)
def test_calls_with_no_sound_answer_are_refused(message, function):
    with pytest.raises((TypeError, ValueError), match=message):
        function(lifted([1.0, 2.0]))


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (lambda x: np.nansum(np.nanstd(x, 1, ddof=1)), [[1, NAN], [NAN, NAN]], [[0, 0], [0, 0]]),
        (lambda x: np.nansum(np.nanmean(x, 1)), [[1, NAN], [NAN, NAN]], [[1, 0], [0, 0]]),
        (lambda x: np.var(x, where=x < 9), [1, 3, INF], [-1, 1, 0]),
        (np.nanmedian, [4, NAN, 1], [0.5, 0, 0.5]),
        (lambda x: np.nanquantile(x, 0.25), [4, NAN, 1], [0.25, 0, 0.75]),
        (np.max, [2, 1, 2], [0.5, 0, 0.5]),
        (np.std, [2, 2], [0, 0]),
        (lambda x: np.interp(x, [0, 1, 2], [0, 2, 5]).sum(), [0, 1, 2, INF], [2, 3, 3, 0]),
        (lambda fp: np.interp([-INF, 0.25], [0, 1], fp).sum(), [1, 2], [1.75, 0.25]),
    ],
)
def test_gradients_at_gaps_ties_and_knots(function, values, expected):
    np.testing.assert_array_equal(ag.func.grad(function)(np.array(values, float)), expected)


@pytest.mark.parametrize(
    "function", [np.sum, np.max, np.nanmax, np.var, np.median, lambda x: np.percentile(x, 30)]
)
def test_a_result_is_a_scalar_that_augmented_assignment_replaces(function):
    values = [1.0, 2.0, 4.0]
    result = kept = function(lifted(values))
    result += 1
    assert float(kept) == pytest.approx(function(values))


@pytest.mark.parametrize(
    ("function", "values", "expected"),
    [
        (np.mean, np.full(100, 1000, np.float16), 1000),
        (np.std, np.array([-300, 300], np.float16), 300),
        (np.nanstd, np.array([-300, NAN, 300], np.float16), 300),
        (lambda x: np.quantile(x, 0.5), np.array([-100, 100], np.int8), 0),
        (np.trapezoid, np.array([200, 200], np.uint8), 200),
    ],
)
def test_narrow_types_do_not_overflow_on_the_way(function, values, expected):
    assert float(function(lifted(values))) == expected


def test_isin_compares_signed_and_unsigned_integers_exactly():
    known = np.array([2**60, 2**64 - 1], np.uint64)
    assert np.isin(lifted([2**60, 2**60 + 1, -1]), known).tolist() == [True, False, False]
