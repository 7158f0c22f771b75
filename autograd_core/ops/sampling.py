"""Draws from distributions with parameters, made from standard uniform and normal ones."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Unpack

from autograd_core._defaults import get_default_dtype
from autograd_core._generator import Generator
from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    Operand,
    Sizes,
    broadcast_shapes,
    check_floating,
    check_real,
    check_tensor,
    new_shape,
)
from autograd_core.ops._layout import memory_format, preserve_format
from autograd_core.ops._promotion import widened
from autograd_core.ops.conversion import laid_out_like
from autograd_core.ops.creation import Options, finish, linked_zero, resolve
from autograd_core.ops.gamma import igammac
from autograd_core.ops.gaussian import ndtr
from autograd_core.ops.indexing import refuse_if_any
from autograd_core.ops.random import (
    draw,
    exact_integers,
    integers_between,
    normal_values,
    standard_normal,
    uniform_values,
)

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_SMALL_RATE = 10
_MOST_EVENTS = 40  # At a small rate, more have a probability of 2e-13.


def uniform(
    low: float,
    high: float,
    shape: Sizes,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return values drawn uniformly between `low` and `high`."""
    backend, dtype = resolve("uniform", options, get_default_dtype())
    sizes = new_shape("uniform", [shape])
    return finish(uniform_values("uniform", backend, dtype, sizes, generator, low, high), options)


def uniform_like(
    input: Tensor,
    low: float = 0,
    high: float = 1,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Like `uniform`, with the shape, dtype, device and layout of `input`."""
    check_tensor("uniform_like", input)
    backend, dtype = resolve("uniform_like", options, input.dtype, input)
    values = uniform_values(
        "uniform_like", backend, dtype, input._array.shape, generator, low, high
    )
    return finish(laid_out_like("uniform_like", input, values), options)


def normal(
    mean: Operand = 0.0,
    std: Operand = 1.0,
    size: Sizes | None = None,
    *,
    shape: Sizes | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Return normal values, of a `size` or `shape`, or of that which `mean` and `std` have.

    As in PyTorch the gradient of a draw is 0. `mean + std * randn_like(mean)` has one.
    """
    tensors = [each for each in (mean, std) if is_tensor(each)]
    sizes = [each for each in (size, shape) if each is not None]
    if len(sizes) > 1 or not (sizes or tensors):
        raise TypeError("normal: needs one size, unless mean or std is a tensor.")
    shapes = [each._array.shape for each in tensors] + [new_shape("normal", sizes)]
    full = broadcast_shapes("normal", shapes)
    if sizes and full != shapes[-1]:
        raise RuntimeError(f"normal: mean and std do not broadcast to the size {shapes[-1]}.")
    like = tensors[0] if tensors else None
    default = get_default_dtype() if like is None else like.dtype
    backend, dtype = resolve("normal", options, default, like)
    centre, spread = (widened(each.detach()) if is_tensor(each) else each for each in (mean, std))
    values = normal_values("normal", backend, dtype, full, generator, centre, spread)
    for each in tensors:
        values = values + linked_zero(each).to(values)
    return finish(values, options)


def normal_like(
    input: Tensor,
    mean: float = 0,
    std: float = 1,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Like `normal`, with the shape, dtype, device and layout of `input`."""
    check_tensor("normal_like", input)
    backend, dtype = resolve("normal_like", options, input.dtype, input)
    values = normal_values("normal_like", backend, dtype, input._array.shape, generator, mean, std)
    return finish(laid_out_like("normal_like", input, values), options)


def poisson(input: Tensor, generator: Generator | None = None) -> Tensor:
    """Return counts drawn from Poisson distributions with these rates."""
    check_floating("poisson", input)
    rate = input.detach().double()
    refuse_if_any(
        ~((rate >= 0) & (rate < math.inf)), "poisson: rates must be finite and not negative."
    )
    # Inverting the distribution function takes one draw for each count, as rejection would not.
    score = standard_normal("poisson", rate._backend, rate.dtype, rate._array.shape, generator)
    chance = ndtr(score)
    small = _count_by_summing(rate.clamp_max(_SMALL_RATE), chance)
    large = _count_by_expansion(rate.clamp_min(_SMALL_RATE), chance, score)
    return small.where(rate < _SMALL_RATE, large).to(input.dtype) + linked_zero(input)


def _count_by_summing(rate: Tensor, chance: Tensor) -> Tensor:
    term = total = (-rate).exp()
    count = (total < chance).byte()
    for events in range(1, _MOST_EVENTS):
        term = term * rate / events
        total = total + term
        count = count + (total < chance)
    return count.double()


def _count_by_expansion(rate: Tensor, chance: Tensor, score: Tensor) -> Tensor:
    """The quantile's asymptotic series leaves two candidates, for all but 1e-11 of the draws."""
    root, square = rate.sqrt(), score * score
    estimate = rate + root * score + (2 + square) / 6 - score * (2 + square) / (72 * root)
    upper = estimate.round().clamp_min(1)
    return upper - (chance <= igammac(upper, rate)).double()


def _check_positive(op: str, name: str, value: float) -> None:
    if not value > 0:
        raise RuntimeError(f"{op}: {name}={value} must be positive.")


def _fractions(x: Tensor, generator: Generator | None) -> Tensor:
    """Return a uniform value in (0, 1) for each element."""
    is_single = x.dtype.is_half or x.dtype is dtypes.float32
    dtype, step = (dtypes.float32, 2**-24) if is_single else (dtypes.float64, 2**-53)
    return draw(x._backend, dtype, x._array.shape, generator).clamp_min(step)


def exponential_(input: Tensor, lambd: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with values drawn from the exponential distribution of this rate."""
    check_floating("exponential_", input)
    _check_positive("exponential_", "lambd", lambd)
    return input.copy_(_fractions(input, generator).log() / -lambd)


def geometric_(input: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    """Fill with the numbers of trials up to a first success, which has probability `p`."""
    check_real("geometric_", input)
    if not 0 < p < 1:
        raise RuntimeError(f"geometric_: p={p} must be above 0 and below 1.")
    return input.copy_((_fractions(input, generator).log() / math.log1p(-p)).ceil())


def cauchy_(
    input: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with values drawn from a Cauchy distribution."""
    check_floating("cauchy_", input)
    _check_positive("cauchy_", "sigma", sigma)
    return input.copy_(((_fractions(input, generator) - 0.5) * math.pi).tan() * sigma + median)


def log_normal_(
    input: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Tensor:
    """Fill with values whose logarithms are normal, with this mean and deviation."""
    check_floating("log_normal_", input)
    _check_positive("log_normal_", "std", std)
    scores = standard_normal(
        "log_normal_", input._backend, input.dtype, input._array.shape, generator
    )
    return input.copy_((scores * std + mean).exp())


def random_(
    input: Tensor, *bounds: int | None, generator: Generator | None = None, **named: int | None
) -> Tensor:
    """Fill with integers drawn uniformly: `random_([[from,] to])`. By default `to` is the limit."""
    has_from = "from" in named
    given: list[Any] = [named.pop("from")] if has_from else []
    given += [*bounds, named.pop("to")] if "to" in named else bounds
    if named or len(given) > 2 or (has_from and len(given) == 1):
        raise TypeError("random_: call it as random_(), random_(to) or random_(from, to).")
    start = given[0] if len(given) == 2 else 0
    stop = given[-1] if given else None
    check_real("random_", input)
    if stop is None:
        stop = exact_integers(input.dtype).stop
    return input.copy_(
        integers_between(
            "random_", input._backend, input.dtype, input._array.shape, generator, start, stop
        )
    )


def randint_like(
    input: Tensor,
    *bounds: Any,
    low: int | None = None,
    high: int | None = None,
    generator: Generator | None = None,
    memory_format: memory_format = preserve_format,
    **options: Unpack[Options],
) -> Tensor:
    """Like `randint`, with the shape, dtype, device and layout of `input`."""
    check_tensor("randint_like", input)
    given = [each for each in (low, *bounds, high) if each is not None]
    if len(given) not in (1, 2) or (low is not None and len(given) == 1):
        raise TypeError("randint_like: takes input and high, or input, low and high.")
    backend, dtype = resolve("randint_like", options, input.dtype, input)
    start, stop = [0, *given][-2:]
    values = integers_between(
        "randint_like", backend, dtype, input._array.shape, generator, start, stop
    )
    return finish(laid_out_like("randint_like", input, values, memory_format), options)
