"""The parts of a Tensor's interface that concern its history."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

from autograd_core._hooks import RemovableHandle
from autograd_core._state import is_tensor, state, transform
from autograd_core.autograd import _api
from autograd_core.autograd._tape import Edge, edge_of, hooks_of, set_node

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def backward(
    self: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: _api.Tensors | None = None,
) -> None:
    """Add this tensor's gradient to the `.grad` of each leaf that it was computed from."""
    _api.backward(self, gradient, retain_graph, create_graph, inputs=inputs)


def requires_grad_(self: Tensor, requires_grad: bool = True) -> Tensor:
    """Choose whether a leaf's gradient is recorded."""
    if self.grad_fn is not None:
        if not requires_grad:
            raise RuntimeError(
                "requires_grad can be turned off only on a leaf; use detach() on a computed tensor."
            )
        return self
    if requires_grad:
        if not self.dtype.is_inexact:
            raise RuntimeError(
                "Only tensors of floating point and complex dtype can require gradients, but this "
                f"one is {self.dtype.name}; convert it with .float()."
            )
        if (mode := transform()) and (self._view is not None or not self._is_plain()):
            raise RuntimeError(
                f"requires_grad cannot be set on this tensor inside {mode.name}; "
                "set it on the input, before the call."
            )
        self._view = None  # A leaf's history starts with itself.
    self._requires_grad = bool(requires_grad)
    return self


def detach_(self: Tensor) -> Tensor:
    """Cut this tensor from its history, and make it a leaf."""
    if mode := transform():
        raise RuntimeError(f"detach_: cannot run inside {mode.name}; use detach().")
    set_node(self, None)
    self._view = None
    return self


def warn_unless_retained(tensor: Tensor) -> None:
    hooks = tensor._node._hooks if tensor._node else None
    if hooks is None or hooks.retained_by is None:
        warnings.warn(
            "grad: the tensor is not a leaf, so backward does not fill its .grad. Call "
            "retain_grad() on it first, or read the .grad of the leaf that it came from.",
            stacklevel=3,
        )


def set_grad(self: Tensor, grad: Tensor | None) -> None:
    if grad is not None:
        if not is_tensor(grad):
            raise TypeError(f"grad: expected a Tensor or None, but got {type(grad).__name__}.")
        if grad is self:
            raise RuntimeError("grad: a tensor cannot be its own gradient; assign a clone().")
        if (grad.shape, grad.dtype, grad.device) != (self.shape, self.dtype, self.device):
            raise RuntimeError(
                f"grad: the tensor is {self.dtype.name} of shape {tuple(self.shape)} on "
                f"{self.device}, but was assigned a gradient that is {grad.dtype.name} of shape "
                f"{tuple(grad.shape)} on {grad.device}. They must match."
            )
    self._grad = grad


def set_data(self: Tensor, data: Tensor) -> None:
    if not is_tensor(data):
        raise TypeError(f"data: expected a Tensor, but got {type(data).__name__}.")
    if mode := transform():
        raise RuntimeError(f"data: cannot be assigned inside {mode.name}; use copy_().")
    if self.requires_grad and not data.dtype.is_inexact:
        raise RuntimeError(
            f"data: a tensor that requires grad cannot hold {data.dtype.name}; assign floats."
        )
    if data._array is not self._array:
        # A counter of its own parts the tensor from the views of its old memory.
        self._version, self._view = list(self._version), None
    if (data.shape, data.dtype, data._backend) != (self.shape, self.dtype, self._backend):
        self._version[0] += 1  # No formula that saved this tensor can use the new values.
    self._array, self._backend, self.dtype = data._array, data._backend, data.dtype


def _tracked_edge(op: str, tensor: Tensor) -> Edge:
    edge = edge_of(tensor)
    if edge is None:
        raise RuntimeError(f"{op}: the tensor does not require grad, so it gets no gradient.")
    return edge


def register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
    """Call `hook` with this value's gradient. If it returns a tensor, that replaces it."""
    edge = _tracked_edge("register_hook", self)
    if state.differentiating:
        hook = state.differentiating.confined(edge, hook)
    return RemovableHandle(hooks_of(edge).on_gradient, hook)


def register_post_accumulate_grad_hook(
    self: Tensor, hook: Callable[[Tensor], None]
) -> RemovableHandle:
    """Call `hook` with this leaf, as soon as backward has updated its `.grad`."""
    op = "register_post_accumulate_grad_hook"
    if _tracked_edge(op, self) is not self:
        raise RuntimeError(f"{op}: the tensor is not a leaf; use register_hook().")
    return RemovableHandle(hooks_of(self).after_accumulation, hook)


def retain_grad(self: Tensor) -> None:
    """Fill `.grad` during backward, although this tensor is not a leaf."""
    edge = _tracked_edge("retain_grad", self)
    if edge is not self:
        hooks_of(edge).retained_by = weakref.ref(self)
