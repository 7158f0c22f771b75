"""Options of `LinearCrossEntropyLoss`."""

from __future__ import annotations

import dataclasses

from autograd_core import dtype


@dataclasses.dataclass(frozen=True)
class LinearCrossEntropyOptions:
    """Hints on how to split the scores into chunks. They change nothing."""

    allow_retain_graph: bool = False
    batch_chunk_size: int | None = None
    chunking_method: str | None = "auto"
    acc_policy: str = "auto"
    acc_dtype: dtype | None = None
