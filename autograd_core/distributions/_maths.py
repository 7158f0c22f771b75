"""Formulas that several distributions share."""

from __future__ import annotations

import functools
import math

import autograd_core as ag
from autograd_core import Tensor

EULER = 0.5772156649015329
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)

limits = functools.cache(ag.finfo)


def float_dtype(x: Tensor) -> ag.dtype:
    return x.dtype if x.dtype.is_floating_point else ag.get_default_dtype()


def sum_last(value: Tensor, dim: int) -> Tensor:
    """Sum over the last `dim` dimensions, which may be none."""
    return value.sum(tuple(range(-dim, 0))) if dim else value


def softplus(x: Tensor) -> Tensor:
    return x.logaddexp(x.new_zeros(()))


def weighted(weight: Tensor, logarithm: Tensor) -> Tensor:
    """Return the product, with 0 for a weight of 0 even if the logarithm is not finite."""
    return weight * ag.where((weight == 0) & ~logarithm.isfinite(), 0, logarithm)


def log_beta(concentration: Tensor) -> Tensor:
    """Return the logarithm of the multivariate beta function along the last dimension."""
    return concentration.lgamma().sum(-1) - concentration.sum(-1).lgamma()


def expected_logs(concentration: Tensor) -> Tensor:
    """Return the mean logarithm of each part of a Dirichlet variable."""
    return concentration.digamma() - concentration.sum(-1, keepdim=True).digamma()


def in_double(*tensors: Tensor) -> list[Tensor]:
    """For sums of log-gamma terms, which cancel to nothing in float32 once they are large."""
    return [each.double() for each in tensors]


def rounded_like(result: Tensor, parameter: Tensor, other: Tensor | None = None) -> Tensor:
    """Undo `in_double`: cast to the dtype that arithmetic on these tensors would have."""
    dtype = parameter.dtype if other is None else ag.result_type(parameter, other)
    return result.to(dtype if dtype.is_floating_point else ag.get_default_dtype())
