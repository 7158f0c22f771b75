"""Batches of tensors that are already in memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import overload

from autograd_core._tensor import Tensor
from autograd_core.utils.data.sampler import check_count


@overload
def get_batches(
    inputs: Tensor, targets: None = None, batch_size: int | None = None
) -> Iterator[Tensor]: ...
@overload
def get_batches(
    inputs: Tensor, targets: Tensor, batch_size: int | None = None
) -> Iterator[tuple[Tensor, Tensor]]: ...
def get_batches(
    inputs: Tensor, targets: Tensor | None = None, batch_size: int | None = None
) -> Iterator[Tensor | tuple[Tensor, Tensor]]:
    """Yield consecutive slices of `inputs`, paired with those of `targets` if it is given.

    They are views, which stay in the graph. With no `batch_size` there is one batch.
    """
    count = len(inputs)
    if targets is not None and len(targets) != count:
        raise ValueError(
            f"get_batches: inputs has {count} rows but targets has {len(targets)}; "
            "each needs one row per sample."
        )
    whole = max(count, 1)
    size = whole if batch_size is None else check_count("get_batches", "batch_size", batch_size)
    parts = (slice(start, start + size) for start in range(0, count, size))
    return (inputs[part] if targets is None else (inputs[part], targets[part]) for part in parts)
