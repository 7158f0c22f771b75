"""Invertible maps, for `TransformedDistribution`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.distributions import constraints
from autograd_core.distributions._maths import limits, softplus, sum_last
from autograd_core.distributions._transform import ComposeTransform, Transform, with_event_dim


class _Increasing(Transform):
    """An increasing map of each real number, with no parameters."""

    domain = constraints.real
    bijective = True
    sign = 1

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)


class ExpTransform(_Increasing):
    """`y = exp(x)`."""

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


def _inside_unit_interval(y: Tensor) -> Tensor:
    return y.clamp(limits(y.dtype).tiny, 1 - limits(y.dtype).eps)


class SigmoidTransform(_Increasing):
    """`y = sigmoid(x)`, kept off 0 and 1 so that the inverse is finite."""

    codomain = constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return _inside_unit_interval(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        return _inside_unit_interval(y).logit()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -softplus(x) - softplus(-x)


class SoftplusTransform(_Increasing):
    """`y = log(1 + exp(x))`."""

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -softplus(-x)


class TanhTransform(_Increasing):
    """`y = tanh(x)`. Use `cache_size=1`, since a result that rounds to 1 has no finite inverse."""

    codomain = constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return math.log(4) - 2 * x.logaddexp(-x)


class AffineTransform(Transform):
    """`y = loc + scale * x`, on events of `event_dim` dimensions."""

    bijective = True

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, event_dim: int = 0, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.loc, self.scale = loc, scale
        self.domain = self.codomain = with_event_dim(constraints.real, event_dim)

    @property
    def sign(self) -> Tensor | int:
        scale = self.scale
        return scale.sign() if isinstance(scale, Tensor) else int(scale > 0) - int(scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        scale = self.scale
        each = scale.abs().log() if isinstance(scale, Tensor) else math.log(abs(scale))
        return sum_last(x.new_zeros(self.forward_shape(x.shape)) + each, self.event_dim)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        own = [each.shape for each in (self.loc, self.scale) if isinstance(each, Tensor)]
        return ag.broadcast_shapes(shape, *own)

    inverse_shape = forward_shape

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, AffineTransform)
            and _same(self.loc, other.loc)
            and _same(self.scale, other.scale)
        )


def _same(first: Tensor | float, second: Tensor | float) -> bool:
    if first is second:  # Which needs no read.
        return True
    equal = first == second
    return bool(equal.all() if isinstance(equal, Tensor) else equal)


identity_transform = ComposeTransform([])

__all__ = [
    "AffineTransform",
    "ComposeTransform",
    "ExpTransform",
    "SigmoidTransform",
    "SoftplusTransform",
    "TanhTransform",
    "Transform",
    "identity_transform",
]
