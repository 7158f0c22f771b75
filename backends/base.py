"""What a backend is: a device, and a table of kernels that starts as the generic one."""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from autograd_core.backends import dtypes, generic, layout
from autograd_core.backends.devices import device
from autograd_core.backends.generic import Array, Kernel, Namespace
from autograd_core.backends.layout import Order, Shape

if TYPE_CHECKING:
    from autograd_core.backends.cpu.native.checklist import Checklist
    from autograd_core.backends.planning import Planner
    from autograd_core.backends.trials import Trial

HostArray: TypeAlias = np.ndarray[Any, Any]


class Scope(Protocol):
    """The surroundings that a backend's kernels need, such as the current device."""

    def run(self, kernel: Kernel, /, *args: Any) -> Any: ...


class Allocation(NamedTuple):
    """The memory that an array is a view of. It stays in use at least as long as `holder` lives."""

    key: int
    nbytes: int
    holder: Array


class Mark(Protocol):
    """A point in a device's queue of work."""

    @property
    def queue(self) -> int: ...

    def wait(self) -> None: ...

    def microseconds_to(self, later: Any) -> float:
        """Both must have been reached."""


class FusedKernel(NamedTuple):
    """A backend's own version of a composite op. Either half returns None to decline a call.

    `forward(*arguments)` returns the result and whatever else backward needs.
    `backward(grad, wanted, kept, *arguments)` returns one gradient, or None, for each input.
    """

    forward: Kernel
    backward: Kernel = lambda *_: None


def quiet_context() -> contextvars.Context:
    """Return a context in which NumPy makes infinities and NaNs without warning."""
    context = contextvars.Context()
    context.run(np.seterr, all="ignore")
    return context


class Backend:
    """A device whose arrays follow the Array API standard, and also alias by their strides."""

    kernel_family = "generic"
    takes_half = False  # Whether fused kernels and plans are given half types, or float32 copies.
    # Whether plans keep its kernels over lists of gradients, rather than fuse the composites' ops
    # into the products that make each gradient.
    plans_lists = False
    draws_masks = False  # Whether `random` is best given a threshold, or its result compared.
    scope: Callable[[], Scope]

    def __init__(self, device: device, xp: Namespace) -> None:
        self.device = device
        self.xp = xp
        self.kernels: dict[str, Kernel] = generic.kernel_table(xp)
        self.kernels.update(unfold=self._unfold, diagonal=self._diagonal, strided=self._strided)
        self.fused: dict[str, FusedKernel] = {}
        # Entering a copy takes a tenth of the time of `np.errstate`, and is safe between threads.
        self.scope = quiet_context().copy

    def __reduce__(self) -> tuple[object, ...]:
        from autograd_core.backends.devices import backend_for

        return backend_for, (str(self.device),)

    # The device

    def array_dtype(self, dtype: dtypes.dtype) -> Any:
        """Return the array library's own object for a dtype."""
        raise NotImplementedError

    def from_host(self, array: HostArray) -> Array:
        """Return the array on this device. It may share memory with the argument."""
        return self.xp.asarray(array)

    def to_host(self, array: Array) -> HostArray:
        """Return the array in host memory. It may share memory with the argument."""
        return np.from_dlpack(array)

    def exported(self, array: Array) -> Array:
        """Return an array of the library's for a user, whose shape is theirs to set."""
        return array[...]

    def transfer(self, array: Array, target: Backend, non_blocking: bool) -> Array | None:
        """Return a row-major copy on `target`, or None if there is no direct way.

        Both ends are asked, the source first. With `non_blocking` the copy may still be under way.
        """
        return None

    def transfer_into(self, out: Array, array: Array, non_blocking: bool) -> bool:
        """Like `transfer`, into a row-major array of the same shape and dtype. Tell if it did."""
        return False

    def synchronize(self) -> None:
        """Wait for all work given to the device."""

    def mark(self) -> Mark | None:
        """Mark the end of the work given so far, without waiting. None if it keeps no time."""
        return None

    # Layout, which the standard hides

    def strides(self, array: Array) -> Shape:
        """Return the strides in elements."""
        raise NotImplementedError

    def is_contiguous(self, array: Array) -> bool:
        raise NotImplementedError

    def order_of(self, array: Array) -> Order:
        """Return the order that a copy keeps."""
        if self.is_contiguous(array):
            return None
        return layout.result_order(array.shape, [self.strides(array)])

    def is_writable(self, array: Array) -> bool:
        """Tell whether each element has an address of its own."""
        raise NotImplementedError

    def could_be_copy_of(self, original: Array, array: Array) -> bool:
        """Tell whether an array of the same shape is laid out as a copy would be."""
        laid_out = layout.has_order(array.shape, self.strides(array), self.order_of(original))
        return laid_out and self.is_writable(array)

    def address(self, array: Array) -> int:
        raise RuntimeError(f"data_ptr: device {self.device} does not expose addresses.")

    def position(self, array: Array) -> int:
        """Return a number that counts bytes as the address does, even where that is hidden."""
        return self.address(array)

    def allocation_start(self, array: Array) -> int:
        """Return the lowest position of the memory that an array is a view of."""
        raise NotImplementedError

    def allocation_of(self, array: Array) -> Allocation | None:
        """Return None if the device does not show its memory."""
        return None

    def view_in_allocation(
        self, array: Array, byte_offset: int, shape: Shape, byte_strides: Shape, dtype: Any
    ) -> Array:
        """Return any view of that memory, even beyond the array's own elements."""
        raise NotImplementedError

    def planner(self) -> Planner | None:
        """Return what turns a compiled graph into this device's own calls, if there is any."""
        return None

    def trial(self) -> Trial:
        """Return the twin on which its fast kernels are compared, or raise why there are none."""
        raise RuntimeError(
            f"device {self.device} has no fast kernels to check, as it runs on "
            f"{self.kernel_family} kernels; AUTOGRAD_CORE_NATIVE=0 must not be set."
        )

    def checklist(self, argument_count: int, slotted: type, absent: object) -> Checklist | None:
        """Return what checks Python objects and this device's arrays natively, if anything can."""
        return None

    def can_view(self, array: Array, shape: Shape) -> bool:
        """Tell whether the array can take this shape without a copy."""
        try:
            self.xp.reshape(array, shape, copy=False)
        except (ValueError, AttributeError):
            return False
        return True

    def has_pairs(self, array: Array) -> bool:
        """Tell whether a last dimension of size 2 can be seen as complex numbers."""
        raise NotImplementedError

    def restride(self, array: Array, shape: Shape, strides: Shape, /) -> Array:
        """Return a writable view from the array's first element, in the unit of its `strides`."""
        raise NotImplementedError

    def _unfold(self, x: Array, dim: int, size: int, step: int) -> Array:
        shape, strides = list(x.shape), list(x.strides)
        shape[dim] = (shape[dim] - size) // step + 1
        strides[dim] *= step
        return self.restride(x, (*shape, size), (*strides, x.strides[dim]))

    def _diagonal(self, x: Array) -> Array:
        shape = (*x.shape[:-2], min(x.shape[-2:]))
        return self.restride(x, shape, (*x.strides[:-2], x.strides[-2] + x.strides[-1]))

    def _strided(self, x: Array, shape: Shape, steps: Shape, start: int) -> Array:
        strides = (*x.strides[:-1], *[step * x.strides[-1] for step in steps])
        return self.restride(x[..., start:], (*x.shape[:-1], *shape), strides)

    # Kernels

    def call(self, name: str, *args: Any) -> Array:
        """Run a kernel from the table."""
        return self.scope().run(self.kernels[name], *args)

    def compute(self, name: str, *args: Any) -> Array:
        """Run a kernel that makes a new array, and return that in row-major order."""
        raise NotImplementedError

    def compute_half(self, name: str, *args: Any) -> Array | None:
        """Like `compute` for half types, with float32 arithmetic inside the kernel, or decline."""
        return None

    def copy(self, array: Array, dtype: dtypes.dtype, order: Order = None) -> Array:
        """Return a new gapless array of this dtype."""
        raise NotImplementedError

    def cast(self, array: Array, dtype: dtypes.dtype) -> Array:
        """Return a new array of this dtype, in the argument's order."""
        return self.copy(array, dtype, self.order_of(array))

    def scalar(self, value: complex, dtype: dtypes.dtype) -> Any:
        """Return a number in the form that elementwise kernels take."""
        return self.call("full", (), value, self.array_dtype(dtype))

    def map(self, name: str, code: str | None, dtype: dtypes.dtype, *operands: Any) -> Array:
        """Run an elementwise kernel, given also as C, on arrays and numbers of one dtype."""
        raise NotImplementedError

    def map_pair(self, name: str, code: str | None, dtype: dtypes.dtype, x: Array, y: Any) -> Array:
        """Like `map`, for an array and an array or number. It is the hottest call of all."""
        return self.map(name, code, dtype, x, y)

    def try_adding_into(self, target: Array, source: Array) -> bool:
        """Add in place an array of the same shape and dtype, if the target can be written."""
        is_writable = self.is_writable(target)
        if is_writable:
            self.call("accumulate", target, source)
        return is_writable

    def would_fuse(self, array: Array) -> bool:
        """Tell whether `map_code` is worth trying for a float32 result like this array."""
        return False

    def map_code(self, code: str, *operands: Any) -> Array | None:
        """Evaluate a C expression over float32 arrays and numbers in one pass, or decline."""
        return None

    def map_half(self, code: str, dtype: dtypes.dtype, *operands: Any) -> Array | None:
        """Like `map_code`, for operands that may be of half types, and a result that is."""
        return None

    def _typed(self, operands: Sequence[Any], dtype: dtypes.dtype) -> list[Any]:
        return [
            self.scalar(operand, dtype) if type(operand) in dtypes.PYTHON_TYPES else operand
            for operand in operands
        ]
