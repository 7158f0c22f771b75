"""Checks and normal forms for the arguments that many ops share."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from autograd_core import _tensor
from autograd_core._face import Face
from autograd_core._missing import from_pytorch, is_pytorchs
from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.backends.foreign import is_device_array
from autograd_core.backends.layout import Shape

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

Number: TypeAlias = bool | int | float | complex
Operand: TypeAlias = "Tensor | Number"
Dims: TypeAlias = int | Sequence[int] | None
Sizes: TypeAlias = int | Sequence[int]


def not_a_tensor(value: object) -> str:
    """Name the type of a value, and the way to a tensor from it."""
    if is_pytorchs(value):
        is_array = hasattr(value, "__dlpack__")
        return from_pytorch(value) + (", or convert it with from_dlpack()" if is_array else "")
    if isinstance(value, tuple) and any(map(is_tensor, value)):
        return "a tuple that holds tensors; pick one, as in `output, _ = lstm(x)`"
    keeps_memory = isinstance(value, Face) or is_device_array(value)
    return f"{type(value).__name__}; convert it with {'asarray' if keeps_memory else 'tensor'}()"


def check_tensor(op: str, value: object) -> None:
    if not isinstance(value, _tensor.Tensor):
        raise TypeError(f"{op}: expected a Tensor but got {not_a_tensor(value)}.")


def check_tensors(op: str, *values: object) -> None:
    for value in values:
        check_tensor(op, value)


def check_same_device(op: str, first: Tensor, second: Tensor) -> None:
    if first._backend is not second._backend:
        raise RuntimeError(
            f"{op}: expected all tensors to be on the same device, but found {first.device} and "
            f"{second.device}; move them to one, as in `model.to(device)` and `x = x.to(device)`."
        )


def check_same_dtype(op: str, first: Tensor, second: Tensor) -> None:
    if first.dtype is not second.dtype:
        odd, usual = sorted((first.dtype, second.dtype), key=_how_usual)
        raise RuntimeError(
            f"{op}: expected tensors of the same dtype, but found {first.dtype.name} and "
            f"{second.dtype.name}; convert the {odd.name} one with .to({usual})."
        )


def _how_usual(dtype: dtypes.dtype) -> tuple[bool, bool, bool]:
    """Rank a dtype by how likely it is the one that was meant, as that of a model's weights."""
    return dtype.is_complex, dtype.is_inexact, dtype is dtypes.float32


def check_inexact(op: str, x: Tensor) -> None:
    if not x.dtype.is_inexact:
        raise RuntimeError(
            f"{op}: needs a floating point tensor, but got {x.dtype.name}; use .float()."
        )


def check_real(op: str, x: Tensor) -> None:
    if x.dtype.is_complex:
        raise RuntimeError(f"{op}: is not defined for {x.dtype.name}; take .real or .abs() first.")


def check_floating(op: str, x: Tensor) -> None:
    if not (isinstance(x, _tensor.Tensor) and x.dtype.is_floating_point):
        check_tensor(op, x)
        check_inexact(op, x)
        check_real(op, x)


def as_dtype(op: str, python_type: Any) -> dtypes.dtype:
    """Return the dtype that `bool`, `int`, `float` or `complex` stands for."""
    meant = dtypes.bool, dtypes.int64, dtypes.float64, dtypes.complex128
    for known, dtype in zip(dtypes.PYTHON_TYPES, meant, strict=True):
        if python_type is known:
            return dtype
    if is_pytorchs(python_type):
        raise TypeError(f"{op}: got {from_pytorch(python_type)}.")
    raise TypeError(f"{op}: {python_type!r} is not a dtype; use one such as autograd_core.float32.")


def wrap_dim(op: str, dim: int, ndim: int) -> int:
    """Return a dimension counted from the start. A 0-d tensor accepts 0 and -1."""
    if type(dim) is int and -ndim <= dim < ndim:
        return dim % ndim
    count = max(ndim, 1)
    if type(dim) is not int:
        if not hasattr(dim, "__index__"):
            raise TypeError(f"{op}: a dimension must be an integer, but got {dim!r}.")
        dim = operator.index(dim)
    if not -count <= dim < count:
        raise IndexError(
            f"{op}: dimension {dim} is out of range for a tensor with {ndim} dimensions; "
            f"use {-count} to {count - 1}."
        )
    return dim % count


def wrap_dims(op: str, dims: Dims, ndim: int) -> Shape:
    """Return distinct dimensions counted from the start. None means all."""
    if dims is None:
        return tuple(range(ndim))
    listed = dims if isinstance(dims, Sequence) else [dims]
    wrapped = tuple([wrap_dim(op, dim, ndim) for dim in listed])
    if len(set(wrapped)) < len(wrapped):
        raise RuntimeError(f"{op}: a dimension appears twice in {tuple(listed)}; name each once.")
    return wrapped if ndim else ()


def integers(op: str, values: Sequence[Any]) -> Shape:
    """Return the integers of `f(2, 3)` or of `f((2, 3))`."""
    if len(values) == 1 and isinstance(values[0], tuple | list | range):
        values = values[0]
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        has_float = any(isinstance(each, float) for each in values)
        remedy = "; divide with //, or convert with int()" if has_float else ""
        raise TypeError(f"{op}: expected integers, but got {tuple(values)}{remedy}.") from None


def new_shape(op: str, sizes: Sequence[Any]) -> Shape:
    shape = integers(op, sizes)
    if shape and min(shape) < 0:
        raise RuntimeError(f"{op}: shape {shape} has a negative size; use sizes of 0 or more.")
    return shape


def broadcast_shapes(op: str, shapes: Sequence[Shape]) -> Shape:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for dim, size in enumerate(shape, -len(shape)):
            if result[dim] == 1:
                result[dim] = size
            elif size not in (1, result[dim]):
                listed = " and ".join(str(tuple(shape)) for shape in shapes)
                raise RuntimeError(
                    f"{op}: shapes {listed} do not broadcast: at dimension {dim} the size "
                    f"{result[dim]} must match the size {size}, or one of them must be 1. "
                    "Shapes line up from the end; unsqueeze() adds a dimension of 1."
                )
    return tuple(result)
