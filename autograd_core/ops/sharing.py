"""Host memory that the processes started from this one read and write too."""

from __future__ import annotations

import ctypes
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core._state import refuse_replay
from autograd_core.backends.base import HostArray
from autograd_core.ops.from_data import from_numpy

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_ALIGNMENT = 64


def _block_of(array: Any) -> Any:
    """Return the block of `multiprocessing`'s shared heap that an array lies in, or None."""
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return array if isinstance(array, ctypes.Array) and hasattr(array, "_wrapper") else None


def is_shared(input: Tensor) -> bool:
    """Tell whether `share_memory_` has nothing left to do."""
    return not input.is_cpu or _block_of(input._array) is not None


def share_memory_(input: Tensor) -> Tensor:
    """Move to memory that is shared with each `multiprocessing.Process` started from now on.

    Aliases made before stay behind. A tensor on a GPU is left as it is.
    """
    if is_shared(input):
        return input
    from multiprocessing.sharedctypes import RawArray  # It is slow to import.

    refuse_replay("it calls share_memory_()")
    values = input.detach().clone().numpy()  # Without gaps, and in the same order.
    block = RawArray(ctypes.c_byte, values.nbytes + _ALIGNMENT)
    start = -ctypes.addressof(block) % _ALIGNMENT
    shared = np.ndarray(values.shape, values.dtype, block, start, values.strides)
    shared[...] = values
    input.data = from_numpy(shared)
    return input


class _InBlock:
    """Is pickled as an array's place in its block, and comes back as that array."""

    def __init__(self, array: HostArray, block: Any) -> None:
        start = array.ctypes.data - ctypes.addressof(block)
        self._place = array.shape, array.dtype, block, start, array.strides

    def __reduce__(self) -> tuple[Any, ...]:
        return np.ndarray, self._place


def for_pickle(values: HostArray) -> object:
    """Return the values, or if they are shared with a process that is starting, where they are."""
    if (block := _block_of(values)) is None:
        return values
    from multiprocessing.context import get_spawning_popen

    return values if get_spawning_popen() is None else _InBlock(values, block)
