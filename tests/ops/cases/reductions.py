"""Scans and searches."""

import numpy as np

import autograd_core as ag
from tests.ops import references as ref
from tests.ops import sampling as given
from tests.ops.case import OpCase, discrete

_REAL = (ag.float32, ag.float64)


@ref.along_dim
def _cummax(x, dim):
    values = np.maximum.accumulate(x, dim)
    places = np.indices(x.shape)[dim] * ((x == values) | np.isnan(x))
    return values, np.maximum.accumulate(places, dim)


def _searching(s):
    values = s.array()
    batch = values.shape[:-1] if s.flag() else ()
    return s.array((*batch, s.size() + 2)), values, s.flag()


def _searchsorted(rows, values, right):
    rows, out = np.sort(rows), np.zeros(values.shape, np.int64)
    for row in np.ndindex(rows.shape[:-1]):
        out[row] = rows[row].searchsorted(values[row], "right" if right else "left")
    return out


BATCHABLE = [
    OpCase(ag.cumprod, ref.along_dim(np.cumprod), given.along_dim, (*_REAL, ag.complex128)),
    OpCase(ag.logcumsumexp, ref.along_dim(np.logaddexp.accumulate), given.along_dim, _REAL),
    OpCase(ag.cummax, _cummax, given.along_dim, _REAL),
    discrete(
        lambda rows, values, right: ag.searchsorted(rows.sort().values, values, right=right),
        _searchsorted,
        _searching,
        _REAL,
        "searchsorted",
    ),
]
