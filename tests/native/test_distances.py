"""Distances between rows, against the composites in float64."""

import pytest

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.native.comparison import assert_matches_float64, never_declining, normal

pytestmark = [
    pytest.mark.parametrize("p", [1, 2]),
    pytest.mark.parametrize(
        ("rows", "width", "layout"), [(2, 1, "dense"), (7, 1100, "spaced"), (90, 19, "reversed")]
    ),
]


def test_cdist(p, rows, width, layout):
    ag.set_num_threads(3)
    x, y = normal(0, 2, rows, width), normal(1, rows + 3, width)
    x[1, 0] = y[2]

    def distances(x, y):
        return ag.cdist(x, y, p, "donot_use_mm_for_euclid_dist")

    with never_declining("cdist"):
        for tracked in ([0, 1], [1]):
            assert_matches_float64(distances, [x, y], layout=layout, tracked=tracked)


def test_pdist(p, rows, width, layout):
    ag.set_num_threads(3)
    x = normal(0, rows + 1, width)
    x[0] = x[2]
    with never_declining("pdist"):
        assert_matches_float64(lambda x: F.pdist(x, p), [x], layout=layout)
