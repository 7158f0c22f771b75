"""The Bernoulli distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._chances import Trials
from autograd_core.distributions.exp_family import ExponentialFamily


class Bernoulli(Trials, ExponentialFamily):
    """1 with probability `probs`, or `sigmoid(logits)`, and otherwise 0."""

    support = constraints.boolean
    has_enumerate_support = True

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return (self.probs > 0.5).to(self.probs.dtype).masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs * self._failure

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.probs.detach().expand(self._extended_shape(sample_shape)).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        if not self._validated(value).dtype.is_floating_point:
            value = value.to(self.logits.dtype)
        return self._log_chance(value, 1 - value)

    def entropy(self) -> Tensor:
        return -self._log_chance(self.probs, self._failure)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        events = ag.arange(2, dtype=self._param.dtype, device=self._param.device)
        return self._enumerated(events, expand)
