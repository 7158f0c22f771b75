"""What a plan assumes about a tensor."""

from __future__ import annotations

from typing import Any

from autograd_core._tensor import Tensor

FACTS = (
    "type",
    "shape",
    "strides",
    "dtype",
    "device",
    "requires_grad",
    "is_leaf",
    "hooks",
    ".grad",
)
"""The names of what `describe` returns."""


def describe(tensor: Tensor) -> tuple[Any, ...]:
    """Return all that a plan assumes about a tensor, but for what it shares memory with."""
    array = tensor._array
    return (
        type(tensor),
        array.shape,
        array.strides,
        tensor.dtype,
        tensor._backend,
        tensor._requires_grad if tensor._view is None else tensor.requires_grad,
        tensor._node is None,
        tensor._hooks is None,
        tensor._grad is None,
    )
