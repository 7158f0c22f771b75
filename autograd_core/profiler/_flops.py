"""The arithmetic in products, counted from their definitions: a multiply and an add are two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from autograd_core.backends.window import Window


def _matmul(x: Any, y: Any, *_: Any) -> int:
    batch = prod(np.broadcast_shapes(x.shape[:-2], y.shape[:-2]))
    columns: int = y.shape[-1] if len(y.shape) > 1 else 1
    return 2 * batch * int(prod(x.shape[-2:])) * columns


def _linear(x: Any, weight: Any, *_: Any) -> int:
    return 2 * int(prod(x.shape[:-1]) * prod(weight.shape))


def _convolution(x: Any, weight: Any, bias: Any, window: Window, *_: Any) -> int:
    return 2 * int(x.shape[0] * prod(weight.shape) * prod(window.output))


def _transposed_convolution(x: Any, weight: Any, *_: Any) -> int:
    return 2 * int(prod(x.shape) * prod(weight.shape[1:]))


def _attention(query: Any, key: Any, value: Any, *_: Any) -> int:
    return 2 * int(prod(query.shape[:-1]) * key.shape[-2] * (query.shape[-1] + value.shape[-1]))


_FORMULAS: dict[str, Callable[..., int]] = {
    "matmul": _matmul,
    "linear": _linear,
    "convolution": _convolution,
    "transposed_convolution": _transposed_convolution,
    "attention": _attention,
    "attention_with_dropout": _attention,
}


def flops_of(name: str, args: Sequence[Any]) -> int:
    """Count a kernel's work from the shapes of its arguments. It is 0 for other kernels."""
    forward = name.removesuffix("_backward")
    formula = _FORMULAS.get(forward)
    if formula is None:
        return 0
    if forward == name:
        return formula(*args)
    _, wanted, _, *given = args  # Each factor's gradient is one more product of the same size.
    return formula(*given) * (2 if formula is _attention else sum(wanted[:2]))
