"""Inference at a batch of one, with random weights."""

from __future__ import annotations

from functools import partial
from typing import Any

from autograd_core.benchmarks.workloads._base import UNSCALED, Scale, Workload
from autograd_core.benchmarks.workloads._convolutional import normalised, residual_block
from autograd_core.benchmarks.workloads._sequences import causal_blocks


def resnet18(
    library: Any, scale: Scale = UNSCALED, *, side: int = 224, channels: int = 64
) -> Workload:
    """ResNet-18 on one picture. Depth multiplies its blocks."""
    nn = library.nn
    widths = [channels << stage for stage in range(4) for _ in range(2 * scale.depth)]
    model = nn.Sequential(
        *(*normalised(nn, 3, channels, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *map(residual_block(nn, scale), [channels, *widths], widths),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], 1000)),
    )
    for layer in model.modules():
        if type(layer) is nn.Conv2d:  # By default the signal would fade, and leave only the bias.
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    picture = library.randn(scale.batch_of(1), 3, side, side)
    return Workload(model, None, picture, None, None)


def generation(
    library: Any,
    scale: Scale = UNSCALED,
    *,
    context: int = 128,
    width: int = 768,
    heads: int = 12,
    blocks: int = 12,
    vocabulary: int = 50257,
) -> Workload:
    """One greedy token of GPT-2 124M, from a cache of keys and values that starts half full.

    The cache has a fixed size, which compilers need. When it is full, the text starts again.
    """
    nn, batch, depth = library.nn, scale.batch_of(1), blocks * scale.depth

    class Cache(nn.Module):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            super().__init__()
            for name in ("keys", "values"):
                self.register_buffer(name, library.randn(batch, heads, context, width // heads))

        def forward(self, place: Any, mask: Any, query: Any, key: Any, value: Any) -> Any:
            keys = self.keys.index_copy_(2, place, key.to(self.keys.dtype))
            values = self.values.index_copy_(2, place, value.to(self.values.dtype))
            return nn.functional.scaled_dot_product_attention(query, keys, values, mask)

    class Writer(nn.Module):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.tokens, self.places = nn.Embedding(vocabulary, width), nn.Embedding(context, width)
            self.blocks = nn.ModuleList(causal_blocks(library, depth, width, heads, "tanh"))
            self.caches = nn.ModuleList(Cache() for _ in range(depth))
            self.norm = nn.LayerNorm(width)
            for table in (self.tokens, self.places):
                nn.init.normal_(table.weight, std=0.02)
            self.register_buffer("token", library.randint(vocabulary, (batch, 1)))
            self.register_buffer("place", library.tensor([context // 2]))
            self.register_buffer("slots", library.arange(context))

        def forward(self, _: None) -> Any:
            x = self.tokens(self.token) + self.places(self.place)
            mask = (self.slots <= self.place)[None]
            for block, cache in zip(self.blocks, self.caches, strict=True):
                x = block(x, partial(cache, self.place, mask))
            logits = nn.functional.linear(self.norm(x), self.tokens.weight)
            self.token.copy_(logits.argmax(-1))
            self.place.copy_((self.place + 1) % context)
            return logits

    return Workload(Writer(), None, None, None, None, unit="token", units_per_step=batch)
