"""Normalised exponentials."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core._defaults import get_default_dtype
from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.ops._arguments import (
    Dims,
    check_floating,
    check_tensor,
    wrap_dim,
)
from autograd_core.ops._autocast import autocasts, cast_for
from autograd_core.ops._fused import Fused
from autograd_core.ops._primitive import Primitive, apply
from autograd_core.ops.logic import where
from autograd_core.ops.reductions import count_of, reduced_dims

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _logsumexp_by_ops(x: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    if count_of(x, dims) == 0:
        return x.sum(dims, keepdim).log()
    largest = x.detach().real.amax(dims, keepdim=True)
    shift = where(largest.isfinite(), largest, 0)
    out = (x - shift).exp().sum(dims, keepdim=True).log() + shift
    return out if keepdim else out.squeeze(dims)


_logsumexp = Fused("logsumexp", _logsumexp_by_ops, reads=[(0,)])


@autocasts
def logsumexp(input: Tensor, dim: Dims, keepdim: bool = False) -> Tensor:
    """Return `log(sum(exp(input)))` without overflow."""
    dims = reduced_dims("logsumexp", input, dim)
    x = input if input.dtype.is_inexact else input.to(get_default_dtype())
    out: Tensor = _logsumexp(x, dims, keepdim)
    return out


_softmax_slope = Fused(
    "softmax_backward", lambda g, out, dim: out * (g - (g * out).sum(dim, keepdim=True))
)
_log_softmax_slope = Fused(
    "log_softmax_backward", lambda g, out, dim: g - out.exp() * g.sum(dim, keepdim=True)
)
_softmax = Primitive(
    "softmax",
    "x",
    "dim",
    # The Jacobian is symmetric.
    pullbacks=[lambda g, out, dim: _softmax_slope(g, out, dim)],
    pushforwards=[lambda t, out, dim: _softmax_slope(t, out, dim)],
    widens=True,
)
_log_softmax = Primitive(
    "log_softmax",
    "x",
    "dim",
    pullbacks=[lambda g, out, dim: _log_softmax_slope(g, out, dim)],
    pushforwards=[lambda t, out, dim: t - (out.exp() * t).sum(dim, keepdim=True)],
    widens=True,
)


def _normalise(op: Primitive, input: Tensor, dim: int, dtype: dtypes.dtype | None) -> Tensor:
    check_tensor(op.name, input)
    x = cast_for(op.name, input) if dtype is None else input.to(dtype)
    check_floating(op.name, x)
    dim = wrap_dim(op.name, dim, x.ndim)
    if x.ndim == 0:
        return apply(op, x[None], -1).view(())
    return apply(op, x, dim - x.ndim) if x.numel() else x.clone()


def softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return `exp(input)`, scaled to sum to 1 along a dimension."""
    return _normalise(_softmax, input, dim, dtype)


def log_softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the logarithm of `softmax`, without its overflow or underflow."""
    return _normalise(_log_softmax, input, dim, dtype)
