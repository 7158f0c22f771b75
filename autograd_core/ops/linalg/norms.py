"""Norms of matrices, and the functions that choose between those and norms of vectors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import Dims
from autograd_core.ops._autocast import autocasts
from autograd_core.ops.linalg.vector_norms import p_norm
from autograd_core.ops.reductions import reduced_dims

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


@autocasts
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return the p-norm over some dimensions, or over all. Its gradient at 0 is 0."""
    dims = reduced_dims("norm", input, dim)
    if p is None or p == "fro":
        p = 2
    if isinstance(p, str):
        raise RuntimeError(f"norm: p={p!r} is not supported; use a number or 'fro'.")
    return p_norm("norm", input.to(dtype), p, dims, keepdim)
