"""PyTorch's older way to name a dtype and a device together, as in `cuda.FloatTensor`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import numpy as np

from autograd_core import _tensor
from autograd_core._defaults import get_default_dtype, set_default_device, set_default_dtype
from autograd_core._size import Size
from autograd_core._state import is_tensor
from autograd_core.backends import devices, dtypes
from autograd_core.backends.devices import DeviceLike
from autograd_core.ops._strided import strided
from autograd_core.ops.creation import empty
from autograd_core.ops.from_data import as_tensor

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_STEMS = {
    dtypes.bool: "Bool",
    dtypes.uint8: "Byte",
    dtypes.uint16: "UInt16",
    dtypes.uint32: "UInt32",
    dtypes.uint64: "UInt64",
    dtypes.int8: "Char",
    dtypes.int16: "Short",
    dtypes.int32: "Int",
    dtypes.int64: "Long",
    dtypes.float16: "Half",
    dtypes.bfloat16: "BFloat16",
    dtypes.float32: "Float",
    dtypes.float64: "Double",
    dtypes.complex64: "ComplexFloat",
    dtypes.complex128: "ComplexDouble",
}


class TensorType(type):
    """A class that makes plain tensors of one dtype and type of device, and recognises them."""

    dtype: dtypes.dtype
    is_cuda: bool
    _device_type: str

    def __call__(cls, *data_or_sizes: Any, device: DeviceLike | None = None) -> Tensor:
        return _construct(cls.__name__, cls.dtype, cls._device_type, device, data_or_sizes)

    def __instancecheck__(cls, value: object) -> bool:
        return is_tensor(value) and (value.dtype, value.device.type) == (
            cls.dtype,
            cls._device_type,
        )


def types_on(device_type: str) -> dict[dtypes.dtype, TensorType]:
    module = "autograd_core" if device_type == "cpu" else f"autograd_core.{device_type}"
    shared = {"__module__": module, "_device_type": device_type, "layout": strided}
    shared |= {"is_cuda": device_type == "cuda", "is_sparse": False}
    return {
        dtype: TensorType(
            f"{stem}Tensor",
            (),
            {**shared, "dtype": dtype, "__doc__": f"Make {dtype.name} from data or from sizes."},
        )
        for dtype, stem in _STEMS.items()
    }


ON_CPU, ON_CUDA = types_on("cpu"), types_on("cuda")


def _construct(
    op: str,
    dtype: dtypes.dtype,
    home: DeviceLike,
    device: DeviceLike | None,
    data_or_sizes: tuple[Any, ...],
) -> Tensor:
    where = devices.device(home if device is None else device)
    if where.type != devices.device(home).type:
        raise RuntimeError(f"{op}: makes tensors on {home}, not on {where}; use tensor().")
    first, *others = data_or_sizes or [0]
    if others or isinstance(first, int | np.integer | Size):
        return empty(first, *others, dtype=dtype, device=where)
    if is_tensor(first):
        if (first.dtype, first.device.type) != (dtype, where.type):
            raise TypeError(
                f"{op}: got {first.dtype.name} on {first.device}, not {dtype.name} on {where}; "
                "convert it with .to()."
            )
        return first.to(device).view(first.shape)
    if not hasattr(first, "__len__"):
        raise TypeError(f"{op}: takes sizes or a sequence, but got {first!r}; use tensor().")
    return as_tensor(first, dtype, where)


def new(input: Tensor, *data_or_sizes: Any, device: DeviceLike | None = None) -> Tensor:
    """Return a tensor of this dtype and device: of a sequence, or else unset with these sizes."""
    return _construct("new", input.dtype, input.device, device, data_or_sizes)


def _name(dtype: dtypes.dtype, device_type: str) -> str:
    # Programs compare this with literal strings, which a change of imports leaves as they are.
    module = "torch" if device_type == "cpu" else f"torch.{device_type}"
    return f"{module}.{_STEMS[dtype]}Tensor"


_BY_NAME = {
    _name(each.dtype, each._device_type): each for each in [*ON_CPU.values(), *ON_CUDA.values()]
}


def _named(op: str, name: str) -> TensorType:
    found = _BY_NAME.get(name.replace("autograd_core.", "torch."))
    if found is None:
        raise ValueError(f"{op}: {name!r} is no tensor type, such as 'torch.FloatTensor'.")
    return found


def set_default_tensor_type(t: type | str, /) -> None:
    """Set the default dtype and device together, by a type such as `cuda.FloatTensor`."""
    op = "set_default_tensor_type"
    kind = _named(op, t) if isinstance(t, str) else t
    if not (isinstance(kind, TensorType) and kind.dtype.is_floating_point):
        raise TypeError(f"{op}: {t!r} is not a floating tensor type, such as FloatTensor.")
    set_default_device(kind._device_type)
    set_default_dtype(kind.dtype)


@overload
def type_of(input: Tensor, dtype: None = None, non_blocking: bool = False) -> str: ...
@overload
def type_of(
    input: Tensor, dtype: dtypes.dtype | type | str, non_blocking: bool = False
) -> Tensor: ...
def type_of(input: Tensor, dtype: Any = None, non_blocking: bool = False) -> Tensor | str:
    """Convert to a dtype, a type such as `FloatTensor` or its name. With none, return that name."""
    if dtype is None:
        return _name(input.dtype, input.device.type)
    if dtype is _tensor.Tensor:
        dtype = ON_CPU[get_default_dtype()]
    elif isinstance(dtype, str):
        dtype = _named("type", dtype)
    if not isinstance(dtype, TensorType):
        return input.to(dtype=dtype, non_blocking=non_blocking)
    device = input.device if input.device.type == dtype._device_type else dtype._device_type
    return input.to(device, dtype.dtype, non_blocking=non_blocking)
