"""Host memory that child processes share, whether they are forked or spawned."""

from __future__ import annotations

import ctypes
import pickle
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core import _copying, _tensor
from autograd_core._state import refuse_replay
from autograd_core.ops.creation import empty_like
from autograd_core.ops.from_data import from_numpy

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_ALIGNMENT = 64


def _block_of(tensor: Tensor) -> Any:
    """Return the block of `multiprocessing`'s shared heap that a tensor lies in, or None."""
    owner = tensor._array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, ctypes.Array) and hasattr(owner, "_wrapper") else None


def is_shared(input: Tensor) -> bool:
    """Tell whether the tensor is in memory from `share_memory_`."""
    return _block_of(input) is not None


def share_memory_(input: Tensor) -> Tensor:
    """Move to memory that is shared with each `multiprocessing.Process` started from now on.

    Aliases made before stay behind.
    """
    from multiprocessing.sharedctypes import RawArray  # It is slow to import.

    if not input.is_cpu:
        raise RuntimeError(
            f"share_memory: a tensor is on {input.device}, but only host memory can be shared; "
            "call cpu() first."
        )
    if not is_shared(input):
        refuse_replay("it calls share_memory_()")
        dense = empty_like(input).numpy()
        block: Any = RawArray(ctypes.c_byte, dense.nbytes + _ALIGNMENT)
        start = -ctypes.addressof(block) % _ALIGNMENT
        shared = from_numpy(np.ndarray(dense.shape, dense.dtype, block, start, dense.strides))
        input.data = shared.copy_(input.detach())
    _send_by_place(type(input))
    return input


def _send_by_place(kind: type[Tensor]) -> None:
    from multiprocessing.reduction import ForkingPickler

    for each in (_tensor.Tensor, kind):
        ForkingPickler.register(each, _reduce)


def _reduce(tensor: Tensor) -> Any:
    """Send a shared tensor to another process as its place, and any other as its values."""
    from multiprocessing.context import get_spawning_popen

    block, array = _block_of(tensor), tensor._array
    if block is None:
        return tensor.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    if get_spawning_popen() is None:
        raise RuntimeError(
            "share_memory: a shared tensor cannot go through a queue or a pipe; pass it to Process "
            "or a Pool's initializer, or send a clone()."
        )
    start = tensor.data_ptr() - ctypes.addressof(block)
    place = array.shape, array.dtype, block, start, array.strides
    return _rebuild, (type(tensor), place, tensor.requires_grad), vars(tensor) or None


def _rebuild(kind: type[Tensor], place: tuple[Any, ...], requires_grad: bool) -> Tensor:
    _send_by_place(kind)
    return _copying._alias_of_type(kind, from_numpy(np.ndarray(*place)), requires_grad)
