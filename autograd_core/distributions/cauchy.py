"""The Cauchy distribution."""

from __future__ import annotations

import math

from autograd_core import Tensor
from autograd_core.distributions._location_scale import LocationScale


class Cauchy(LocationScale):
    """The Cauchy distribution with median `loc` and half width `scale`."""

    _standard_entropy = math.log(4 * math.pi)
    _standard_log_prob = staticmethod(lambda z: -(z * z).log1p() - math.log(math.pi))
    _standard_cdf = staticmethod(lambda z: z.atan() / math.pi + 0.5)
    _standard_icdf = staticmethod(lambda chance: (math.pi * (chance - 0.5)).tan())

    @property
    def mean(self) -> Tensor:
        return self.loc.new_full(self._batch_shape, math.nan)

    @property
    def stddev(self) -> Tensor:
        return self.loc.new_full(self._batch_shape, math.inf)
