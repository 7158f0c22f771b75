"""Moving tensors between devices, and the pinned memory that lets the host go on meanwhile."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from autograd_core._state import refuse_replay, state, wrap
from autograd_core.autograd._mutation import is_recorded
from autograd_core.backends.base import Backend
from autograd_core.backends.cuda import availability, pinned
from autograd_core.backends.devices import backend_for
from autograd_core.backends.generic import Array
from autograd_core.backends.layout import Order, inverse
from autograd_core.backends.strided import StridedBackend
from autograd_core.ops._primitive import Args, Linear, apply, unchanged

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor
    from autograd_core.cuda import Stream


def _keeping_order(order: Order, array: Array, copy: Callable[[Array], Array | None]) -> Array:
    """Let what makes row-major copies make one in another order. It may decline."""
    if order is None:
        return copy(array)
    out = copy(array.transpose(order))
    return None if out is None else out.transpose(inverse(order))


class _Transfer(Linear):
    def evaluate(self, args: Args) -> Tensor:
        x, source, target, non_blocking = args

        def directly(array: Array) -> Array | None:
            out = source.transfer(array, target, non_blocking)
            return target.transfer(array, target, non_blocking) if out is None else out

        order = source.order_of(x._array)
        array = _keeping_order(order, x._array, directly)
        if array is None:
            # The copy keeps the result from sharing memory, where both devices use the host's.
            array = target.copy(target.from_host(source.to_host(x._array)), x.dtype, order)
        return wrap(array, x.dtype, target)


class _Pin(Linear):
    def evaluate(self, args: Args) -> Tensor:
        (x,) = args
        order = x._backend.order_of(x._array)
        return wrap(_keeping_order(order, x._array, pinned.copy_of), x.dtype, x._backend)


_transfer: Linear = _Transfer(
    "transfer",
    "x",
    "source target non_blocking",
    pullbacks=[lambda g, source, target: apply(_transfer, g, target, source, False)],
)
_pin = _Pin("pin_memory", pullbacks=[unchanged])


def transferred(x: Tensor, target: Backend, non_blocking: bool) -> Tensor:
    """Return a copy on another device, in the same order."""
    # A transform or a plan may read what reaches the host at once, with no `synchronize` between.
    may_be_late = bool(non_blocking) and (state.mode is None or x.is_cpu)
    return apply(_transfer, x, x._backend, target, may_be_late)


def transfer_into(target: Tensor, source: Tensor, non_blocking: bool) -> bool:
    """Overwrite a tensor straight from another device, if neither the tape nor a mode must know."""
    if state.mode is not None or is_recorded(target, source):
        return False
    ends, out, array = (source._backend, target._backend), target._array, source._array
    is_strided = all(isinstance(end, StridedBackend) for end in ends)
    if not (is_strided and source.dtype is target.dtype and out.shape == array.shape):
        return False
    order = target._backend.order_of(out)
    if order is not None:
        out, array = out.transpose(order), array.transpose(order)
    if not (out.flags.c_contiguous and getattr(out.flags, "writeable", True)):
        return False
    is_done = any(end.transfer_into(out, array, non_blocking) for end in ends)
    target._version[0] += is_done
    return is_done


def is_pinned(input: Tensor) -> bool:
    """Tell whether the tensor lies in page-locked host memory."""
    refuse_replay("it asks whether a tensor is pinned")
    return _is_pinned(input)


def _is_pinned(x: Tensor) -> bool:
    return x.is_cpu and x._is_plain() and pinned.is_pinned(x._array)


def pin_memory(input: Tensor) -> Tensor:
    """Return the tensor in page-locked host memory, which `non_blocking` copies need."""
    if not input.is_cpu:
        raise RuntimeError(f"pin_memory: the tensor is on {input.device}; use .cpu() first.")
    backend_for("cuda")  # Raises the reason, if there is none.
    return input if _is_pinned(input) else apply(_pin, input)


def pinned_if_possible(x: Tensor) -> Tensor:
    return pin_memory(x) if x.is_cpu and availability.is_usable() else x


def record_stream(input: Tensor, stream: Stream) -> None:
    """Declare that another stream uses this tensor, so that its memory is not reused too early."""
    refuse_replay("it calls record_stream()")
    if input._backend is not stream._backend:
        raise RuntimeError(
            f"record_stream: the tensor is on {input.device}, but the stream on {stream.device}."
        )
    stream._backend.share_with_stream(input._array, stream._stream)
