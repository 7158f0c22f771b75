"""The beta distribution."""

from __future__ import annotations

from collections.abc import Sequence

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import rounded_like
from autograd_core.distributions.dirichlet import Dirichlet
from autograd_core.distributions.exp_family import ExponentialFamily
from autograd_core.distributions.utils import broadcast_all


class Beta(ExponentialFamily):
    """The distribution of the first part of a Dirichlet variable with two."""

    arg_constraints = {
        "concentration1": constraints.positive,
        "concentration0": constraints.positive,
    }
    support = constraints.unit_interval
    has_rsample = True
    _batched = ("_dirichlet",)

    def __init__(
        self,
        concentration1: Tensor | float,
        concentration0: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        pairs = ag.stack(broadcast_all(concentration1, concentration0), -1)
        self._dirichlet = Dirichlet(pairs, validate_args=False)
        super().__init__(pairs.shape[:-1], validate_args=validate_args)

    @property
    def concentration1(self) -> Tensor:
        """The weight towards 1, often called alpha."""
        return self._dirichlet.concentration[..., 0]

    @property
    def concentration0(self) -> Tensor:
        """The weight towards 0, often called beta."""
        return self._dirichlet.concentration[..., 1]

    @property
    def mean(self) -> Tensor:
        return self._dirichlet.mean[..., 0]

    @property
    def mode(self) -> Tensor:
        return self._dirichlet.mode[..., 0]

    @property
    def variance(self) -> Tensor:
        return self._dirichlet.mean.prod(-1) / (self._dirichlet.concentration.sum(-1) + 1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._dirichlet.rsample(sample_shape)[..., 0]

    def log_prob(self, value: Tensor) -> Tensor:
        x = self._validated(value).double()
        density = self._dirichlet.log_prob(ag.stack([x, 1 - x], -1))
        return rounded_like(density, self.concentration1, value)

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()
