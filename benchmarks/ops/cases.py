"""The forty differentiable operators that programs use most, each at two sizes.

A case is written against `lib`, which is this library or PyTorch. It makes float32 inputs, and
returns the call to time.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Call: TypeAlias = Callable[[], Any]


class Size(NamedTuple):
    matrix: tuple[int, int]
    images: tuple[int, int, int, int]
    heads: tuple[int, int, int, int]  # Batch, heads, length, width.


# A small call shows what Python costs. A large one's largest tensor has a million elements.
SIZES = {
    "small": Size((16, 32), (2, 4, 8, 8), (2, 2, 8, 16)),
    "large": Size((1024, 1024), (32, 32, 32, 32), (16, 8, 128, 64)),
}


class Inputs:
    """Makes the same tensors for every library, and remembers those that take gradients."""

    def __init__(self, lib: Any, device: str, size: Size) -> None:
        self.lib, self.functional, self.size = lib, lib.nn.functional, size
        self.leaves: list[Any] = []
        self._device, self._rng = device, np.random.default_rng(0)

    def constant(self, values: Any) -> Any:
        return self.lib.tensor(values).to(self._device)

    def floats(self, *shape: int, low: float = -1.5) -> Any:
        """Return a leaf with distinct values, so that no library has a tie to break."""
        shape = shape or self.size.matrix
        values = self._rng.permutation(np.linspace(low, 2, math.prod(shape), dtype=np.float32))
        self.leaves.append(self.constant(values.reshape(shape)).requires_grad_())
        return self.leaves[-1]

    def indices(self, limit: int, *shape: int) -> Any:
        return self.constant(self._rng.integers(limit, size=shape))

    def mask(self) -> Any:
        return self.indices(2, *self.size.matrix).bool()

    def noise(self, shape: tuple[int, ...]) -> Any:
        return self.constant(np.asarray(self._rng.standard_normal(shape), np.float32))


Case: TypeAlias = Callable[[Inputs], Call]


def _on(function: Callable[..., Any], *args: Any) -> Call:
    return lambda: function(*args)


def _unary(name: str, low: float = -1.5) -> Case:
    return lambda i: _on(getattr(i.lib, name), i.floats(low=low))


def _halves(i: Inputs) -> list[Any]:
    rows, columns = i.size.matrix
    return [i.floats(rows, columns // 2) for _ in range(2)]


def _linear(i: Inputs) -> Call:
    width = i.size.matrix[1]
    return _on(i.functional.linear, i.floats(), i.floats(width, width), i.floats(width))


def _layer_norm(i: Inputs) -> Call:
    width = i.size.matrix[1]
    return _on(i.functional.layer_norm, i.floats(), (width,), i.floats(width), i.floats(width))


def _conv2d(i: Inputs) -> Call:
    channels = i.size.images[1]
    weight, bias = i.floats(channels, channels, 3, 3), i.floats(channels)
    return _on(i.functional.conv2d, i.floats(*i.size.images), weight, bias, 1, 1)


def _interpolate(i: Inputs) -> Call:
    batch, channels, height, width = i.size.images
    x = i.floats(batch, channels, height // 2, width // 2)
    return lambda: i.functional.interpolate(x, scale_factor=2, mode="bilinear")


def _labelled(function: Callable[..., Any], i: Inputs) -> Call:
    rows, columns = i.size.matrix
    return _on(function, i.floats(), i.indices(columns, rows))


def _rows_at(function: Callable[..., Any], i: Inputs) -> Call:
    rows, _ = i.size.matrix
    return _on(function, i.indices(rows, rows), i.floats())


CASES: dict[str, Case] = {
    "add": lambda i: _on(lambda x, y: x + y, i.floats(), i.floats()),
    "mul": lambda i: _on(lambda x, y: x * y, i.floats(), i.floats()),
    "div": lambda i: _on(lambda x, y: x / y, i.floats(), i.floats(low=0.5)),
    "pow": lambda i: _on(lambda x: x**2, i.floats()),
    "sqrt": _unary("sqrt", low=0.5),
    "log": _unary("log", low=0.5),
    **{name: _unary(name) for name in ("exp", "abs", "tanh", "sigmoid", "relu")},
    "gelu": lambda i: _on(i.functional.gelu, i.floats()),
    "clamp": lambda i: _on(i.lib.clamp, i.floats(), -1, 1),
    "where": lambda i: _on(i.lib.where, i.mask(), i.floats(), i.floats()),
    "masked_fill": lambda i: _on(i.lib.masked_fill, i.floats(), i.mask(), -9.0),
    "sum": lambda i: _on(i.lib.sum, i.floats()),
    "mean": lambda i: _on(i.lib.mean, i.floats(), 0),
    "max": lambda i: _on(lambda x: x.max(1).values, i.floats()),
    "std": lambda i: _on(i.lib.std, i.floats(), 1),
    "norm": lambda i: _on(lambda x: x.norm(dim=1), i.floats()),
    "softmax": lambda i: _on(i.lib.softmax, i.floats(), 1),
    "cumsum": lambda i: _on(i.lib.cumsum, i.floats(), 1),
    "topk": lambda i: _on(lambda x: x.topk(5).values, i.floats()),
    "matmul": lambda i: _on(i.lib.matmul, i.floats(), i.floats(*i.size.matrix[::-1])),
    "linear": _linear,
    "einsum": lambda i: _on(
        i.lib.einsum, "bhqd,bhkd->bhqk", i.floats(*i.size.heads), i.floats(*i.size.heads)
    ),
    "cat": lambda i: _on(i.lib.cat, _halves(i), 1),
    "stack": lambda i: _on(i.lib.stack, _halves(i)),
    "transpose": lambda i: _on(lambda x: x.transpose(1, 2).contiguous(), i.floats(*i.size.heads)),
    "index": lambda i: _rows_at(lambda rows, x: x[rows], i),
    "gather": lambda i: _on(
        i.lib.gather, i.floats(), 1, i.indices(i.size.matrix[1], *i.size.matrix)
    ),
    "embedding": lambda i: _rows_at(i.functional.embedding, i),
    "pad": lambda i: _on(i.functional.pad, i.floats(*i.size.images), (1, 1, 1, 1)),
    "interpolate": _interpolate,
    "conv2d": _conv2d,
    "max_pool2d": lambda i: _on(i.functional.max_pool2d, i.floats(*i.size.images), 2),
    "layer_norm": _layer_norm,
    "attention": lambda i: _on(
        i.functional.scaled_dot_product_attention, *[i.floats(*i.size.heads) for _ in "qkv"]
    ),
    "cross_entropy": lambda i: _labelled(i.functional.cross_entropy, i),
    "mse_loss": lambda i: _on(i.functional.mse_loss, i.floats(), i.noise(i.size.matrix)),
}
