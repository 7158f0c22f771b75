"""Kernels whose result at each place of a dimension depends on all the places before it."""

from __future__ import annotations

import math
from collections.abc import Callable

from autograd_core.backends.generic import Array, Kernel, Namespace


def _in_double(xp: Namespace, x: Array) -> Array:
    """A running float32 total stops growing at 2**24 times the size of its terms."""
    for narrow, wide in ((xp.float32, xp.float64), (xp.complex64, xp.complex128)):
        if x.dtype == narrow:
            return xp.astype(x, wide)
    return x


def _by_doubling(xp: Namespace, combine: Callable[..., Array], x: Array, dim: int) -> Array:
    """Accumulate an associative function, in log2(length) passes."""
    x, reach = xp.asarray(xp.moveaxis(x, dim, -1), copy=True), 1
    while reach < x.shape[-1]:
        x[..., reach:] = combine(x[..., :-reach], x[..., reach:])
        reach *= 2
    return xp.moveaxis(x, -1, dim)


def cumsum(xp: Namespace, x: Array, dim: int) -> Array:
    wide = _in_double(xp, x)
    return xp.astype(xp.cumulative_sum(wide, axis=dim, dtype=wide.dtype), x.dtype, copy=False)


def cumprod(xp: Namespace, x: Array, dim: int) -> Array:
    wide = _in_double(xp, x)
    return xp.astype(xp.cumulative_prod(wide, axis=dim, dtype=wide.dtype), x.dtype, copy=False)


def running_max(xp: Namespace, x: Array, dim: int) -> Array:
    return _by_doubling(xp, xp.maximum, x, dim)


def _solved(xp: Namespace, terms: Array, links: Array) -> Array:
    """Solve a recurrence along the last dimension, from one half as long for the odd places."""

    def carried(totals: Array, links: Array) -> Array:
        # A product of many links may overflow where there is nothing to carry.
        return xp.where(totals == 0, totals, totals * links)

    out, length = xp.asarray(terms, copy=True), terms.shape[-1]
    if length > 1:
        odd = terms[..., 1::2] + carried(terms[..., :-1:2], links[..., ::2])
        if length > 3:
            odd = _solved(xp, odd, links[..., 1:-1:2] * links[..., 2::2])
        out[..., 1::2] = odd
    if length > 2:
        out[..., 2::2] += carried(out[..., 1:-1:2], links[..., 1::2])
    return out


def recurrence(xp: Namespace, terms: Array, links: Array, dim: int, backwards: bool) -> Array:
    """Add to each term the result before it, times the link between the two."""
    totals, links = (xp.moveaxis(_in_double(xp, each), dim, -1) for each in (terms, links))
    if backwards:
        totals, links = xp.flip(totals, axis=-1), xp.flip(links, axis=-1)
    totals = _solved(xp, totals, links)
    totals = xp.flip(totals, axis=-1) if backwards else totals
    return xp.astype(xp.moveaxis(totals, -1, dim), terms.dtype)


def logcumsumexp(xp: Namespace, x: Array, dim: int) -> Array:
    if x.dtype not in (xp.complex64, xp.complex128):
        return _by_doubling(xp, xp.logaddexp, x, dim)

    def log_add_exp(first: Array, second: Array) -> Array:
        is_rising = xp.real(first) < xp.real(second)
        low, high = xp.where(is_rising, first, second), xp.where(is_rising, second, first)
        return xp.where(xp.real(low) == -math.inf, high, high + xp.log1p(xp.exp(low - high)))

    x = xp.moveaxis(x, dim, -1)
    out = _by_doubling(xp, log_add_exp, x, -1)
    # Take the branch that adding one by one would: the nearest to the larger of each two addends.
    before, term = out[..., :-1], x[..., 1:]
    continues = xp.real(before) > xp.real(term)
    gaps = xp.imag(xp.where(continues, before, term) - out[..., 1:])
    turns = xp.round(xp.where(xp.isfinite(gaps), gaps, xp.zeros_like(gaps)) / math.tau)
    turns = recurrence(xp, turns, xp.astype(continues[..., 1:], turns.dtype), -1, False)
    out[..., 1:] += xp.astype(turns, x.dtype) * (1j * math.tau)
    return xp.moveaxis(out, -1, dim)


KERNELS: list[Kernel] = [cumsum, cumprod, running_max, recurrence, logcumsumexp]
