"""Mixtures of distributions of one kind."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Self

import autograd_core as ag
from autograd_core import Size, Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions.categorical import Categorical
from autograd_core.distributions.constraints import Constraint
from autograd_core.distributions.distribution import Distribution


class MixtureSameFamily(Distribution):
    """A draw from the component, along the last batch dimension, that a Categorical picks."""

    arg_constraints: Mapping[str, Constraint] = {}
    _batched = ("_mixture_distribution", "_component_distribution")

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        mixture, components = mixture_distribution, component_distribution
        if not (isinstance(mixture, Categorical) and isinstance(components, Distribution)):
            raise ValueError(
                f"MixtureSameFamily: got a {type(mixture).__name__} and a "
                f"{type(components).__name__}; pass a Categorical and a Distribution."
            )
        weights, parts = mixture.param_shape, components.batch_shape
        sizes = zip(weights[::-1], parts[::-1], strict=False)
        if weights[-1:] != parts[-1:] or any(a != b and 1 not in (a, b) for a, b in sizes):
            raise ValueError(
                f"MixtureSameFamily: weights of shape {tuple(weights)} and components with the "
                f"batch_shape {tuple(parts)} must broadcast, and have the same last size."
            )
        self._mixture_distribution, self._component_distribution = mixture, components
        batch_shape = ag.broadcast_shapes(weights, parts)[:-1]
        super().__init__(batch_shape, components.event_shape, validate_args)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        new = self._blank(Size(batch_shape), _instance)
        new._mixture_distribution, new._component_distribution = self._parts_over(new._batch_shape)
        return new

    def _parts_over(self, batch_shape: Size) -> tuple[Categorical, Distribution]:
        mixture, components = self._mixture_distribution, self._component_distribution
        if mixture.batch_shape != batch_shape:
            mixture = mixture.expand(batch_shape)
        if components.batch_shape[:-1] != batch_shape:
            components = components.expand(batch_shape + components.batch_shape[-1:])
        return mixture, components

    @property
    def mixture_distribution(self) -> Categorical:
        """The distribution of the choice of a component."""
        return self._mixture_distribution

    @property
    def component_distribution(self) -> Distribution:
        """The components, along the last batch dimension."""
        return self._component_distribution

    @constraints.dependent_property
    def support(self) -> Constraint:
        return constraints.MixtureSameFamilyConstraint(self._component_distribution.support)

    @property
    def _component_dim(self) -> int:
        return -1 - len(self._event_shape)

    def _over_event(self, x: Tensor) -> Tensor:
        return x.reshape((*x.shape, *[1] * len(self._event_shape)))

    def _average(self, values: Tensor) -> Tensor:
        weights = self._over_event(self._mixture_distribution.probs)
        return (weights * values).sum(self._component_dim)

    @property
    def mean(self) -> Tensor:
        return self._average(self._component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        components = self._component_distribution
        offsets = components.mean - self.mean.unsqueeze(self._component_dim)
        return self._average(components.variance + offsets.square())

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        mixture, components = self._parts_over(self._batch_shape)
        choice = self._over_event(mixture.sample(sample_shape))
        index = choice.expand(self._extended_shape(sample_shape)).unsqueeze(self._component_dim)
        chosen = components.sample(sample_shape).gather(self._component_dim, index)
        return chosen.squeeze(self._component_dim)

    def log_prob(self, x: Tensor) -> Tensor:
        each = self._component_distribution.log_prob(
            self._validated(x).unsqueeze(self._component_dim)
        )
        return (each + self._mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, x: Tensor) -> Tensor:
        each = self._component_distribution.cdf(x.unsqueeze(self._component_dim))
        return (each * self._mixture_distribution.probs).sum(-1)

    def __repr__(self) -> str:
        return (
            f"MixtureSameFamily(\n  {self.mixture_distribution},\n  {self.component_distribution})"
        )
