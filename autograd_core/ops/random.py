"""Random tensors. Each value depends on its row-major position, never on layout or device."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from autograd_core._defaults import get_default_dtype
from autograd_core._generator import Generator, default_generator
from autograd_core._state import is_tensor, state, wrap
from autograd_core.backends import dtypes
from autograd_core.backends.base import Backend
from autograd_core.backends.generic.creation import PHILOX_BLOCK_BYTES
from autograd_core.backends.layout import Shape
from autograd_core.ops import complex_numbers
from autograd_core.ops._arguments import (
    Sizes,
    check_real,
    check_tensor,
    new_shape,
)
from autograd_core.ops._fused import Fused
from autograd_core.ops._layout import memory_format, preserve_format
from autograd_core.ops._primitive import Args, apply
from autograd_core.ops._promotion import integer_range
from autograd_core.ops.conversion import laid_out_like
from autograd_core.ops.creation import Creation, Options, finish, resolve, sizes_given
from autograd_core.ops.indexing import refuse_if_any
from autograd_core.ops.joining import stack

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_PIECE = 1 << 20  # Elements. It is a whole number of the generator's blocks.
_SIGNIFICANT_BITS = {dtypes.float16: 11, dtypes.bfloat16: 8, dtypes.float32: 24, dtypes.float64: 53}


class Random(Creation):
    """Uniform float32 or float64 values in [0, 1), or random int64 bits.

    With a threshold the dtype is bool, and tells which float32 values reach that.
    """

    def evaluate(self, args: Args) -> Tensor:
        _, backend, dtype, shape, *threshold, generator = args
        place = generator._reserve(_blocks_in(shape, dtypes.float32 if threshold else dtype))
        array = backend.call(self.name, shape, *place, backend.array_dtype(dtype), *threshold)
        return wrap(array, dtype, backend)


class Reservation(Random):
    """The seed and counter of a float32 draw, as two uint64, for a kernel that makes it itself."""

    def evaluate(self, args: Args) -> Tensor:
        _, backend, dtype, shape, generator = args
        place = generator._reserve(_blocks_in(shape, dtypes.float32))
        return wrap(
            backend.call(self.name, (2,), *place, backend.array_dtype(dtype)), dtype, backend
        )


def _blocks_in(shape: Shape, dtype: dtypes.dtype) -> int:
    return -(-math.prod(shape) * dtype.itemsize // PHILOX_BLOCK_BYTES)


_random = Random("random", "generator")
_random_mask = Random("random", "threshold generator")
_reservation = Reservation("random", "generator")


def draw(
    backend: Backend, dtype: dtypes.dtype, shape: Shape, generator: Generator | None
) -> Tensor:
    return apply(_random, None, backend, dtype, shape, generator or default_generator)


def draws_at_least(
    threshold: float, shape: Shape, backend: Backend, generator: Generator = default_generator
) -> Tensor:
    """Return `rand(shape) >= threshold` in float32, without storing the draws if possible."""
    if backend.draws_masks:
        return apply(_random_mask, None, backend, dtypes.bool, shape, threshold, generator)
    return draw(backend, dtypes.float32, shape, generator) >= threshold


def reserve_draw(shape: Shape, backend: Backend) -> Tensor:
    """Move the generator as `rand(shape)` would in float32, and return where it was."""
    return apply(_reservation, None, backend, dtypes.uint64, shape, default_generator)


def reserved_draw(place: Tensor, shape: Shape) -> Tensor:
    """Make the draw that `reserve_draw` left out. This waits for the device."""
    generator = Generator()
    generator._seed, generator._counter = place.tolist()
    return draw(place._backend, dtypes.float32, shape, generator)


def _working_dtype(op: str, dtype: dtypes.dtype) -> dtypes.dtype:
    if not dtype.is_inexact:
        raise RuntimeError(
            f"{op}: cannot make {dtype.name} values; use a float dtype, or randint()."
        )
    return dtypes.float32 if dtype.is_half else dtype.to_real()


def _standard_uniform(
    op: str, backend: Backend, dtype: dtypes.dtype, shape: Shape, generator: Generator | None
) -> Tensor:
    if dtype.is_complex:
        parts = _standard_uniform(op, backend, dtype.to_real(), (*shape, 2), generator)
        return complex_numbers.complex(*parts.unbind(-1))
    values = draw(backend, _working_dtype(op, dtype), shape, generator)
    if dtype.is_half:  # Rounding to nearest could give 1.
        steps = 1 << _SIGNIFICANT_BITS[dtype]
        return ((values * steps).floor() / steps).to(dtype)
    return values


def _box_muller_by_ops(pairs: Tensor) -> Tensor:
    radius, angle = (-2 * (1 - pairs[:, 0]).log()).sqrt(), pairs[:, 1] * (2 * math.pi)
    return stack([radius * angle.cos(), radius * angle.sin()], 1)


_box_muller = Fused("box_muller", _box_muller_by_ops)


def standard_normal(
    op: str, backend: Backend, dtype: dtypes.dtype, shape: Shape, generator: Generator | None
) -> Tensor:
    """Return standard normal values by the Box-Muller transform, half types still in float32."""
    if dtype.is_complex:
        parts = standard_normal(op, backend, dtype.to_real(), (*shape, 2), generator)
        return complex_numbers.complex(*(parts * math.sqrt(0.5)).unbind(-1))
    count = math.prod(shape)
    pairs = draw(backend, _working_dtype(op, dtype), ((count + 1) // 2, 2), generator)
    values: Tensor = _box_muller(pairs)
    return (values.view(-1)[:count] if count % 2 else values).view(shape).detach()


def rand(
    *sizes: Sizes,
    size: Shape | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return values drawn uniformly from [0, 1)."""
    backend, dtype = resolve("rand", options, get_default_dtype())
    shape = new_shape("rand", sizes_given("rand", sizes, size))
    return finish(_standard_uniform("rand", backend, dtype, shape, generator), options)


def randn(
    *sizes: Sizes,
    size: Shape | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return values drawn from the standard normal distribution."""
    backend, dtype = resolve("randn", options, get_default_dtype())
    shape = new_shape("randn", sizes_given("randn", sizes, size))
    return finish(standard_normal("randn", backend, dtype, shape, generator).to(dtype), options)


def rand_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    memory_format: memory_format = preserve_format,
    **options: Unpack[Options],
) -> Tensor:
    """Like `rand`, with the shape, dtype, device and layout of `input`."""
    check_tensor("rand_like", input)
    backend, dtype = resolve("rand_like", options, input.dtype, input)
    values = _standard_uniform("rand_like", backend, dtype, input._array.shape, generator)
    return finish(laid_out_like("rand_like", input, values, memory_format), options)


def randn_like(
    input: Tensor,
    *,
    generator: Generator | None = None,
    memory_format: memory_format = preserve_format,
    **options: Unpack[Options],
) -> Tensor:
    """Like `randn`, with the shape, dtype, device and layout of `input`."""
    check_tensor("randn_like", input)
    backend, dtype = resolve("randn_like", options, input.dtype, input)
    values = standard_normal("randn_like", backend, dtype, input._array.shape, generator).to(dtype)
    return finish(laid_out_like("randn_like", input, values, memory_format), options)


def exact_integers(dtype: dtypes.dtype) -> range:
    if dtype.is_inexact:
        limit = 2 ** _SIGNIFICANT_BITS[dtype.to_real()]
        return range(-limit, limit + 1)
    return range(2) if dtype is dtypes.bool else integer_range(dtype)


def randint(
    *given: Any,
    low: int | None = None,
    high: int | None = None,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return integers drawn uniformly from [low, high): `randint([low,] high, size)`."""
    values: list[Any] = [
        *([] if low is None else [low]),
        *given,
        *(each for each in (high, size) if each is not None),
    ]
    if len(values) not in ((2, 3) if low is None else (3,)) or not isinstance(values[-1], Sequence):
        raise TypeError(
            "randint: call it as randint(high, size) or randint(low, high, size), where size is a "
            "tuple such as (5,)."
        )
    start, stop = [0, *values][-3:-1]
    backend, dtype = resolve("randint", options, dtypes.int64)
    shape = new_shape("randint", values[-1:])
    return finish(
        integers_between("randint", backend, dtype, shape, generator, start, stop), options
    )


def integers_between(
    op: str,
    backend: Backend,
    dtype: dtypes.dtype,
    shape: Shape,
    generator: Generator | None,
    low: int,
    high: int,
) -> Tensor:
    start, stop, exact = int(low), int(high), exact_integers(dtype)
    if not exact.start <= start < stop <= exact.stop:
        raise RuntimeError(
            f"{op}: [{start}, {stop}) must not be empty, and must fit {dtype.name} exactly."
        )
    offsets = draw(backend, dtypes.int64, shape, generator).to(dtypes.uint64)
    if stop - start < 2**64:
        offsets = offsets % (stop - start)
    return (offsets.to(dtypes.int64) + start).to(dtype)


def randperm(n: int, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """Return the integers from 0 to n - 1 in random order."""
    backend, dtype = resolve("randperm", options, dtypes.int64)
    if n > exact_integers(dtype).stop:
        raise RuntimeError(f"randperm: {dtype.name} cannot hold {n} integers; use int64.")
    bits = draw(backend, dtypes.int64, new_shape("randperm", [n]), generator)
    return finish(bits.argsort().to(dtype), options)


def uniform_values(
    op: str,
    backend: Backend,
    dtype: dtypes.dtype,
    shape: Shape,
    generator: Generator | None,
    low: float,
    high: float,
) -> Tensor:
    if not low <= high:
        raise RuntimeError(f"{op}: the range from {low} to {high} is empty.")
    values = _standard_uniform(op, backend, dtype, shape, generator)
    return values * (high - low) + (complex(low, low) if dtype.is_complex else low)


def normal_values(
    op: str,
    backend: Backend,
    dtype: dtypes.dtype,
    shape: Shape,
    generator: Generator | None,
    mean: Any,
    std: Any,
) -> Tensor:
    if is_tensor(std):
        check_real(op, std)
        refuse_if_any(~(std >= 0), f"{op}: std must not be negative or NaN.")
    elif not std >= 0:
        raise RuntimeError(f"{op}: std={std} must not be negative.")
    values: Tensor = standard_normal(op, backend, dtype, shape, generator) * std + mean
    return values.to(dtype)


def _fill_with(values: Callable[..., Tensor], x: Tensor, *rest: Any) -> Tensor:
    """A large tensor gets the same draws in pieces, so that their temporaries stay small."""
    is_plain = state.mode is None and not (state.grad_enabled and x.requires_grad)
    in_pieces = (
        x.numel() > _PIECE and is_plain and x.is_contiguous() and not any(map(is_tensor, rest))
    )
    for piece in x.view(-1).split(_PIECE) if in_pieces else [x]:
        piece.copy_(values(x._backend, x.dtype, piece._array.shape, *rest))
    return x


def uniform_(
    input: Tensor, low: float = 0, /, to: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with values drawn uniformly from `low` up to `to`."""
    return _fill_with(partial(uniform_values, "uniform_"), input, generator, low, to)


def normal_(
    input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with values drawn from a normal distribution."""
    return _fill_with(partial(normal_values, "normal_"), input, generator, mean, std)
