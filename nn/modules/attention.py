"""Attention with several heads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autograd_core import Tensor, dtype
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn import init
from autograd_core.nn.functional._dropout import check_probability
from autograd_core.nn.functional._multi_head import Heads, check_head_count
from autograd_core.nn.modules._weights import add_weights
from autograd_core.nn.modules.linear import Linear
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter

_NAME = "MultiheadAttention"


class MultiheadAttention(Module):
    """Project queries, keys and values, attend in `num_heads` subspaces, and mix the results.

    Inputs are (length, [batch,] features), or with `batch_first` ([batch,] length, features).
    """

    in_proj_weight: Parameter | None
    q_proj_weight: Parameter | None
    k_proj_weight: Parameter | None
    v_proj_weight: Parameter | None
    in_proj_bias: Parameter | None
    bias_k: Parameter | None
    bias_v: Parameter | None

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceLike | None = None,
        dtype: dtype | None = None,
    ) -> None:
        super().__init__()
        check_head_count(_NAME, embed_dim, num_heads)
        check_probability(_NAME, dropout)
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if each is None else each for each in (kdim, vdim))
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        packed = self._qkv_same_embed_dim = self.kdim == self.vdim == embed_dim
        add_weights(
            self,
            device,
            dtype,
            in_proj_weight=(3 * embed_dim, embed_dim) if packed else None,
            q_proj_weight=None if packed else (embed_dim, embed_dim),
            k_proj_weight=None if packed else (embed_dim, self.kdim),
            v_proj_weight=None if packed else (embed_dim, self.vdim),
            in_proj_bias=(3 * embed_dim,) if bias else None,
            bias_k=(1, 1, embed_dim) if add_bias_kv else None,
            bias_v=(1, 1, embed_dim) if add_bias_kv else None,
        )
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for fill, params in (
            (init.xavier_uniform_, (self.in_proj_weight, *self._separate_weights())),
            (init.zeros_, (self.in_proj_bias, self.out_proj.bias)),
            (init.xavier_normal_, (self.bias_k, self.bias_v)),
        ):
            for param in params:
                if param is not None:
                    fill(param)

    def _separate_weights(self) -> Sequence[Any]:
        return self.q_proj_weight, self.k_proj_weight, self.v_proj_weight

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """Return the result, and the attention weights if `need_weights`.

        A bool mask is true where attending is *not* allowed; a floating one is added to the scores.
        `is_causal` promises that `attn_mask` is the causal mask, which then need not be read. A
        query that may attend to nothing has weights of zero.
        """
        packed = self.in_proj_weight
        heads = Heads(
            _NAME,
            self.embed_dim,
            self.num_heads,
            self.batch_first,
            self._separate_weights() if packed is None else packed,
            self.in_proj_bias,
            (self.bias_k, self.bias_v),
            self.add_zero_attn,
            self.dropout if self.training else 0.0,
        )
        options = key_padding_mask, need_weights, attn_mask, average_attn_weights, is_causal
        out, weights = heads.attend((query, key, value), *options)
        return self.out_proj(out), weights
