"""Divergences between two distributions of one family."""

from __future__ import annotations

import math
from typing import Any

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions._chances import Chances
from autograd_core.distributions._maths import (
    expected_logs,
    in_double,
    log_beta,
    rounded_like,
    softplus,
    sum_last,
    weighted,
)
from autograd_core.distributions.bernoulli import Bernoulli
from autograd_core.distributions.beta import Beta
from autograd_core.distributions.categorical import Categorical
from autograd_core.distributions.cauchy import Cauchy
from autograd_core.distributions.dirichlet import Dirichlet
from autograd_core.distributions.distribution import Distribution
from autograd_core.distributions.exp_family import ExponentialFamily
from autograd_core.distributions.exponential import Exponential
from autograd_core.distributions.gamma import Gamma
from autograd_core.distributions.geometric import Geometric
from autograd_core.distributions.half_normal import HalfNormal
from autograd_core.distributions.independent import Independent
from autograd_core.distributions.kl import kl_divergence, no_formula, register_kl
from autograd_core.distributions.laplace import Laplace
from autograd_core.distributions.multivariate_normal import MultivariateNormal
from autograd_core.distributions.normal import Normal
from autograd_core.distributions.one_hot_categorical import OneHotCategorical
from autograd_core.distributions.poisson import Poisson
from autograd_core.distributions.transformed_distribution import TransformedDistribution
from autograd_core.linalg import solve_triangular


@register_kl(Normal, Normal)
def _normals(p: Normal, q: Normal) -> Tensor:
    ratio, shift = p.scale / q.scale, (p.loc - q.loc) / q.scale
    return 0.5 * (ratio * ratio + shift * shift - 1) - ratio.log()


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normals(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    _check_same_event(p, q)
    ratio = solve_triangular(q._unbroadcasted_scale_tril, p._unbroadcasted_scale_tril, upper=False)
    spread = sum_last(ratio.square(), 2) + q._squared_distance(p.loc) - p.event_shape[0]
    return 0.5 * spread + q._log_volume() - p._log_volume()


@register_kl(Laplace, Laplace)
def _laplaces(p: Laplace, q: Laplace) -> Tensor:
    gap = (p.loc - q.loc).abs()
    return (gap + p.scale * (-gap / p.scale).exp()) / q.scale - 1 - (p.scale / q.scale).log()


@register_kl(Cauchy, Cauchy)
def _cauchys(p: Cauchy, q: Cauchy) -> Tensor:
    distance = (p.scale - q.scale).square() + (p.loc - q.loc).square()
    return (distance / (4 * p.scale * q.scale)).log1p()


@register_kl(Exponential, Exponential)
def _exponentials(p: Exponential, q: Exponential) -> Tensor:
    ratio = q.rate / p.rate
    return ratio - 1 - ratio.log()


@register_kl(Poisson, Poisson)
def _poissons(p: Poisson, q: Poisson) -> Tensor:
    return p.rate.xlogy(p.rate) - p.rate.xlogy(q.rate) + (q.rate - p.rate)


@register_kl(Gamma, Gamma)
def _gammas(p: Gamma, q: Gamma) -> Tensor:
    a, b, rate_p, rate_q = in_double(p.concentration, q.concentration, p.rate, q.rate)
    ratio = rate_q / rate_p
    shapes = (a - b) * a.digamma() + b.lgamma() - a.lgamma()
    return rounded_like(shapes + a * (ratio - 1) - b * ratio.log(), p.rate, q.rate)


@register_kl(Dirichlet, Dirichlet)
def _dirichlets(p: Dirichlet, q: Dirichlet) -> Tensor:
    _check_same_event(p, q)
    a, b = in_double(p.concentration, q.concentration)
    divergence = log_beta(b) - log_beta(a) + ((a - b) * expected_logs(a)).sum(-1)
    return rounded_like(divergence, p.concentration, q.concentration)


def _outcome(chance: Tensor, log_ratio: Tensor, q: Chances, rival: Tensor) -> Tensor:
    """Return one outcome's share. Logits made from probabilities are clamped, and hide a 0."""
    share = weighted(chance, log_ratio)
    return share if q._is_logits else ag.where((rival == 0) & (chance > 0), math.inf, share)


@register_kl(Categorical, Categorical)
def _categoricals(p: Categorical, q: Categorical) -> Tensor:
    if p._num_events != q._num_events:
        raise RuntimeError(
            f"kl_divergence: p has {p._num_events} classes and q {q._num_events}; they must agree."
        )
    return _outcome(p.probs, p.logits - q.logits, q, q._param).sum(-1)


@register_kl(Bernoulli, Bernoulli)
def _bernoullis(p: Bernoulli, q: Bernoulli) -> Tensor:
    ones = _outcome(p.probs, softplus(-q.logits) - softplus(-p.logits), q, q.probs)
    return ones + _outcome(p._failure, softplus(q.logits) - softplus(p.logits), q, q._failure)


@register_kl(Geometric, Geometric)
def _geometrics(p: Geometric, q: Geometric) -> Tensor:
    (success_p, failure_p), (success_q, failure_q) = p._logs, q._logs
    return success_p - success_q + weighted(p.mean, failure_p - failure_q)


@register_kl(Beta, Beta)
def _betas(p: Beta, q: Beta) -> Tensor:
    return _dirichlets(p._dirichlet, q._dirichlet)


@register_kl(HalfNormal, HalfNormal)
def _half_normals(p: HalfNormal, q: HalfNormal) -> Tensor:
    return _normals(p.base_dist, q.base_dist)


@register_kl(OneHotCategorical, OneHotCategorical)
def _one_hots(p: OneHotCategorical, q: OneHotCategorical) -> Tensor:
    return _categoricals(p._categorical, q._categorical)


@register_kl(Independent, Independent)
def _independents(p: Independent[Any], q: Independent[Any]) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise no_formula(type(p), type(q), " over different numbers of dimensions")
    return sum_last(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.event_shape != q.event_shape or p.transforms != q.transforms:
        raise no_formula(type(p), type(q), " with different transforms or event shapes")
    return kl_divergence(p.base_dist, q.base_dist)


@register_kl(ExponentialFamily, ExponentialFamily)
def _bregman(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise no_formula(type(p), type(q))
    return q._log_normalizer(*q._natural_params) - p._tangent_at(q._natural_params)


def _check_same_event(p: Distribution, q: Distribution) -> None:
    if p.event_shape != q.event_shape:
        raise ValueError(
            f"kl_divergence: the event shapes {tuple(p.event_shape)} and {tuple(q.event_shape)} "
            "must be the same."
        )
