"""Tensors made from a shape and a rule."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from autograd_core._defaults import backend_or_default, dtype_of_kind, get_default_dtype
from autograd_core._state import wrap
from autograd_core.backends import dtypes, layout
from autograd_core.backends.base import Backend
from autograd_core.backends.devices import DeviceLike, backend_for
from autograd_core.backends.layout import Shape
from autograd_core.ops import _layout
from autograd_core.ops._arguments import Number, Operand, Sizes, as_dtype, check_tensor, new_shape
from autograd_core.ops._layout import memory_format, preserve_format
from autograd_core.ops._primitive import Args, Primitive, apply
from autograd_core.ops._promotion import as_number, fit_number, kind_of
from autograd_core.ops.transfers import pinned_if_possible

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class Options(TypedDict, total=False):
    """The keywords of every creation function. `pin_memory` needs a working GPU to matter."""

    dtype: dtypes.dtype | None
    device: DeviceLike | None
    requires_grad: bool
    pin_memory: bool


class Creation(Primitive):
    """An op with no data to read. Its input, if it has one, only lends its batch under `vmap`."""

    def __init__(self, name: str, params: str = "") -> None:
        super().__init__(name, "like", f"backend dtype shape {params}")

    def evaluate(self, args: Args) -> Tensor:
        _, backend, dtype, *rest = args
        return wrap(backend.call(self.name, *rest, backend.array_dtype(dtype)), dtype, backend)

    def batch(self, args: Args, batched: Sequence[bool], size: int) -> Tensor:
        like, backend, dtype, shape, *rest = args
        return apply(self, like, backend, dtype, (size, *shape), *rest)


_empty = Creation("empty")
_full = Creation("full", "value")
_arange = Creation("arange")


def resolve(
    op: str, options: Options, dtype: dtypes.dtype, like: Tensor | None = None
) -> tuple[Backend, dtypes.dtype]:
    """Return the backend and dtype that the options ask for."""
    if options and not options.keys() <= Options.__optional_keys__:
        unknown = sorted(options.keys() - Options.__optional_keys__)
        raise TypeError(f"{op}: got an unexpected keyword argument {unknown[0]!r}.")
    chosen, device = options.get("dtype") or dtype, options.get("device")
    if not isinstance(chosen, dtypes.dtype):
        chosen = as_dtype(op, chosen)
    if like is None:
        return backend_or_default(device), chosen
    return like._backend if device is None else backend_for(device), chosen


def resolve_inexact(op: str, options: Options) -> tuple[Backend, dtypes.dtype]:
    backend, dtype = resolve(op, options, get_default_dtype())
    if not dtype.is_inexact:
        raise RuntimeError(f"{op}: cannot make {dtype.name} values; use a floating point dtype.")
    return backend, dtype


def finish(out: Tensor, options: Options) -> Tensor:
    if not options:
        return out
    if options.get("pin_memory"):
        out = pinned_if_possible(out)
    return out.requires_grad_() if options.get("requires_grad") else out


def _filled(
    op: str,
    sizes: Sequence[Any],
    value: Operand | None,
    options: Options,
    like: Tensor | None = None,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    default = dtype or (get_default_dtype() if like is None else like.dtype)
    backend, dtype = resolve(op, options, default, like)
    shape = new_shape(op, sizes)
    if value is None:
        return finish(apply(_empty, like, backend, dtype, shape), options)
    number = fit_number(op, value, dtype, may_round_to_inf=not shape)  # As in PyTorch.
    return finish(apply(_full, like, backend, dtype, shape, number), options)


def sizes_given(op: str, sizes: tuple[Sizes, ...], size: Sequence[int] | None) -> Sequence[Any]:
    if size is None and not sizes:
        raise TypeError(f"{op}: needs a size; pass () for a 0-d tensor.")
    return sizes if size is None else (*sizes, size)


def empty(*sizes: Sizes, size: Shape | None = None, **options: Unpack[Options]) -> Tensor:
    """Return a tensor whose values are not set."""
    return _filled("empty", sizes_given("empty", sizes, size), None, options)


def zeros(*sizes: Sizes, size: Shape | None = None, **options: Unpack[Options]) -> Tensor:
    """Return a tensor of zeros."""
    return _filled("zeros", sizes_given("zeros", sizes, size), 0, options)


def ones(*sizes: Sizes, size: Shape | None = None, **options: Unpack[Options]) -> Tensor:
    """Return a tensor of ones."""
    return _filled("ones", sizes_given("ones", sizes, size), 1, options)


def full(size: Sequence[int], fill_value: Operand, **options: Unpack[Options]) -> Tensor:
    """Return a tensor with one value everywhere, whose type gives the default dtype."""
    number = as_number("full", fill_value)
    return _filled("full", [size], number, options, dtype=dtype_of_kind(kind_of(number)))


def new_empty(input: Tensor, *size: Sizes, **options: Unpack[Options]) -> Tensor:
    """Like `empty`, with this tensor's dtype and device."""
    return _filled("new_empty", size, None, options, input)


def new_zeros(input: Tensor, *size: Sizes, **options: Unpack[Options]) -> Tensor:
    """Like `zeros`, with this tensor's dtype and device."""
    return _filled("new_zeros", size, 0, options, input)


def new_ones(input: Tensor, *size: Sizes, **options: Unpack[Options]) -> Tensor:
    """Like `ones`, with this tensor's dtype and device."""
    return _filled("new_ones", size, 1, options, input)


def new_full(
    input: Tensor, size: Sequence[int], fill_value: Operand, **options: Unpack[Options]
) -> Tensor:
    """Like `full`, with this tensor's dtype and device."""
    return _filled("new_full", [size], fill_value, options, input)


def _filled_like(
    op: str, like: Tensor, value: Operand | None, wanted: memory_format, options: Options
) -> Tensor:
    check_tensor(op, like)
    shape, order = like._array.shape, _layout.order_for(op, like, wanted)
    if order is None:
        return _filled(op, shape, value, options, like)
    stored = _filled(op, [shape[dim] for dim in order], value, options, like)
    return finish(stored.permute(layout.inverse(order)).detach(), options)


def empty_like(
    input: Tensor, *, memory_format: memory_format = preserve_format, **options: Unpack[Options]
) -> Tensor:
    """Like `empty`, with the shape, dtype, device and layout of `input`."""
    return _filled_like("empty_like", input, None, memory_format, options)


def zeros_like(
    input: Tensor, *, memory_format: memory_format = preserve_format, **options: Unpack[Options]
) -> Tensor:
    """Like `zeros`, with the shape, dtype, device and layout of `input`."""
    return _filled_like("zeros_like", input, 0, memory_format, options)


def ones_like(
    input: Tensor, *, memory_format: memory_format = preserve_format, **options: Unpack[Options]
) -> Tensor:
    """Like `ones`, with the shape, dtype, device and layout of `input`."""
    return _filled_like("ones_like", input, 1, memory_format, options)


def full_like(
    input: Tensor,
    fill_value: Operand,
    *,
    memory_format: memory_format = preserve_format,
    **options: Unpack[Options],
) -> Tensor:
    """Like `full`, with the shape, dtype, device and layout of `input`."""
    return _filled_like("full_like", input, fill_value, memory_format, options)


def positions(count: int, backend: Backend, dtype: dtypes.dtype = dtypes.int64) -> Tensor:
    """Return 0, 1, ..., count - 1."""
    return apply(_arange, None, backend, dtype, (count,))


def arange(
    start: Operand = 0, end: Operand | None = None, step: Operand = 1, **options: Unpack[Options]
) -> Tensor:
    """Return `start`, `start + step`, ... up to but without `end`. One argument is the end.

    For an integer dtype the three are truncated first.
    """
    given = (0, start, step) if end is None else (start, end, step)
    numbers: list[Any] = [as_number("arange", each) for each in given]
    integral = not any(isinstance(each, float) for each in numbers)
    backend, dtype = resolve("arange", options, dtypes.int64 if integral else get_default_dtype())
    finite = all(map(math.isfinite, numbers))
    if finite and dtype.kind is dtypes.Kind.INTEGER:
        numbers, integral = list(map(int, numbers)), True
    first, last, stride = numbers
    if stride == 0 or not finite or (last - first) * stride < 0:
        raise RuntimeError(f"arange: steps of {stride} never lead from {first} to {last}.")
    count = -((first - last) // stride) if integral else math.ceil((last - first) / stride)
    values = positions(count, backend, dtypes.int64 if integral else dtypes.float64)
    if (first, stride) != (0, 1):
        values = values * stride + first
    return finish(values.to(dtype), options)


def linspace(start: Number, end: Number, steps: int, **options: Unpack[Options]) -> Tensor:
    """Return `steps` evenly spaced values, from `start` to exactly `end`.

    For an integer dtype the ends are truncated first.
    """
    start, end = as_number("linspace", start), as_number("linspace", end)
    kind = max(kind_of(start), kind_of(end), dtypes.Kind.FLOAT)
    backend, dtype = resolve("linspace", options, dtype_of_kind(kind))
    (steps,) = new_shape("linspace", [steps])
    if not dtype.is_inexact or (kind is dtypes.Kind.COMPLEX and not dtype.is_complex):
        start, end = fit_number("linspace", start, dtype), fit_number("linspace", end, dtype)
    places = positions(steps, backend, dtypes.float64)
    stride = (end - start) / (steps - 1) if steps > 1 else 0
    from_start, from_end = start + places * stride, end - (steps - 1 - places) * stride
    return finish(from_start.where(places < max(steps // 2, 1), from_end).to(dtype), options)


def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    """Return an n by m matrix with ones on its diagonal."""
    backend, dtype = resolve("eye", options, get_default_dtype())
    rows, columns = new_shape("eye", [n, n if m is None else m])
    on_diagonal = positions(rows, backend)[:, None] == positions(columns, backend)
    return finish(on_diagonal.to(dtype), options)
