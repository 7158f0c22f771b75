"""`Variable`, from before tensors had histories of their own."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core._state import is_tensor
from autograd_core.ops._arguments import check_tensor

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return is_tensor(instance)

    def __call__(cls, data: Tensor, requires_grad: bool = False) -> Tensor:
        check_tensor("Variable", data)
        return data.detach().requires_grad_(requires_grad)


class Variable(metaclass=_AnyTensor):
    """`Variable(x, requires_grad)` is a leaf on the memory of `x`. Any Tensor is an instance."""
