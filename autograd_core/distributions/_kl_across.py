"""Divergences across families: q's log-density needs only a few expectations under p."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions._maths import EULER, LOG_ROOT_TWO_PI, expected_logs, log_beta
from autograd_core.distributions.bernoulli import Bernoulli
from autograd_core.distributions.beta import Beta
from autograd_core.distributions.distribution import Distribution
from autograd_core.distributions.exponential import Exponential
from autograd_core.distributions.gamma import Gamma
from autograd_core.distributions.gumbel import Gumbel
from autograd_core.distributions.kl import Formula, register_kl
from autograd_core.distributions.laplace import Laplace
from autograd_core.distributions.normal import Normal
from autograd_core.distributions.poisson import Poisson
from autograd_core.distributions.uniform import Uniform


def _register(kinds_p: Sequence[type], *kinds_q: type) -> Callable[[Formula], Formula]:
    def register(formula: Formula) -> Formula:
        for pair in itertools.product(kinds_p, kinds_q):
            register_kl(*pair)(formula)
        return formula

    return register


def _average_log(low: Tensor, high: Tensor) -> Tensor:
    """Return the mean of log(x) over an interval, as far as that is not negative."""
    start, stop = low.clamp_min(0), high.clamp_min(0)
    return (stop.xlogy(stop) - start.xlogy(start)) / (high - low) - 1


def _expected_log(p: Beta | Exponential | Uniform) -> Tensor:
    if isinstance(p, Beta):
        return expected_logs(p._dirichlet.concentration)[..., 0]
    if isinstance(p, Exponential):
        return -EULER - p.rate.log()
    return _average_log(p.low, p.high)


def _log_expected_decay(p: Distribution, scale: Tensor) -> Tensor:
    """Return the logarithm of the expectation of exp(-x / scale)."""
    if isinstance(p, Normal):
        return (0.5 * p.scale.square() / scale - p.loc) / scale
    if isinstance(p, Gumbel):
        return (1 + p.scale / scale).lgamma() - p.loc / scale
    if isinstance(p, Uniform):
        width = (p.high - p.low) / scale
        return (-(-width).expm1() / width).log() - p.low / scale
    assert isinstance(p, Gamma | Exponential)
    return -p.mean * p.rate * (p.rate * scale).reciprocal().log1p()


def _if_not_negative(p: Distribution, divergence: Tensor) -> Tensor:
    return ag.where(p.low < 0, math.inf, divergence) if isinstance(p, Uniform) else divergence


@_register([Beta, Exponential, Gamma, Gumbel, Laplace, Uniform], Normal)
def _to_normal(p: Distribution, q: Normal) -> Tensor:
    spread = (p.variance + (p.mean - q.loc).square()) / q.scale.square()
    return 0.5 * spread + q.scale.log() + LOG_ROOT_TWO_PI - p.entropy()


@_register([Beta, Gamma, Uniform], Exponential)
def _to_exponential(p: Distribution, q: Exponential) -> Tensor:
    return _if_not_negative(p, q.rate * p.mean - q.rate.log() - p.entropy())


@_register([Beta, Exponential, Uniform], Gamma)
def _to_gamma(p: Beta | Exponential | Uniform, q: Gamma) -> Tensor:
    a = q.concentration
    cross = a.lgamma() - a * q.rate.log() + q.rate * p.mean - (a - 1) * _expected_log(p)
    return _if_not_negative(p, cross - p.entropy())


@_register([Exponential, Gamma, Gumbel, Normal, Uniform], Gumbel)
def _to_gumbel(p: Distribution, q: Gumbel) -> Tensor:
    decay = (q.loc / q.scale + _log_expected_decay(p, q.scale)).exp()
    return (p.mean - q.loc) / q.scale + decay + q.scale.log() - p.entropy()


@_register([Beta, Uniform], Uniform)
def _to_uniform(p: Any, q: Uniform) -> Tensor:
    is_wider = (q.low > p.support.lower_bound) | (q.high < p.support.upper_bound)
    return ag.where(is_wider, math.inf, q.entropy() - p.entropy())


@register_kl(Uniform, Beta)
def _uniform_to_beta(p: Uniform, q: Beta) -> Tensor:
    ones = (q.concentration1 - 1) * _average_log(p.low, p.high)
    zeros = (q.concentration0 - 1) * _average_log(1 - p.high, 1 - p.low)
    divergence = log_beta(q._dirichlet.concentration) - ones - zeros - p.entropy()
    return ag.where((p.low < 0) | (p.high > 1), math.inf, divergence)


@register_kl(Normal, Laplace)
def _normal_to_laplace(p: Normal, q: Laplace) -> Tensor:
    z = (p.loc - q.loc) / (p.scale * math.sqrt(2))
    distance = p.scale * math.sqrt(2) * (z * z.erf() + (-z * z).exp() / math.sqrt(math.pi))
    return distance / q.scale + (2 * q.scale).log() - p.entropy()


@register_kl(Bernoulli, Poisson)
def _bernoulli_to_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - p.probs.xlogy(q.rate) - p.entropy()


@_register([Gumbel, Laplace, Normal], Beta, Exponential, Gamma, Uniform)
@_register([Exponential, Gamma], Beta, Uniform)
@register_kl(Poisson, Bernoulli)
def _beyond_support(p: Distribution, q: Distribution) -> Tensor:
    return p.mean.new_full(ag.broadcast_shapes(p.batch_shape, q.batch_shape), math.inf)
