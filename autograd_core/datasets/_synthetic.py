"""Small made-up data sets, for trying things out."""

from __future__ import annotations

import math

import autograd_core as ag
from autograd_core import Generator, Tensor
from autograd_core.utils.data import TensorDataset
from autograd_core.utils.data.sampler import check_count


class _Points(TensorDataset):
    def __init__(
        self, axes: list[Tensor], targets: Tensor, noise: float, generator: Generator | None
    ) -> None:
        if not 0 <= noise < math.inf:
            raise ValueError(
                f"{type(self).__name__}: noise is {noise}; give a deviation from 0 up."
            )
        points = ag.stack(axes, 1)
        super().__init__(points + noise * ag.randn(points.shape, generator=generator), targets)

    @property
    def data(self) -> Tensor:
        """The coordinates, with a row for each point."""
        return self.tensors[0]

    @property
    def targets(self) -> Tensor:
        """The target of each row of `data`."""
        return self.tensors[1]


class Spiral(_Points):
    """Points in the plane, on an arm for each class that turns once on its way out to radius 1."""

    def __init__(
        self,
        samples: int = 1000,
        classes: int = 2,
        noise: float = 0.02,
        *,
        generator: Generator | None = None,
    ) -> None:
        labels = ag.arange(check_count("Spiral", "samples", samples))
        labels = labels % check_count("Spiral", "classes", classes)
        radius = ag.rand(samples, generator=generator).sqrt()  # Outer parts of an arm are longer.
        angle = 2 * math.pi * (radius + labels / classes)
        super().__init__([radius * angle.cos(), radius * angle.sin()], labels, noise, generator)


class SwissRoll(_Points):
    """Points on a rolled-up sheet, as in scikit-learn. A target is the angle along the roll."""

    def __init__(
        self, samples: int = 1000, noise: float = 0.0, *, generator: Generator | None = None
    ) -> None:
        along, across = ag.rand(
            2, check_count("SwissRoll", "samples", samples), generator=generator
        )
        angle = 1.5 * math.pi * (1 + 2 * along)
        axes = [angle * angle.cos(), 21 * across, angle * angle.sin()]
        super().__init__(axes, angle, noise, generator)
