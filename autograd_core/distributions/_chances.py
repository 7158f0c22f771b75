"""Distributions that take either probabilities or logits."""

from __future__ import annotations

from typing import Any, ClassVar

from autograd_core import Size, Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import float_dtype, softplus, weighted
from autograd_core.distributions.distribution import Distribution
from autograd_core.distributions.utils import (
    broadcast_all,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)


class Chances(Distribution):
    """Holds whichever of `probs` and `logits` was given, and makes the other on first use."""

    _is_binary: ClassVar[bool]
    _unbatched: ClassVar[tuple[str, ...]] = ("_is_logits",)

    def _keep(self, probs: Any, logits: Any) -> None:
        if (probs is None) == (logits is None):
            raise ValueError(f"{type(self).__name__}: pass either probs or logits, and not both.")
        self._is_logits = probs is None
        if self._is_logits:
            self.logits = self._prepared(logits)
        else:
            self.probs = self._prepared(probs)

    def _prepared(self, given: Tensor) -> Tensor:
        (chances,) = broadcast_all(given)
        return chances.to(float_dtype(chances))

    @lazy_property
    def logits(self) -> Tensor:
        """The log-odds of a trial, or the log-probabilities of the classes."""
        return probs_to_logits(self.probs, self._is_binary)

    @lazy_property
    def probs(self) -> Tensor:
        """The probability of a success, or of each class."""
        return logits_to_probs(self.logits, self._is_binary)

    @property
    def _param(self) -> Tensor:
        return self.logits if self._is_logits else self.probs

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and `logits`."""
        return self._param.shape


class Trials(Chances):
    """A distribution over the results of trials that succeed or fail."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    _is_binary = True
    _batched = ("probs", "logits")

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._keep(probs, logits)
        super().__init__(self._param.shape, validate_args=validate_args)

    @property
    def _failure(self) -> Tensor:
        return (-self.logits).sigmoid() if self._is_logits else 1 - self.probs

    def _log_chance(self, successes: Tensor, failures: Tensor) -> Tensor:
        """Return the log-probability of one sequence with so many of each."""
        logits = self.logits
        return -weighted(successes, softplus(-logits)) - weighted(failures, softplus(logits))
