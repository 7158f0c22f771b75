"""MNIST and the data sets that took its form: grey pictures of 28x28 in IDX files."""

from __future__ import annotations

import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from autograd_core.datasets import _idx
from autograd_core.datasets._download import fetch, not_found, unpack_from
from autograd_core.datasets._stored import entry
from autograd_core.datasets._vision import PicturesInMemory, Root, Transform
from autograd_core.ops.from_data import from_numpy

_DIGITS = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"
# The relatives use the same file names, but their first labels tell them apart.
_FIRST_LABELS = {
    "mnist": ([5, 0, 4, 1, 9, 2, 1, 3], [7, 2, 1, 0, 4, 1, 4, 9]),
    "fashion-mnist": ([9, 0, 0, 3, 0, 2, 7, 2], [9, 2, 1, 1, 6, 1, 4, 6]),
}


def _resources(*checksums: str) -> list[tuple[str, str]]:
    names = [f"{_idx.file_name(part)}.gz" for part in _idx.PARTS]
    return list(zip(names, checksums, strict=True))


class MNIST(PicturesInMemory):
    """Handwritten digits. `data` is a uint8 tensor of (N, 28, 28), and `targets` is int64."""

    mirrors: Sequence[str] = (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "http://yann.lecun.com/exdb/mnist/",
    )
    resources = _resources(
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    )
    classes = [f"{digit} - {name}" for digit, name in enumerate(_DIGITS)]
    _package: ClassVar[str | None] = "mnist"  # Its folder where other programs keep it.

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "resources" in vars(cls):  # Another data set, which must not take its parent's files.
            cls._package = vars(cls).get("_package")

    def __init__(
        self,
        root: Root,
        train: bool = True,
        transform: Transform = None,
        target_transform: Transform = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform, target_transform)
        self.train = train
        self._number_classes(self.classes)
        half = "train" if train else "t10k"
        files = self._find(half) or self._obtain(download)
        images, labels = _idx.read_half(files, half, len(self.classes))
        self.data, self.targets = from_numpy(images.copy()), from_numpy(labels.astype(np.int64))

    @property
    def raw_folder(self) -> str:
        """The path `root/<class name>/raw`, where torchvision keeps the files."""
        return str(entry(entry(Path(self.root), type(self).__name__), "raw"))

    def _find(self, half: str) -> dict[str, Path] | None:
        root, raw = Path(self.root), Path(self.raw_folder)
        elsewhere = [entry(root, self._package), root] if self._package else []
        for folder in raw, raw.parent, *elsewhere:
            files = self._parts_in(folder)
            is_whole = f"{half}-images" in files and f"{half}-labels" in files
            if is_whole and not (folder == root and self._is_another(files[f"{half}-labels"])):
                return files
        return None

    def _parts_in(self, folder: Path) -> dict[str, Path]:
        return _idx.parts_in(folder)

    def _is_another(self, labels_file: Path) -> bool:
        first = _idx.read(labels_file)[:8].tolist()
        return any(first in known for name, known in _FIRST_LABELS.items() if name != self._package)

    def _obtain(self, download: bool) -> dict[str, Path]:
        raw = Path(self.raw_folder)
        present = self._parts_in(raw)
        missing = [
            (name, md5)
            for part, (name, md5) in zip(_idx.PARTS, self.resources, strict=True)
            if part not in present
        ]
        if not download:
            raise not_found(type(self).__name__, [name for name, _ in missing], raw)
        for name, md5 in missing:
            fetch([mirror + name for mirror in self.mirrors], md5, raw / name)
        return self._parts_in(raw)


class FashionMNIST(MNIST):
    """Zalando's pictures of clothes."""

    mirrors = ("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",)
    resources = _resources(
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    )
    classes = [
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ]
    _package = "fashion-mnist"


class KMNIST(MNIST):
    """Ten cursive Japanese characters."""

    mirrors = ("http://codh.rois.ac.jp/kmnist/dataset/kmnist/",)
    resources = _resources(
        "bdb82020997e1d708af4cf47b453dcf7",
        "e144d726b3acfaa3e44228e80efcd344",
        "5c965bf0a639b31b8f53240b1b52f4d7",
        "7320c461ea6c1c855c0b718fb2a4b134",
    )
    classes = ["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"]
    _package = "kmnist"


_MERGED = string.digits + string.ascii_uppercase + "abdefghnqrt"  # The rest look like capitals.
_EMNIST_CLASSES: dict[str, Sequence[str]] = {
    "byclass": string.digits + string.ascii_uppercase + string.ascii_lowercase,
    "bymerge": _MERGED,
    "balanced": _MERGED,
    "letters": ["N/A", *string.ascii_lowercase],
    "digits": string.digits,
    "mnist": string.digits,
}


class EMNIST(MNIST):
    """Handwritten digits and letters, in one of the `splits`. They are stored transposed."""

    url = "https://biometrics.nist.gov/cs_links/EMNIST/gzip.zip"
    md5 = "58c8d27c78d21e728a6bc7b3cc06412e"
    splits = tuple(_EMNIST_CLASSES)
    _package = "emnist"

    def __init__(self, root: Root, split: str, **kwargs: Any) -> None:
        if split not in self.splits:
            raise ValueError(f"EMNIST: split is {split!r}; use one of {self.splits}.")
        self.split, self.classes = split, list(_EMNIST_CLASSES[split])
        super().__init__(root, **kwargs)

    def _parts_in(self, folder: Path) -> dict[str, Path]:
        prefix = f"emnist-{self.split}-"
        return _idx.parts_in(entry(folder, "gzip"), prefix) | _idx.parts_in(folder, prefix)

    def _obtain(self, download: bool) -> dict[str, Path]:
        raw = Path(self.raw_folder)
        present = self._parts_in(raw)
        missing = [
            f"emnist-{self.split}-{_idx.file_name(part).replace('t10k', 'test')}.gz"
            for part in _idx.PARTS
            if part not in present
        ]
        homes = [raw, raw.parent, Path(self.root)]
        unpack_from(type(self).__name__, self.url, self.md5, homes, missing, raw, download)
        return self._parts_in(raw)
