"""STL-10: a few labelled photographs and many without labels."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograd_core._text import read_text
from autograd_core.datasets._stored import REMEDY, check_labels, records
from autograd_core.datasets._vision import PicturesInArchive, Root, Transform

_SIDE, _CLASSES, _FOLDS = 96, 10, 10
_NAMES, _FOLD_INDICES = "class_names.txt", "fold_indices.txt"
_PARTS = {
    "train": ("train_X.bin", "train_y.bin"),
    "test": ("test_X.bin", "test_y.bin"),
    "unlabeled": ("unlabeled_X.bin",),
}
_ALL_FILES = (_NAMES, _FOLD_INDICES, *(name for part in _PARTS.values() for name in part))


class STL10(PicturesInArchive):
    """Photographs. `data` is a uint8 array of (N, 3, 96, 96), and a missing label is -1.

    `folds` picks one of the ten published subsets of the labelled training pictures.
    """

    url = "http://ai.stanford.edu/~acoates/stl10/stl10_binary.tar.gz"
    tgz_md5 = "91f7769df0f17e558f3565bffb0c7dfb"
    base_folder = "stl10_binary"
    splits = ("train", "train+unlabeled", "unlabeled", "test")
    _channels_first = True

    def __init__(
        self,
        root: Root,
        split: str = "train",
        folds: int | None = None,
        transform: Transform = None,
        target_transform: Transform = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform, target_transform)
        if split not in self.splits:
            raise ValueError(f"STL10: split is {split!r}; use one of {self.splits}.")
        if folds is not None and (folds not in range(_FOLDS) or "train" not in split):
            raise ValueError(
                f"STL10: got folds={folds!r} for split={split!r}; the training pictures alone have "
                f"folds, numbered 0 to {_FOLDS - 1}."
            )
        self.split, self.folds = split, folds
        (names,) = self._files([_NAMES], _ALL_FILES, download)
        self._read_classes(names, _CLASSES)
        images, labels = zip(
            *(self._part(part, download) for part in split.split("+")), strict=True
        )
        rows = np.concatenate(images) if images[1:] else images[0]
        self.data = rows.reshape(-1, 3, _SIDE, _SIDE).swapaxes(2, 3)  # Stored column by column.
        self.targets = np.concatenate(labels)

    @property
    def labels(self) -> Any:
        """Another name for `targets`: each image's class, or -1 if it has none."""
        return self.targets

    @labels.setter
    def labels(self, value: Any) -> None:
        self.targets = value

    def _part(self, part: str, download: bool) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        files = self._files(_PARTS[part], _ALL_FILES, download)
        images = records(files[0], 3 * _SIDE**2)
        if part == "unlabeled":
            return images, np.full(len(images), -1)
        labels = records(files[1], 1).ravel().astype(np.int64)
        check_labels(labels, files[1], range(1, _CLASSES + 1), images, files[0])
        if self.folds is None:
            return images, labels - 1
        (file,) = self._files([_FOLD_INDICES], _ALL_FILES, download)
        chosen = _fold(file, self.folds, len(images))
        return images[chosen], labels[chosen] - 1


def _fold(file: Path, number: int, count: int) -> list[int]:
    folds = [words for line in read_text(file, 2**20).splitlines() if (words := line.split())]
    if len(folds) != _FOLDS or not all(
        word.isdecimal() and int(word) < count for word in folds[number]
    ):
        raise ValueError(f"{file} should have {_FOLDS} lines of indices below {count}; {REMEDY}")
    return list(map(int, folds[number]))
