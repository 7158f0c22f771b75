"""Attention."""

from __future__ import annotations

import math
from typing import Any

from autograd_core import Tensor, full, where
from autograd_core._state import transform
from autograd_core.backends import dtypes
from autograd_core.backends.layout import Order, Shape, broadcasts_to, inverse, rows_order
from autograd_core.nn.functional._dropout import check_probability, dropout, keep_only
from autograd_core.ops._arguments import (
    broadcast_shapes,
    check_same_device,
    check_same_dtype,
    check_tensor,
)
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened
from autograd_core.ops.random import reserve_draw, reserved_draw

_OP = "scaled_dot_product_attention"


@autocasts
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Return `softmax(query @ key.mT * scale + mask) @ value`, over the last two dimensions.

    A bool mask is true where attending is allowed; a floating one is added. A query that may attend
    to nothing gives zeros. With `enable_gqa`, groups of query heads share a key and value head.
    """
    _check_operands(query, key, value)
    if enable_gqa:
        key, value = _repeat_heads(key, query), _repeat_heads(value, query)
    if attn_mask is not None:
        _check_mask(attn_mask, query, key)
    if dropout_p and not _can_fuse_dropout(query, key, value, attn_mask):
        weights = attention_weights(query, key, attn_mask, is_causal, scale)
        return (dropout(weights, dropout_p) @ widened(value)).to(query.dtype)
    order = None if dropout_p else _result_order(query, key, value, attn_mask)
    selects = attn_mask is not None and attn_mask.dtype is dtypes.bool
    if not query._array.shape[:-2] == key._array.shape[:-2] == value._array.shape[:-2]:
        batch = _batch_of(query, key, value)
        query, key, value = (each.expand(*batch, -1, -1) for each in (query, key, value))
    if attn_mask is not None:
        attn_mask = _mask_for(query, attn_mask).expand(*query._array.shape[:-1], key.size(-2))
    args = query, key, value, attn_mask, selects, bool(is_causal), _scale_for(query, scale), order
    out: Tensor = _attend_with_dropout(args, dropout_p) if dropout_p else _attention(*args)
    return out


def _can_fuse_dropout(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> bool:
    """Tell whether a kernel will take the call, as its composite has to wait for the device."""
    return (
        _attention_with_dropout.name in query._backend.fused
        and transform() is None
        and query.is_floating_point()
        and 0 not in (*query.shape, *key.shape, *value.shape)
        and _batch_of(query, key) == _batch_of(query, key, value)
        and (mask is None or not mask.requires_grad)
    )


def _attend_with_dropout(args: tuple[Any, ...], probability: float) -> Any:
    check_probability("dropout", probability)
    query, key = args[:2]
    place = reserve_draw((*query.shape[:-1], key.size(-2)), query._backend)
    return _attention_with_dropout(*args, place, float(probability))


def _mask_for(query: Tensor, mask: Tensor) -> Tensor:
    """Kernels that take half types as they are do so with a bool mask too."""
    if query._backend.takes_half and mask.dtype in (dtypes.bool, query.dtype):
        return mask
    return mask.to(dtypes.float32 if query.dtype.is_half else query.dtype)


def _attention_by_ops(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    mask_selects: bool,
    is_causal: bool,
    scale: float,
    order: Order,
) -> Tensor:
    """All have the same leading dimensions. A mask that selects is bool, or ones and zeros."""
    if mask is not None and mask_selects:
        mask = mask != 0
    out = attention_weights(query, key, mask, is_causal, scale) @ value
    return out if order is None else out.permute(order).contiguous().permute(inverse(order))


def _attention_with_dropout_by_ops(query: Tensor, key: Tensor, value: Tensor, *rest: Any) -> Tensor:
    mask, _, is_causal, scale, _, place, probability = rest
    weights = attention_weights(query, key, mask, is_causal, scale)
    return (
        keep_only(weights, reserved_draw(place, weights.shape) >= probability, probability) @ value
    )


_attention = Fused("attention", _attention_by_ops, reads=[range(4)] * 3)
_attention_with_dropout = Fused(
    "attention_with_dropout", _attention_with_dropout_by_ops, reads=[range(4)] * 3
)


def _result_order(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Order:
    """PyTorch follows the query's order in the calls that its own blockwise kernel takes."""
    queries, keys = query._array.shape, key._array.shape
    if len(queries) != 4 or (order := rows_order(queries, query.stride())) is None:
        return None
    follows_query = (
        (len(keys), keys[:2], keys) == (4, queries[:2], value._array.shape)
        and query.stride(-1) == key.stride(-1) == value.stride(-1) == 1
        and (mask is None or (mask.ndim in (2, 4) and not mask.requires_grad))
    )
    return order if follows_query else None


def _batch_of(*operands: Tensor) -> Shape:
    return broadcast_shapes(_OP, [each._array.shape[:-2] for each in operands])


def _scale_for(query: Tensor, scale: float | None) -> float:
    return 1 / math.sqrt(max(query.size(-1), 1)) if scale is None else scale


@autocasts
def attention_weights(
    query: Tensor,
    key: Tensor,
    mask: Tensor | None,
    is_causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """Return how much each query attends to each key, for half types in float32."""
    scores = (widened(query) * _scale_for(query, scale)) @ widened(key).mT
    if is_causal:
        future = full(scores.shape[-2:], -math.inf, dtype=scores.dtype, device=scores.device)
        scores = scores + future.triu(1)
    return scores.softmax(-1) if mask is None else _masked_softmax(scores, mask)


def _check_operands(query: Tensor, key: Tensor, value: Tensor) -> None:
    for operand in (query, key, value):
        check_tensor(_OP, operand)
        check_same_device(_OP, query, operand)
        check_same_dtype(_OP, query, operand)
    queries, keys, values = shapes = query._array.shape, key._array.shape, value._array.shape
    if min(map(len, shapes)) < 2 or queries[-1] != keys[-1] or keys[-2] != values[-2]:
        raise RuntimeError(
            f"{_OP}: query, key and value have shapes {queries}, {keys}, {values}, but must be "
            "(..., L, E), (..., S, E) and (..., S, Ev)."
        )


def _repeat_heads(x: Tensor, query: Tensor) -> Tensor:
    group, rest = divmod(query.size(-3), x.size(-3))
    if rest:
        raise RuntimeError(f"{_OP}: {query.size(-3)} query heads cannot share {x.size(-3)} heads.")
    return x.unsqueeze(-3).expand(*x.shape[:-2], group, -1, -1).flatten(-4, -3)


def _check_mask(mask: Tensor, query: Tensor, key: Tensor) -> None:
    check_tensor(_OP, mask)
    check_same_device(_OP, query, mask)
    shape = (*_batch_of(query, key), query.size(-2), key.size(-2))
    if not broadcasts_to(mask._array.shape, shape) or mask.dtype.kind is dtypes.Kind.INTEGER:
        raise RuntimeError(
            f"{_OP}: attn_mask is {mask.dtype.name} of shape {tuple(mask.shape)}, but must be bool "
            f"or floating, and broadcast to {shape}."
        )


def _masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype is dtypes.bool:
        scores = where(mask, scores, -math.inf)
    else:
        scores = scores + mask.to(scores.dtype)
    blind = (scores == -math.inf).all(-1, keepdim=True)
    return where(blind, 0, where(blind, 0, scores).softmax(-1))
