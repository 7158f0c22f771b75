"""What a call of a Function leaves on the tape."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from autograd_core._state import alias, is_tensor, state
from autograd_core.autograd._mutation import Update, check_history_can_change, private
from autograd_core.autograd._tape import Node, Parents, ViewOf, edge_of, live_view, set_node
from autograd_core.backends import dtypes
from autograd_core.backends.layout import broadcasts_to

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor
    from autograd_core.autograd.function import Function, FunctionCtx


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def as_gradients(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, list) else as_tuple(result)


def among(tensor: Any, tensors: Sequence[Any]) -> bool:
    return any(tensor is other for other in tensors)


def _rewrite_history(dirty: Tensor, node: Node | None) -> None:
    view = live_view(dirty)
    if node is None and not dirty.requires_grad:
        return
    check_history_can_change(dirty)
    if view is None:
        set_node(dirty, node)
    else:
        set_node(view.base, Update((edge_of(view.base), node), view.base, view.steps()))


class OutputNode(Node):
    """One output of a call. It hands its gradient on, labelled with its position."""

    __slots__ = ("__weakref__", "position")
    returns_private_gradients = False

    def __init__(self, call: Call, position: int, output: Tensor) -> None:
        super().__init__((call,), output._array.shape, output.dtype)
        self.position = position

    def name(self) -> str:
        return self.parents[0].name()  # type: ignore[union-attr]

    def backward(self, grad: Tensor, parents: Parents, owned: bool) -> Sequence[Any]:
        return ({self.position: private(grad, owned)},)


class Call(Node):
    """One call of a Function. Its gradient is a dict from output position to tensor."""

    __slots__ = ("ctx", "devices", "function", "output_nodes", "outputs", "saved_outputs")
    returns_private_gradients = False

    def __init__(
        self, parents: Parents, function: type[Function], ctx: FunctionCtx, args: Sequence[Any]
    ) -> None:
        super().__init__(parents, (), dtypes.bool)
        self.function = function
        self.ctx = ctx
        self.devices = [arg.device if is_tensor(arg) else None for arg in args]
        self.outputs: list[tuple[Any, dict[str, Any]] | None] = []  # Enough to make zeros.
        self.output_nodes: dict[int, weakref.ref[OutputNode]] = {}
        self.saved_outputs: dict[int, int] = {}  # Position among the saved, and among the outputs.

    def name(self) -> str:
        return f"{self.function.__name__}Backward"

    def adopt(self, results: Sequence[Any], args: Sequence[Any]) -> tuple[Any, ...]:
        """Give the results of `forward` their history, and keep what it saved."""
        ctx = self.ctx
        outputs: list[Any] = []
        for result in results:
            outputs.append(self._adopt_one(result, [*outputs, *args]))

        saved = list(ctx._saved)
        for place, kept in enumerate(saved):
            if kept is None:
                continue
            is_input = among(kept, args) and not among(kept, ctx._dirty)
            for position in self.output_nodes:
                if results[position] is kept and not is_input:
                    kept, self.saved_outputs[place] = alias(kept), position
            saved[place] = self.save(kept)
        ctx._saved, ctx._dirty, ctx._non_differentiable = tuple(saved), (), ()
        return tuple(outputs)

    def _adopt_one(self, result: Any, others: Sequence[Any]) -> Any:
        position = len(self.outputs)
        if not is_tensor(result):
            self.outputs.append(None)
            return result
        self.outputs.append((result.shape, {"dtype": result.dtype, "device": result.device}))
        node = None
        if result.dtype.is_inexact and not among(result, self.ctx._non_differentiable):
            node = OutputNode(self, position, result)
            self.output_nodes[position] = weakref.ref(node)
        if among(result, self.ctx._dirty):
            _rewrite_history(result, node)
            return result
        output = alias(result)
        if node is not None:
            set_node(output, node)
            for other in others:
                if is_tensor(other) and other._version is result._version:
                    output._view = ViewOf(other, None, f"returned by {self.function.__name__}")
        return output

    def release(self) -> None:
        self.saved = None
        self.ctx._saved = ()

    def backward(self, grad: dict[int, Tensor], parents: Parents, owned: bool) -> Sequence[Any]:
        ctx = self.ctx
        grads = [grad.get(position) for position in range(len(self.outputs))]
        if ctx._materialize_grads:
            any_grad = next(iter(grad.values()))
            grads = [
                any_grad.new_zeros(like[0], **like[1]) if given is None and like else given
                for given, like in zip(grads, self.outputs, strict=True)
            ]
        saved = ctx._saved
        if state.grad_enabled:
            ctx._saved = tuple(self._with_history(*pair) for pair in enumerate(saved))
        try:
            results = self.function.backward(ctx, *grads)
        finally:
            ctx._saved = saved
        grads = list(self._checked(as_gradients(results)))
        if state.recorder is not None:  # So that even a saved tensor counts as this node's work.
            grads = [None if each is None else each.clone() for each in grads]
        return grads

    def _with_history(self, place: int, saved: Tensor | None) -> Tensor | None:
        """Attach a saved output to the graph again, for a higher derivative."""
        if saved is None or place not in self.saved_outputs:
            return saved
        position, output = self.saved_outputs[place], alias(saved)
        node = self.output_nodes[position]() or OutputNode(self, position, saved)
        self.output_nodes[position] = weakref.ref(node)
        set_node(output, node)
        return output

    def _checked(self, grads: tuple[Any, ...]) -> tuple[Any, ...]:
        name, count = self.function.__name__, len(self.parents)
        if len(grads) < count or any(extra is not None for extra in grads[count:]):
            raise RuntimeError(
                f"{name}.backward returned {len(grads)} gradients, but forward takes {count} "
                "arguments. Return one for each, with None for those that have no gradient."
            )
        for place, (parent, grad) in enumerate(zip(self.parents, grads, strict=False)):
            if grad is None or (parent is None and self.devices[place] is not None):
                continue
            if parent is None or not is_tensor(grad):
                raise RuntimeError(
                    f"{name}.backward returned a {type(grad).__name__} for argument {place}. "
                    "Return a tensor for a tensor argument, and None for any other."
                )
            shape = tuple(parent.shape)
            if not broadcasts_to(shape, grad.shape) or grad.device != self.devices[place]:
                raise RuntimeError(
                    f"{name}.backward returned an invalid gradient for argument {place}: it has "
                    f"shape {tuple(grad.shape)} on {grad.device}, but the argument has shape "
                    f"{shape} on {self.devices[place]}."
                )
        return grads[:count]
