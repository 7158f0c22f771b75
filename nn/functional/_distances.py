"""Lengths of vectors, and distances and similarities between them."""

from __future__ import annotations

from autograd_core import Tensor, cdist, float64, result_type, triu_indices
from autograd_core.ops._arguments import (
    Dims,
    broadcast_shapes,
    check_floating,
    check_tensor,
    check_tensors,
    wrap_dim,
)
from autograd_core.ops._autocast import autocasts, cast_for
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened
from autograd_core.ops._spellings import with_out
from autograd_core.ops.indexing import take_along


def _with_unit_norm(x: Tensor, dim: Dims, eps: float, p: float = 2) -> Tensor:
    return x / x.norm(p, dim, keepdim=True).clamp_min(eps)


_normalize = Fused("normalize", _with_unit_norm, reads=[[0]])


@with_out
@autocasts
def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    """Scale to a p-norm of 1 along a dimension, dividing by no less than `eps`."""
    check_tensor("normalize", input)
    # The result has the input's layout, and a kernel's is row-major.
    if p == 2 and isinstance(dim, int) and input.ndim and input.is_contiguous():
        out: Tensor = _normalize(input, wrap_dim("normalize", dim, input.ndim), float(eps))
        return out
    return _with_unit_norm(widened(input), dim, eps, p).to(input.dtype)  # In float16 `eps` is 0.


@autocasts
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """Return the cosine of the angle along a dimension, taking each length as at least `eps`."""
    op = "cosine_similarity"
    check_tensors(op, x1, x2)
    if not eps >= 0:
        raise RuntimeError(f"{op}: eps={eps} must not be negative.")
    dtype, shape = result_type(x1, x2), broadcast_shapes(op, [x1.shape, x2.shape])

    def direction(x: Tensor) -> Tensor:
        x = widened(x.to(dtype))
        check_floating(op, x)
        # Only `dim` is broadcast, so that comparing all pairs normalises each vector once.
        sizes = [*[1] * (len(shape) - x.ndim), *x.shape]
        if shape:
            sizes[wrap_dim(op, dim, len(shape))] = shape[dim]
        return normalize(x.expand(sizes), 2, dim, eps)

    return (direction(x1) * direction(x2)).sum(dim).to(dtype)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """Return the p-norm of `x1 - x2 + eps` over the last dimension."""
    check_tensors("pairwise_distance", x1, x2)
    x1, x2 = cast_for("norm", (x1, x2))
    distance = (widened(x1) - widened(x2) + float(eps)).norm(p, -1, keepdim)
    dtype = result_type(x1, x2)
    return distance.to(dtype) if dtype.is_half else distance


def _upper_distances(x: Tensor, p: float) -> Tensor:
    first, second = triu_indices(len(x), len(x), 1, device=x.device).unbind(0)
    if x.dtype is float64:  # A matrix product loses half the digits of a short distance.
        distances = cdist(x, x, p, "donot_use_mm_for_euclid_dist")
    else:
        distances = cdist(x, x, p)
    return take_along(distances.flatten(), first * len(x) + second, -1)


_pdist = Fused("pdist", _upper_distances, reads=[[0]])


@autocasts
def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    """Return the p-norm distance between each row and every later one, in a vector."""
    check_floating("pdist", input)
    if input.ndim != 2 or not p >= 0:
        raise RuntimeError(
            f"pdist: got shape {tuple(input.shape)} and p={p}; pass a matrix, and p of at least 0."
        )
    out: Tensor = _pdist(input, float(p))
    return out
