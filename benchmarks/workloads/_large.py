"""Models that need a GPU, trained in bfloat16."""

from __future__ import annotations

from typing import Any

from autograd_core.benchmarks.workloads._base import UNSCALED, Scale, Workload
from autograd_core.benchmarks.workloads._convolutional import normalised
from autograd_core.benchmarks.workloads._sequences import causal_blocks


def gpt2(
    library: Any,
    scale: Scale = UNSCALED,
    *,
    batch: int = 8,
    length: int = 1024,
    width: int = 768,
    heads: int = 12,
    blocks: int = 12,
    vocabulary: int = 50304,
) -> Workload:
    """GPT-2 124M without dropout. Its 50,257 tokens are padded to a multiple of 64."""
    nn, batch = library.nn, scale.batch_of(batch)

    class GPT2(nn.Module):  # type: ignore[misc, name-defined]
        def __init__(self) -> None:
            super().__init__()
            self.tokens, self.places = nn.Embedding(vocabulary, width), nn.Embedding(length, width)
            layers = causal_blocks(library, blocks * scale.depth, width, heads, "tanh")
            self.body = nn.Sequential(*layers, nn.LayerNorm(width))
            for weight in self.parameters():
                if weight.ndim == 2:
                    nn.init.normal_(weight, std=0.02)

        def forward(self, x: Any) -> Any:
            places = library.arange(x.size(1), device=x.device)
            hidden = self.body(self.tokens(x) + self.places(places))
            return nn.functional.linear(hidden, self.tokens.weight).flatten(0, 1)

    model = GPT2()
    x, y = (library.randint(vocabulary, shape) for shape in [(batch, length), (batch * length,)])
    loss = nn.functional.cross_entropy
    return Workload(model, loss, x, y, "AdamW", {"lr": 1e-4}, dtype="bfloat16")


def resnet50(
    library: Any,
    scale: Scale = UNSCALED,
    *,
    batch: int = 128,
    side: int = 224,
    channels: int = 64,
    blocks: tuple[int, ...] = (3, 4, 6, 3),
    classes: int = 1000,
) -> Workload:
    """ResNet-50 with the stride in each block's 3x3 convolution, in channels-last order."""
    nn, batch = library.nn, scale.batch_of(batch)

    class Bottleneck(nn.Module):  # type: ignore[misc, name-defined]
        def __init__(self, before: int, narrow: int, stride: int) -> None:
            super().__init__()
            self.body = nn.Sequential(
                *(*normalised(nn, before, narrow, 1), nn.ReLU()),
                *(*normalised(nn, narrow, narrow, 3, stride), nn.ReLU()),
                *normalised(nn, narrow, 4 * narrow, 1),
            )
            nn.init.constant_(self.body[-1].weight, 0.1 / scale.depth**2)
            skip = normalised(nn, before, 4 * narrow, 1, stride) if before != 4 * narrow else []
            self.skip = nn.Sequential(*skip)

        def forward(self, x: Any) -> Any:
            return nn.functional.relu(self.body(x) + self.skip(x))

    layers, width = [*normalised(nn, 3, channels, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], channels
    for stage, count in enumerate(blocks):
        for block in range(count * scale.depth):
            layers.append(Bottleneck(width, channels << stage, 2 if stage and not block else 1))
            width = 4 * channels << stage
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, classes))
    x, y = library.randn(batch, 3, side, side), library.randint(classes, (batch,))
    loss, options = nn.functional.cross_entropy, {"lr": 0.01, "momentum": 0.9}
    return Workload(model, loss, x, y, "SGD", options, dtype="bfloat16", channels_last=True)
