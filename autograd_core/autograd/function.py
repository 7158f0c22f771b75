"""Operations with a hand-written derivative."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from autograd_core._state import alias, is_tensor, state
from autograd_core.autograd._function_node import Call, among, as_tuple
from autograd_core.autograd._tape import edge_of
from autograd_core.autograd.grad_mode import no_grad

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class FunctionCtx:
    """What `forward` leaves for `backward`. Any other attribute may be set on it."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self._saved: tuple[Tensor | None, ...] = ()
        self._saved_for_forward: tuple[Tensor | None, ...] = ()
        self._dirty: tuple[Tensor, ...] = ()
        self._non_differentiable: tuple[Tensor, ...] = ()
        self._materialize_grads = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors`. Backward refuses to run if one has changed."""
        for tensor in tensors:
            if tensor is not None and not is_tensor(tensor):
                raise TypeError(
                    f"save_for_backward: got a {type(tensor).__name__}, but only tensors and None "
                    "can be saved. Set other values as attributes of ctx."
                )
        self._saved = tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors` in `jvp`."""
        self._saved_for_forward = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """The tensors given to `save_for_backward`, or in `jvp` to `save_for_forward`."""
        return self._saved

    def mark_dirty(self, *tensors: Tensor) -> None:
        """Declare the inputs that `forward` changed in place. It must also return them."""
        self._dirty = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        """Declare the outputs that have no gradient."""
        self._non_differentiable = tensors

    def set_materialize_grads(self, value: bool) -> None:
        """Choose whether an unused output's gradient is zeros, as by default, or None."""
        self._materialize_grads = value


class Function:
    """Subclass this with static methods `forward(ctx, ...)` and `backward(ctx, ...)`; call `apply`.

    If the class defines `setup_context(ctx, inputs, output)`, `forward` takes no `ctx`. A static
    `jvp(ctx, *tangents)` serves `func.jvp`. A static `vmap(info, in_dims, *args)`, or
    `generate_vmap_rule = True`, serves `func.vmap`. A generated rule, and `jvp` inside another
    transform, need `setup_context`.
    """

    generate_vmap_rule = False
    setup_context: Callable[..., Any] | None = None
    jvp: Callable[..., Any] | None = None
    vmap: Callable[..., Any] | None = None

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Override this to compute the outputs. The ops in it are not recorded."""
        raise NotImplementedError("Function: a subclass must define the static method forward.")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Override this to turn a gradient for each output into one, or None, for each input."""
        raise NotImplementedError("Function: define the static method backward to get gradients.")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and record `backward` as its derivative."""
        if cls.setup_context is not None:
            bound = inspect.signature(cls.forward).bind(*args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args, bound.kwargs
        if kwargs:
            raise TypeError(f"{cls.__name__}.apply: pass {', '.join(kwargs)} by position.")
        result, ctx = call(cls, args)
        if ctx is not None:
            ctx._saved_for_forward = ()
        return result


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a `backward` that the tape cannot follow, so that second derivatives are refused."""

    class Refusal(Function):
        @staticmethod
        def forward(_: Any, ctx: FunctionCtx, count: int, *grads_and_saved: Any) -> Any:
            return backward(ctx, *grads_and_saved[:count])

        @staticmethod
        def backward(ctx: Any, *grads: Any) -> Any:
            raise RuntimeError(
                f"{backward.__qualname__} is marked once_differentiable, but is being "
                "differentiated. Write it in Tensor ops and remove the mark."
            )

    @functools.wraps(backward)
    def guarded(ctx: FunctionCtx, *grads: Any) -> Any:
        if not state.grad_enabled:
            return backward(ctx, *grads)
        return Refusal.apply(ctx, len(grads), *grads, *ctx.saved_tensors)

    return guarded


def call(function: type[Function], args: tuple[Any, ...]) -> tuple[Any, FunctionCtx | None]:
    """Apply a Function through the active modes. Return its result, and its context if it ran."""
    mode = state.mode
    if mode is not None and mode is not state.recorder:
        return mode.handle(mode.call_function, function, args)  # type: ignore[no-any-return]
    parents = [edge_of(arg) if state.grad_enabled and is_tensor(arg) else None for arg in args]
    ctx = FunctionCtx(tuple(parent is not None for parent in parents))
    with no_grad():
        if function.setup_context is None:
            result = function.forward(ctx, *args)
        else:
            result = function.forward(*args)
            function.setup_context(ctx, args, result)
    results = as_tuple(result)
    for tensor in ctx._dirty:
        if not (among(tensor, args) and among(tensor, results)):
            raise RuntimeError(
                f"{function.__name__}: a tensor marked dirty must be an input, and be returned."
            )
        tensor._version[0] += 1  # It may have been written through NumPy.
    if any(ctx.needs_input_grad):
        outputs = Call(parents, function, ctx, args).adopt(results, args)
    else:
        outputs = tuple(_without_history(each, ctx) for each in results)
    return outputs if isinstance(result, tuple) else outputs[0], ctx


def _without_history(result: Any, ctx: FunctionCtx) -> Any:
    tracked = is_tensor(result) and result.requires_grad and not among(result, ctx._dirty)
    return alias(result) if tracked else result
