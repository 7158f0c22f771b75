"""The geometric distribution."""

from __future__ import annotations

from collections.abc import Sequence

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._chances import Trials
from autograd_core.distributions._maths import softplus, weighted
from autograd_core.distributions._noise import uniform_noise


class Geometric(Trials):
    """The number of failures before the first success."""

    support = constraints.nonnegative_integer

    def _validate_parameters(self) -> None:
        super()._validate_parameters()
        if not self._is_logits:
            self._require(self.probs, constraints.positive, "parameter probs")

    @property
    def _logs(self) -> tuple[Tensor, Tensor]:
        """The log-probabilities of a success and of a failure, without clamping."""
        if self._is_logits:
            return -softplus(-self.logits), -softplus(self.logits)
        return self.probs.log(), (-self.probs).log1p()

    @property
    def mean(self) -> Tensor:
        return self._failure / self.probs

    @property
    def mode(self) -> Tensor:
        return ag.zeros_like(self.probs)

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        log_failure = self._logs[1].detach()
        chance = uniform_noise(log_failure, self._extended_shape(sample_shape))
        return (chance.log() / log_failure).floor().to(log_failure.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        if self._is_logits:
            log_success, log_failure = self._logs
            return log_success + weighted(self._validated(value), log_failure)
        is_certain = (self._validated(value) == 0) & (self.probs == 1)
        return self.probs.log() + value * (-ag.where(is_certain, 0, self.probs)).log1p()

    def entropy(self) -> Tensor:
        log_success, log_failure = self._logs
        return -log_success - weighted(self.mean, log_failure)
