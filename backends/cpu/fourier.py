"""Fourier transforms by SciPy, which unlike NumPy uses vector instructions and threads."""

from __future__ import annotations

from autograd_core.backends.cpu.threads import get_num_threads
from autograd_core.backends.generic import Array, Kernel
from autograd_core.backends.generic.fourier import (
    FORWARD_NORMS,
    INVERSE_NORMS,
    with_mirrors,
    without_mirrors,
)
from autograd_core.backends.layout import Shape

_SMALLEST_SHARED = 2**16  # Below this, waking threads takes longer than it saves.


def _workers(x: Array) -> int:
    return get_num_threads() if x.size >= _SMALLEST_SHARED else 1


def fft(x: Array, dims: Shape, divisor: float, inverse: bool) -> Array:
    from scipy.fft import fftn, ifftn

    transform, norms = (ifftn, INVERSE_NORMS) if inverse else (fftn, FORWARD_NORMS)
    return transform(x, None, dims, norms[divisor], workers=_workers(x))


def rfft(x: Array, dims: Shape, divisor: float, mirrored: bool) -> Array:
    from scipy.fft import rfftn

    out = rfftn(x, None, dims, FORWARD_NORMS[divisor], workers=_workers(x))
    return with_mirrors(out, dims[-1], x.shape[dims[-1]]) if mirrored else out


def irfft(x: Array, dims: Shape, divisor: float, mirrored: bool, n: int) -> Array:
    from scipy.fft import irfftn

    sizes = [*(x.shape[dim] for dim in dims[:-1]), n]
    spectrum = x if mirrored else without_mirrors(x, dims[-1], n)
    return irfftn(spectrum, sizes, dims, INVERSE_NORMS[divisor], workers=_workers(x))


FOURIER: dict[str, Kernel] = {"fft": fft, "rfft": rfft, "irfft": irfft}
