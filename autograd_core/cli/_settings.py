"""What `train` is told: by flags, by a config file, and by the run that it resumes."""

from __future__ import annotations

import dataclasses
import os
import typing
from pathlib import Path
from typing import Any

from autograd_core.cli._errors import CommandError, explained
from autograd_core.nn.training import load_config

# A resumed run may change these. Its data may move, and is compared by checksum.
_FREE = ("data", "device", "compile", "out", "checkpoint_seconds")
_NAMES = ("recipe", "device", "architecture")  # In any letter case.
_RANGES = {
    "epochs": (1, 10**9),
    "seed": (0, 2**32 - 1),
    "batch_size": (1, 2**20),
    "learning_rate": (0, 10**9),
    "image_size": (64, 2048),
    "sample_rate": (1000, 192_000),
    "checkpoint_seconds": (0, 10**9),
}


@dataclasses.dataclass(frozen=True)
class Settings:
    """The keys of a config file. None is what has not been said."""

    recipe: str | None = None
    data: str | None = None
    epochs: int | None = None
    seed: int | None = None
    device: str | None = None
    compile: bool | None = None
    amp: bool | None = None
    out: str | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    checkpoint_seconds: float | None = None
    weights: str | None = None
    architecture: str | None = None
    image_size: int | None = None
    sample_rate: int | None = None

    def stated(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}

    def over(self, defaults: Settings) -> Settings:
        return dataclasses.replace(defaults, **self.stated())

    def checked(self, source: object) -> Settings:
        """Return these with the names in lower case, if every value is possible."""
        kinds = typing.get_type_hints(Settings)
        for key, value in self.stated().items():
            if not isinstance(value, kinds[key]) or value == "":
                raise CommandError(f"{source}: {key} cannot be {value!r}.")
            if key in _RANGES and not _RANGES[key][0] <= value <= _RANGES[key][1]:
                low, high = _RANGES[key]
                raise CommandError(f"{source}: {key} is {value}; use from {low} to {high}.")
        names = {key: value.lower() for key, value in self.stated().items() if key in _NAMES}
        return dataclasses.replace(self, **names)

    def resuming(self, earlier: Settings) -> Settings:
        """Return these over those of a run, unless that would change its result."""
        changes = [
            f"{key} = {getattr(earlier, key)!r}, not {value!r}"
            for key, value in self.stated().items()
            if key not in _FREE and value != getattr(earlier, key)
        ]
        if changes:
            raise CommandError(
                f"the run in {self.out} has {'; '.join(changes)}. Leave that out to resume it, or "
                "begin another run with another --out."
            )
        return self.over(earlier)


DEFAULTS = Settings(
    recipe="digits", seed=0, device="auto", compile=True, amp=False, checkpoint_seconds=30.0
)


def read_config(path: Path) -> Settings:
    """Return a file's settings. Its paths start from its own folder."""
    with explained(ValueError):
        settings = load_config(Settings, path).checked(path)
    places: dict[str, Any] = {
        key: os.path.join(path.parent, os.path.expanduser(value))
        for key, value in settings.stated().items()
        if key in ("data", "out", "weights")
    }
    if not os.path.exists(places.get("weights", "")):  # It is a name on the hub, or "none".
        places.pop("weights", None)
    return dataclasses.replace(settings, **places)
