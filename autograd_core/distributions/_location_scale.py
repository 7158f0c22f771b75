"""Families that shift and stretch one standard distribution on the real line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar

from autograd_core import Size, Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import float_dtype
from autograd_core.distributions._noise import uniform_noise
from autograd_core.distributions.distribution import Distribution
from autograd_core.distributions.utils import broadcast_all


class LocationScale(Distribution):
    """The distribution of `loc + scale * z`, for the standard z that a subclass describes."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    _batched = ("loc", "scale")

    _standard_entropy: ClassVar[float]
    _standard_stddev: ClassVar[float]
    _standard_log_prob: Callable[[Tensor], Tensor]
    _standard_cdf: Callable[[Tensor], Tensor]
    _standard_icdf: Callable[[Tensor], Tensor]

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc._array.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return self.scale * self._standard_stddev

    @property
    def variance(self) -> Tensor:
        return self.stddev.square()

    def _standard_sample(self, shape: Size) -> Tensor:
        return self._standard_icdf(uniform_noise(self.loc, shape))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self._standard_sample(self._extended_shape(sample_shape))
        return self.loc + self.scale * noise.to(float_dtype(self.loc))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._standard_log_prob(self._standardised(value)) - self.scale.log()

    def cdf(self, value: Tensor) -> Tensor:
        return self._standard_cdf(self._standardised(value))

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * self._standard_icdf(value)

    def entropy(self) -> Tensor:
        return self.scale.log() + self._standard_entropy

    def _standardised(self, value: Tensor) -> Tensor:
        return (self._validated(value) - self.loc) / self.scale
