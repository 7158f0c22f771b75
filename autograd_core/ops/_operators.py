"""Python's operators, which must answer NotImplemented to types that they do not know."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from autograd_core._face import Face
from autograd_core._missing import is_pytorchs
from autograd_core._state import is_tensor
from autograd_core.backends.foreign import is_plain_array
from autograd_core.ops import products
from autograd_core.ops._elementwise import UnsupportedOperand
from autograd_core.ops.inplace import in_place

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

Operator: TypeAlias = Callable[["Tensor", Any], "Tensor"]


def forward(op: Callable[[Any, Any], Tensor]) -> Operator:
    def method(self: Tensor, other: Any, /) -> Tensor:
        try:
            return op(self, other)
        except UnsupportedOperand:
            if is_pytorchs(other):  # Python would only say that it cannot add Tensor and Tensor.
                raise
            return NotImplemented  # type: ignore[no-any-return]

    return method


def binary(op: Callable[[Any, Any], Tensor]) -> tuple[Operator, Operator, Operator]:
    """Return the methods for `x op y`, `y op x` and `x op= y`."""
    update = in_place(op)

    def augmented(self: Tensor, other: Any, /) -> Tensor:
        try:
            return update(self, other)
        except UnsupportedOperand:
            if isinstance(other, Face):  # Python would rebind the name, and not write.
                return update(self, other._tensor)
            if is_plain_array(other) or is_pytorchs(other):
                raise
            return NotImplemented  # type: ignore[no-any-return]

    return forward(op), forward(lambda self, other: op(other, self)), augmented


def matmul(self: Tensor, other: Any, /) -> Tensor:
    if not is_tensor(other) and (isinstance(other, Face) or is_plain_array(other)):
        return np.matmul(self, other)  # type: ignore[no-any-return]
    return products.matmul(self, other)


def reflected_matmul(self: Tensor, other: Any, /) -> Tensor:
    return other @ self if is_tensor(other) else NotImplemented
