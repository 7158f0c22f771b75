"""A ResNet, fine-tuned on a folder with a folder of pictures for each class."""

from __future__ import annotations

import collections
import copy
import os
import zlib
from pathlib import Path
from typing import Any

import autograd_core as ag
from autograd_core import Tensor, nn, transforms
from autograd_core.cli import _ranks
from autograd_core.cli._errors import CommandError, explained
from autograd_core.cli.recipes._labeller import Labeller
from autograd_core.cli.recipes._recipe import Recipe, whole_number
from autograd_core.datasets import ImageFolder
from autograd_core.nn.models._resnet import FORMS, any_resnet
from autograd_core.nn.training import progress
from autograd_core.utils.data import DataLoader, Subset

PRETRAINED, SMALLEST = "timm/resnet18.a1_in1k", "resnet18"
HOLD_OUT_EVERY = 5
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "test", "testing"}


class Images(Recipe):
    epochs = 10
    batch_size = 16
    learning_rate = 1e-3
    weight_decay = 0.05
    drops_short_batch = True  # Batch norm would learn from the statistics of very few pictures.
    score_name = "test_accuracy"
    options = "weights", "architecture", "image_size"

    def __init__(
        self,
        data: Path | None,
        device: ag.device,
        weights: str = PRETRAINED,
        architecture: str | None = None,
        image_size: int = 224,
    ) -> None:
        super().__init__(data, device)
        if data is None:
            raise CommandError("images needs --data, a folder with a folder for each class.")
        self.weights, self.image_size = weights, image_size
        self.pictures = _read_folder(data, image_size)
        training, self.held_out = _split(self.pictures.targets)
        if not self.held_out:
            raise CommandError(f"each class in {data} has one picture; none can be held out.")
        self.samples = Subset(self.pictures, training)
        self.architecture, model = _first_model(weights, architecture, len(self.pictures.classes))
        self.model = model.to(device)

    def data_checksum(self) -> int:
        with explained():
            files = [
                (Path(path).relative_to(self.pictures.root).as_posix(), os.path.getsize(path))
                for path, _ in self.pictures.samples
            ]
        return zlib.crc32(ascii(files).encode())

    def check_data(self) -> None:
        with explained():
            for path, _ in progress(self.pictures.samples[_ranks.share()], "checking pictures"):
                self.pictures.loader(path)

    def loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.cross_entropy(self.model(inputs), targets)

    def measure(self, share: slice) -> list[float]:
        pictures, hits = copy.copy(self.pictures), []
        pictures.transform = _centred(self.image_size)
        with explained():
            for images, labels in DataLoader(
                Subset(pictures, self.held_out[share]), self.batch_size, device=self.device
            ):
                hits += (self.model(images).argmax(1) == labels).tolist()
        return hits

    def description(self) -> dict[str, Any]:
        return {
            "architecture": self.architecture,
            "classes": self.pictures.classes,
            "image_size": self.image_size,
        }

    @classmethod
    def predictor(cls, description: dict[str, Any], weights: dict[str, Tensor]) -> Labeller:
        classes, size = description["classes"], whole_number(description, "image_size", 2048)
        model = _untrained(description.get("architecture", SMALLEST), len(classes))
        return Labeller(model, classes, _centred(size))


def _untrained(architecture: str, classes: int) -> nn.Module:
    if architecture not in FORMS:
        raise ValueError(f"there is no architecture {architecture!r}; use one of {list(FORMS)}.")
    model: nn.Module = getattr(nn.models, architecture)(num_classes=classes)
    return model


def _first_model(weights: str, architecture: str | None, classes: int) -> tuple[str, nn.Module]:
    """Return the model that training starts from, and its name. Weights show which they are for."""
    if weights.lower() == "none":
        with explained(ValueError):
            return architecture or SMALLEST, _untrained(architecture or SMALLEST, classes)
    try:
        with explained(RuntimeError, ValueError):
            name, model = any_resnet(weights, classes)
    except CommandError as error:
        raise CommandError(f"{error} With `--weights none`, training needs none.") from None
    if architecture not in (None, name):
        raise CommandError(
            f"the weights {weights!r} are for {name}, not {architecture}; give others, or "
            "`--weights none`."
        )
    return name, model


def _chain(*framing: Any) -> transforms.Compose:
    normalize = transforms.Normalize(_IMAGENET_MEAN, _IMAGENET_STD)
    return transforms.Compose([*framing, transforms.ToTensor(), normalize])


def _centred(size: int) -> transforms.Compose:
    return _chain(transforms.Resize(size), transforms.CenterCrop(size))


def _read_folder(root: Path, size: int) -> ImageFolder:
    varied = transforms.RandomResizedCrop(size, (0.5, 1)), transforms.RandomHorizontalFlip()
    with explained(ValueError):
        pictures = ImageFolder(root, _chain(*varied), allow_empty=True)
    classes, filled = pictures.classes, set(pictures.targets)
    if {name.lower() for name in classes} <= _SPLIT_NAMES:
        raise CommandError(
            f"the folders in {root} are {classes}, which look like parts of a data set and not "
            "classes; give the one for training as --data."
        )
    if empty := [name for index, name in enumerate(classes) if index not in filled]:
        raise CommandError(f"in {root}, the folders {empty} hold no pictures; move them away.")
    if len(classes) < 2:
        raise CommandError(f"{root} has only the class {classes[0]!r}; it needs two or more.")
    return pictures


def _split(labels: list[int]) -> tuple[list[int], list[int]]:
    """Hold out the second picture of each class, and every fifth after it, whatever the seed."""
    training: list[int] = []
    held_out: list[int] = []
    seen: collections.Counter[int] = collections.Counter()
    for index, label in enumerate(labels):
        (held_out if seen[label] % HOLD_OUT_EVERY == 1 else training).append(index)
        seen[label] += 1
    return training, held_out
