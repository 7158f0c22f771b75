"""PyTorch's choice among attention kernels, which is a hint here: each device chooses its own."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator, Sequence

from autograd_core._missing import explain_missing

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(enum.Enum):
    """The kernels that PyTorch has for `scaled_dot_product_attention`."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


@contextlib.contextmanager
def sdpa_kernel(
    backends: Sequence[SDPBackend] | SDPBackend, set_priority: bool = False
) -> Iterator[None]:
    """Change nothing. Attention takes every mask and has every derivative, whichever is named."""
    listed = backends if isinstance(backends, list | tuple) else [backends]
    if not all(isinstance(each, SDPBackend) for each in listed):
        raise AssertionError(f"sdpa_kernel: got {backends!r}; use an SDPBackend or a list of them.")
    yield


explain_missing(globals())
