"""In-place ops that change a tensor's shape, and none of its memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from autograd_core._state import alias, state, transform
from autograd_core.autograd._tape import edge_of, set_node
from autograd_core.autograd.grad_mode import enable_grad

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

P = ParamSpec("P")


def view_in_place(
    op: Callable[Concatenate[Tensor, P], Tensor],
) -> Callable[Concatenate[Tensor, P], Tensor]:
    """Return the form of a view op after which a tensor is that view of its former self."""
    name = f"{op.__name__}_"

    def method(target: Tensor, /, *args: P.args, **kwargs: P.kwargs) -> Tensor:
        if mode := transform():
            raise RuntimeError(f"{name}: cannot run inside {mode.name}; use {op.__name__}().")
        is_tracked_leaf = edge_of(target) is target
        if is_tracked_leaf and state.grad_enabled:
            raise RuntimeError(
                f"{name}: a leaf Variable that requires grad is being used in an in-place "
                f"operation. Make the change under no_grad(), or use {op.__name__}()."
            )
        former = alias(target)
        if not is_tracked_leaf:
            former._node, former._view = target._node, target._view
            former._requires_grad = target._requires_grad
        with enable_grad():  # A node that took gradients of the old shape would be of no use.
            out = op(former, *args, **kwargs)
        target._version[0] += 1  # A formula that saved this tensor would read the new shape.
        if is_tracked_leaf:
            target.data = out
        else:
            target._array, target._view = out._array, out._view
            set_node(target, out._node)
        return target

    method.__name__ = method.__qualname__ = name
    method.__doc__ = f"Like `{op.__name__}`, in place."
    return method
