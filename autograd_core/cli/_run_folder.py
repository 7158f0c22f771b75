"""The `--out` folder: the Trainer's Run, and beside it the results that `predict` reads."""

from __future__ import annotations

import contextlib
import itertools
import json
import shutil
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import autograd_core as ag
from autograd_core import Tensor, nn
from autograd_core._text import read_text
from autograd_core.cli import _files
from autograd_core.cli._errors import CommandError, explained, file_access
from autograd_core.cli._settings import Settings
from autograd_core.nn.training import Run
from autograd_core.nn.training._runs import LOG, SUMMARY

FORMAT = 1
WEIGHTS, METRICS, MODEL = RESULTS = "weights.safetensors", "metrics.json", "model.json"
MAX_JSON_BYTES = 16 * 2**20


class Begun(NamedTuple):
    """What a run must be given again to go on."""

    settings: Settings
    data_checksum: int


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def run(self, **options: Any) -> Run:
        with explained(ValueError, RuntimeError):
            place = self.path.resolve()
            return Run(place.name, place.parent, **options)

    def run_of(self, begun: Begun) -> Run:
        settings = begun.settings.stated()
        del settings["out"]
        config = {"format": FORMAT, "settings": settings, "data_checksum": begun.data_checksum}
        return self.run(every_seconds=begun.settings.checkpoint_seconds, config=config)

    def summary(self) -> dict[str, Any]:
        """Return the Run's summary, which is empty if no training has begun here."""
        try:
            with explained():
                return self.run().summary() if self._has(SUMMARY) else {}
        except ValueError:  # The Run's own advice is to resume, which needs the settings.
            raise CommandError(
                f"{self.path / SUMMARY} is damaged, or from a later version; use another --out."
            ) from None

    def has_checkpoint(self) -> bool:
        with file_access("write", self.path):
            return bool(self.run().checkpoints())

    def begun(self) -> Begun | None:
        if not (summary := self.summary()) and not self.has_checkpoint():
            return None
        config: Any = summary.get("config")
        try:
            if config["format"] == FORMAT:
                settings = Settings(**config["settings"]).checked(self.path / SUMMARY)
                return Begun(settings, config["data_checksum"])
        except (KeyError, TypeError):
            pass
        raise CommandError(
            f"{self.path / SUMMARY} does not hold the settings of `autograd-core train` in format "
            f"{FORMAT}. Resume the run with the program that began it, or use another --out."
        )

    def _has(self, name: str) -> bool:
        with file_access("use", self.path):
            return (self.path / name).is_file()

    # Before training

    def check_is_free(self) -> None:
        """Refuse to begin afresh where the likely intent is to go on."""
        if not self._has_ended() and self.has_checkpoint():
            raise CommandError(
                f"{self.path} holds a run that has not finished. Go on with it by --resume, or "
                "begin another with another --out."
            )

    def _has_ended(self) -> bool:
        return self.summary().get("status") in ("finished", "diverged")

    def prepare(self) -> None:
        for name in RESULTS:
            _files.prepare(self.path / name)

    def set_aside(self) -> Path | None:
        """Keep any earlier run in a folder of its own. Its results also stay, until replaced."""
        if self.summary() and not self._has_ended():
            return None  # It has no checkpoint, or else a process that holds the Run's lock.
        if not (names := [*filter(self._has, (*RESULTS, LOG, SUMMARY))]):
            return None
        with file_access("write", self.path):
            places = (self.path / f"earlier-{number}" for number in itertools.count(1))
            place = next(each for each in places if not each.exists())
            place.mkdir()
            for name in [*(each.name for each in self.run().checkpoints()), *names]:
                (shutil.copy2 if name in RESULTS else shutil.move)(self.path / name, place / name)
        return place

    # Results

    def save(self, model: nn.Module, description: dict[str, Any], metrics: dict[str, Any]) -> None:
        weights = {key: value.cpu() for key, value in model.state_dict().items()}
        with file_access("write", self.path / WEIGHTS):
            # It is written last, so that it never describes another run's weights.
            (self.path / MODEL).unlink(missing_ok=True)
            ag.save(weights, self.path / WEIGHTS)
        _files.write_json(self.path / METRICS, metrics)
        _files.write_json(self.path / MODEL, {"format": FORMAT, **description})

    def metrics(self) -> dict[str, Any]:
        return self._read(METRICS) if self._has(METRICS) else {}

    def trained(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """Return the model's description and its weights."""
        status = None
        with contextlib.suppress(CommandError):  # The results do not need the summary.
            status = self.summary().get("status")
        if not self._has(MODEL):
            raise CommandError(
                f"the run in {self.path} has no trained model yet; finish it with --resume."
                if status
                else f"{self.path} has no {MODEL}; name a folder that `train --out` has filled."
            )
        if status not in (None, "finished"):
            warnings.warn(
                f"the latest training in {self.path} has not finished; this is the model of the "
                "one before.",
                stacklevel=1,
            )
        description = self._read(MODEL)
        if description.get("format") != FORMAT:
            raise CommandError(
                f"{self.path / MODEL} is not in format {FORMAT}; if it is newer, upgrade "
                "autograd-core."
            )
        with explained(RuntimeError):
            return description, ag.load(self.path / WEIGHTS, "cpu")

    def _read(self, name: str) -> dict[str, Any]:
        with explained(ValueError):
            text = read_text(self.path / name, MAX_JSON_BYTES)
        try:
            if isinstance(value := json.loads(text), dict):
                return value
        except (ValueError, RecursionError):
            pass
        raise CommandError(f"{self.path / name} is damaged; `train --resume` writes it again.")
