"""Discrete Fourier transforms over some dimensions.

`divisor` is 0, 1/2 or 1: the result is divided by that power of the number of points. In a
one-sided spectrum the last of the dimensions is halved, and with `mirrored` each bin also counts
for the mirror image that was left out.
"""

from __future__ import annotations

from autograd_core.backends.generic import Array, Kernel, Namespace
from autograd_core.backends.generic.indexing import along
from autograd_core.backends.layout import Shape

FORWARD_NORMS = {0: "backward", 0.5: "ortho", 1: "forward"}
INVERSE_NORMS = {0: "forward", 0.5: "ortho", 1: "backward"}


def own_mirrors(n: int) -> slice:
    """Select the bins of a one-sided spectrum that have no other image: zero and Nyquist."""
    return slice(0, 1) if n % 2 else slice(0, None, n // 2)


def fft(xp: Namespace, x: Array, dims: Shape, divisor: float, inverse: bool) -> Array:
    x = xp.astype(x, xp.result_type(x.dtype, xp.complex64), copy=False)
    if inverse:
        return xp.fft.ifftn(x, axes=dims, norm=INVERSE_NORMS[divisor])
    return xp.fft.fftn(x, axes=dims, norm=FORWARD_NORMS[divisor])


def rfft(xp: Namespace, x: Array, dims: Shape, divisor: float, mirrored: bool) -> Array:
    out = xp.fft.rfftn(x, axes=dims, norm=FORWARD_NORMS[divisor])
    return with_mirrors(out, dims[-1], x.shape[dims[-1]]) if mirrored else out


def with_mirrors(spectrum: Array, dim: int, n: int) -> Array:
    """Double in place the bins that have a mirror image."""
    spectrum += spectrum  # Faster over all of it than over a slice.
    spectrum[along(spectrum.ndim, dim, own_mirrors(n))] *= 0.5
    return spectrum


def without_mirrors(spectrum: Array, dim: int, n: int) -> Array:
    """Halve the bins that a transform to real values will count twice."""
    out, single = spectrum * 0.5, along(spectrum.ndim, dim, own_mirrors(n))
    out[single] = spectrum[single]
    return out


def irfft(xp: Namespace, x: Array, dims: Shape, divisor: float, mirrored: bool, n: int) -> Array:
    *others, last = dims
    if not mirrored:
        x = without_mirrors(x, last, n)
    if others:
        x = fft(xp, x, tuple(others), divisor, inverse=True)
    elif mirrored:
        x = xp.asarray(x, copy=True)
    # cuFFT's result is undefined unless these bins are real.
    single = along(x.ndim, last, own_mirrors(n))
    x[single] = xp.astype(xp.real(x[single]), x.dtype)
    return xp.fft.irfft(x, n=n, axis=last, norm=INVERSE_NORMS[divisor])


KERNELS: list[Kernel] = [fft, rfft, irfft]
