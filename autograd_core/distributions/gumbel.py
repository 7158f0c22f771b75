"""The Gumbel distribution."""

from __future__ import annotations

import math

from autograd_core import Tensor
from autograd_core.distributions._location_scale import LocationScale
from autograd_core.distributions._maths import EULER


class Gumbel(LocationScale):
    """The distribution of maxima, whose cdf is `exp(-exp((loc - x) / scale))`."""

    _standard_entropy = 1 + EULER
    _standard_stddev = math.pi / math.sqrt(6)
    _standard_log_prob = staticmethod(lambda z: -z - (-z).exp())
    _standard_cdf = staticmethod(lambda z: (-(-z).exp()).exp())
    _standard_icdf = staticmethod(lambda chance: -(-chance.log()).log())

    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale * EULER
