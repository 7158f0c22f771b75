"""Weight normalisation under the older keys, `weight_g` and `weight_v`."""

from __future__ import annotations

from typing import TypeVar

from autograd_core import Tensor
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter
from autograd_core.nn.utils import _norms
from autograd_core.nn.utils._computed import ComputedWeight

M = TypeVar("M", bound=Module)


class WeightNorm(ComputedWeight):
    op, suffixes = "weight_norm", ("_g", "_v")

    def __init__(self, module: Module, name: str, dim: int | None) -> None:
        super().__init__(module, name)
        self.dim = dim

    def compute_weight(self, module: Module) -> Tensor:
        g, v = self.parts(module)
        return _norms.with_lengths(g, v, self.dim)


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Train the length of each slice along `dim`, or of the whole, apart from its direction."""
    hook, weight = WeightNorm(module, name, dim), getattr(module, name)
    parts = _norms.lengths(weight.detach(), dim), weight
    hook.attach(module, *[Parameter(part, weight.requires_grad) for part in parts])
    return module


def remove_weight_norm(module: M, name: str = "weight") -> M:
    """Make the weight one parameter again, with its current value."""
    WeightNorm.remove(module, name)
    return module
