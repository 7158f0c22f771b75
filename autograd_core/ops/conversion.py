"""Copies of a tensor: in another dtype, layout or device, or as host values."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, overload

from autograd_core._state import (
    FORWARD_MODES,
    alias,
    has_tangent_elsewhere,
    is_tensor,
    modes_above,
    refuse_replay,
    state,
    wrap,
)
from autograd_core.backends import devices, dtypes
from autograd_core.backends.base import Backend, HostArray
from autograd_core.backends.devices import DeviceLike, backend_for
from autograd_core.backends.layout import Order, Shape, natural_strides
from autograd_core.ops import _layout
from autograd_core.ops._arguments import as_dtype, check_tensor, wrap_dim
from autograd_core.ops._layout import contiguous_format, memory_format, preserve_format
from autograd_core.ops._primitive import Args, Linear, Primitive, apply, unchanged
from autograd_core.ops.transfers import transferred

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class _Copy(Linear):
    def evaluate(self, args: Args) -> Tensor:
        x, dtype, order = args
        return wrap(x._backend.copy(x._array, dtype, order), dtype, x._backend)


class _Detach(Primitive):
    def evaluate(self, args: Args) -> Tensor:
        out = alias(args[0])
        if not args[1]:
            out._version = [0]
        return out


def _batch_copy(_: Any, size: int, x: Tensor, dtype: dtypes.dtype, order: Order) -> Tensor:
    return apply(_copy, x, dtype, order and (0, *[dim + 1 for dim in order]))


_copy = _Copy("copy", "x", "dtype order", pullbacks=[unchanged], batch=_batch_copy)
_detach = _Detach("detach", "x", "shares_version")


def detach(input: Tensor) -> Tensor:
    """Return a tensor that shares this one's memory but not its history."""
    check_tensor("detach", input)
    return apply(_detach, input, True)


def untracked(input: Tensor) -> Tensor:
    """Return an alias whose changes the tape does not notice."""
    return apply(_detach, input, False)


def clone(input: Tensor, *, memory_format: memory_format = preserve_format) -> Tensor:
    """Return a copy, through which gradients flow."""
    check_tensor("clone", input)
    return apply(_copy, input, input.dtype, _layout.order_for("clone", input, memory_format))


def contiguous(input: Tensor, memory_format: memory_format = contiguous_format) -> Tensor:
    """Return the tensor itself if it is gapless in this format, and otherwise such a copy."""
    return in_order(input, _layout.order_for("contiguous", input, memory_format))


def in_order(x: Tensor, order: Order) -> Tensor:
    return x if _layout.has_order(x, order) else copied(x, order)


def laid_out_like(
    op: str, x: Tensor, values: Tensor, wanted: memory_format = preserve_format
) -> Tensor:
    """Return values of the shape of `x` in a format, by default that of `x`."""
    return in_order(values, _layout.order_for(op, x, wanted))


def copied(x: Tensor, order: Order) -> Tensor:
    return apply(_copy, x, x.dtype, order)


def is_contiguous(input: Tensor, memory_format: memory_format = contiguous_format) -> bool:
    """Tell whether the tensor is gapless in this format."""
    if _layout.FORMAT_RANKS.get(memory_format, input.ndim) != input.ndim:
        return False
    return _layout.has_order(input, _layout.order_for("is_contiguous", input, memory_format))


@overload
def stride(input: Tensor, dim: None = None) -> Shape: ...
@overload
def stride(input: Tensor, dim: int) -> int: ...
def stride(input: Tensor, dim: int | None = None) -> Shape | int:
    """Return the distance in elements between neighbours along each dimension, or along one."""
    steps = natural_strides(input._array.shape, _layout.strides(input))
    return steps if dim is None else steps[wrap_dim("stride", dim, len(steps))]


def to(
    input: Tensor,
    *targets: DeviceLike | dtypes.dtype | Tensor | None,
    device: DeviceLike | None = None,
    dtype: dtypes.dtype | None = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: memory_format = preserve_format,
) -> Tensor:
    """Return the tensor on a device, in a dtype, or with both of another tensor.

    It is the tensor itself if nothing has to change, unless `copy`. With `non_blocking`, pinned
    memory is read or written later, in the order of the current stream: a copy to the CPU is
    pinned, and has its values only after `cuda.synchronize()`.
    """
    is_plain = device is None and dtype is None and not copy and memory_format is preserve_format
    if is_plain and len(targets) == 1 and targets[0] is input.dtype:  # As most composites ask.
        return input
    flags = [non_blocking, copy]
    given_flags = 0
    for target in targets:
        if isinstance(target, dtypes.dtype):
            dtype = target
        elif is_tensor(target):
            device, dtype = target.device, target.dtype
        elif isinstance(target, bool):
            flags[given_flags], given_flags = target, given_flags + 1
        elif isinstance(target, str | int | devices.device):
            device = target
        elif target is not None:
            dtype = as_dtype("to", target)
    if not (dtype is None or isinstance(dtype, dtypes.dtype)):
        dtype = as_dtype("to", dtype)
    backend = input._backend if device is None else backend_for(device)
    out = _convert(input, backend, dtype or input.dtype, memory_format, flags[0])
    return clone(out) if flags[1] and out is input else out


def _convert(
    x: Tensor,
    backend: Backend,
    dtype: dtypes.dtype,
    layout: memory_format,
    non_blocking: bool = False,
) -> Tensor:
    if dtype is not x.dtype:
        if x.dtype.is_complex and not dtype.is_complex:
            if dtype is not dtypes.bool:
                warnings.warn(
                    f"Casting {x.dtype.name} to {dtype.name} discards the imaginary part; "
                    "take .real or .abs() first.",
                    stacklevel=3,
                )
            x = x != 0 if dtype is dtypes.bool else x.real
        x = apply(_copy, x, dtype, _layout.order_for("to", x, layout))
    elif layout is not preserve_format:
        x = contiguous(x, layout)
    return x if backend is x._backend else transferred(x, backend, non_blocking)


def caster(dtype: dtypes.dtype) -> Callable[..., Tensor]:
    """Return a method such as `Tensor.float`."""

    def method(input: Tensor, *, memory_format: memory_format = preserve_format) -> Tensor:
        return _convert(input, input._backend, dtype, memory_format)

    method.__doc__ = f"Return the tensor as {dtype.name}."
    return method


def type_as(input: Tensor, other: Tensor) -> Tensor:
    """Return the tensor with the dtype and device of another."""
    return to(input, other)


def cpu(input: Tensor, *, memory_format: memory_format = preserve_format) -> Tensor:
    """Return the tensor on the CPU."""
    return to(input, "cpu", memory_format=memory_format)


def cuda(
    input: Tensor,
    device: DeviceLike | None = None,
    non_blocking: bool = False,
    *,
    memory_format: memory_format = preserve_format,
) -> Tensor:
    """Return the tensor on a GPU."""
    if device is None:
        device = input.device if input.is_cuda else "cuda"
    elif devices.device(device).type != "cuda":
        raise RuntimeError(f"cuda: {device!r} is not a CUDA device; use to().")
    return to(input, device, non_blocking=non_blocking, memory_format=memory_format)


def host_values(x: Tensor, *, is_only_read: bool = False) -> HostArray:
    """Return the elements in host memory, from any device. It may be the tensor's own array."""
    x = _layout.below_tracking(x)
    if type(x._array) is _layout.Example:
        x._array.refuse()
    if state.recorder is not None and not (is_only_read and state.recorder.is_fixed(x)):
        refuse_replay("it reads a tensor's values, as item(), print(), `if` and a 0-d index do")
    return x._backend.to_host(x._array)


def is_differentiated(x: Tensor) -> bool:
    """Tell whether a derivative is being taken through the tensor, by any tape or transform."""
    while not (x.requires_grad and state.grad_enabled):
        if state.mode is not None and any(mode.differentiates(x) for mode in modes_above()):
            break
        if not isinstance(x._array, _layout.StandIn):
            return bool(FORWARD_MODES) and has_tangent_elsewhere(x)
        x = x._array.inner
    return True


def numpy(input: Tensor, *, force: bool = False) -> HostArray:
    """Return a NumPy array that shares the tensor's memory. `force` detaches and moves it first."""
    if not force:
        if is_differentiated(input):
            raise RuntimeError(
                "numpy: the tensor requires grad, which an array would lose. "
                "Use tensor.detach().numpy() instead."
            )
        if not input.is_cpu:
            raise TypeError(f"numpy: the tensor is on {input.device}; use tensor.cpu().numpy().")
    return host_values(input).view()  # So that setting its shape leaves the tensor's alone.


def tolist(input: Tensor) -> Any:
    """Return the elements as nested lists of Python numbers."""
    return host_values(input, is_only_read=True).tolist()


def item(input: Tensor) -> Any:
    """Return the only element as a Python number."""
    if input.numel() != 1:
        raise RuntimeError(
            f"item: a tensor with {input.numel()} elements cannot be converted to a number; "
            "index or reduce it first, or use tolist()."
        )
    return host_values(input, is_only_read=True).item()
