"""Discrete Fourier transforms.

`norm` says which direction divides by the number of points: "backward" (the default), "forward",
or "ortho" for the square root in both. Half types are transformed in float32.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core.ops._arguments import Dims
from autograd_core.ops.fourier import complex_to_complex, complex_to_real, one_size, real_to_complex

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def fft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the discrete Fourier transform along a dimension, cropped or padded to `n`."""
    return complex_to_complex("fft", input, one_size("fft", n), dim, norm, inverse=False)


def fft2(input: Tensor, s: Dims = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `fftn`, by default over the last two dimensions."""
    return complex_to_complex("fft2", input, s, dim, norm, inverse=False)


def fftn(input: Tensor, s: Dims = None, dim: Dims = None, norm: str | None = None) -> Tensor:
    """Like `fft`, over several dimensions of sizes `s`."""
    return complex_to_complex("fftn", input, s, dim, norm, inverse=False)


def ifft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the inverse of `fft`."""
    return complex_to_complex("ifft", input, one_size("ifft", n), dim, norm, inverse=True)


def ifft2(input: Tensor, s: Dims = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `ifftn`, by default over the last two dimensions."""
    return complex_to_complex("ifft2", input, s, dim, norm, inverse=True)


def ifftn(input: Tensor, s: Dims = None, dim: Dims = None, norm: str | None = None) -> Tensor:
    """Like `ifft`, over several dimensions of sizes `s`."""
    return complex_to_complex("ifftn", input, s, dim, norm, inverse=True)


def rfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Like `fft` of a real signal, without the negative frequencies."""
    return real_to_complex("rfft", input, one_size("rfft", n), dim, norm, inverse=False)


def rfft2(input: Tensor, s: Dims = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `rfftn`, by default over the last two dimensions."""
    return real_to_complex("rfft2", input, s, dim, norm, inverse=False)


def rfftn(input: Tensor, s: Dims = None, dim: Dims = None, norm: str | None = None) -> Tensor:
    """Like `rfft`, over several dimensions of sizes `s`, of which the last is one-sided."""
    return real_to_complex("rfftn", input, s, dim, norm, inverse=False)


def irfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the inverse of `rfft`, of length `n`. An odd length must be given."""
    return complex_to_real("irfft", input, one_size("irfft", n), dim, norm, inverse=True)


def irfft2(input: Tensor, s: Dims = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `irfftn`, by default over the last two dimensions."""
    return complex_to_real("irfft2", input, s, dim, norm, inverse=True)


def irfftn(input: Tensor, s: Dims = None, dim: Dims = None, norm: str | None = None) -> Tensor:
    """Like `irfft`, over several dimensions of sizes `s`, of which the last is one-sided."""
    return complex_to_real("irfftn", input, s, dim, norm, inverse=True)


def hfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the real spectrum, of length `n`, of a Hermitian signal given by its first half."""
    return complex_to_real("hfft", input, one_size("hfft", n), dim, norm, inverse=False)


def hfft2(input: Tensor, s: Dims = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `hfftn`, by default over the last two dimensions."""
    return complex_to_real("hfft2", input, s, dim, norm, inverse=False)


def hfftn(input: Tensor, s: Dims = None, dim: Dims = None, norm: str | None = None) -> Tensor:
    """Like `hfft`, over several dimensions of sizes `s`, of which the last is one-sided."""
    return complex_to_real("hfftn", input, s, dim, norm, inverse=False)


def ihfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """Return the inverse of `hfft`."""
    return real_to_complex("ihfft", input, one_size("ihfft", n), dim, norm, inverse=True)


def ihfft2(input: Tensor, s: Dims = None, dim: Dims = (-2, -1), norm: str | None = None) -> Tensor:
    """Like `ihfftn`, by default over the last two dimensions."""
    return real_to_complex("ihfft2", input, s, dim, norm, inverse=True)


def ihfftn(input: Tensor, s: Dims = None, dim: Dims = None, norm: str | None = None) -> Tensor:
    """Like `ihfft`, over several dimensions of sizes `s`, of which the last is one-sided."""
    return real_to_complex("ihfftn", input, s, dim, norm, inverse=True)
