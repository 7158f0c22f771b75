"""The normal distribution."""

from __future__ import annotations

from collections.abc import Sequence

import autograd_core as ag
from autograd_core import Size, Tensor
from autograd_core.distributions._location_scale import LocationScale
from autograd_core.distributions._maths import LOG_ROOT_TWO_PI
from autograd_core.distributions._noise import normal_noise
from autograd_core.distributions.exp_family import ExponentialFamily
from autograd_core.ops.gaussian import ndtr, ndtri


class Normal(LocationScale, ExponentialFamily):
    """The normal distribution with mean `loc` and standard deviation `scale`."""

    _standard_entropy = 0.5 + LOG_ROOT_TWO_PI
    _standard_log_prob = staticmethod(lambda z: z * z * -0.5 - LOG_ROOT_TWO_PI)
    _standard_cdf = staticmethod(ndtr)
    _standard_icdf = staticmethod(ndtri)

    @property
    def stddev(self) -> Tensor:
        return self.scale

    def _standard_sample(self, shape: Size) -> Tensor:
        return normal_noise(self.loc, shape)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        # A subclass that squashes both kinds of draw must not squash this one twice.
        with ag.no_grad():
            return Normal.rsample(self, sample_shape).detach()
