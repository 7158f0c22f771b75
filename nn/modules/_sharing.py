"""Tensors in memory that child processes share, whether they are forked or spawned."""

from __future__ import annotations

import ctypes
import pickle
from multiprocessing.reduction import ForkingPickler
from multiprocessing.sharedctypes import RawArray
from typing import Any

import numpy as np

from autograd_core import Tensor, _copying, empty_like, from_numpy


def share(tensors: list[Tensor]) -> None:
    """Move the tensors into shared memory, keeping the objects that optimizers hold."""
    if elsewhere := [tensor.device for tensor in tensors if not tensor.is_cpu]:
        raise RuntimeError(
            f"share_memory: a tensor is on {elsewhere[0]}, but only host memory can be shared; "
            "call cpu() first."
        )
    for tensor in tensors:
        if tensor.numel() and _block_of(tensor) is None:
            dense = empty_like(tensor).numpy()
            block = RawArray(ctypes.c_byte, dense.nbytes)
            shared = from_numpy(_array_in(block, 0, dense.shape, dense.strides, dense.dtype))
            tensor.data = shared.copy_(tensor.detach())
        for kind in (Tensor, type(tensor)):
            ForkingPickler.register(kind, _reduce)


def _array_in(block: Any, offset: int, shape: Any, strides: Any, dtype: Any) -> Any:
    return np.ndarray(shape, dtype, block, offset, strides)


def _block_of(tensor: Tensor) -> Any:
    owner = tensor._array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, ctypes.Array) and hasattr(owner, "_wrapper") else None


def _reduce(tensor: Tensor) -> Any:
    """Send a shared tensor to another process as its place, and any other as its values."""
    block, array = _block_of(tensor), tensor._array
    if block is None:
        return tensor.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    offset = tensor.data_ptr() - ctypes.addressof(block)
    place = block, offset, array.shape, array.strides, array.dtype
    return _rebuild, (type(tensor), place, tensor.requires_grad), vars(tensor) or None


def _rebuild(kind: type[Tensor], place: tuple[Any, ...], requires_grad: bool) -> Tensor:
    ForkingPickler.register(kind, _reduce)
    values = from_numpy(_array_in(*place))
    return _copying._alias_of_type(kind, values, requires_grad)
