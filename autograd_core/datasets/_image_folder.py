"""Pictures in a folder for each class, as people keep them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from autograd_core.datasets._folders import find_files, is_stray
from autograd_core.datasets._picture import SUFFIXES, UNREADABLE_SUFFIXES, read_picture
from autograd_core.datasets._vision import Pictures, Root, Transform


class ImageFolder(Pictures):
    """The pictures in and below each folder of `root`, whose name is their class.

    `loader` turns a path into a sample, by default an upright RGB picture. `is_valid_file` chooses
    the files, in place of their suffixes. `allow_empty` admits classes without any.
    """

    def __init__(
        self,
        root: Root,
        transform: Transform = None,
        target_transform: Transform = None,
        loader: Callable[[str], Any] = read_picture,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform, target_transform)
        self.loader, self.extensions = loader, SUFFIXES if is_valid_file is None else None
        self.classes, self.class_to_idx = self.find_classes(self.root)
        found = {name: self._paths(name, is_valid_file) for name in sorted(self.class_to_idx)}
        empty = [name for name, paths in found.items() if not paths]
        if empty and not allow_empty:
            rule = "passes is_valid_file" if is_valid_file else f"ends in {', '.join(SUFFIXES)}"
            raise FileNotFoundError(
                f"ImageFolder: in {self.root!r}, no file of the classes {empty} {rule}; remove "
                "those folders, or pass allow_empty=True."
            )
        self.samples = [(path, self.class_to_idx[name]) for name in found for path in found[name]]
        self.imgs, self.targets = self.samples, [target for _, target in self.samples]

    def find_classes(self, directory: Root) -> tuple[list[str], dict[str, int]]:
        """Return the names of the classes, and the number of each. A subclass may choose others."""
        folders = filter(Path.is_dir, Path(directory).iterdir())
        classes = sorted(folder.name for folder in folders if not is_stray(folder.name))
        if not classes:
            raise FileNotFoundError(
                f"ImageFolder: {str(directory)!r} has no folders; put each class's pictures in a "
                "folder of its own there."
            )
        return classes, {name: index for index, name in enumerate(classes)}

    def _paths(self, name: str, is_valid_file: Callable[[str], bool] | None) -> list[str]:
        folder = os.path.join(self.root, name)
        if not os.path.isdir(folder):
            return []
        start = len(Path(folder).parts)
        paths = [os.path.join(folder, *path.parts[start:]) for path in find_files(Path(folder))]
        paths.sort(key=os.path.split)  # torchvision's order: a folder's files before its folders.
        if is_valid_file is not None:
            return list(filter(is_valid_file, paths))
        if count := sum(path.lower().endswith(UNREADABLE_SUFFIXES) for path in paths):
            warnings.warn(
                f"ImageFolder: left out {count} HEIC pictures in {folder!r}; convert them to JPEG.",
                stacklevel=1,
            )
        return [path for path in paths if path.lower().endswith(SUFFIXES)]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        path, target = self.samples[index]
        return self._sample(self.loader(path), target)
