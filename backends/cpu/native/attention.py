"""Scaled dot-product attention."""

from __future__ import annotations

from typing import Any

from autograd_core.backends import layout
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import empty, is_planning, takes
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array
from autograd_core.backends.layout import Order, Shape

_library, _decoding = Library("attention"), Library("decoding")
_FEW_QUERIES, _MANY_KEYS = 4, 128


def _empty_in(order: Order, shape: Shape) -> Array:
    if order is None:
        return empty(shape)
    return empty(tuple(shape[dim] for dim in order)).transpose(layout.inverse(order))


def _attention(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    mask_selects: bool,
    is_causal: bool,
    scale: float,
    order: Order,
) -> tuple[Array, None] | None:
    if not (takes(query) and takes(value)):
        return None
    library = _library
    if query.shape[-2] <= _FEW_QUERIES:  # They would leave most lanes of the usual kernel empty.
        if key.strides[-1] == value.strides[-1] == key.itemsize:
            library = _decoding
        elif key.shape[-2] >= _MANY_KEYS:
            return None
    if is_planning():
        order = layout.rows_order(query.shape, query.strides)
    out = _empty_in(order, (*query.shape[:-1], value.shape[-1]))
    done = library.attention(query, key, value, mask, mask_selects, is_causal, scale, out)
    return (out, None) if done else None


def _attention_backward(
    grad: Array, wanted: list[bool], _: None, query: Array, key: Array, value: Array, *rest: Any
) -> list[Array | None] | None:
    *settings, _order = rest
    grads = [
        _empty_in(layout.rows_order(each.shape, each.strides), each.shape) if is_wanted else None
        for is_wanted, each in zip(wanted, (query, key, value), strict=True)
    ]
    done = _library.attention_backward(grad, query, key, value, *settings, *grads)
    return grads if done else None


FUSED = {"attention": FusedKernel(_attention, _attention_backward)}
