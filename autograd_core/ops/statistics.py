"""Variance and standard deviation, and the sums and means that pass over NaN."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.ops._arguments import Dims, check_inexact
from autograd_core.ops._elementwise import FLOATING, Elementwise, apply_unary
from autograd_core.ops._fused import Fused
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
