"""The order in which samples are visited."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

from autograd_core._generator import Generator
from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes
from autograd_core.ops.from_data import as_tensor
from autograd_core.ops.random import randint, randperm

__all__ = [
    "BatchSampler",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "SubsetRandomSampler",
    "WeightedRandomSampler",
]

T_co = TypeVar("T_co", covariant=True)

_DRAWS_AT_ONCE = 4096


def check_count(op: str, name: str, value: Any, least: int = 1) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{op}: {name} must be an integer of at least {least}, but is {value!r}.")
    return int(value)


def draw_seed(generator: Generator | None) -> int:
    return int(randint(2**62, (), generator=generator, device="cpu"))


class Sampler(Generic[T_co]):
    """A source of dataset keys. Subclasses define `__iter__`, and `__len__` if they can."""

    def __init__(self, data_source: Sized | None = None) -> None:
        """Take the argument that samplers written for older PyTorch pass up."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__.")


class SequentialSampler(Sampler[int]):
    """Every index in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """Indices in a new random order on each pass.

    Without replacement, no index comes again before every other has come.
    """

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        if not isinstance(replacement, bool):
            raise TypeError(f"RandomSampler: replacement must be a bool, but is {replacement!r}.")
        self.data_source = data_source
        self.replacement = replacement
        self.generator = generator
        self._num_samples = num_samples
        self._population()
        check_count("RandomSampler", "num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        """How many indices an epoch draws: by default, as many as the dataset has now."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def _population(self) -> int:
        if len(self.data_source) == 0:
            raise ValueError("RandomSampler: the dataset is empty, so there is nothing to draw.")
        return len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        # One seed fixes the pass, however far ahead it is read and whatever is drawn meanwhile.
        own = Generator().manual_seed(draw_seed(self.generator))
        size = self._population()

        def draw() -> Any:
            if self.replacement:
                return randint(size, (_DRAWS_AT_ONCE,), generator=own, device="cpu").tolist()
            return randperm(size, generator=own, device="cpu").tolist()

        return itertools.islice(itertools.chain.from_iterable(iter(draw, None)), self.num_samples)

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, in a new random order on each pass."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices = indices
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        indices = self.indices.tolist() if isinstance(self.indices, Tensor) else self.indices
        order = randperm(len(indices), generator=self.generator, device="cpu").tolist()
        return (indices[place] for place in order)

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Indices into `weights`, each drawn in proportion to its weight."""

    def __init__(
        self,
        weights: Sequence[float] | Tensor,
        num_samples: int,
        replacement: bool = True,
        generator: Generator | None = None,
    ) -> None:
        op = "WeightedRandomSampler"
        if not isinstance(replacement, bool):
            raise ValueError(f"{op}: replacement must be a bool, but is {replacement!r}.")
        self.weights = as_tensor(weights, dtype=dtypes.float64, device="cpu")
        if self.weights.ndim != 1:
            raise ValueError(
                f"{op}: weights has shape {tuple(self.weights.shape)}; give one for each sample."
            )
        self.num_samples = check_count(op, "num_samples", num_samples)
        self.replacement = replacement
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        drawn = self.weights.multinomial(
            self.num_samples, self.replacement, generator=self.generator
        )
        indices: list[int] = drawn.tolist()
        return iter(indices)

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[int]]):
    """Another sampler's keys in lists of `batch_size`."""

    def __init__(self, sampler: Iterable[int], batch_size: int, drop_last: bool) -> None:
        if not isinstance(drop_last, bool):
            raise ValueError(f"BatchSampler: drop_last must be a bool, but is {drop_last!r}.")
        self.sampler = sampler
        self.batch_size = check_count("BatchSampler", "batch_size", batch_size)
        self.drop_last = drop_last

    def __iter__(self) -> Iterator[list[int]]:
        return in_batches(iter(self.sampler), self.batch_size, self.drop_last)

    def __len__(self) -> int:
        return count_batches(len(self.sampler), self.batch_size, self.drop_last)  # type: ignore[arg-type]


def in_batches(items: Iterator[T_co], size: int, drop_last: bool) -> Iterator[list[T_co]]:
    """Group the items. A generator would end at their first error, and silently drop the rest."""
    once = itertools.chain(items)  # A user's iterator may start again if asked after its end.
    batches = iter(lambda: list(itertools.islice(once, size)), [])
    return filter(lambda batch: len(batch) == size, batches) if drop_last else batches


def count_batches(items: int, size: int, drop_last: bool) -> int:
    return items // size if drop_last else -(-items // size)
