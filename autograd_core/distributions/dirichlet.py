"""The Dirichlet distribution."""

from __future__ import annotations

from collections.abc import Sequence

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import (
    expected_logs,
    float_dtype,
    in_double,
    limits,
    log_beta,
    rounded_like,
)
from autograd_core.distributions._standard_gamma import log_standard_gamma
from autograd_core.distributions._validation import require_dimensions
from autograd_core.distributions.exp_family import ExponentialFamily


class Dirichlet(ExponentialFamily):
    """The distribution of independent gamma variables divided by their sum."""

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True
    _batched = ("concentration",)

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        require_dimensions("Dirichlet", "concentration", concentration, 1)
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, keepdim=True)

    @property
    def mode(self) -> Tensor:
        a = self.concentration
        # With every concentration below 1 each corner is a mode, and the first is given.
        has_corner = (a < 1).all(-1, keepdim=True) & (ag.arange(a.size(-1), device=a.device) == 0)
        excess = (a - 1).clamp_min(0) + has_corner
        return excess / excess.sum(-1, keepdim=True)

    @property
    def variance(self) -> Tensor:
        a, total = self.concentration, self.concentration.sum(-1, keepdim=True)
        return (a / total) * ((total - a) / total) / (total + 1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        logs = log_standard_gamma(self.concentration, self._extended_shape(sample_shape))
        dtype = float_dtype(self.concentration)
        # The density may be infinite at 0 and 1.
        return logs.softmax(-1).clamp(limits(dtype).tiny, 1 - limits(dtype).eps / 2).to(dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        a, x = in_double(self.concentration, self._validated(value))
        return rounded_like((a - 1).xlogy(x).sum(-1) - log_beta(a), self.concentration, value)

    def entropy(self) -> Tensor:
        a = self.concentration.double()
        return rounded_like(log_beta(a) - ((a - 1) * expected_logs(a)).sum(-1), self.concentration)
