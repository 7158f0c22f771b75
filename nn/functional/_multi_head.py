"""Attention with several heads."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from autograd_core import Tensor, cat, dtype
from autograd_core.backends import dtypes
from autograd_core.nn.functional._attention import attention_weights, scaled_dot_product_attention
from autograd_core.nn.functional._dropout import dropout
from autograd_core.nn.functional._linear import linear
from autograd_core.nn.functional._padding import pad
from autograd_core.ops._arguments import check_tensor


class Heads(NamedTuple):
    """All of multi-head attention but its last projection."""

    op: str
    embed_dim: int
    num_heads: int
    batch_first: bool
    weights: Tensor | Sequence[Any]
    """The projections of the query, key and value: stacked in one tensor, or apart."""
    bias: Tensor | None
    extra_places: tuple[Tensor | None, Tensor | None]
    """A learned key and value, to attend to after the given ones."""
    add_zero_attn: bool
    dropout: float

    def attend(
        self,
        inputs: Sequence[Tensor],
        key_padding_mask: Tensor | None,
        need_weights: bool,
        attn_mask: Tensor | None,
        average_attn_weights: bool,
        is_causal: bool,
        static: Sequence[Tensor | None] = (None, None),
    ) -> tuple[Tensor, Tensor | None]:
        """Return the heads' results side by side, and the weights if they are needed."""
        self._check_inputs(*inputs)
        if is_causal and attn_mask is None:
            raise RuntimeError(
                f"{self.op}: is_causal is only a hint; pass the attn_mask too, as from "
                "Transformer.generate_square_subsequent_mask."
            )
        q, *projected = map(self._split, self._project(*inputs))
        k, v = map(self._replaced, projected, static)
        keys = k.size(-2)
        k, v = map(self._with_extra_places, (k, v), self.extra_places)
        extra = k.size(-2) - keys
        is_causal = is_causal and key_padding_mask is None and not need_weights and not extra
        mask = None if is_causal else self._merged_mask(q, keys, attn_mask, key_padding_mask)
        if mask is not None and extra:
            mask = pad(mask, (0, extra))
        if not need_weights:
            out = scaled_dot_product_attention(q, k, v, mask, self.dropout, is_causal)
            return self._merge(out), None
        weights = dropout(attention_weights(q, k, mask).to(v.dtype), self.dropout)
        return self._merge(weights @ v), weights.mean(-3) if average_attn_weights else weights

    def _check_inputs(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        inputs = query, key, value
        for each in inputs:
            check_tensor(self.op, each)
        others = [self.weights] * 2 if isinstance(self.weights, Tensor) else self.weights[1:]
        widths = (self.embed_dim, *(weight.size(-1) for weight in others))
        batch = 0 if self.batch_first else 1
        if not (
            query.ndim == key.ndim in (2, 3)
            and key.shape[:-1] == value.shape[:-1]
            and tuple(each.size(-1) for each in inputs) == widths
            and (query.ndim == 2 or query.size(batch) == key.size(batch))
        ):
            shapes = ", ".join(str(tuple(each.shape)) for each in inputs)
            layout = "[batch,] length," if self.batch_first else "length, [batch,]"
            raise AssertionError(
                f"{self.op}: query, key and value have shapes {shapes}, but with batch_first="
                f"{self.batch_first} must be ({layout} features), with {widths} features, one "
                "batch size, and one length for key and value."
            )

    def _project(self, query: Tensor, key: Tensor, value: Tensor) -> Sequence[Tensor]:
        weights = self.weights
        if isinstance(weights, Tensor):
            if query is key is value:
                return linear(query, weights, self.bias).chunk(3, -1)
            weights = weights.chunk(3)
        biases = (None,) * 3 if self.bias is None else self.bias.chunk(3)
        return list(map(linear, (query, key, value), weights, biases))

    def _split(self, x: Tensor) -> Tensor:
        """Return shape ([batch,] heads, length, head_dim)."""
        heads = x.unflatten(-1, (self.num_heads, self.embed_dim // self.num_heads))
        return heads.movedim(-3 if self.batch_first else 0, -2)

    def _merge(self, heads: Tensor) -> Tensor:
        return heads.movedim(-2, -3 if self.batch_first else 0).flatten(-2)

    def _replaced(self, heads: Tensor, static: Tensor | None) -> Tensor:
        if static is None:
            return heads
        rows, width = math.prod(heads.shape[:-2]), heads.size(-1)
        if static.ndim != 3 or static.shape[::2] != (rows, width):
            raise AssertionError(
                f"{self.op}: a static key or value has shape {tuple(static.shape)}, but must be "
                f"({rows}, length, {width})."
            )
        return static.unflatten(0, heads.shape[:-2])

    def _with_extra_places(self, heads: Tensor, learned: Tensor | None) -> Tensor:
        shape = (*heads.shape[:-2], 1, heads.size(-1))
        extra = [] if learned is None else [learned.reshape(shape[-3:]).expand(shape)]
        if self.add_zero_attn:
            extra.append(heads.new_zeros(shape))
        return cat([heads, *extra], -2) if extra else heads

    def _merged_mask(
        self, q: Tensor, keys: int, attn_mask: Tensor | None, key_padding_mask: Tensor | None
    ) -> Tensor | None:
        """Return what to add to scores of shape ([batch,] heads, queries, keys)."""
        *batch, heads, queries, _ = q.shape
        mask = None
        if attn_mask is not None:
            shapes = (queries, keys), (math.prod(batch) * heads, queries, keys)
            mask = self._checked("attn_mask", attn_mask, q, *shapes)
            if mask.ndim == 3:
                mask = mask.unflatten(0, (*batch, heads))
        if key_padding_mask is not None:
            padding = self._checked("key_padding_mask", key_padding_mask, q, (*batch, keys))
            mask = padding[..., None, None, :] + (0 if mask is None else mask)
        return mask

    def _checked(self, name: str, mask: Tensor, q: Tensor, *shapes: tuple[int, ...]) -> Tensor:
        check_tensor(self.op, mask)
        if mask.shape not in shapes or not (mask.dtype is dtypes.bool or mask.is_floating_point()):
            raise (AssertionError if name == "key_padding_mask" else RuntimeError)(
                f"{self.op}: {name} is {mask.dtype.name} of shape {tuple(mask.shape)}, but must be "
                f"bool or floating, of shape {' or '.join(map(str, shapes))}."
            )
        return additive(mask, q.dtype)


def additive(mask: Tensor, dtype: dtype) -> Tensor:
    """Turn a bool mask, true where attending is not allowed, into one to add to the scores."""
    if mask.dtype is not dtypes.bool:
        return mask
    return mask.new_zeros(mask.shape, dtype=dtype).masked_fill(mask, -math.inf)


def check_head_count(op: str, embed_dim: int, num_heads: int) -> None:
    sizes = f"embed_dim={embed_dim} and num_heads={num_heads}"
    if embed_dim < 1 or num_heads < 1:
        raise ValueError(f"{op}: {sizes} must be positive.")
    if embed_dim % num_heads:
        raise AssertionError(f"{op}: got {sizes}; embed_dim must be divisible by num_heads.")


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """Do what `MultiheadAttention` does, on (length, [batch,] features).

    `static_k` and `static_v`, of (batch * heads, length, head_dim), replace the projected ones.
    """
    op = "multi_head_attention_forward"
    check_head_count(op, embed_dim_to_check, num_heads)
    apart = q_proj_weight, k_proj_weight, v_proj_weight
    weights: Any = apart if use_separate_proj_weight else in_proj_weight
    if any(each is None for each in (apart if use_separate_proj_weight else [in_proj_weight])):
        raise AssertionError(
            f"{op}: pass in_proj_weight, or use_separate_proj_weight=True with q_proj_weight, "
            "k_proj_weight and v_proj_weight."
        )
    if (bias_k is None) != (bias_v is None):
        raise AssertionError(f"{op}: pass both of bias_k and bias_v, or neither.")
    if bias_k is not None and not (static_k is None and static_v is None):
        raise AssertionError(f"{op}: bias_k and bias_v cannot be added to static_k or static_v.")
    settings = (bias_k, bias_v), add_zero_attn, dropout_p if training else 0.0
    heads = Heads(op, embed_dim_to_check, num_heads, False, weights, in_proj_bias, *settings)
    options = key_padding_mask, need_weights, attn_mask, average_attn_weights, is_causal
    out, shares = heads.attend((query, key, value), *options, (static_k, static_v))
    return linear(out, out_proj_weight, out_proj_bias), shares
