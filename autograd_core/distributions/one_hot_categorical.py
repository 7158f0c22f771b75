"""The categorical distribution over one-hot vectors."""

from __future__ import annotations

from collections.abc import Sequence

import autograd_core as ag
from autograd_core import Size, Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions.categorical import Categorical
from autograd_core.distributions.distribution import Distribution


class OneHotCategorical(Distribution):
    """A vector of zeros with a 1 at an index drawn from `Categorical(probs, logits)`."""

    arg_constraints = Categorical.arg_constraints
    support = constraints.one_hot
    has_enumerate_support = True
    _batched = ("_categorical",)

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._categorical = Categorical(probs, logits, validate_args)
        super().__init__(self.param_shape[:-1], self.param_shape[-1:], validate_args)

    def _validate_parameters(self) -> None:
        """The categorical distribution has checked them."""

    @property
    def probs(self) -> Tensor:
        """The probability of each class."""
        return self._categorical.probs

    @property
    def logits(self) -> Tensor:
        """The log-probability of each class."""
        return self._categorical.logits

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and `logits`."""
        return self._categorical.param_shape

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return self._one_hot(self._categorical.mode)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._one_hot(self._categorical.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return self._categorical.log_prob((self._validated(value) * 1).argmax(-1))

    def entropy(self) -> Tensor:
        return self._categorical.entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._enumerated(self._one_hot(self._classes()), expand)

    def _classes(self) -> Tensor:
        return ag.arange(self._event_shape[0], device=self._categorical._param.device)

    def _one_hot(self, index: Tensor) -> Tensor:
        return (index.unsqueeze(-1) == self._classes()).to(self._categorical._param.dtype)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """One-hot draws that have the gradient of `probs`."""

    has_rsample = True

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())
