"""CUDA devices, streams and memory. CuPy is imported only when one of these is called."""

from __future__ import annotations

from autograd_core._generator import manual_seed as _seed_every_device
from autograd_core.backends import dtypes as _dtypes
from autograd_core.backends.cuda.availability import device_count
from autograd_core.backends.cuda.memory import OutOfMemoryError
from autograd_core.cuda import amp
from autograd_core.cuda._devices import (
    current_device,
    device,
    get_device_capability,
    get_device_name,
    get_device_properties,
    is_available,
    is_bf16_supported,
    set_device,
    synchronize,
)
from autograd_core.cuda._memory import (
    empty_cache,
    max_memory_allocated,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    reset_peak_memory_stats,
)
from autograd_core.cuda._streams import Event, Stream, current_stream, default_stream, stream
from autograd_core.ops.tensor_types import ON_CUDA as _TYPES

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "Event",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "OutOfMemoryError",
    "ShortTensor",
    "Stream",
    "amp",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "is_available",
    "is_bf16_supported",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "reset_peak_memory_stats",
    "set_device",
    "stream",
    "synchronize",
]

BoolTensor = _TYPES[_dtypes.bool]
ByteTensor = _TYPES[_dtypes.uint8]
CharTensor = _TYPES[_dtypes.int8]
ShortTensor = _TYPES[_dtypes.int16]
IntTensor = _TYPES[_dtypes.int32]
LongTensor = _TYPES[_dtypes.int64]
HalfTensor = _TYPES[_dtypes.float16]
BFloat16Tensor = _TYPES[_dtypes.bfloat16]
FloatTensor = _TYPES[_dtypes.float32]
DoubleTensor = _TYPES[_dtypes.float64]


def manual_seed(seed: int) -> None:
    """Seed the default generator, which the CPU and every GPU share."""
    _seed_every_device(seed)


manual_seed_all = manual_seed
