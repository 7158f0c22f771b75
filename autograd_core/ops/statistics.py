"""Spread and normalised exponentials."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core._defaults import get_default_dtype
from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.ops._arguments import Dims, check_inexact, check_real, check_tensor, wrap_dim
from autograd_core.ops._autocast import autocasts, cast_for
from autograd_core.ops._elementwise import FLOATING, Elementwise, apply_unary
from autograd_core.ops._fused import Fused
from autograd_core.ops._primitive import Primitive, apply
from autograd_core.ops._promotion import widened
from autograd_core.ops.logic import where
from autograd_core.ops.reductions import count_of, reduced_dims

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def squared_magnitude(x: Tensor) -> Tensor:
    return x.real.square() + x.imag.square() if x.dtype.is_complex else x.square()


_square_root = Elementwise(
    "sqrt",
    promotion=FLOATING,
    scalar_code="sqrt({x})",
    derivatives=[lambda g, out: where(out == 0, 0, g) / where(out == 0, 1, out + out)],
)


def root(total: Tensor, p: float) -> Tensor:
    """Return `total ** (1 / p)`, with a gradient of 0 where the true one is infinite."""
    if p == 2:
        return apply_unary(_square_root, total)
    is_zero = total == 0
    return where(is_zero, 0, where(is_zero, 1, total) ** (1 / p))


def _spread_by_ops(x: Tensor, dims: Shape, keepdim: bool, divisor: float, as_root: bool) -> Tensor:
    variance = squared_magnitude(x - x.mean(dims, keepdim=True)).sum(dims, keepdim) / divisor
    return root(variance, 2) if as_root else variance


_fused_spread = Fused("spread", _spread_by_ops, reads=[(0,)])


def _spread(
    op: str, x: Tensor, dim: Dims, unbiased: bool | None, keepdim: bool, correction: float | None
) -> tuple[Tensor, Shape]:
    """Return the variance or the standard deviation, and the dimensions that it is over."""
    if isinstance(dim, bool):  # The older form, var(unbiased).
        dim, unbiased = None, dim
    dims = reduced_dims(op, x, dim)
    check_inexact(op, x)
    if correction is None:
        correction = 1 if unbiased is None else int(unbiased)
    elif unbiased is not None:
        raise TypeError(f"{op}: pass either unbiased or correction.")
    divisor = max(count_of(x, dims) - correction, 0)
    return _fused_spread(x, dims, keepdim, divisor, op.startswith("std")), dims


def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """Return the variance, dividing by the count less `correction`, which is 1 by default."""
    return _spread("var", input, dim, unbiased, keepdim, correction)[0]


def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """Return the square root of `var`."""
    return _spread("std", input, dim, unbiased, keepdim, correction)[0]


def var_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """Return `var` and `mean` over the same dimensions."""
    spread, dims = _spread("var_mean", input, dim, unbiased, keepdim, correction)
    return spread, input.mean(dims, keepdim)


def std_mean(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """Return `std` and `mean` over the same dimensions."""
    spread, dims = _spread("std_mean", input, dim, unbiased, keepdim, correction)
    return spread, input.mean(dims, keepdim)


def nansum(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Like `sum`, with NaN counting as 0."""
    dims = reduced_dims("nansum", input, dim)
    return input.masked_fill(input.isnan(), 0).sum(dims, keepdim, dtype=dtype)


def nanmean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Like `mean`, of the elements that are not NaN."""
    dims, x = reduced_dims("nanmean", input, dim), input.to(dtype)
    check_inexact("nanmean", x)
    return (nansum(widened(x), dims, keepdim) / (~x.isnan()).sum(dims, keepdim)).to(x.dtype)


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
    check_inexact(op.name, x)
    check_real(op.name, x)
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
