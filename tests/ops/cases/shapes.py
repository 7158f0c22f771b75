"""Scatter reductions and views of memory."""

import numpy as np

import autograd_core as ag
from tests.ops import sampling as given
from tests.ops.case import named


def _slices(s):
    return given.adding_slices(s)[:4]


def _reducing(name, ufunc, dtypes):
    def reference(x, dim, index, source):
        out = x.copy()
        with np.errstate(invalid="ignore"):
            ufunc.at(np.moveaxis(out, dim, 0), index, np.moveaxis(source, dim, 0))
        return out

    def function(x, dim, index, source):
        return x.index_reduce(dim, index, source, name)

    return named(f"index_reduce {name}", function, reference, _slices, dtypes)


def _overlapping_pairs(x):
    flat = x.flatten().clone(memory_format=ag.contiguous_format)
    return flat.as_strided((max(x.numel() - 1, 0), 2), (1, 1))


BATCHABLE = [
    _reducing("amax", np.maximum, (ag.float64, ag.int64)),
    _reducing("amin", np.minimum, (ag.float64,)),
    named(
        "as_strided",
        _overlapping_pairs,
        lambda x: np.stack([x.ravel()[:-1], x.ravel()[1:]], 1),
        dtypes=(ag.float64,),
    ),
]
