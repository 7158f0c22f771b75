"""CUDA devices, streams and memory. CuPy is imported only when one of these is called."""

from __future__ import annotations

from autograd_core._generator import initial_seed
from autograd_core._missing import explain_missing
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
    init,
    is_available,
    is_bf16_supported,
    is_initialized,
    set_device,
    synchronize,
)
from autograd_core.cuda._memory import (
    empty_cache,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    reset_peak_memory_stats,
)
from autograd_core.cuda._random import (
    get_rng_state,
    get_rng_state_all,
    manual_seed,
    seed,
    set_rng_state,
    set_rng_state_all,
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
    "get_rng_state",
    "get_rng_state_all",
    "init",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_rng_state",
    "set_rng_state_all",
    "stream",
    "synchronize",
]
explain_missing(globals())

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

manual_seed_all = manual_seed
seed_all = seed
memory_cached = memory_reserved
max_memory_cached = max_memory_reserved
reset_max_memory_allocated = reset_max_memory_cached = reset_peak_memory_stats
