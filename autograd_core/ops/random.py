"""Random tensors. Each value depends on its row-major position, never on layout or device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from autograd_core._defaults import get_default_dtype
from autograd_core._generator import Generator, default_generator
from autograd_core._state import is_tensor, wrap
from autograd_core.backends import dtypes
from autograd_core.backends.base import Backend
from autograd_core.backends.generic.creation import PHILOX_BLOCK_BYTES
from autograd_core.backends.layout import Shape
from autograd_core.ops import complex_numbers
from autograd_core.ops._arguments import (
    Operand,
    Sizes,
    check_real,
    check_tensor,
    new_shape,
)
from autograd_core.ops._primitive import Args, apply
from autograd_core.ops._promotion import integer_range
from autograd_core.ops.creation import Creation, Options, empty_like, finish, resolve, sizes_given
from autograd_core.ops.indexing import gather_checked
from autograd_core.ops.joining import stack

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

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


def _draw(
    backend: Backend, dtype: dtypes.dtype, shape: Shape, generator: Generator | None
) -> Tensor:
    return apply(_random, None, backend, dtype, shape, generator or default_generator)


def draws_at_least(
    threshold: float, shape: Shape, backend: Backend, generator: Generator = default_generator
) -> Tensor:
    """Return `rand(shape) >= threshold` in float32, without storing the draws if possible."""
    if backend.draws_masks:
        return apply(_random_mask, None, backend, dtypes.bool, shape, threshold, generator)
    return _draw(backend, dtypes.float32, shape, generator) >= threshold


def reserve_draw(shape: Shape, backend: Backend) -> Tensor:
    """Move the generator as `rand(shape)` would in float32, and return where it was."""
    return apply(_reservation, None, backend, dtypes.uint64, shape, default_generator)


def reserved_draw(place: Tensor, shape: Shape) -> Tensor:
    """Make the draw that `reserve_draw` left out. This waits for the device."""
    generator = Generator()
    generator._seed, generator._counter = place.tolist()
    return _draw(place._backend, dtypes.float32, shape, generator)


def _working_dtype(op: str, dtype: dtypes.dtype) -> dtypes.dtype:
    if not dtype.is_inexact:
        raise RuntimeError(
            f"{op}: cannot make {dtype.name} values; use a float dtype, or randint()."
        )
    return dtypes.float32 if dtype.is_half else dtype.to_real()


def _uniform(
    op: str, backend: Backend, dtype: dtypes.dtype, shape: Shape, generator: Generator | None
) -> Tensor:
    if dtype.is_complex:
        parts = _uniform(op, backend, dtype.to_real(), (*shape, 2), generator)
        return complex_numbers.complex(*parts.unbind(-1))
    values = _draw(backend, _working_dtype(op, dtype), shape, generator)
    if dtype.is_half:  # Rounding to nearest could give 1.
        steps = 1 << _SIGNIFICANT_BITS[dtype]
        return ((values * steps).floor() / steps).to(dtype)
    return values


def _normal(
    op: str, backend: Backend, dtype: dtypes.dtype, shape: Shape, generator: Generator | None
) -> Tensor:
    """Return standard normal values by the Box-Muller transform, half types still in float32."""
    if dtype.is_complex:
        parts = _normal(op, backend, dtype.to_real(), (*shape, 2), generator) * math.sqrt(0.5)
        return complex_numbers.complex(*parts.unbind(-1))
    count = math.prod(shape)
    pairs = _draw(backend, _working_dtype(op, dtype), ((count + 1) // 2, 2), generator)
    radius, angle = (-2 * (1 - pairs[:, 0]).log()).sqrt(), pairs[:, 1] * (2 * math.pi)
    del pairs
    values = stack([radius * angle.cos(), radius * angle.sin()], 1)
    return values.view(-1)[:count].view(shape).detach()


def rand(
    *sizes: Sizes,
    size: Shape | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return values drawn uniformly from [0, 1)."""
    backend, dtype = resolve("rand", options, get_default_dtype())
    shape = new_shape("rand", sizes_given("rand", sizes, size))
    return finish(_uniform("rand", backend, dtype, shape, generator), options)


def randn(
    *sizes: Sizes,
    size: Shape | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return values drawn from the standard normal distribution."""
    backend, dtype = resolve("randn", options, get_default_dtype())
    shape = new_shape("randn", sizes_given("randn", sizes, size))
    return finish(_normal("randn", backend, dtype, shape, generator).to(dtype), options)


def _laid_out_like(x: Tensor, values: Tensor) -> Tensor:
    if x.is_contiguous():
        return values
    return empty_like(x, dtype=values.dtype, device=values.device).copy_(values)


def rand_like(
    input: Tensor, *, generator: Generator | None = None, **options: Unpack[Options]
) -> Tensor:
    """Like `rand`, with the shape, dtype, device and layout of `input`."""
    check_tensor("rand_like", input)
    backend, dtype = resolve("rand_like", options, input.dtype, input)
    values = _uniform("rand_like", backend, dtype, input._array.shape, generator)
    return finish(_laid_out_like(input, values), options)


def randn_like(
    input: Tensor, *, generator: Generator | None = None, **options: Unpack[Options]
) -> Tensor:
    """Like `randn`, with the shape, dtype, device and layout of `input`."""
    check_tensor("randn_like", input)
    backend, dtype = resolve("randn_like", options, input.dtype, input)
    values = _normal("randn_like", backend, dtype, input._array.shape, generator).to(dtype)
    return finish(_laid_out_like(input, values), options)


def _exact_integers(dtype: dtypes.dtype) -> range:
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
    if len(values) not in (2, 3) or not isinstance(values[-1], Sequence):
        raise TypeError("randint: call it as randint(high, size) or randint(low, high, size).")
    start, stop = map(int, [0, *values][-3:-1])
    backend, dtype = resolve("randint", options, dtypes.int64)
    exact = _exact_integers(dtype)
    if not exact.start <= start < stop <= exact.stop:
        raise RuntimeError(
            f"randint: [{start}, {stop}) must not be empty, and must fit {dtype.name} exactly."
        )
    bits = _draw(backend, dtypes.int64, new_shape("randint", values[-1:]), generator)
    offsets = bits.to(dtypes.uint64)
    if stop - start < 2**64:
        offsets = offsets % (stop - start)
    return finish((offsets.to(dtypes.int64) + start).to(dtype), options)


def randperm(n: int, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """Return the integers from 0 to n - 1 in random order."""
    backend, dtype = resolve("randperm", options, dtypes.int64)
    if n > _exact_integers(dtype).stop:
        raise RuntimeError(f"randperm: {dtype.name} cannot hold {n} integers; use int64.")
    bits = _draw(backend, dtypes.int64, new_shape("randperm", [n]), generator)
    return finish(bits.argsort().to(dtype), options)


def uniform_(
    input: Tensor, a: float = 0, b: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with values drawn uniformly between `a` and `b`."""
    if not a <= b:
        raise RuntimeError(f"uniform_: the range from {a} to {b} is empty.")
    values = _uniform("uniform_", input._backend, input.dtype, input._array.shape, generator)
    return input.copy_(values * (b - a) + (complex(a, a) if input.dtype.is_complex else a))


def normal_(
    input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with values drawn from a normal distribution."""
    if not std >= 0:
        raise RuntimeError(f"normal_: std={std} must not be negative.")
    values = _normal("normal_", input._backend, input.dtype, input._array.shape, generator)
    return input.copy_(values * std + mean)


def _trials(op: str, x: Tensor, p: Operand, generator: Generator | None) -> Tensor:
    chance: Any = p.detach() if is_tensor(p) else p
    valid = (chance >= 0) & (chance <= 1)
    if not (valid.all() if is_tensor(valid) else valid):
        raise RuntimeError(f"{op}: probabilities must be between 0 and 1.")
    dtype = dtypes.float64 if x.dtype is dtypes.float64 else dtypes.float32
    return _draw(x._backend, dtype, x._array.shape, generator) < p


def bernoulli(
    input: Tensor, p: float | None = None, *, generator: Generator | None = None
) -> Tensor:
    """Return 1 with probability `p`, or else with each element's own value, and otherwise 0."""
    check_tensor("bernoulli", input)
    return _trials("bernoulli", input, input if p is None else p, generator).to(input.dtype)


def bernoulli_(input: Tensor, p: Operand = 0.5, *, generator: Generator | None = None) -> Tensor:
    """Fill with 1 with probability `p`, and otherwise with 0."""
    return input.copy_(_trials("bernoulli_", input, p, generator))


def multinomial(
    input: Tensor,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """Draw indices along the last dimension, in proportion to its weights."""
    check_tensor("multinomial", input)
    check_real("multinomial", input)
    if input.ndim not in (1, 2) or num_samples < 1:
        raise RuntimeError(
            f"multinomial: got shape {input._array.shape} and num_samples={num_samples}; "
            "pass a vector or matrix, and draw at least 1."
        )
    weights = input.detach().double()
    needed = 1 if replacement else num_samples
    if not ((weights.isfinite() & (weights >= 0)).all() & ((weights > 0).sum(-1) >= needed).all()):
        raise RuntimeError(
            "multinomial: weights must be finite and not negative, and each row needs at least "
            f"{needed} above 0."
        )
    if not replacement:  # The first to finish, in a race of exponential clocks.
        draws = _draw(input._backend, dtypes.float64, input._array.shape, generator)
        times = (-(-draws).log1p() / weights).masked_fill(weights == 0, math.inf)
        return times.argsort()[..., :num_samples].contiguous()
    totals = weights.cumsum(-1)
    draws = _draw(input._backend, dtypes.float64, (*input.shape[:-1], num_samples), generator)
    return _count_at_most(totals, draws * totals[..., -1:])


def _count_at_most(ascending: Tensor, values: Tensor) -> Tensor:
    """Search every value at once, by bisection. Each is below the last of its row."""
    last = ascending.size(-1) - 1
    count = values.new_zeros(values.shape, dtype=dtypes.int64)
    for bit in reversed(range(last.bit_length())):
        probe = (count + (2**bit - 1)).clamp_max(last)
        count = count + (gather_checked(ascending, -1, probe) <= values) * 2**bit
    return count
