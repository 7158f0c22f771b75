"""The distribution of a function of a random variable."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Self

import autograd_core as ag
from autograd_core import Size, Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import sum_last
from autograd_core.distributions._transform import ComposeTransform, Transform, with_event_dim
from autograd_core.distributions.constraints import Constraint
from autograd_core.distributions.distribution import Distribution
from autograd_core.distributions.independent import Independent


class TransformedDistribution(Distribution):
    """The distribution of a draw from `base_distribution`, after each transform in turn."""

    arg_constraints: Mapping[str, Constraint] = {}
    _batched = ("base_dist",)
    _unbatched = ("transforms",)

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Transform],
        validate_args: bool | None = None,
    ) -> None:
        parts = transforms if isinstance(transforms, list) else [transforms]
        if not all(isinstance(part, Transform) for part in parts):
            raise ValueError(
                f"TransformedDistribution: got {transforms!r}; pass a Transform or a list of them."
            )
        self.transforms = parts
        chain, base = ComposeTransform(parts), base_distribution
        taken, given = chain.domain.event_dim, chain.codomain.event_dim
        base_shape, base_event_dim = base.batch_shape + base.event_shape, len(base.event_shape)
        if len(base_shape) < taken:
            raise ValueError(
                f"TransformedDistribution: the transforms take events of {taken} dimensions, but "
                f"the base distribution's draws have shape {tuple(base_shape)}."
            )
        shape = chain.forward_shape(base_shape)
        base = self._fitted(base, shape)
        self.base_dist = (
            Independent(base, taken - base_event_dim) if taken > base_event_dim else base
        )
        kept = len(shape) - given - max(base_event_dim - taken, 0)
        super().__init__(shape[:kept], shape[kept:], validate_args)

    def _fitted(self, base: Distribution, shape: Sequence[int]) -> Distribution:
        """Expand the base so that each element of a result of this shape has its own draw."""
        for transform in reversed(self.transforms):
            shape = transform.inverse_shape(shape)
        batch_shape = Size(shape[: len(shape) - len(base.event_shape)])
        return base if batch_shape == base.batch_shape else base.expand(batch_shape)

    def expand(self, batch_shape: Sequence[int], _instance: Self | None = None) -> Self:
        new = self._blank(Size(batch_shape), _instance)
        new.base_dist = self._fitted(self.base_dist, new._extended_shape())
        return new

    @property
    def has_rsample(self) -> bool:  # type: ignore[override]
        """Whether the base distribution has `rsample`."""
        return self.base_dist.has_rsample

    @constraints.dependent_property
    def support(self) -> Constraint:
        last = self.transforms[-1].codomain if self.transforms else self.base_dist.support
        return with_event_dim(last, len(self._event_shape))

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        with ag.no_grad():
            return ComposeTransform(self.transforms)(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        y, event_dim, stretches = self._validated(value), len(self._event_shape), []
        for transform in reversed(self.transforms):
            x = transform.inv(y)
            spare = event_dim - transform.codomain.event_dim
            stretches.append(sum_last(transform.log_abs_det_jacobian(x, y), spare))
            y, event_dim = x, spare + transform.domain.event_dim
        base = sum_last(self.base_dist.log_prob(y), event_dim - len(self.base_dist.event_shape))
        return functools.reduce(Tensor.sub, stretches, base)

    def cdf(self, value: Tensor) -> Tensor:
        x = ComposeTransform(self.transforms).inv(value)
        if self._validate_args:
            self.base_dist._validate_sample(x)
        return self._oriented(self.base_dist.cdf(x))

    def icdf(self, value: Tensor) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.icdf(self._oriented(value)))

    def _oriented(self, chance: Tensor) -> Tensor:
        """Take the other tail where the transforms reverse the order."""
        sign = ComposeTransform(self.transforms).sign
        if isinstance(sign, Tensor):
            return ag.where(sign < 0, 1 - chance, chance)
        return 1 - chance if sign < 0 else chance
