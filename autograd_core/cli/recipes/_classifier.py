"""What the image recipes share."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import autograd_core as ag
from autograd_core import Tensor, nn
from autograd_core.cli.recipes._loop import Recipe

BATCH_SIZE = 64
LABEL_SMOOTHING = 0.1


class Examples(NamedTuple):
    images: Tensor
    labels: Tensor


class Classifier(Recipe):
    """Images stay bytes until their batch is due. Only `score` sees the test set."""

    brightest_pixel: int

    def __init__(self, model: nn.Module, train: Examples, test: Examples, device: ag.device):
        self.model = model.to(device)
        self.train, self.test = (
            Examples(images.to(device), labels.to(device, ag.int64))
            for images, labels in (train, test)
        )
        self.steps_per_epoch = math.ceil(len(train.labels) / BATCH_SIZE)

    def logits(self, images: Tensor) -> Tensor:
        logits: Tensor = self.model(images.float() / self.brightest_pixel)
        return logits

    def batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        images, labels = self.train
        for batch in ag.randperm(len(labels), device=labels.device).split(BATCH_SIZE):
            yield images[batch], labels[batch]

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        logits = self.logits(inputs)
        return nn.functional.cross_entropy(logits, targets, label_smoothing=LABEL_SMOOTHING)

    def score(self) -> dict[str, float]:
        images, labels = self.test
        guesses = ag.cat([self.logits(batch).argmax(1) for batch in images.split(BATCH_SIZE)])
        return {"test_accuracy": int((guesses == labels).sum()) / len(labels)}
