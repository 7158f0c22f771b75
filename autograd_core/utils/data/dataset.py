"""Collections of samples, and ways to split and join them."""

from __future__ import annotations

import bisect
import itertools
import math
import operator
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from autograd_core._generator import Generator
from autograd_core._tensor import Tensor
from autograd_core.ops.random import randperm

__all__ = [
    "ChainDataset",
    "ConcatDataset",
    "Dataset",
    "IterableDataset",
    "StackDataset",
    "Subset",
    "TensorDataset",
    "random_split",
]

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """Samples that are looked up by key. Subclasses define `__getitem__` and `__len__`."""

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__.")

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """Samples that come as a stream. Subclasses define `__iter__`.

    Every worker runs through its own copy, so use `get_worker_info` to give each a share.
    """

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__.")

    def __add__(self, other: Dataset[T_co]) -> Dataset[T_co]:
        return ChainDataset([self, other])


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Tensors of equal length. Sample `i` is the tuple of their rows `i`."""

    def __init__(self, *tensors: Tensor) -> None:
        for tensor in tensors:
            if not isinstance(tensor, Tensor):
                raise TypeError(
                    f"TensorDataset: expected tensors but got {type(tensor).__name__}; "
                    "convert it with as_tensor(), and pass each as its own argument."
                )
        lengths = [tensor.size(0) for tensor in tensors]
        if len(set(lengths)) > 1:
            raise AssertionError(
                f"TensorDataset: size mismatch between tensors, which have {lengths} rows; "
                "each needs one row per sample."
            )
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return len(self.tensors[0])


class StackDataset(Dataset[Any]):
    """Datasets of equal length. A sample is a tuple of theirs, or a dict if they are named."""

    def __init__(self, *args: Dataset[Any], **kwargs: Dataset[Any]) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset: pass datasets either all by position or all by name.")
        self.datasets: tuple[Any, ...] | dict[str, Any] = args or kwargs
        if len(set(lengths := list(map(len, self._parts())))) > 1:
            raise ValueError(
                f"StackDataset: size mismatch between datasets, which have {lengths} samples; "
                "each needs the same number."
            )

    def _parts(self) -> Iterable[Any]:
        return self.datasets.values() if isinstance(self.datasets, dict) else self.datasets

    def _joined(self, fields: Iterable[Any]) -> Any:
        if isinstance(self.datasets, dict):
            return dict(zip(self.datasets, fields, strict=True))
        return tuple(fields)

    def __getitem__(self, index: Any) -> Any:
        return self._joined([part[index] for part in self._parts()])

    def __getitems__(self, indices: list[Any]) -> list[Any]:
        columns = [samples_at(part, indices) for part in self._parts()]
        if set(lengths := list(map(len, columns))) != {len(indices)}:
            raise ValueError(
                f"StackDataset: its datasets gave {lengths} samples for {len(indices)} indices; "
                "__getitems__ must return one for each."
            )
        return [self._joined(fields) for fields in zip(*columns, strict=True)]

    def __len__(self) -> int:
        return len(next(iter(self._parts())))


class Subset(Dataset[T_co]):
    """The samples of a dataset at these indices."""

    def __init__(self, dataset: Dataset[T_co], indices: Sequence[int]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, index: Any) -> T_co:
        if isinstance(index, list):
            return self.dataset[[self.indices[each] for each in index]]
        return self.dataset[self.indices[index]]

    def __getitems__(self, indices: list[int]) -> list[T_co]:
        return samples_at(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


class ConcatDataset(Dataset[T_co]):
    """Several datasets, one after another."""

    def __init__(self, datasets: Iterable[Dataset[T_co]]) -> None:
        self.datasets: list[Any] = list(datasets)
        if not self.datasets:
            raise AssertionError("ConcatDataset: expected at least one dataset.")
        if any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError(
                "ConcatDataset: an IterableDataset cannot be indexed; "
                "join streams with ChainDataset."
            )
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """Return the running total of the lengths."""
        return list(itertools.accumulate(map(len, sequence)))

    def __getitem__(self, index: Any) -> T_co:
        place, length = operator.index(index), len(self)
        if not -length <= place < length:
            error = ValueError if place < 0 else IndexError  # As in PyTorch.
            raise error(f"ConcatDataset: index {place} is out of range for {length} samples.")
        place %= length
        part = bisect.bisect_right(self.cumulative_sizes, place)
        start = self.cumulative_sizes[part - 1] if part else 0
        sample: T_co = self.datasets[part][place - start]
        return sample

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[T_co]):
    """Several streams, one after another."""

    def __init__(self, datasets: Iterable[Dataset[T_co]]) -> None:
        self.datasets = datasets

    def _streams(self) -> Iterator[Any]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                raise AssertionError(
                    f"ChainDataset: {type(dataset).__name__} is not an IterableDataset; "
                    "join datasets that are indexed with ConcatDataset."
                )
            yield dataset

    def __iter__(self) -> Iterator[T_co]:
        return itertools.chain.from_iterable(self._streams())

    def __len__(self) -> int:
        if isinstance(self.datasets, Iterator):  # `list(self)` asks, and counting would use it up.
            raise TypeError("ChainDataset: an iterator of datasets has no length; pass a list.")
        return sum(map(len, self._streams()))


def samples_at(dataset: Any, keys: Any) -> list[Any]:
    """Fetch samples by `__getitems__`, unless a subclass has since redefined `__getitem__`."""
    for kind in type(dataset).__mro__:
        if vars(kind).get("__getitems__") is not None:
            return dataset.__getitems__(keys)  # type: ignore[no-any-return]
        if "__getitem__" in vars(kind) or "__getitems__" in vars(kind):
            break
    return [dataset[key] for key in keys]


def random_split(
    dataset: Dataset[T], lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[T]]:
    """Deal the samples at random into parts of these lengths, or of fractions that sum to 1."""
    total = len(dataset)  # type: ignore[arg-type]
    counts = _counts(lengths, total)
    order = iter(randperm(total, generator=generator, device="cpu").tolist())
    return [Subset(dataset, list(itertools.islice(order, count))) for count in counts]


def _counts(lengths: Sequence[float], total: int) -> list[int]:
    if math.isclose(sum(lengths), 1) and all(0 <= share <= 1 for share in lengths):
        counts = [math.floor(total * share) for share in lengths]
        for spare in range(total - sum(counts)):
            counts[spare % len(counts)] += 1
        if 0 in counts:
            warnings.warn(f"random_split: part {counts.index(0)} has no samples.", stacklevel=3)
        return counts
    if sum(lengths) != total or any(length < 0 or length % 1 for length in lengths):
        raise ValueError(
            f"random_split: got lengths {list(lengths)}; give counts that sum to the "
            f"dataset's length, {total}, or fractions that sum to 1."
        )
    return [int(length) for length in lengths]
