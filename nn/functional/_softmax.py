"""Softmax and its relatives."""

from __future__ import annotations

import warnings

from autograd_core import Tensor, arange, dtype, finfo, rand_like
from autograd_core.ops._arguments import check_floating, check_tensor, wrap_dim
from autograd_core.ops._autocast import cast_for
from autograd_core.ops._promotion import widened


def _chosen_dim(op: str, x: Tensor, dim: int | None, stacklevel: int) -> int:
    check_tensor(op, x)
    if dim is None:
        dim = 0 if x.ndim in (0, 1, 3) else 1
        warnings.warn(
            f"{op}: an implicit dimension is deprecated; pass dim={dim}, which is used here.",
            stacklevel=stacklevel,
        )
    return dim


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None
) -> Tensor:
    """Return `exp(input)`, scaled to sum to 1 along a dimension."""
    return Tensor.softmax(input, _chosen_dim("softmax", input, dim, _stacklevel), dtype)


def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None
) -> Tensor:
    """Return `softmax(-input)`."""
    dim = _chosen_dim("softmin", input, dim, _stacklevel)
    return (-input.to(dtype)).softmax(dim, dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtype | None = None
) -> Tensor:
    """Return the logarithm of `softmax`, without its overflow or underflow."""
    return Tensor.log_softmax(input, _chosen_dim("log_softmax", input, dim, _stacklevel), dtype)


def gumbel_softmax(
    logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """Draw a class, as a softmax at temperature `tau`, or if `hard` one-hot with that gradient."""
    check_floating("gumbel_softmax", logits)
    if eps != 1e-10:
        warnings.warn("gumbel_softmax: eps is deprecated, and has no effect.", stacklevel=2)
    logits, dim = cast_for("softmax", logits), wrap_dim("gumbel_softmax", dim, logits.ndim)
    x = widened(logits)
    draws = rand_like(x).clamp_min(finfo(x.dtype).tiny)  # A draw of 0 would rule its class out.
    out = ((x - (-draws.log()).log()) / tau).softmax(dim)
    if hard and x.ndim and x.numel():
        classes = arange(x.size(dim), device=x.device).view(-1, *[1] * (x.ndim - dim - 1))
        out = (classes == out.argmax(dim, keepdim=True)) + (out - out.detach())
    return out.to(logits.dtype)
