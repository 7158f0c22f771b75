"""Models of sequences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autograd_core.benchmarks.workloads._base import UNSCALED, Scale, Workload

_HEADS, _VOCABULARY = 4, 256


def causal_blocks(
    library: Any, count: int, width: int, heads: int, gelu: str = "none"
) -> list[Any]:
    nn = library.nn

    def causal_attention(q: Any, k: Any, v: Any) -> Any:
        return nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    class Block(nn.Module):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.norm = nn.LayerNorm(width)
            self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.mlp = nn.Sequential(
                *(nn.LayerNorm(width), nn.Linear(width, 4 * width)),
                *(nn.GELU(gelu), nn.Linear(4 * width, width)),
            )

        def forward(self, x: Any, attend: Callable[..., Any] = causal_attention) -> Any:
            parts = self.qkv(self.norm(x)).split(width, 2)
            by_head = (*x.shape[:2], heads, width // heads)
            q, k, v = (part.view(*by_head).transpose(1, 2) for part in parts)
            x = x + self.out(attend(q, k, v).transpose(1, 2).reshape(x.shape))
            return x + self.mlp(x)

    return [Block() for _ in range(count)]


def gpt(
    library: Any, scale: Scale = UNSCALED, *, batch: int = 16, length: int = 128, width: int = 128
) -> Workload:
    """A causal transformer. Depth multiplies its four blocks."""
    nn, batch = library.nn, scale.batch_of(batch)

    class GPT(nn.Module):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.tokens = nn.Embedding(_VOCABULARY, width)
            self.places = nn.Parameter(library.randn(length, width) * 0.02)
            blocks = causal_blocks(library, 4 * scale.depth, width, _HEADS)
            self.body = nn.Sequential(*blocks, nn.LayerNorm(width), nn.Linear(width, _VOCABULARY))

        def forward(self, x: Any) -> Any:
            return self.body(self.tokens(x) + self.places).flatten(0, 1)

    model = GPT()
    x, y = (library.randint(_VOCABULARY, shape) for shape in [(batch, length), (batch * length,)])
    return Workload(model, nn.functional.cross_entropy, x, y, "AdamW")


def lstm(
    library: Any,
    scale: Scale = UNSCALED,
    *,
    batch: int = 32,
    length: int = 64,
    features: int = 128,
    width: int = 256,
) -> Workload:
    """An LSTM whose last output is classified. Depth multiplies its layers."""
    nn, batch = library.nn, scale.batch_of(batch)

    class Recurrent(nn.Module):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.lstm = nn.LSTM(features, width, scale.depth, batch_first=True)
            self.head = nn.Linear(width, 10)

        def forward(self, x: Any) -> Any:
            return self.head(self.lstm(x)[0][:, -1])

    model = Recurrent()
    x, y = library.randn(batch, length, features), library.randint(10, (batch,))
    return Workload(model, nn.functional.cross_entropy, x, y)
