"""Putting a recipe on the Trainer."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import autograd_core as ag
from autograd_core import Tensor, nn, optim
from autograd_core.cli import _ranks
from autograd_core.cli._errors import CommandError, explained
from autograd_core.cli._settings import Settings
from autograd_core.cli.recipes import Recipe
from autograd_core.nn.training import Callback, Diverged, Run, Trainer
from autograd_core.utils.data import DataLoader, DistributedSampler

WARM_UP_SHARE = 0.05


class Schedule(Callback):
    """A warm-up and a cosine decay. It counts epochs, whose steps depend on the ranks."""

    def __init__(self, peak: float, epochs: int, steps_per_epoch: int) -> None:
        self._peak, self._steps_per_epoch = peak, steps_per_epoch
        self._steps = epochs * steps_per_epoch
        self._epochs_done = 0.0

    def on_epoch_start(self, trainer: Trainer) -> None:
        self._move_to(trainer.epoch, trainer)

    def on_step_end(self, trainer: Trainer) -> None:
        self._move_to(self._epochs_done + 1 / self._steps_per_epoch, trainer)

    def _move_to(self, epochs_done: float, trainer: Trainer) -> None:
        self._epochs_done, step = epochs_done, epochs_done * self._steps_per_epoch
        rising = (step + 1) / math.ceil(self._steps * WARM_UP_SHARE)
        falling = (1 + math.cos(math.pi * step / self._steps)) / 2
        trainer.optimizers[0].param_groups[0]["lr"] = self._peak * min(rising, falling)

    def state_dict(self) -> dict[str, Any]:
        return {"epochs_done": self._epochs_done}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        self._epochs_done = state_dict["epochs_done"]


class Fitting:
    """A recipe, ready to be trained by AdamW under settings that leave nothing unsaid."""

    def __init__(self, recipe: Recipe, settings: Settings, run: Run | None) -> None:
        said = settings.stated()
        self._epochs = said["epochs"]
        self._loader = _loader(recipe, said["batch_size"], said["seed"])
        if _ranks.rank():  # The weights have been drawn; dropout and crops must now differ.
            ag.manual_seed(said["seed"] + (_ranks.rank() << 32))
        if _ranks.count() > 1:
            nn.SyncBatchNorm.convert_sync_batchnorm(recipe.model)

        def step(batch: Any, update: Any) -> Tensor:
            loss = recipe.loss(*batch)
            update(loss)
            return loss

        rate = said["learning_rate"]
        self.trainer = Trainer(
            recipe.model,
            optim.AdamW(recipe.model.parameters(), rate, weight_decay=recipe.weight_decay),
            step=step,
            compile=said["compile"],
            amp=_half_type(recipe.device) if said["amp"] else None,
            max_grad_norm=recipe.max_grad_norm,
            run=run,
            callbacks=[Schedule(rate, self._epochs, len(self._loader))],
        )
        self.earlier_seconds = 0.0
        self.trainer.on("fit_start")(self._note_earlier_epochs)

    def _note_earlier_epochs(self, trainer: Trainer) -> None:
        self.earlier_seconds = sum(record["seconds"] for record in trainer.history)

    def finish(self, resume: bool) -> float:
        """Train to the end, and return the last epoch's mean loss."""
        try:
            with explained():
                return self.trainer.fit(self._loader, self._epochs, resume=resume)[-1]["loss"]
        except Diverged as error:
            raise CommandError(
                f"training diverged: by step {error.step} the loss or the weights were not "
                "finite. Begin again with another --seed, or a lower learning_rate in --config.",
                on_every_rank=True,
            ) from None
        except (RuntimeError, ValueError) as error:
            if self.trainer.status != "new":
                raise
            raise CommandError(str(error)) from None  # The run is in use, or is damaged.


def _loader(recipe: Recipe, batch_size: int, seed: int) -> DataLoader[Any]:
    # One process has such a sampler too, so that several can take up its epoch.
    sampler = DistributedSampler(recipe.samples, _ranks.count(), _ranks.rank(), seed=seed << 30)
    own_size = min(max(round(batch_size / _ranks.count()), 1), len(sampler))
    return DataLoader(
        recipe.samples,
        own_size,
        sampler=sampler,
        collate_fn=recipe.collate,
        drop_last=recipe.drops_short_batch,
    )


def _half_type(device: ag.device) -> ag.dtype:
    is_old_gpu = device.type == "cuda" and ag.cuda.get_device_capability(device) < (8, 0)
    return ag.float16 if is_old_gpu else ag.bfloat16
