"""The continuous uniform distribution."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import float_dtype
from autograd_core.distributions.constraints import Constraint
from autograd_core.distributions.distribution import Distribution
from autograd_core.distributions.utils import broadcast_all


class Uniform(Distribution):
    """The distribution with a constant density on [low, high)."""

    has_rsample = True
    _batched = ("low", "high")

    def __init__(
        self, low: Tensor | float, high: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(self.low.shape, validate_args=validate_args)

    @property
    def arg_constraints(self) -> Mapping[str, Constraint]:
        return {"low": constraints.less_than(self.high), "high": constraints.greater_than(self.low)}

    @constraints.dependent_property
    def support(self) -> Constraint:
        return constraints.interval(self.low, self.high)

    @property
    def _width(self) -> Tensor:
        return self.high - self.low

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) / 2

    @property
    def mode(self) -> Tensor:
        return self.high * math.nan

    @property
    def stddev(self) -> Tensor:
        return self._width / math.sqrt(12)

    @property
    def variance(self) -> Tensor:
        return self._width.square() / 12

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        fraction = ag.rand(shape, dtype=float_dtype(self.low), device=self.low.device)
        draws = self.low + fraction * self._width
        return ag.where(draws >= self.high, self.low, draws)  # Rounding can leave the support.

    def log_prob(self, value: Tensor) -> Tensor:
        is_inside = (self.low <= self._validated(value)) & (self.high > value)
        return ag.where(is_inside, -self._width.log(), -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        return ((self._validated(value) - self.low) / self._width).clamp(0, 1)

    def icdf(self, value: Tensor) -> Tensor:
        return self.low + value * self._width

    def entropy(self) -> Tensor:
        return self._width.log()
