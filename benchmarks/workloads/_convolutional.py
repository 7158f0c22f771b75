"""Image classifiers. Depth multiplies the layers at each resolution.

Deep nets with batch norm are chaotic as usually initialised: after one step, no two contenders
would agree. So the deeper ones start nearer to the identity, which does not change the work.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from autograd_core.benchmarks.workloads._base import UNSCALED, Scale, Workload


def cnn(
    library: Any,
    scale: Scale = UNSCALED,
    *,
    batch: int = 64,
    channels: int = 32,
    size: int = 3,
    width: int = 128,
) -> Workload:
    """A step that is mostly convolution and pooling."""
    nn, batch = library.nn, scale.batch_of(batch)
    layers = []
    for before, after in pairwise([1, channels, 2 * channels]):
        for inputs in [before, *[after] * (scale.depth - 1)]:
            layers += [nn.Conv2d(inputs, after, size, padding=size // 2), nn.ReLU()]
        layers.append(nn.MaxPool2d(2))
    head = nn.Flatten(), nn.Linear(2 * channels * 7 * 7, width), nn.ReLU(), nn.Linear(width, 10)
    x, y = library.randn(batch, 1, 28, 28), library.randint(10, (batch,))
    return Workload(nn.Sequential(*layers, *head), nn.functional.cross_entropy, x, y)


def resnet(
    library: Any, scale: Scale = UNSCALED, *, batch: int = 64, channels: int = 16
) -> Workload:
    """ResNet-20: convolutions, batch norm and residual sums."""
    widths = [channels * factor for factor in (1, 2, 4) for _ in range(3 * scale.depth)]
    block = residual_block(library.nn, scale)
    return _classifier(library, scale.batch_of(batch), [channels, *widths], block)


def residual_block(nn: Any, scale: Scale) -> Callable[[int, int], Any]:
    """Return the class of two 3x3 convolutions with a skip, which has a stride if it widens."""

    class Residual(nn.Module):  # type: ignore[misc]
        def __init__(self, before: int, after: int) -> None:
            super().__init__()
            stride = after // before
            self.body = nn.Sequential(
                *normalised(nn, before, after, 3, stride),
                nn.ReLU(),
                *normalised(nn, after, after, 3),
            )
            nn.init.constant_(self.body[-1].weight, 1 / scale.depth**2)
            skip = normalised(nn, before, after, 1, stride) if stride > 1 else []
            self.skip = nn.Sequential(*skip)

        def forward(self, x: Any) -> Any:
            return nn.functional.relu(self.body(x) + self.skip(x))

    return Residual


def pointwise(library: Any, scale: Scale = UNSCALED) -> Workload:
    """1x1 convolutions, with average pooling wherever they widen."""
    nn = library.nn

    def block(before: int, after: int) -> Any:
        pooling = [nn.AvgPool2d(2)] if after > before else []
        return nn.Sequential(*pooling, *normalised(nn, before, after, 1), nn.ReLU())

    return _plain(library, scale, _widening(scale), block)


def strided(library: Any, scale: Scale = UNSCALED) -> Workload:
    """3x3 convolutions with a stride of 2. Those that depth adds have a stride of 1."""
    nn = library.nn

    def block(before: int, after: int) -> Any:
        return nn.Sequential(*normalised(nn, before, after, 3, after // before), nn.ReLU())

    widths = [width for width in (32, 64, 128) for _ in range(scale.depth)]
    return _plain(library, scale, [16, *widths], block)


def depthwise(library: Any, scale: Scale = UNSCALED) -> Workload:
    """Depthwise 3x3 convolutions, each followed by a 1x1."""
    nn = library.nn

    def block(before: int, after: int) -> Any:
        spatial = normalised(nn, before, before, 3, after // before, groups=before)
        return nn.Sequential(*spatial, nn.ReLU(), *normalised(nn, before, after, 1), nn.ReLU())

    return _plain(library, scale, _widening(scale), block)


def _widening(scale: Scale) -> list[int]:
    return [32, *(width for width in (32, 64, 64, 128, 128) for _ in range(scale.depth))]


def normalised(
    nn: Any, before: int, after: int, size: int, stride: int = 1, groups: int = 1
) -> list[Any]:
    convolution = nn.Conv2d(before, after, size, stride, size // 2, groups=groups, bias=False)
    return [convolution, nn.BatchNorm2d(after)]


def _plain(
    library: Any, scale: Scale, widths: list[int], block: Callable[[int, int], Any]
) -> Workload:
    """Return a classifier with no residual sums."""
    workload = _classifier(library, scale.batch_of(64), widths, block)
    if scale.depth > 1:
        nn = library.nn
        for layer, norm in pairwise(workload.model.modules()):
            if type(layer) is nn.Conv2d and layer.in_channels == layer.out_channels:
                nn.init.dirac_(layer.weight, layer.groups)
                nn.init.constant_(norm.bias, 3)  # Most values then pass the ReLU.
    return workload


def _classifier(
    library: Any, batch: int, widths: list[int], block: Callable[[int, int], Any]
) -> Workload:
    """Classify 32x32 colour images, with a block between each two numbers of channels."""
    nn = library.nn
    model = nn.Sequential(
        *(*normalised(nn, 3, widths[0], 3), nn.ReLU()),
        *map(block, widths, widths[1:]),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 10)),
    )
    x, y = library.randn(batch, 3, 32, 32), library.randint(10, (batch,))
    return Workload(model, nn.functional.cross_entropy, x, y, "SGD", {"lr": 0.01, "momentum": 0.9})
