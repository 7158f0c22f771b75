"""The frequencies of a transform's bins, and their order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from autograd_core.backends import dtypes
from autograd_core.ops._arguments import Dims, check_tensor, new_shape, wrap_dims
from autograd_core.ops.creation import Options, finish, positions, resolve_inexact

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def fftfreq(n: int, d: float = 1.0, **options: Unpack[Options]) -> Tensor:
    """Return the frequency of each bin of `fft`, for `n` samples that are `d` apart."""
    backend, dtype = resolve_inexact("fftfreq", options)
    (n,) = new_shape("fftfreq", [n])
    bins = positions(n, backend, dtypes.float64)
    return finish((bins.where(2 * bins < n, bins - n) / (n * d)).to(dtype), options)


def rfftfreq(n: int, d: float = 1.0, **options: Unpack[Options]) -> Tensor:
    """Return the frequency of each bin of `rfft`, for `n` samples that are `d` apart."""
    backend, dtype = resolve_inexact("rfftfreq", options)
    (n,) = new_shape("rfftfreq", [n])
    return finish((positions(n // 2 + 1, backend, dtypes.float64) / (n * d)).to(dtype), options)


def _shifted(op: str, x: Tensor, dim: Dims, direction: int) -> Tensor:
    check_tensor(op, x)
    dims = wrap_dims(op, dim, x.ndim)
    return x.roll([direction * (x.size(each) // 2) for each in dims], dims) if dims else x.clone()


def fftshift(input: Tensor, dim: Dims = None) -> Tensor:
    """Move the zero frequency to the middle of some dimensions, or of all."""
    return _shifted("fftshift", input, dim, 1)


def ifftshift(input: Tensor, dim: Dims = None) -> Tensor:
    """Return the inverse of `fftshift`."""
    return _shifted("ifftshift", input, dim, -1)
