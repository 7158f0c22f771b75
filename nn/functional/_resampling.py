"""Linear maps that act on one dimension at a time, by tables that depend only on shapes.

Interpolation, adaptive pooling and most padding are such maps. Unlike a product with a dense
matrix, a table carries a NaN only to the outputs that read it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from autograd_core import Tensor, float32, float64
from autograd_core._state import state, wrap
from autograd_core.backends import dtypes
from autograd_core.backends.base import Backend, HostArray
from autograd_core.ops._fused import Fused
from autograd_core.ops.indexing import take_along


class Taps(NamedTuple):
    """Output i sums `weights[i, t] * x[sources[i, t]]` over t. With no weights it is a copy."""

    sources: HostArray
    weights: HostArray | None = None


class Axis(NamedTuple):
    """The map `rule(*arguments)` along a dimension, which is counted from the end."""

    dim: int
    rule: Callable[..., Taps]
    arguments: tuple[Any, ...]  # Hashable, as they find the cached tables.


def ragged_taps(starts: HostArray, counts: HostArray, weights: HostArray) -> Taps:
    """Return taps for runs of unequal length, with the weights of each scaled to a sum of 1.

    A short run repeats its last element and shares that weight out, since a weight of 0 would turn
    an infinity into NaN.
    """
    last = counts[:, None] - 1
    taps = np.minimum(np.arange(counts.max()), last)
    shares = np.take_along_axis(weights, taps, 1) / np.where(taps == last, taps.shape[1] - last, 1)
    totals = shares.sum(1, keepdims=True)
    return Taps(starts[:, None] + taps, shares / np.where(totals == 0, 1, totals))


def _resample_by_ops(x: Tensor, *tables: Any) -> Tensor:
    """`tables` has a dimension, its sources and its weights for each step in turn."""
    for dim, sources, weights in zip(tables[::3], tables[1::3], tables[2::3], strict=True):
        x = take_along(x, sources.flatten(), dim)
        if weights is not None:
            shares = weights.view(*weights.shape, *[1] * (-1 - dim))
            x = (x.unflatten(dim, sources.shape) * shares).sum(dim)
    return x


_resample = Fused("resample", _resample_by_ops, reads=[[]])


def resample(x: Tensor, axes: tuple[Axis, ...]) -> Tensor:
    """Return a new tensor, mapped along each of one or more axes."""
    tables = tables_for(x, axes)
    if x.dtype.is_half and all(weights is None for weights in tables[2::3]):
        return _resample_by_ops(x, *tables)  # A copy needs no widening.
    out: Tensor = _resample(x, *tables)
    return out


def tables_for(x: Tensor, axes: tuple[Axis, ...]) -> tuple[Any, ...]:
    """Return the dimension, sources and weights of each axis, on the device of `x`."""
    is_double = x.dtype in (float64, dtypes.complex128)
    tables = _tables(axes, x._backend, float64 if is_double else float32)
    return tables if state.recorder is None else tuple(map(_as_constant, tables))


@functools.lru_cache(maxsize=128)
def _tables(axes: tuple[Axis, ...], backend: Backend, dtype: dtypes.dtype) -> tuple[Any, ...]:
    def uploaded(array: HostArray, dtype: dtypes.dtype) -> Tensor:
        return wrap(backend.from_host(np.array(array, dtype.numpy, order="C")), dtype, backend)

    tables: list[Any] = []
    for dim, rule, arguments in axes:
        sources, weights = rule(*arguments)
        shares = None if weights is None else uploaded(weights, dtype)
        tables += dim, uploaded(sources, dtypes.int64), shares
    return tuple(tables)


def _as_constant(table: Any) -> Any:
    """Give `compile` a view to record, as it refuses a call whose own arrays outlive it."""
    if not isinstance(table, Tensor):
        return table
    assert state.recorder is not None
    constant = wrap(table._array[...], table.dtype, table._backend)
    state.recorder.note_constant(constant, False)
    return constant
