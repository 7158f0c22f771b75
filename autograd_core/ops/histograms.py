"""Counting the elements that fall in each bin."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    check_floating,
    check_real,
    check_same_device,
    check_same_dtype,
    check_tensor,
)
from autograd_core.ops._promotion import widened
from autograd_core.ops.calculus import diff
from autograd_core.ops.creation import positions
from autograd_core.ops.indexing import refuse_if_any
from autograd_core.ops.logic import where
from autograd_core.ops.searching import bucketize

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class Histogram(NamedTuple):
    """The count or weight in each bin, and the edges of the bins."""

    hist: Tensor
    bin_edges: Tensor


def _check_weights(op: str, x: Tensor, weights: Tensor) -> None:
    check_tensor(op, weights)
    check_same_device(op, x, weights)
    check_real(op, weights)
    if weights.shape != x.shape:
        raise RuntimeError(
            f"{op}: the weights have shape {weights._array.shape}, but must have the input's, "
            f"{x._array.shape}."
        )


def _totals(places: Tensor, count: int, weights: Tensor | None = None) -> Tensor:
    """Add up in int64 or float64, as a float32 total would stop growing at 2**24."""
    terms = places.new_ones(()).expand(places.shape) if weights is None else weights.double()
    return terms.new_zeros(count).index_add(0, places, terms)


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """Return how often each of 0, 1, 2... occurs in a vector, or the sum of its weights."""
    check_tensor("bincount", input)
    if input.ndim != 1 or input.dtype.kind is not dtypes.Kind.INTEGER:
        raise RuntimeError(
            f"bincount: needs a vector of integers, but got {input.dtype.name} of shape "
            f"{input._array.shape}; use .flatten() or .long()."
        )
    if weights is not None:
        _check_weights("bincount", input, weights)
    low, high = map(int, input.aminmax()) if len(input) else (0, -1)
    if low < 0 or minlength < 0:
        raise RuntimeError(f"bincount: got {min(low, minlength)}, but nothing may be negative.")
    totals = _totals(input.long(), max(high + 1, minlength), weights)
    return totals.float() if weights is not None and weights.dtype is dtypes.float32 else totals


def _bin_count(op: str, bins: int) -> int:
    if operator.index(bins) < 1:
        raise RuntimeError(f"{op}: there are {bins} bins; ask for at least 1.")
    return operator.index(bins)


def _limits(
    op: str, x: Tensor, given: Sequence[float] | None, margin: float
) -> tuple[Tensor, Tensor]:
    """Return the outer edges. If they would coincide, they are `margin` to each side."""
    if given is None and x.numel():
        low, high = x.aminmax()
        is_finite = low.isfinite() & high.isfinite()
        refuse_if_any(~is_finite, f"{op}: the input is not all finite; give a range.")
    else:
        given = (0, 1) if given is None else given
        if len(given) != 2 or not -math.inf < given[0] <= given[1] < math.inf:
            raise RuntimeError(f"{op}: the range is {given}; give two finite numbers, in order.")
        low, high = (x.new_full((), each) for each in given)
    return where(low == high, low - margin, low), where(low == high, high + margin, high)


def _binned(places: Tensor, is_inside: Tensor, bins: int, weights: Tensor | None = None) -> Tensor:
    """The last bin includes its upper edge. One more takes what is outside, and is dropped."""
    places = where(is_inside, places.clamp(max=bins - 1), bins).long()
    return _totals(places, bins + 1, weights)[:bins]


def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """Count the elements in equal bins from `min` to `max`, or if those are equal, over all."""
    check_tensor("histc", input)
    check_real("histc", input)
    bins, x = _bin_count("histc", bins), input.detach().reshape(-1)
    x = widened(x) if x.dtype.is_floating_point else x.double()
    low, high = _limits("histc", x, None if min == max else (min, max), 1)
    # Only a span too wide for the dtype is scaled, so that other edges round as in PyTorch.
    scale = where(((high - low) * bins).isinf(), 0.25 / bins, x.new_ones(()))
    places = (x * scale - low * scale) * bins / (high * scale - low * scale)
    places = places.nan_to_num(bins // 2)  # The margin was lost in rounding.
    return _binned(places, (x >= low) & (x <= high), bins).to(input.dtype)


def _even_edges(low: Tensor, high: Tensor, bins: int) -> Tensor:
    """Count from the nearer end, so that both are exact."""
    numbers, start, end = positions(bins + 1, low._backend), low.double(), high.double()
    step = widened((high - low) / bins)
    step = where(step.isinf(), end / bins - start / bins, step)
    is_early = numbers < (bins + 1) // 2
    return where(is_early, start + step * numbers, end - step * (bins - numbers)).to(low.dtype)


def histogram(
    input: Tensor,
    bins: Tensor | int = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Histogram:
    """Count or weigh the elements in a number of equal bins, or between increasing edges."""
    check_floating("histogram", input)
    x = input.detach().reshape(-1)
    if weight is not None:
        _check_weights("histogram", input, weight)
        check_same_dtype("histogram", input, weight)
        weight = weight.reshape(-1)
    if not is_tensor(bins):
        edges = _even_edges(*_limits("histogram", x, range, 0.5), _bin_count("histogram", bins))
    elif range is not None:
        raise TypeError("histogram: pass either the edges or a range.")
    else:
        check_same_device("histogram", input, bins)
        check_same_dtype("histogram", input, bins)
        if bins.ndim != 1 or len(bins) < 2:
            raise RuntimeError(
                f"histogram: the edges have shape {bins._array.shape}; give a vector of 2 or more."
            )
        edges = bins.detach().clone()
        refuse_if_any(
            ~(edges[1:] >= edges[:-1]), "histogram: the edges are not in order; sort them."
        )
    places, is_inside = bucketize(x, edges[1:], right=True), (x >= edges[0]) & (x <= edges[-1])
    totals = _binned(places, is_inside, len(edges) - 1, weight)
    if density:
        totals = totals.double() / totals.sum() / diff(edges.double())
    return Histogram(totals.to(input.dtype), edges)
