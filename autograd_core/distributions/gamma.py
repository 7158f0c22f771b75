"""The gamma distribution."""

from __future__ import annotations

from collections.abc import Sequence

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import float_dtype, in_double, limits, rounded_like
from autograd_core.distributions._standard_gamma import log_standard_gamma
from autograd_core.distributions.exp_family import ExponentialFamily
from autograd_core.distributions.utils import broadcast_all


class Gamma(ExponentialFamily):
    """The distribution with a density proportional to `x**(concentration - 1) * exp(-rate * x)`."""

    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    _batched = ("concentration", "rate")

    def __init__(
        self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.rate.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return ((self.concentration - 1) / self.rate).clamp_min(0)

    @property
    def variance(self) -> Tensor:
        return self.concentration / self.rate.square()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        standard = log_standard_gamma(self.concentration, self._extended_shape(sample_shape)).exp()
        dtype = ag.promote_types(float_dtype(self.concentration), self.rate.dtype)
        return (standard / self.rate.double()).clamp_min(limits(dtype).tiny).to(dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        if not isinstance(value, Tensor):
            value = self.rate.new_tensor(value)
        a, rate, x = in_double(self.concentration, self.rate, self._validated(value))
        density = a.xlogy(rate) + (a - 1).xlogy(x) - rate * x - a.lgamma()
        return rounded_like(density, self.rate, value)

    def cdf(self, value: Tensor) -> Tensor:
        return self.concentration.igamma(self.rate * self._validated(value))

    def entropy(self) -> Tensor:
        a, rate = in_double(self.concentration, self.rate)
        return rounded_like(a + a.lgamma() + (1 - a) * a.digamma() - rate.log(), self.rate)
