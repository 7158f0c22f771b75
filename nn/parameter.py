"""The tensors that a Module learns, and those that it only keeps."""

from __future__ import annotations

from typing import Any, Self

from autograd_core import Tensor, empty
from autograd_core.ops._arguments import check_tensor

__all__ = ["Buffer", "Parameter"]


class Parameter(Tensor):
    """A leaf that shares the memory of `data`, and that a Module registers when assigned it."""

    # In __new__, because that is what subclasses written for PyTorch override.
    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        source = empty(0) if data is None else data
        check_tensor("Parameter", source)
        self = object.__new__(cls)
        self._become_alias_of(source)
        self.requires_grad_(requires_grad)
        return self

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __deepcopy__(self, memo: dict[Any, Any]) -> Self:
        """Copy without the gradient, so that a copied model does not take a step on it."""
        out = super().__deepcopy__(memo)
        out.grad = None
        return out

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


class Buffer(Tensor):
    """A leaf that shares the memory of `data`, and that a Module keeps when assigned it."""

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Self:
        source = empty(0) if data is None else data
        check_tensor("Buffer", source)
        self = object.__new__(cls)
        self._become_alias_of(source)
        self.requires_grad_(source.requires_grad)
        self.persistent = persistent
        return self

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass
