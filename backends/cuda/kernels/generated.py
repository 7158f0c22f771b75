"""The eager ops that are one generated loop: maps, copies and sums."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from autograd_core.backends import layout
from autograd_core.backends.cuda import arrays
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.placeholders import Placeholder


def map_code(name: str, code: str, dtype: Any, *operands: Any) -> Placeholder | None:
    """Evaluate a C expression in x[0], x[1]... The result has the order that PyTorch gives it."""
    given = list(filter(arrays.is_array, operands))
    if not all(each.dtype.name in arrays.FLOATS or each.dtype == bool for each in given):
        return None
    shape = np.broadcast_shapes(*[each.shape for each in given])
    order = None
    if not all(each.c_contiguous for each in given):
        order = layout.result_order(shape, [arrays.broadcast(x, shape).strides for x in given])
    out = arrays.empty(shape, dtype, order)
    if out.size:
        arrays.compute(out, re.sub(r"x\[(\d+)\]", r"float({\1})", code), *operands, name=name)
    return out


def copy(x: Placeholder, dtype: Any, order: Order = None) -> Placeholder | None:
    if arrays.FLOATS.isdisjoint((x.dtype.name, dtype.name)):
        return None
    return arrays.copy_of(x, dtype, order)


def assign(target: Placeholder, source: Placeholder) -> bool | None:
    if not arrays.takes(target) or source.ndim > target.ndim:
        return None
    arrays.copy_into(target, source)
    return True


def accumulate(target: Placeholder, source: Placeholder) -> bool | None:
    if not (arrays.takes(target) and arrays.takes(source)):
        return None
    arrays.compute(target, "{0} + {1}", target, source, name="add")
    return True


def sum(x: Placeholder, dims: Shape, keepdim: bool) -> Placeholder | None:
    if x.dtype.kind in "iu" and x.itemsize < 4:  # Warps exchange nothing smaller.
        total = sum(arrays.dense(x, np.int32), dims, keepdim)
        return None if total is None else arrays.dense(total, x.dtype)
    if not (arrays.takes(x) or (x.dtype.kind in "iu" and x.size)):
        return None
    out = arrays.empty(layout.reduced_shape(x.shape, dims, keepdim=True), x.dtype)
    arrays.add_up(out, x)
    return out.reshape(layout.reduced_shape(x.shape, dims, keepdim))


def cat(dim: int, *parts: Placeholder) -> Placeholder | None:
    if parts[0].dtype.name not in arrays.FLOATS:
        return None
    shape, start = list(parts[0].shape), 0
    shape[dim] = int(np.sum([part.shape[dim] for part in parts]))
    out = arrays.empty(tuple(shape), parts[0].dtype)
    for part in parts:
        region = (*[slice(None)] * (dim % out.ndim), slice(start, start + part.shape[dim]))
        arrays.copy_into(out[region], part)
        start += part.shape[dim]
    return out
