"""DataLoader: a dataset, a sampler and a collation, run here or in worker processes."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from autograd_core._defaults import get_default_device, get_default_dtype
from autograd_core._generator import Generator
from autograd_core.backends.devices import DeviceLike, backend_for
from autograd_core.utils.data._chance import generator_states, set_generator_states
from autograd_core.utils.data._collate import default_collate, default_convert
from autograd_core.utils.data._epochs import Batches, Bookmark
from autograd_core.utils.data._fetch import Fetcher, Signal
from autograd_core.utils.data._identity import describe
from autograd_core.utils.data._progress import Progress
from autograd_core.utils.data._worker_info import get_worker_info
from autograd_core.utils.data.dataset import Dataset, IterableDataset
from autograd_core.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    SequentialSampler,
    check_count,
    count_batches,
)

if TYPE_CHECKING:
    from multiprocessing.context import BaseContext

    from autograd_core.utils.data._pool import Pool

__all__ = ["DataLoader", "default_collate", "default_convert", "get_worker_info"]

T_co = TypeVar("T_co", covariant=True)

# The samplers are built from these, so a later change would have no effect.
_FIXED = {"batch_sampler", "batch_size", "dataset", "drop_last", "persistent_workers", "sampler"}
# Persistent workers hold these, so a change needs new workers.
_HELD = {"collate_fn", "multiprocessing_context", "num_workers", "timeout", "worker_init_fn"}

_STATE_FORMAT = 1


class DataLoader(Generic[T_co]):
    """Batches from a dataset. Each pass over the loader is one epoch.

    Args:
        dataset: An IterableDataset, or anything with `__getitem__` and `__len__`.
        batch_size: Samples per batch. None yields them one by one, uncollated.
        shuffle: Visit the samples in a new order each epoch.
        sampler: The keys to visit, in place of `shuffle`.
        batch_sampler: The list of keys for each batch.
        num_workers: Processes that make batches. With 0 the calling one does.
        collate_fn: Turns a list of samples into a batch.
        pin_memory: Put batches in pinned memory, if there is a GPU, for `non_blocking` copies.
        drop_last: Leave out a short final batch.
        timeout: Seconds to wait for a worker's batch. 0 is no limit.
        worker_init_fn: Called once in each worker, with its id, after seeding.
        multiprocessing_context: "fork", "spawn", "forkserver" or a context.
        generator: The source of the order and of the workers' seeds.
        prefetch_factor: Batches that each worker makes ahead; 2 by default.
        persistent_workers: Keep the workers from one epoch to the next.
        pin_memory_device, in_order: Hints about speed, which change nothing.
        device: Where each batch's tensors are moved; to a GPU, without waiting for the copy.
    """

    def __init__(
        self,
        dataset: Dataset[T_co],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: str | BaseContext | None = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        device: DeviceLike | None = None,
    ) -> None:
        is_stream = isinstance(dataset, IterableDataset)
        ordering = {"shuffle": bool(shuffle), "sampler": sampler is not None}
        if is_stream:
            _refuse("an IterableDataset", **ordering, batch_sampler=batch_sampler is not None)
        if batch_sampler is not None:
            _refuse("batch_sampler", **ordering, batch_size=batch_size != 1, drop_last=drop_last)
            batch_size = None
        elif batch_size is None:
            _refuse("batch_size=None", drop_last=drop_last)
        else:
            batch_size = check_count("DataLoader", "batch_size", batch_size)
        if sampler is not None:
            _refuse("sampler", shuffle=bool(shuffle))
        if not timeout >= 0:
            raise ValueError(f"DataLoader: timeout must be 0 or more seconds, but is {timeout}.")
        if check_count("DataLoader", "num_workers", num_workers, least=0) == 0:
            _refuse(
                "num_workers=0",
                prefetch_factor=prefetch_factor is not None,
                persistent_workers=persistent_workers,
                multiprocessing_context=multiprocessing_context is not None,
                timeout=timeout > 0,
            )
        else:
            ahead = 2 if prefetch_factor is None else prefetch_factor
            prefetch_factor = check_count("DataLoader", "prefetch_factor", ahead)

        samples: Any = dataset
        if is_stream:
            sampler = itertools.repeat(None)
        elif shuffle:
            sampler = RandomSampler(samples, generator=generator)
        elif sampler is None:
            sampler = SequentialSampler(samples)
        assert sampler is not None
        if batch_size is not None:
            batch_sampler = BatchSampler(sampler, batch_size, drop_last)
        if collate_fn is None:
            collate_fn = default_convert if batch_sampler is None else default_collate

        self.dataset = dataset
        self.batch_size = batch_size
        self.sampler = sampler
        self.batch_sampler = batch_sampler
        self.num_workers = num_workers
        self.collate_fn = collate_fn
        self.pin_memory = pin_memory
        self.drop_last = drop_last
        self.timeout = timeout
        self.worker_init_fn = worker_init_fn
        self.multiprocessing_context = _as_context(multiprocessing_context)
        self.generator = generator
        self.prefetch_factor = prefetch_factor
        self.persistent_workers = persistent_workers
        self.pin_memory_device = pin_memory_device
        self.in_order = in_order
        self.device = None if device is None else backend_for(device).device
        self._bookmark = Bookmark()
        self._pool: Pool | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if "_pool" in vars(self):  # __init__ has finished.
            if name in _FIXED:
                raise ValueError(f"DataLoader: {name} cannot be changed; make a new DataLoader.")
            if name in _HELD:
                self._pool = None
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        # A copy has workers and iterators of its own.
        return {**vars(self), "_pool": None, "_bookmark": Bookmark(loaded=self._bookmark.loaded)}

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return len(self._key_source())  # type: ignore[arg-type]
        samples = len(self.dataset)  # type: ignore[arg-type]
        return count_batches(samples, self.batch_size or 1, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        return Batches(self, self._bookmark)

    def state_dict(self) -> dict[str, Any]:
        """Return the place of the iterator that was used last, after the batches that it gave."""
        progress = self._bookmark.loaded or self._bookmark.latest
        return {
            "format": _STATE_FORMAT,
            "loader": describe(self),
            "epoch": None if progress is None else copy.deepcopy(progress.state_dict()),
            "generators": generator_states(self._generators()),
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Make the next iterator go on from a saved place. If it does not fit, nothing changes."""
        if (version := state_dict.get("format", _STATE_FORMAT)) != _STATE_FORMAT:
            raise ValueError(
                f"DataLoader.load_state_dict: the state is in format {version!r}, but this release "
                f"reads format {_STATE_FORMAT}; upgrade autograd-core."
            )
        if missing := sorted({"loader", "epoch", "generators"} - set(state_dict)):
            raise KeyError(
                f"DataLoader.load_state_dict: the state lacks {missing}; pass what a "
                "DataLoader's state_dict() returned."
            )
        saved, epoch = state_dict["loader"], copy.deepcopy(state_dict["epoch"])
        if differences := [
            f"{key} was {saved.get(key)} but is {value}"
            for key, value in describe(self).items()
            if saved.get(key) != value
        ]:
            raise ValueError(
                f"DataLoader.load_state_dict: the state is another loader's: "
                f"{'; '.join(differences)}. Build it as that one was, and seed any split."
            )
        loaded = None if epoch is None else Progress.from_state_dict(epoch)
        set_generator_states(self._generators(), state_dict["generators"])
        self._bookmark = Bookmark(loaded=loaded)

    def _key_source(self) -> Iterable[Any]:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def _generators(self) -> list[Generator]:
        holders = self, self.batch_sampler, getattr(self.batch_sampler, "sampler", self.sampler)
        held = [getattr(holder, "generator", None) for holder in holders]
        return list(dict.fromkeys(each for each in held if isinstance(each, Generator)))

    def _batches_for(self, keys: Iterator[Any], base_seed: int, num_workers: int) -> Iterator[Any]:
        batched = self.batch_sampler is not None
        fetcher = Fetcher(self.dataset, self.collate_fn, batched, self.batch_size, self.drop_last)
        if num_workers == 0:
            batches = map(fetcher.fetch, keys)
            return itertools.takewhile(lambda batch: batch is not Signal.END_OF_STREAM, batches)

        from autograd_core.utils.data._pool import Pool, PoolEpoch
        from autograd_core.utils.data._worker import Job

        persists = self.persistent_workers and num_workers == self.num_workers
        pool = self._pool if persists else None
        if pool is None or not pool.is_open:
            defaults = get_default_dtype(), get_default_device()
            job = Job(fetcher, num_workers, self.worker_init_fn, defaults)
            pool = Pool(job, _as_context(self.multiprocessing_context), self.timeout)
            if persists:
                self._pool = pool
        return PoolEpoch(pool, keys, base_seed, self.prefetch_factor or 2, persists)


def _refuse(setting: str, **given: bool) -> None:
    if clashes := [name for name, is_given in given.items() if is_given]:
        raise ValueError(
            f"DataLoader: {' and '.join(clashes)} cannot be used with {setting}; leave one out."
        )


def _as_context(context: str | BaseContext | None) -> BaseContext | None:
    if context is None:
        return None
    import multiprocessing

    if isinstance(context, multiprocessing.context.BaseContext):
        return context
    methods = multiprocessing.get_all_start_methods()
    if context not in methods:
        error = ValueError if isinstance(context, str) else TypeError
        raise error(
            f"DataLoader: multiprocessing_context is {context!r}; use a context or {methods}."
        )
    return multiprocessing.get_context(context)
