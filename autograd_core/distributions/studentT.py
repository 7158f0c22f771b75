"""Student's t distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import float_dtype, in_double, limits, rounded_like
from autograd_core.distributions._noise import normal_noise
from autograd_core.distributions._standard_gamma import log_standard_gamma
from autograd_core.distributions.distribution import Distribution
from autograd_core.distributions.utils import broadcast_all


class StudentT(Distribution):
    """Student's t distribution with `df` degrees of freedom, shifted and stretched."""

    arg_constraints = {
        "df": constraints.positive,
        "loc": constraints.real,
        "scale": constraints.positive,
    }
    support = constraints.real
    has_rsample = True
    _batched = ("df", "loc", "scale")

    def __init__(
        self,
        df: Tensor | float,
        loc: Tensor | float = 0.0,
        scale: Tensor | float = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        self.df, self.loc, self.scale = broadcast_all(df, loc, scale)
        super().__init__(self.df.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return ag.where(self.df > 1, self.loc, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        df = self.df
        finite = self.scale.square() * df / ag.where(df > 2, df - 2, 1)
        return ag.where(df > 1, ag.where(df > 2, finite, math.inf), math.nan)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape, half = self._extended_shape(sample_shape), self.df.double() / 2
        log_spread = 0.5 * (half.log() - log_standard_gamma(half, shape))
        # With few degrees of freedom a draw can exceed every float. This leaves room for the score.
        largest = math.log(limits(float_dtype(self.df)).max / 16)
        standard = normal_noise(half, shape) * log_spread.clamp_max(largest).exp()
        return self.loc + self.scale * standard.to(float_dtype(self.df))

    def log_prob(self, value: Tensor) -> Tensor:
        df, z = in_double(self.df, (self._validated(value) - self.loc) / self.scale)
        standard = -0.5 * (df + 1) * (z * z / df).log1p() - _log_normalizer(df)
        return rounded_like(standard, self.df, value) - self.scale.log()

    def entropy(self) -> Tensor:
        df = self.df.double()
        above = (df + 1) / 2
        standard = above * (above.digamma() - (df / 2).digamma()) + _log_normalizer(df)
        return rounded_like(standard, self.df) + self.scale.log()


def _log_normalizer(df: Tensor) -> Tensor:
    return 0.5 * (math.pi * df).log() + (df / 2).lgamma() - ((df + 1) / 2).lgamma()
