"""Multi-layer perceptrons. Depth multiplies their hidden layers."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

from autograd_core.benchmarks.workloads._base import UNSCALED, Scale, Workload


def _perceptron(nn: Any, widths: list[int], activation: Any) -> Any:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


def mlp(library: Any, scale: Scale = UNSCALED, *, batch: int = 128, width: int = 512) -> Workload:
    """A step that is mostly matrix products and the optimizer's update."""
    nn, batch = library.nn, scale.batch_of(batch)
    model = _perceptron(nn, [784, *[width] * (2 * scale.depth), 10], nn.ReLU)
    x, y = library.randn(batch, 784), library.randint(10, (batch,))
    return Workload(model, nn.functional.cross_entropy, x, y)


def tiny(library: Any, scale: Scale = UNSCALED) -> Workload:
    """A step that is mostly the library's own overhead."""
    nn, batch = library.nn, scale.batch_of(32)
    model = _perceptron(nn, [2, *[64] * (2 * scale.depth), 1], nn.Tanh)
    return Workload(model, nn.functional.mse_loss, library.randn(batch, 2), library.randn(batch, 1))
