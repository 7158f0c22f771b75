"""The Laplace distribution."""

from __future__ import annotations

import math

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions._location_scale import LocationScale


def _cdf(z: Tensor) -> Tensor:
    tail = 0.5 * ag.where(z < 0, z, -z).exp()  # With `abs` the slope at 0 would be 0.
    return ag.where(z < 0, tail, 1 - tail)


def _icdf(chance: Tensor) -> Tensor:
    is_lower = chance < 0.5
    depth = (2 * ag.where(is_lower, chance, 1 - chance)).log()
    return ag.where(is_lower, depth, -depth)


class Laplace(LocationScale):
    """The distribution with density `exp(-|x - loc| / scale) / (2 * scale)`."""

    _standard_entropy = 1 + math.log(2)
    _standard_stddev = math.sqrt(2)
    _standard_log_prob = staticmethod(lambda z: -z.abs() - math.log(2))
    _standard_cdf = staticmethod(_cdf)
    _standard_icdf = staticmethod(_icdf)
