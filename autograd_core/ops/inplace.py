"""In-place forms of ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from autograd_core._state import is_tensor, state
from autograd_core.autograd._mutation import write
from autograd_core.backends.layout import broadcasts_to
from autograd_core.ops._arguments import Operand, check_same_device, check_tensor
from autograd_core.ops._promotion import can_cast, fit_number
from autograd_core.ops.transfers import transfer_into

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

P = ParamSpec("P")


def in_place(
    op: Callable[Concatenate[Tensor, P], Tensor],
) -> Callable[Concatenate[Tensor, P], Tensor]:
    """Return the form of an op that stores its result in its first argument."""
    name = f"{op.__name__}_"

    def method(target: Tensor, /, *args: P.args, **kwargs: P.kwargs) -> Tensor:
        outer, state.overwritten = state.overwritten, target._version
        try:
            result = op(target, *args, **kwargs)
        finally:
            state.overwritten = outer
        if result._array.shape != target._array.shape:
            raise RuntimeError(
                f"{name}: the result has shape {result._array.shape}, which does not fit in the "
                f"tensor of shape {target._array.shape}; use {op.__name__}()."
            )
        if result.dtype is not target.dtype:
            if not can_cast(result.dtype, target.dtype):
                raise RuntimeError(
                    f"{name}: result type {result.dtype.name} can't be cast to the tensor's "
                    f"{target.dtype.name}; use {op.__name__}(), or convert the tensor first."
                )
            result = result.to(target.dtype)
        check_same_device(name, target, result)
        write(target, result, is_result=True)
        return target

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"Like `{op.__name__}`, in place."
    return method


def copy_(input: Tensor, other: Operand, non_blocking: bool = False) -> Tensor:
    """Overwrite the elements with those of `other`, broadcast and converted as needed."""
    if not is_tensor(other):
        return fill_(input, other)
    if not broadcasts_to(other._array.shape, input._array.shape):
        raise RuntimeError(
            f"copy_: a tensor of shape {other._array.shape} cannot be broadcast to shape "
            f"{input._array.shape}; each of its sizes must match or be 1."
        )
    if other._backend is input._backend:
        write(input, other.to(input.dtype))
    elif not transfer_into(input, other, non_blocking):
        # Values that go to the host are read by the write, so they must have arrived.
        write(input, other.to(input, non_blocking=non_blocking and other.is_cpu))
    return input


def fill_(input: Tensor, value: Operand) -> Tensor:
    """Set every element to one value."""
    if not is_tensor(value):
        value = input.new_full((), fit_number("fill_", value, input.dtype))
    elif value.ndim:
        raise RuntimeError(f"fill_: the value has shape {value._array.shape}; use copy_().")
    return copy_(input, value)


def fill(input: Tensor, value: Operand) -> Tensor:
    """Return a copy with every element set to one value."""
    check_tensor("fill", input)
    return fill_(input.clone(), value)


def zero_(input: Tensor) -> Tensor:
    """Set every element to 0."""
    return fill_(input, 0)
