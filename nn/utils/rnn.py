"""Batches of sequences that differ in length: as a list, padded, or packed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from autograd_core import Tensor, cat, tensor
from autograd_core._missing import explain_missing
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import check_tensor

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]

_Counts = NDArray[np.int64]


class _PackedFields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_PackedFields):
    """The first step of each sequence, longest first, then each second step, and so on.

    `batch_sizes` counts the sequences that have each step, and stays on the CPU. The indices lead
    from the batch's own order to that by length, and back.
    """

    __slots__ = ()

    def __new__(
        cls,
        data: Any,
        batch_sizes: Tensor | None = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes is None:
            if not (isinstance(data, list | tuple) and len(data) == 2):
                raise AssertionError("PackedSequence: pass batch_sizes, or use pack_sequence.")
            data, batch_sizes = data
        if isinstance(batch_sizes, Tensor) and batch_sizes.is_cuda:
            raise ValueError(
                f"PackedSequence: batch_sizes is on {batch_sizes.device}, but must stay on the CPU."
            )
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def _holding(self, data: Tensor) -> Self:
        if data is self.data:
            return self
        indices = (None if each is None else each.to(data.device) for each in self[2:])
        return type(self)(data, self.batch_sizes, *indices)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Convert the data as `Tensor.to` does. The indices follow it to its device."""
        return self._holding(self.data.to(*args, **kwargs))

    def cuda(self, *args: Any, **kwargs: Any) -> Self:
        """Return the sequence on a GPU. `batch_sizes` stays on the CPU."""
        return self._holding(self.data.cuda(*args, **kwargs))

    def cpu(self, *args: Any, **kwargs: Any) -> Self:
        """Return the sequence with its data and indices on the CPU."""
        return self._holding(self.data.cpu(*args, **kwargs))

    def pin_memory(self) -> Self:
        """Return the sequence with its data and indices in page-locked host memory."""
        indices = (None if each is None else each.pin_memory() for each in self[2:])
        return type(self)(self.data.pin_memory(), self.batch_sizes, *indices)

    def is_pinned(self) -> bool:
        """Tell whether the data lies in page-locked host memory."""
        return self.data.is_pinned()

    @property
    def is_cuda(self) -> bool:
        """Whether the data is on a CUDA device."""
        return self.data.is_cuda

    def double(self) -> Self:
        """Return the sequence with its data as float64."""
        return self.to(dtypes.float64)

    def float(self) -> Self:
        """Return the sequence with its data as float32."""
        return self.to(dtypes.float32)

    def half(self) -> Self:
        """Return the sequence with its data as float16."""
        return self.to(dtypes.float16)

    def long(self) -> Self:
        """Return the sequence with its data as int64."""
        return self.to(dtypes.int64)

    def int(self) -> Self:
        """Return the sequence with its data as int32."""
        return self.to(dtypes.int32)

    def short(self) -> Self:
        """Return the sequence with its data as int16."""
        return self.to(dtypes.int16)

    def char(self) -> Self:
        """Return the sequence with its data as int8."""
        return self.to(dtypes.int8)

    def byte(self) -> Self:
        """Return the sequence with its data as uint8."""
        return self.to(dtypes.uint8)


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    """Return the indices that undo these."""
    return None if permutation is None else permutation.argsort()


def pack_padded_sequence(
    input: Tensor,
    lengths: Tensor | Sequence[int],
    batch_first: bool = False,
    enforce_sorted: bool = True,
) -> PackedSequence:
    """Drop the padding of (steps, batch, ...). With `enforce_sorted`, lengths must not increase."""
    op = "pack_padded_sequence"
    counts = _lengths_in(op, input, lengths, batch_first, shortest=1)
    if input.numel() == 0:
        raise RuntimeError(f"{op}: the input, of shape {tuple(input.shape)}, is empty.")
    if enforce_sorted and (np.diff(counts) > 0).any():
        raise RuntimeError(
            f"{op}: the lengths {counts} are not in decreasing order; pass enforce_sorted=False."
        )
    order = np.argsort(-counts, kind="stable")
    steps, ranks = _places(counts[order]).T.nonzero()
    data = _take(input, (order[ranks], steps) if batch_first else (steps, order[ranks]))
    indices = () if enforce_sorted else (order, np.argsort(order))
    batch_sizes = tensor(np.bincount(steps), device="cpu")
    return PackedSequence(data, batch_sizes, *(_beside(input, each) for each in indices))


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Undo `pack_padded_sequence`. Return the padded batch, and the lengths on the CPU."""
    op = "pad_packed_sequence"
    present = _places(batch_sizes_of(op, sequence))
    longest, batch = present.shape
    if total_length is not None and total_length < longest:
        raise ValueError(
            f"{op}: total_length={total_length} is less than the longest length, {longest}."
        )
    shape = total_length or longest, batch
    padded = _spread(sequence.data, present.nonzero(), shape, padding_value)
    padded = padded.transpose(0, 1) if batch_first else padded
    lengths, order = tensor(present.sum(0), device="cpu"), sequence.unsorted_indices
    if order is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, order), lengths[order.cpu()]


def pad_sequence(
    sequences: Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack tensors of shape (length, ...) as (longest, batch, ...), in the first one's dtype."""
    op = "pad_sequence"
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"{op}: padding_side={padding_side!r} must be 'left' or 'right'.")
    rows, counts = _joined(op, sequences)
    present = _places(counts)
    examples, steps = (present if padding_side == "right" else present[:, ::-1]).nonzero()
    if batch_first:
        return _spread(rows, (examples, steps), present.shape, padding_value)
    return _spread(rows, (steps, examples), present.T.shape, padding_value)


def unpad_sequence(
    padded_sequences: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False
) -> list[Tensor]:
    """Undo `pad_sequence`, for padding on the right."""
    counts = _lengths_in("unpad_sequence", padded_sequences, lengths, batch_first, shortest=0)
    examples, steps = _places(counts).nonzero()
    rows = _take(padded_sequences, (examples, steps) if batch_first else (steps, examples))
    return list(rows.split(counts.tolist())) if len(counts) else []


def pack_sequence(sequences: Iterable[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack tensors of shape (length, ...)."""
    sequences = list(sequences)
    padded = pad_sequence(sequences)
    return pack_padded_sequence(padded, list(map(len, sequences)), False, enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """Undo `pack_sequence`."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))


def batch_sizes_of(op: str, sequence: PackedSequence) -> _Counts:
    """Read the batch sizes, and check that the rest of the sequence agrees with them."""
    if not isinstance(sequence, PackedSequence):
        raise TypeError(f"{op}: expected a PackedSequence, but got {type(sequence).__name__}.")
    sizes, rows = _on_host(sequence.batch_sizes), len(sequence.data)
    is_falling = sizes.ndim == 1 and len(sizes) and sizes[-1] > 0 and (np.diff(sizes) <= 0).all()
    if not (is_falling and sizes.sum() == rows):
        raise RuntimeError(
            f"{op}: batch_sizes is {sizes}, but must be positive, never increase, and add up to "
            f"the {rows} rows of the data; make the sequence with pack_padded_sequence."
        )
    for indices in (sequence.sorted_indices, sequence.unsorted_indices):
        if indices is not None and indices.shape != (sizes[0],):
            raise RuntimeError(
                f"{op}: the sequence has indices of shape {tuple(indices.shape)} for a batch of "
                f"{sizes[0]}; make it with pack_padded_sequence."
            )
    return sizes


def _on_host(counts: Tensor | Sequence[int]) -> _Counts:
    return np.array(counts.tolist() if isinstance(counts, Tensor) else counts, np.int64)


def _lengths_in(
    op: str, padded: Tensor, lengths: Tensor | Sequence[int], batch_first: bool, shortest: int
) -> _Counts:
    check_tensor(op, padded)
    counts, shape = _on_host(lengths), tuple(padded.shape)
    if padded.ndim < 2 or counts.shape != (shape[0 if batch_first else 1],):
        raise RuntimeError(
            f"{op}: lengths has shape {counts.shape}, but must hold one number for each sequence "
            f"of an input of shape {shape} with batch_first={batch_first}."
        )
    steps = shape[1 if batch_first else 0]
    if (wrong := counts[(counts < shortest) | (counts > steps)]).size:
        raise RuntimeError(
            f"{op}: got a length of {wrong[0]}, but each must be from {shortest} to the input's "
            f"{steps} steps."
        )
    return counts


def _joined(op: str, sequences: Iterable[Tensor]) -> tuple[Tensor, _Counts]:
    """Return all the steps of all the sequences, and the length of each."""
    if not isinstance(sequences, Iterable) or not (given := list(sequences)):
        raise RuntimeError(f"{op}: expected at least one tensor in a list, but got {sequences!r}.")
    for each in given:
        check_tensor(op, each)
        if each.ndim == 0 or each.shape[1:] != given[0].shape[1:]:
            raise RuntimeError(
                f"{op}: got shapes {tuple(given[0].shape)} and {tuple(each.shape)}, but all must "
                "be (length, ...) and differ only in length."
            )
    return cat([each.to(given[0]) for each in given]), _on_host(list(map(len, given)))


def _places(counts: _Counts) -> NDArray[np.bool]:
    """Return a row for each count, of which that many leading places are true."""
    return np.arange(counts.max(initial=0)) < counts[:, None]


def _beside(x: Tensor, indices: _Counts) -> Tensor:
    return tensor(indices, device=x.device)


def _take(padded: Tensor, places: Sequence[_Counts]) -> Tensor:
    index = _beside(padded, places[0] * padded.size(1) + places[1])
    return padded.flatten(0, 1).index_select(0, index)


def _spread(rows: Tensor, places: Sequence[_Counts], shape: Sequence[int], fill: float) -> Tensor:
    padding = rows.new_full((shape[0] * shape[1], *rows.shape[1:]), fill)
    index = _beside(rows, places[0] * shape[1] + places[1])
    return padding.index_copy(0, index, rows).unflatten(0, shape)


explain_missing(globals())
