"""Gamma draws of rate 1 and their implicit gradient, with a fixed amount of work for each.

They are float64 logarithms, because at a small concentration most draws underflow.
"""

from __future__ import annotations

import math
import sys

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.backends.layout import Shape
from autograd_core.ops._elementwise import Defined
from autograd_core.ops._fused import Fused
from autograd_core.ops._primitive import apply
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.random import draw

_CANDIDATES = 8  # Each passes with a probability of over 0.95, so all fail with one of 3e-11.
_FRACTIONS = (_CANDIDATES, _CANDIDATES, _CANDIDATES, 1, 1, 1)  # The uniforms that a draw takes.
_TERMS = 24
_SERIES_END = 3.0
_NEARLY_NORMAL = 1e10  # The concentration from which the limit is nearer than the quadrature.
_LOG_LARGEST = math.log(2 * _NEARLY_NORMAL)
_DECAY = 30.0  # An integrand is cut off once it has fallen by exp(-_DECAY).
_NODES, _NODE_STEP, _LAST_NODE = 40, 0.14, 2.4


def log_standard_gamma(concentration: Tensor, shape: Shape) -> Tensor:
    """Return the logarithms of draws, differentiable as quantiles at fixed probabilities."""
    wide = concentration.double().expand(shape)
    fractions = draw(wide._backend, ag.float32, (*shape, sum(_FRACTIONS)), None)
    return apply(_gamma_draw, wide, _from_fractions(wide.detach(), fractions))


def _log_draws(a: Tensor, fractions: Tensor) -> Tensor:
    """Marsaglia and Tsang's method (2000), on all candidates at once."""
    radii, angles, chances, fine, *power = fractions.double().split(_FRACTIONS, -1)
    score = (-2 * _positive_fraction(radii, fine).log()).sqrt() * (math.pi * angles).cos()
    # The method needs a concentration of at least 1. A power of a uniform takes the 1 off again.
    centre = a.unsqueeze(-1) + 1 - 1 / 3
    step = score * (9 * centre).rsqrt()
    log_cube = 3 * step.log1p()  # NaN for a negative candidate, which then fails the comparison.
    log_chance = 0.5 * score * score + centre * (log_cube - step * (3 + step * (3 + step)))
    accepted = chances.log() < log_chance
    first = accepted.byte().argmax(-1, keepdim=True)
    log_x = centre.log() + gather_checked(ag.where(accepted, log_cube, 0), a.ndim, first)
    log_x = log_x.squeeze(-1) + _positive_fraction(*power).log().squeeze(-1) / a
    return ag.where(a > 0, log_x, math.nan)


def _positive_fraction(coarse: Tensor, fine: Tensor) -> Tensor:
    """Join two uniforms of 24 bits into one of 48, in (0, 1]."""
    return 1 - (coarse + fine * 2**-24)


def _log_quantile_slope(a: Tensor, log_x: Tensor) -> Tensor:
    """Return d log(x) / da at a fixed probability: -(dP/da) / (x * density)."""
    edge = math.log(_SERIES_END)
    is_small = log_x < edge
    series = _slope_by_series(a, ag.where(is_small, log_x, edge))
    large = ag.where(is_small, edge, log_x)
    integral = _slope_by_quadrature(a.clamp_max(_NEARLY_NORMAL), large.clamp_max(_LOG_LARGEST))
    limit = (-0.5 * (a.log() + large)).exp()
    return ag.where(is_small, series, ag.where(a > _NEARLY_NORMAL, limit, integral))


def _slope_by_series(a: Tensor, log_x: Tensor) -> Tensor:
    """Differentiate P = exp(-x) * sum(x**(a + k) / gamma(a + k + 1)) term by term."""
    steps = a.unsqueeze(-1) + ag.arange(1, _TERMS + 1, dtype=a.dtype, device=a.device)
    terms = (log_x.unsqueeze(-1) - steps.log()).cumsum(-1).exp()
    first = (a + 1).digamma() - log_x
    others = terms * (first.unsqueeze(-1) + steps.reciprocal().cumsum(-1))
    # A gradient of 0 must stay 0 where this overflows.
    return ((first + others.sum(-1)) / a).clamp_max(sys.float_info.max)


def _slope_by_quadrature(a: Tensor, log_x: Tensor) -> Tensor:
    """Integrate (log(t) - digamma(a)) * density(t) over the nearer tail, in s = log(t / x)."""
    x = log_x.exp()
    # The double-exponential rule has nodes in closed form, so a GPU needs no table from the host.
    t = _LAST_NODE - _NODE_STEP * ag.arange(_NODES, dtype=a.dtype, device=a.device)
    squeeze = (-t).exp()
    s = _end_of_tail(a.detach(), x.detach()).unsqueeze(-1) * (t - squeeze - _LAST_NODE).exp()
    weights = s * (_NODE_STEP * (1 + squeeze))
    density = (a.unsqueeze(-1) * s - x.unsqueeze(-1) * s.expm1()).exp()
    return (((log_x - a.digamma()).unsqueeze(-1) + s) * density * weights).sum(-1)


def _end_of_tail(a: Tensor, x: Tensor) -> Tensor:
    """Return an s at which a * s - x * expm1(s) is a little below -_DECAY."""
    # On both sides that exponent is below -|a - x| * |s| - x * s**2 / (2 + |s|).
    gap = (a - x).abs()
    linear = gap - _DECAY / 2
    bound = 2 * _DECAY / (linear + (linear * linear + 2 * _DECAY * (gap + x)).sqrt())
    return ag.where(x > a, ((_DECAY + a * bound) / x).log1p(), -bound)


_from_fractions = Fused("gamma_draw", _log_draws)
_slope = Fused("gamma_slope", _log_quantile_slope)
_gamma_draw = Defined(
    "gamma_draw",
    "a log_x",
    lambda a, log_x: log_x * 1,
    lambda g, a, out: g * _slope(a, out),
)
