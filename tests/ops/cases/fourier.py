"""The three Fourier primitives."""

import numpy as np

import autograd_core as ag
from tests.ops.case import OpCase


def _signal(s):
    """The first dimension may be empty, but none that is transformed."""
    x = s.array((*s.shape(0, 1), s.size(), s.choice(4, 3, 2)))
    dims = s.choice((-1,), (-1, -2), (-2,))
    sizes = tuple(s.choice(4, 3, 1) for _ in dims)
    return x, sizes, dims, s.choice("backward", "ortho", "forward")


def _finite(s):
    """How a transform spreads an infinity depends on its algorithm."""
    x, *rest = _signal(s)
    return np.nan_to_num(x, posinf=2, neginf=-2), *rest


BATCHABLE = [
    OpCase(ag.fft.ifftn, np.fft.ifftn, _finite, (ag.complex128, ag.float32)),
    OpCase(ag.fft.rfftn, np.fft.rfftn, _finite, (ag.float64,)),
    OpCase(ag.fft.irfftn, np.fft.irfftn, _finite, (ag.complex128,)),
]
