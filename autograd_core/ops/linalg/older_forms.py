"""The functions at PyTorch's top level that differ from their namesakes in `linalg`."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import Dims, check_tensor
from autograd_core.ops._autocast import autocasts
from autograd_core.ops.linalg import least_squares, orthogonal, products, singular_values, solvers
from autograd_core.ops.linalg.norms import norm_of_matrices
from autograd_core.ops.linalg.vector_norms import p_norm
from autograd_core.ops.reductions import reduced_dims

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class USV(NamedTuple):
    """A matrix as `U @ diag(S) @ V.mH`."""

    U: Tensor
    S: Tensor
    V: Tensor


@autocasts
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return the p-norm over some dimensions or all, or with 'nuc' the sum of singular values."""
    dims = reduced_dims("norm", input, dim)
    if p is None or p == "fro":
        p = 2
    if not isinstance(p, str):
        return p_norm("norm", input.to(dtype), p, dims, keepdim)
    if p != "nuc":
        raise RuntimeError(f"norm: p={p!r} is not supported; use a number, 'fro' or 'nuc'.")
    return norm_of_matrices("norm", input.to(dtype), p, dim, keepdim)


def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """Return the cross products along a dimension, by default the first of size 3."""
    check_tensor("cross", input)
    if dim is None and 3 not in input.shape:
        raise RuntimeError(f"cross: shape {input._array.shape} has no dimension of size 3.")
    return products.cross(input, other, dim=input.shape.index(3) if dim is None else dim)


def inverse(input: Tensor) -> Tensor:
    """Return the inverse of each matrix."""
    return solvers.inv(input)


@autocasts
def pinverse(input: Tensor, rcond: float = 1e-15) -> Tensor:
    """Return the pseudoinverse, without singular values below `rcond` times the largest."""
    return least_squares.pinv(input, rcond)


def qr(input: Tensor, some: bool = True) -> orthogonal.QR:
    """Return Q and R with `input = Q @ R`. Q is square unless `some`."""
    return orthogonal.qr(input, "reduced" if some else "complete")


def svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> USV:
    """Return U, S and V with `input = U @ diag(S) @ V.mH`. Without `compute_uv`, U and V are 0."""
    if compute_uv:
        u, s, vh = singular_values.svd(input, full_matrices=not some)
        return USV(u, s, vh.mH)
    s = singular_values.svdvals(input)
    u, v = (input.new_zeros(*input.shape[:-2], size, size) for size in input.shape[-2:])
    return USV(u, s, v)
