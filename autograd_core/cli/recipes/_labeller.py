"""Labels for a user's pictures."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from autograd_core import Tensor, nn
from autograd_core.cli._errors import CommandError, explained
from autograd_core.cli._terminal import one_line, say
from autograd_core.cli.recipes._recipe import Answer, Predictor
from autograd_core.datasets._folders import find_files
from autograd_core.datasets._picture import SUFFIXES, UNREADABLE_SUFFIXES, read_picture


class Labeller(Predictor):
    """`prepare` makes one input of the model from an RGB picture."""

    def __init__(self, model: nn.Module, classes: Any, prepare: Callable[[Any], Tensor]) -> None:
        if not (isinstance(classes, list) and all(isinstance(each, str) for each in classes)):
            raise ValueError("classes is not a list of names")
        self.model, self._classes, self._prepare = model, classes, prepare

    def answers(self, given: str) -> Iterator[Answer]:
        if not given:  # `Path` would take it for this folder.
            raise CommandError("INPUT is empty; give a picture, or a folder of them.")
        paths, unread = _pictures(Path(given)), 0
        for path in paths:
            try:
                with explained():
                    picture = read_picture(path)
            except CommandError as error:
                if len(paths) == 1:
                    raise
                say(f"warning: {error}", sys.stderr)
                unread += 1
            else:
                yield self._label(path, picture)
        if unread:
            raise CommandError(f"{unread} of the {len(paths)} pictures could not be read.")

    def _label(self, path: Path, picture: Any) -> Answer:
        chances = self.model(self._prepare(picture)[None].to(self.device))[0].softmax(0)
        label, chance = self._classes[int(chances.argmax())], float(chances.max())
        if math.isnan(chance):
            raise CommandError(f"the model gives NaN for {path}; train it again.")
        return Answer(
            f"{one_line(str(path))}\t{one_line(label)}\t{chance:.3f}",
            {"file": str(path), "label": label, "probability": chance},
        )


def _pictures(path: Path) -> list[Path]:
    with explained(ValueError):
        paths = find_files(path, SUFFIXES + UNREADABLE_SUFFIXES) if path.is_dir() else [path]
    if not paths:
        raise CommandError(f"{path} holds no pictures: no name ends in {', '.join(SUFFIXES)}.")
    return paths
