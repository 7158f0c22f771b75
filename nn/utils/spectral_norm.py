"""Spectral normalisation under the older keys, `weight_orig`, `weight_u` and `weight_v`."""

from __future__ import annotations

from typing import Any, TypeVar

from autograd_core import Tensor
from autograd_core.nn.modules.module import Module
from autograd_core.nn.utils import _norms
from autograd_core.nn.utils._computed import ComputedWeight

M = TypeVar("M", bound=Module)


class SpectralNorm(ComputedWeight):
    op, suffixes = "spectral_norm", ("_orig", "_u", "_v")

    def __init__(
        self, module: Module, name: str, n_power_iterations: int, dim: int | None, eps: float
    ) -> None:
        super().__init__(module, name)
        _norms.check_iterations(n_power_iterations)
        self.n_power_iterations, self.eps = n_power_iterations, eps
        self.dim = _norms.output_dim(module, getattr(module, name), dim)
        self.has_run = False

    def compute_weight(self, module: Module) -> Tensor:
        weight, u, v = self.parts(module)
        return weight / _norms.largest_singular_value(_norms.as_matrix(weight, self.dim), u, v)

    def read(self, module: Module) -> Tensor:
        # Scripts initialise `weight` after wrapping the layer, and that must reach the parameter.
        return self.compute_weight(module) if self.has_run else self.parts(module)[0]

    def __call__(self, module: Module, inputs: Any) -> None:
        super().__call__(module, inputs)
        self.has_run = True
        if module.training:
            weight, u, v = self.parts(module)
            matrix = _norms.as_matrix(weight.detach(), self.dim)
            _norms.iterate(matrix.mH, v, u, self.n_power_iterations, self.eps)


def spectral_norm(
    module: M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> M:
    """Divide a weight by its largest singular value. Each call in training refines the estimate."""
    hook, weight = SpectralNorm(module, name, n_power_iterations, dim, eps), getattr(module, name)
    hook.attach(module, weight, *_norms.random_directions(_norms.as_matrix(weight, hook.dim), eps))
    return module


def remove_spectral_norm(module: M, name: str = "weight") -> M:
    """Make the weight an ordinary parameter again, with its normalised value."""
    SpectralNorm.remove(module, name)
    return module
