"""Workloads with no matrix products, and no optimizer."""

from __future__ import annotations

from typing import Any

from autograd_core.benchmarks.workloads._base import UNSCALED, Scale, Workload

CHAIN_LENGTH = 100


def spectral(
    library: Any, scale: Scale = UNSCALED, *, bins: int = 514, frames: int = 200
) -> Workload:
    """A loss on compressed spectra. Depth compresses them that many times over."""
    nn, shape = library.nn, (scale.batch_of(16), bins, frames)

    class Spectrum(nn.Module):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.real, self.imag = (nn.Parameter(library.randn(*shape)) for _ in range(2))

        def forward(self, _: None) -> Any:
            return self.real, self.imag

    def compress(real: Any, imag: Any) -> Any:
        for _ in range(scale.depth):
            size = library.sqrt(real * real + imag * imag + 1e-8) ** 0.3
            phase = library.atan2(imag, real)
            real, imag = size * library.cos(phase), size * library.sin(phase)
        return size, real, imag

    def loss(estimate: Any, target: Any) -> Any:
        pairs = zip(compress(*estimate), compress(target[0], target[1]), strict=True)
        size, real, imag = (found - wanted for found, wanted in pairs)
        return (size**2).mean() + (real**2 + imag**2).mean()

    return Workload(Spectrum(), loss, None, library.randn(2, *shape), None)


def add(library: Any, scale: Scale = UNSCALED) -> Workload:
    """A chain of adds of four elements: the cost of one op, forward plus backward."""
    nn, size, length = library.nn, scale.batch_of(4), CHAIN_LENGTH * scale.depth

    class Chain(nn.Module):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.addend = nn.Parameter(library.randn(size))

        def forward(self, x: Any) -> Any:
            addend = self.addend
            for _ in range(length):
                x = x + addend
            return x

    x, y = library.randn(size), library.randn(size)
    return Workload(Chain(), nn.functional.mse_loss, x, y, None, unit="add", units_per_step=length)
