"""Where training stands in its loader, and finding that place again."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import autograd_core as ag
from autograd_core.nn.training._callbacks import Record
from autograd_core.utils.data import DataLoader, DistributedSampler
from autograd_core.utils.data._chance import Chance
from autograd_core.utils.data._epochs import Batches
from autograd_core.utils.data._identity import fingerprint, length_of

# Our generator, and the shared ones of Python and NumPy.
CHANCE = Chance([ag.default_generator], is_global=True)


@dataclasses.dataclass
class Position:
    """It is the same on every rank."""

    epoch: int = 0  # How many have ended.
    step: int = 0  # How often the optimizers have stepped.
    history: list[Record] = dataclasses.field(default_factory=list)
    # The rest is of the present epoch.
    batch: int = 0
    samples: int = 0  # On each rank.
    earlier_samples: int = 0  # In all, by another number of ranks, before `batch` began to count.
    seconds: float = 0.0  # At the last checkpoint.

    @property
    def has_begun(self) -> bool:
        return bool(self.batch or self.earlier_samples)


def has_state(value: Any) -> bool:
    return hasattr(value, "state_dict") and hasattr(value, "load_state_dict")


def sharing_sampler(loader: Any) -> DistributedSampler | None:
    batcher = getattr(loader, "batch_sampler", None)
    sampler = getattr(loader if batcher is None else batcher, "sampler", None)
    return sampler if isinstance(sampler, DistributedSampler) else None


def steps_in_epoch(loader: Any, accumulate: int) -> int | None:
    """Return how many steps a whole epoch has, if the loader can tell."""
    if (sampler := sharing_sampler(loader)) is not None:
        sampler._start = 0  # It may have shared out only the rest of an epoch.
    batches = length_of(loader)
    return batches and math.ceil(batches / accumulate)


@contextlib.contextmanager
def each_sample_once(loader: Any) -> Iterator[None]:
    """Keep a DistributedSampler from repeating samples to make its shares equal."""
    sampler = sharing_sampler(loader)
    if sampler is not None:
        sampler._pads = False
    try:
        yield
    finally:
        if sampler is not None:
            sampler._pads = True


def _onwards(batches: Iterator[Any]) -> Iterator[Any]:
    """Hide an iterator's `__iter__`, which a hand-written one often takes as a call to rewind."""
    return map(next, itertools.repeat(batches))


class Feed:
    """One rank's place in its loader. A loader with no state is run again up to there."""

    def __init__(
        self,
        saved: Any = None,
        chance_at_start: dict[str, Any] | None = None,
        checksum: int | None = None,
    ) -> None:
        self._loader: Any = None
        self._batches: Batches | None = None
        self._saved, self._chance_at_start = saved, chance_at_start
        self._last: Any = None  # The latest batch of a loader with no state.
        self._checksum = checksum  # Of that batch, in the process that saved this place.

    def rest_of_epoch(self, loader: Iterable[Any], at: Position) -> Iterator[Any]:
        is_same = loader is self._loader and not has_state(loader)
        if at.batch and is_same and isinstance(loader, Iterator):
            return map(self._noting, _onwards(loader))  # It is still at its place.
        saved, self._saved, self._loader = self._saved, None, loader
        if at.batch and (saved if has_state(loader) else self._chance_at_start) is None:
            raise ValueError("Trainer.fit: this epoch began on another kind of loader; pass that.")
        if (sampler := sharing_sampler(loader)) is not None:
            sampler.set_epoch(at.epoch)
            sampler._start = at.earlier_samples
        if not has_state(loader):
            return self._replay(at.batch)
        if saved is not None:
            self._load(saved, is_needed=bool(at.batch))
        batches = iter(loader)
        self._batches = batches if isinstance(batches, Batches) else None
        return _onwards(batches)

    def _load(self, saved: Any, is_needed: bool) -> None:
        try:
            self._loader.load_state_dict(saved)
        except ValueError as error:
            if is_needed:
                raise
            warnings.warn(f"{error} The next epoch begins on this one.", stacklevel=5)

    def _noting(self, batch: Any) -> Any:
        self._last = batch
        return batch

    def _last_checksum(self) -> int | None:
        return self._checksum if self._last is None else fingerprint(self._last)

    def _replay(self, done: int) -> Iterator[Any]:
        if not done or self._chance_at_start is None:
            self._chance_at_start = CHANCE.get_state()
            return map(self._noting, _onwards(iter(self._loader)))
        present, expected = CHANCE.get_state(), self._last_checksum()
        CHANCE.set_state(self._chance_at_start)
        batches = map(self._noting, _onwards(iter(self._loader)))
        found = sum(1 for _ in itertools.islice(batches, done))
        CHANCE.set_state(present)
        if found < done:
            raise ValueError(
                f"Trainer.fit: this epoch had used {done} batches, but the loader gives only "
                f"{found}; pass the one that it began on."
            )
        if expected not in (None, self._last_checksum()):
            warnings.warn(
                f"Trainer.fit: on resuming, batch {done} of the {type(self._loader).__name__} was "
                "not as before. If its order has changed, this epoch loses or repeats samples; use "
                "a DataLoader, or give it state_dict and load_state_dict.",
                stacklevel=5,
            )
        return batches

    def pause(self) -> None:
        """Note the place, for the next `fit`."""
        self._saved, self._batches = self.state()["saved"], None

    def end_epoch(self) -> None:
        self._chance_at_start = self._batches = self._last = self._checksum = None
        if isinstance(self._loader, DataLoader):  # Another rank may have run out first.
            self._loader.load_state_dict(self._loader.state_dict() | {"epoch": None})

    def state(self) -> dict[str, Any]:
        """Return the arguments that make another Feed at this place."""
        if self._batches is not None:  # A callback may have looked into the loader since.
            self._batches._mark()
        is_running = self._saved is None and has_state(self._loader)
        saved = self._loader.state_dict() if is_running else self._saved
        start, checksum = self._chance_at_start, self._last_checksum()
        return {"saved": saved, "chance_at_start": start, "checksum": checksum}
