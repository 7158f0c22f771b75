"""Distributions whose log-density is linear in their natural parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions._maths import sum_last
from autograd_core.distributions.distribution import Distribution


class ExponentialFamily(Distribution):
    """A subclass that states its natural parameters and log-normalizer gets entropy and KL."""

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        raise self._lacks("_natural_params")

    @property
    def _mean_carrier_measure(self) -> Tensor | float:
        raise self._lacks("_mean_carrier_measure")

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        raise self._lacks("_log_normalizer")

    def entropy(self) -> Tensor:
        return self._tangent_at([0] * len(self._natural_params)) - self._mean_carrier_measure

    def _tangent_at(self, point: Sequence[Tensor | float]) -> Tensor:
        """Extend the log-normalizer linearly from the natural parameters to others."""
        own = tuple(self._natural_params)
        total, pull_back = ag.func.vjp(self._log_normalizer, *own)
        for start, end, slope in zip(own, point, pull_back(ag.ones_like(total)), strict=True):
            total = total + sum_last((end - start) * slope, start.ndim - len(self._batch_shape))
        return cast(Tensor, total)
