"""Tensors made from a shape and a rule."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from autograd_core._defaults import backend_or_default, dtype_of_kind, get_default_dtype
from autograd_core._state import is_tensor, wrap
from autograd_core.backends import dtypes, layout
from autograd_core.backends.base import Backend
from autograd_core.backends.devices import DeviceLike, backend_for
from autograd_core.backends.layout import Shape
from autograd_core.ops import _layout, _strided
from autograd_core.ops._arguments import Number, Operand, Sizes, as_dtype, check_tensor, new_shape
from autograd_core.ops._layout import memory_format, preserve_format
from autograd_core.ops._primitive import Args, Primitive, apply
from autograd_core.ops._promotion import as_number, fit_number, kind_of, promote_types
from autograd_core.ops.transfers import pinned_if_possible

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class Options(TypedDict, total=False):
    """The keywords of every creation function. `pin_memory` needs a working GPU to matter."""

    dtype: dtypes.dtype | None
    device: DeviceLike | None
    requires_grad: bool
    pin_memory: bool
    layout: _strided.layout | None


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
    if options and options.get("layout") not in (None, _strided.strided):
        raise RuntimeError(f"{op}: layout={options['layout']} is not supported; use strided.")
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


def empty(
    *sizes: Sizes,
    size: Shape | None = None,
    memory_format: memory_format | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return a tensor whose values are not set."""
    if memory_format is preserve_format:
        raise RuntimeError("empty: there is no format to preserve; use empty_like().")
    out = _filled("empty", sizes_given("empty", sizes, size), None, options)
    if memory_format in (None, _layout.contiguous_format):
        return out
    return _filled_like("empty", out, None, memory_format, options)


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


def scalar_tensor(s: Number, **options: Unpack[Options]) -> Tensor:
    """Return a 0-d tensor, of the default floating dtype whatever the type of the number."""
    return _filled("scalar_tensor", [()], s, options)


def linked_zero(x: Tensor) -> Tensor:
    """Return a 0 that gives `x` a gradient of zeros, whatever its values are."""
    return x[None][:0].sum().to(x.dtype)


def new_empty(
    input: Tensor, *sizes: Sizes, size: Shape | None = None, **options: Unpack[Options]
) -> Tensor:
    """Like `empty`, with this tensor's dtype and device."""
    return _filled("new_empty", sizes if size is None else (*sizes, size), None, options, input)


def new_zeros(
    input: Tensor, *sizes: Sizes, size: Shape | None = None, **options: Unpack[Options]
) -> Tensor:
    """Like `zeros`, with this tensor's dtype and device."""
    return _filled("new_zeros", sizes if size is None else (*sizes, size), 0, options, input)


def new_ones(
    input: Tensor, *sizes: Sizes, size: Shape | None = None, **options: Unpack[Options]
) -> Tensor:
    """Like `ones`, with this tensor's dtype and device."""
    return _filled("new_ones", sizes if size is None else (*sizes, size), 1, options, input)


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
    bound: Operand | None = None,
    /,
    end: Operand | None = None,
    step: Operand = 1,
    *,
    start: Operand | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return `start`, `start + step`, ... up to but without `end`.

    `bound` is the start, or alone the end. For an integer dtype the three are truncated first.
    """
    if bound is not None and start is not None:
        raise TypeError("arange: start is given twice; write arange(start, end).")
    if end is None:
        bound, end = None, bound
    if end is None:
        raise TypeError("arange: the end is missing; write arange(end) or arange(start, end).")
    start = start if bound is None else bound
    given = 0 if start is None else start, end, step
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


@overload
def linspace(
    start: Operand,
    end: Operand,
    steps: int,
    *,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    **options: Unpack[Options],
) -> Tensor: ...
@overload
def linspace(
    start: Operand,
    end: Operand,
    steps: int,
    *,
    endpoint: bool = True,
    retstep: Literal[True],
    **options: Unpack[Options],
) -> tuple[Tensor, Operand]: ...
def linspace(
    start: Operand,
    end: Operand,
    steps: int,
    *,
    endpoint: bool = True,
    retstep: bool = False,
    **options: Unpack[Options],
) -> Tensor | tuple[Tensor, Operand]:
    """Return `steps` evenly spaced values, from `start` to exactly `end`.

    For an integer dtype the ends are truncated first. As in NumPy, `endpoint=False` stops one step
    short of `end`, and `retstep` also returns the step.
    """
    values, step, dtype = _evenly_spaced("linspace", start, end, steps, endpoint, options)
    out = finish(values.to(dtype), options)
    return (out, step) if retstep else out


def logspace(
    start: Operand, end: Operand, steps: int, base: float = 10.0, **options: Unpack[Options]
) -> Tensor:
    """Return `base` to the powers that `linspace` gives."""
    exponents, _, dtype = _evenly_spaced("logspace", start, end, steps, True, options)
    return finish((base**exponents).to(dtype), options)


def _evenly_spaced(
    op: str, start: Operand, end: Operand, steps: int, endpoint: bool, options: Options
) -> tuple[Tensor, Operand, dtypes.dtype]:
    """Return the values in double precision, the step, and the dtype that is wanted."""
    ends = [each if is_tensor(each) else as_number(op, each) for each in (start, end)]
    kinds = [each.dtype.kind if is_tensor(each) else kind_of(each) for each in ends]
    backend, dtype = resolve(op, options, dtype_of_kind(max(*kinds, dtypes.Kind.FLOAT)))
    first, last = (_end_of_range(op, each, backend, dtype) for each in ends)
    (steps,) = new_shape(op, [steps])
    gaps = steps - 1 if endpoint else steps
    places = positions(steps, backend, dtypes.float64)
    stride = (last - first) / gaps if gaps > 0 else 0
    from_start, from_end = first + places * stride, last - (gaps - places) * stride
    values = from_start.where(places < max(steps // 2, 1), from_end)
    return values, stride if gaps > 0 else math.nan, dtype


def _end_of_range(op: str, end: Any, backend: Backend, dtype: dtypes.dtype) -> Any:
    if not is_tensor(end):
        is_narrowed = not dtype.is_inexact or (type(end) is complex and not dtype.is_complex)
        return fit_number(op, end, dtype) if is_narrowed else end
    if end.numel() != 1 or (end.dtype.is_complex and not dtype.is_complex):
        raise RuntimeError(
            f"{op}: got an end of {end.dtype.name} and shape {end._array.shape}; pass one value "
            f"that {dtype.name} can hold."
        )
    wide = end.detach().reshape(()).to(backend.device, promote_types(end.dtype, dtypes.float64))
    return wide if dtype.is_inexact else wide.trunc()


def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    """Return an n by m matrix with ones on its diagonal."""
    backend, dtype = resolve("eye", options, get_default_dtype())
    rows, columns = new_shape("eye", [n, n if m is None else m])
    on_diagonal = positions(rows, backend)[:, None] == positions(columns, backend)
    return finish(on_diagonal.to(dtype), options)
