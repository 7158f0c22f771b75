"""LeNet-5 (LeCun et al., 1998), with full connections and a linear head."""

from __future__ import annotations

from typing import Any

from autograd_core import Tensor, nn
from autograd_core.nn.models._classifier import Classifier
from autograd_core.nn.models._weights import Weights


class LeNet5(Classifier):
    """Two convolutions and three linear layers, for square images of 28 or 32 pixels."""

    _head = "classifier.4"

    def __init__(
        self, num_classes: int = 10, *, in_channels: int = 1, image_size: int = 28
    ) -> None:
        super().__init__()
        if image_size not in (28, 32):
            raise ValueError(f"LeNet5: image_size={image_size!r}; resize the images to 28 or 32.")
        self.features = nn.Sequential(
            *(nn.Conv2d(in_channels, 6, 5, padding=(32 - image_size) // 2), nn.Tanh()),
            nn.AvgPool2d(2),
            *(nn.Conv2d(6, 16, 5), nn.Tanh()),
            nn.AvgPool2d(2),
        )
        self.classifier = nn.Sequential(
            *(nn.Linear(16 * 5 * 5, 120), nn.Tanh()),
            *(nn.Linear(120, 84), nn.Tanh()),
            nn.Linear(84, num_classes),
        )

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.features(x).flatten(1))
        return logits


def lenet5(*, weights: Weights = None, **options: Any) -> LeNet5:
    """Return LeNet-5."""
    return LeNet5._build("lenet5", weights, **options)
