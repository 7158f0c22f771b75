"""Distances between rows."""

import math

import numpy as np

import autograd_core as ag
from tests.ops.case import OpCase


def _two_sets_of_rows(s):
    *stack, rows, columns = s.shape(2)
    x, y = s.array((*stack, rows, columns)), s.array((s.size(), columns))
    return x, y, s.choice(2, 1, 1.5, 3, math.inf)


def _distances(x, y, p):
    gaps = np.abs(x[..., None, :] - y)
    return gaps.max(-1, initial=0) if p == math.inf else (gaps**p).sum(-1) ** (1 / p)


BATCHABLE = [OpCase(ag.cdist, _distances, _two_sets_of_rows, (ag.float64,))]
