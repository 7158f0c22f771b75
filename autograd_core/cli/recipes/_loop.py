"""What a recipe states, and the training loop that all of them share."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import autograd_core as ag
from autograd_core import Tensor, nn, optim
from autograd_core.cli._errors import CommandError
from autograd_core.cli._terminal import progress_bar

WARM_UP_SHARE = 0.05


class Recipe(ABC):
    """A model and its data, both on one device."""

    model: nn.Module
    epochs: int
    steps_per_epoch: int
    learning_rate: float
    weight_decay: float
    max_grad_norm: float | None = None

    @abstractmethod
    def batches(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the inputs and targets of each step of one epoch."""

    @abstractmethod
    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """Return the mean loss on a batch."""

    @abstractmethod
    def score(self) -> dict[str, float]:
        """Return metrics on the data that was held out of training."""

    def sample(self) -> str | None:
        """Return something that the model made, if it makes things."""
        return None


def fit(recipe: Recipe, epochs: int, compiles: bool) -> float:
    """Train with AdamW, a warm-up and a cosine decay; return the last epoch's mean loss."""
    parameters = list(recipe.model.train().parameters())
    optimizer = optim.AdamW(parameters, recipe.learning_rate, weight_decay=recipe.weight_decay)
    steps = epochs * recipe.steps_per_epoch
    warm_up = math.ceil(steps * WARM_UP_SHARE)
    schedule = optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min((step + 1) / warm_up, (1 + math.cos(math.pi * step / steps)) / 2),
    )

    @ag.compile(disable=not compiles)
    def step(inputs: Tensor, targets: Tensor) -> Tensor:
        optimizer.zero_grad()
        loss = recipe.loss(inputs, targets)
        loss.backward()
        if recipe.max_grad_norm is not None:
            nn.utils.clip_grad_norm_(parameters, recipe.max_grad_norm)
        optimizer.step()
        return loss.detach()

    mean_loss = math.nan
    with progress_bar() as bar:
        task = bar.add_task(f"0/{epochs} epochs", total=steps)
        for epoch in range(1, epochs + 1):
            total = parameters[0].new_zeros(())  # Summed on the device, so that no step waits.
            for batch in recipe.batches():
                total += step(*batch)
                schedule.step()
                bar.advance(task)
            mean_loss = float(total) / recipe.steps_per_epoch
            if not math.isfinite(mean_loss):
                raise CommandError(f"the loss is {mean_loss} in epoch {epoch}; try another --seed.")
            bar.update(task, description=f"{epoch}/{epochs} epochs, loss {mean_loss:.3f}")
    return mean_loss
