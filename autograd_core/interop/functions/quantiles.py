"""Medians and quantiles."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes
from autograd_core.backends.layout import reduced_shape
from autograd_core.interop._table import implements
from autograd_core.interop._types import Operand, filled, inexact, result_dtype
from autograd_core.interop.functions.moments import mean, weights_for
from autograd_core.interop.functions.reductions import as_rows, axes_of, masked
from autograd_core.interop.functions.sorting import argsort
from autograd_core.ops._promotion import widened
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import refuse_if_any
from autograd_core.ops.joining import cat
from autograd_core.ops.searching import searchsorted

# The place of the fraction q among n sorted elements, counted from 0.
Rank = Callable[[Tensor, Tensor], Tensor]


def _plotted(alpha: float, beta: float) -> Rank:
    """Return one of the continuous definitions of Hyndman and Fan."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


_CHOOSING: dict[str, Rank] = {
    "inverted_cdf": lambda n, q: (n * q).ceil() - 1,
    "closest_observation": lambda n, q: (n * q).round() - 1,
    "lower": lambda n, q: ((n - 1) * q).floor(),
    "higher": lambda n, q: ((n - 1) * q).ceil(),
    "nearest": lambda n, q: ((n - 1) * q).round(),
}
_INTERPOLATING: dict[str, Rank] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (((n - 1) * q).floor() + ((n - 1) * q).ceil()) / 2,
    "averaged_inverted_cdf": lambda n, q: ((n * q).floor() + (n * q).ceil() - 1) / 2,
    "interpolated_inverted_cdf": _plotted(0, 1),
    "hazen": _plotted(0.5, 0.5),
    "weibull": _plotted(0, 0),
    "median_unbiased": _plotted(1 / 3, 1 / 3),
    "normal_unbiased": _plotted(3 / 8, 3 / 8),
}


def _counts(rows: Tensor, skips_nan: bool) -> tuple[Tensor, Tensor]:
    """Return how many elements of each row count, and whether the row has an answer."""
    known = (~rows.isnan()).sum(-1, keepdim=True)
    return known.clamp(min=1), known > 0 if skips_nan else known == rows.size(-1)


def _median(name: str, skips_nan: bool) -> Callable[..., Tensor]:
    @implements(getattr(np, name))
    def median(
        a: Tensor, axis: Any = None, *, overwrite_input: bool = False, keepdims: bool = False
    ) -> Tensor:
        if not a.numel():
            return mean(a, axis, keepdims=keepdims)
        axes = axes_of(a, axis)
        rows = as_rows(inexact(a), axes)
        count, has_answer = _counts(rows, skips_nan)
        places = gather_checked(argsort(rows), -1, cat([count - 1, count], -1) // 2)
        middle = widened(gather_checked(rows, -1, places))
        low, high = middle[..., :1], middle[..., 1:]
        out = masked(low.where(count % 2 == 1, (low + high) / 2), has_answer, math.nan)
        shape = reduced_shape(a._array.shape, axes, bool(keepdims))
        return out.reshape(shape).to(rows.dtype, copy=True)

    return median


median, nanmedian = _median("median", False), _median("nanmedian", True)


def _fractions(op: str, a: Tensor, q: Operand, whole: int) -> Tensor:
    given = widened(inexact(q)) if isinstance(q, Tensor) else filled((), q, dtypes.float64, a)
    is_inside = (given >= 0) & (given <= whole)
    refuse_if_any(~is_inside, f"{op}: q is out of range; use values from 0 to {whole}.")
    return given.where(is_inside, 0) / whole  # A GPU goes on, and raises later.


def _weighted_ranks(op: str, weights: Tensor, fractions: Tensor) -> Tensor:
    """Return the first place by which each fraction of a row's weight, and some, is reached."""
    totals = weights.detach().double().cumsum(-1)
    shares = (totals / totals[..., -1:]).to(fractions.dtype)
    faults = (weights < 0) | shares.isnan()
    refuse_if_any(faults, f"{op}: weights must be finite, at least 0, and not all 0 in a slice.")
    wanted = fractions.expand(*shares.shape[:-1], len(fractions))
    return searchsorted(shares.where(shares > 0, -1), wanted)


def _between(
    rows: Tensor, ranks: Tensor, below: Tensor, last: Tensor, dtype: dtypes.dtype
) -> Tensor:
    """Interpolate from the nearer element, so that the result never passes either."""
    low, high = (
        widened(gather_checked(rows, -1, place.long().clamp(min=0).minimum(last)).to(dtype))
        for place in (below, below + 1)
    )
    share = (ranks - below).to(low.dtype)
    is_low = share < 0.5
    return (low.where(is_low, high) + (high - low) * share.where(is_low, share - 1)).to(dtype)


def _quantile(name: str, whole: int, skips_nan: bool) -> Callable[..., Tensor]:
    @implements(getattr(np, name))
    def quantile(
        a: Tensor,
        q: Operand,
        axis: Any = None,
        *,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        weights: Tensor | None = None,
    ) -> Tensor:
        methods = _CHOOSING | _INTERPOLATING
        if a.dtype.is_complex:
            raise TypeError(f"{name}: is not defined for complex numbers; pass the real parts.")
        if method not in methods:
            raise ValueError(f"{name}: method={method!r} is unknown; use one of {list(methods)}.")
        if weights is not None and method != "inverted_cdf":
            raise ValueError(f"{name}: only method='inverted_cdf' takes weights, not {method!r}.")
        axes, fractions = axes_of(a, axis), _fractions(name, a, q, whole)
        shape = (*fractions.shape, *reduced_shape(a._array.shape, axes, bool(keepdims)))
        rows = as_rows(a, axes)
        if not rows.size(-1):
            if not skips_nan:
                raise IndexError(f"{name}: there are no elements in shape {a._array.shape}.")
            return mean(rows, -1).reshape(shape[fractions.ndim :]).expand(shape).clone()

        order = argsort(rows)
        rows = gather_checked(rows, -1, order)
        count, has_answer = _counts(rows, skips_nan)
        if weights is None:
            ranks = methods[method](count.to(fractions.dtype), fractions.reshape(-1))
        else:
            weights = gather_checked(as_rows(weights_for(name, a, weights, axis), axes), -1, order)
            if skips_nan:
                weights = masked(weights, ~(rows.isnan() & has_answer), 0)
            ranks = _weighted_ranks(name, weights, fractions.reshape(-1))
        is_an_end = method == "linear" and whole == 1 and not result_dtype(q).is_inexact
        if method in _CHOOSING or is_an_end:
            out = gather_checked(rows, -1, ranks.long().clamp(min=0).minimum(count - 1))
        else:
            dtype = result_dtype(a, inexact(q) if isinstance(q, Tensor) else 1.0)
            # At a whole rank either neighbour would do, unless it is infinite. This is NumPy's.
            below = ranks.ceil() - 1 if method == "averaged_inverted_cdf" else ranks.floor()
            out = _between(rows, ranks, below.detach(), count - 1, dtype)
        out = masked(out, has_answer, math.nan) if a.dtype.is_inexact else out
        return out.movedim(-1, 0).reshape(shape).clone()

    return quantile


quantile, nanquantile = _quantile("quantile", 1, False), _quantile("nanquantile", 1, True)
percentile = _quantile("percentile", 100, False)
nanpercentile = _quantile("nanpercentile", 100, True)
