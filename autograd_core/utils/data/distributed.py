"""Each rank's share of a dataset."""

from __future__ import annotations

from collections.abc import Iterator, Sized

from autograd_core._generator import Generator
from autograd_core.ops.random import randperm
from autograd_core.utils.data.sampler import Sampler, check_count

__all__ = ["DistributedSampler"]


class DistributedSampler(Sampler[int]):
    """Every `num_replicas`-th index of one order that all the ranks share.

    The order wraps round so that the shares are equal, or with `drop_last` is cut short. It changes
    only by `set_epoch`.
    """

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        from autograd_core.distributed._group import current

        op = "DistributedSampler"
        replicas = current(op).size if num_replicas is None else num_replicas
        self.num_replicas = check_count(op, "num_replicas", replicas)
        self.rank = current(op).rank if rank is None else rank
        if not 0 <= self.rank < self.num_replicas:
            raise ValueError(f"{op}: there is no rank {rank}; use 0 to {self.num_replicas - 1}.")
        self.dataset, self.shuffle, self.seed, self.drop_last = dataset, shuffle, seed, drop_last
        self._pads = True  # The Trainer evaluates each sample once.
        self.set_epoch(0)

    def set_epoch(self, epoch: int) -> None:
        """Choose the order. Call it on every rank before each epoch."""
        self.epoch = epoch
        self._start = 0  # A run that goes on with other ranks shares out only what is left.

    @property
    def num_samples(self) -> int:
        """How many indices each rank gets in this epoch."""
        whole, rest = divmod(max(len(self.dataset) - self._start, 0), self.num_replicas)
        return whole + bool(rest and not self.drop_last)

    @property
    def total_size(self) -> int:
        """How many indices all ranks get together, after padding or `drop_last`."""
        return self.num_samples * self.num_replicas

    def __len__(self) -> int:
        return len(self._places())

    def __iter__(self) -> Iterator[int]:
        count = len(self.dataset)
        generator = Generator().manual_seed(self.seed + self.epoch)
        order = (
            randperm(count, generator=generator, device="cpu").tolist()
            if self.shuffle
            else range(count)
        )
        return iter([order[place % count] for place in self._places()])

    def _places(self) -> range:
        end = self._start + self.total_size
        end = end if self._pads else min(end, len(self.dataset))
        return range(self._start + self.rank, end, self.num_replicas)
