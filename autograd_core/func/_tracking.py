"""A tape above other transforms, which lets reverse mode nest inside `vmap` and `jvp`.

The ordinary tape lies below every mode, where it sees batches and not examples, and no tangents.
Here a value with history is a stand-in that has a node of its own. Each op runs on what the
stand-ins stand for, and is then recorded on them, by the same rules and for the same engine.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from autograd_core._state import Mode, is_tensor, state, wrap
from autograd_core._tensor import Tensor
from autograd_core.autograd._function_node import Call, as_tuple
from autograd_core.autograd._mutation import is_recorded, record_write, write
from autograd_core.autograd._tape import base_of, edge_of, live_view, replay
from autograd_core.autograd.function import Function, FunctionCtx, call
from autograd_core.autograd.grad_mode import no_grad, set_grad_enabled
from autograd_core.ops._layout import Tracked
from autograd_core.ops._primitive import Args, Primitive, apply
from autograd_core.ops.views import View

T = TypeVar("T")


class ReverseMode(Mode):
    """Records the ops on its stand-ins. Any other tensor is a constant, whatever its history."""

    name = "grad"

    def __init__(self) -> None:
        self._records_below = state.grad_enabled
        # Constants that have had tracked values written into them, each with its stand-in.
        self._written: dict[int, tuple[Tensor, Tensor]] = {}

    def holds(self, value: Any) -> bool:
        return is_tensor(value) and type(value._array) is Tracked and value._array.mode is self

    def unwrapped(self, value: Any) -> Any:
        return value._array.inner if self.holds(value) else value

    def stand_in(self, value: Any) -> Any:
        """Return a tensor as one of this mode's, with no history if it was not."""
        if not is_tensor(value) or self.holds(value):
            return value
        tracked = wrap(Tracked(value, self), value.dtype, value._backend)
        tracked._version = value._version
        return tracked

    def current(self, value: Any) -> Any:
        """Return the stand-in of a constant that has been written to, or else the value."""
        if not (self._written and is_tensor(value) and id(base_of(value)) in self._written):
            return value
        view, base = live_view(value), self._written[id(base_of(value))][1]
        return self.run(replay, base, view.steps()) if view else base

    def forget(self) -> None:
        """Drop the stand-ins of constants, which refer back to this mode."""
        self._written.clear()

    def apply(self, op: Primitive, args: Args) -> Tensor:
        is_view = isinstance(op, View)
        if self._written and not is_view:  # A view keeps its base, by which `jvp` knows it.
            args = tuple(map(self.current, args))
        if not any(map(self.holds, args)):
            return self._below(apply, op, *args)
        inner = self._below(apply, op, *map(self.unwrapped, args))
        out: Tensor = self.stand_in(inner)
        if isinstance(op, View):
            op.link(out, args)
        if state.grad_enabled and out.dtype.is_inexact:
            self.run(op.record, tuple(map(self.stand_in, args)), out)  # It may clone what it saves.
        return out if is_view or out._node is not None else inner

    def write(self, target: Tensor, source: Tensor) -> None:
        def assign() -> None:
            self._below(write, self.unwrapped(target), self.unwrapped(source))

        source, base = self.current(source), base_of(target)
        if state.grad_enabled and self.holds(source) and not self.holds(base):
            self._written.setdefault(id(base), (base, self.stand_in(base)))
        tracked = self.stand_in(self.current(target)), self.stand_in(source)
        if is_recorded(*tracked):
            record_write(*tracked, assign)
        else:
            assign()

    def call_function(self, function: type[Function], args: Args) -> Any:
        args = tuple(map(self.current, args))
        parents = [edge_of(arg) if state.grad_enabled and self.holds(arg) else None for arg in args]
        inner_args = tuple(map(self.unwrapped, args))
        if all(parent is None for parent in parents):
            return self._below(call, function, inner_args)
        name = function.__name__
        if function.setup_context is None:
            raise RuntimeError(
                f"grad: inside another transform, {name} needs the static method setup_context."
            )
        result, _ = self._below(call, function, inner_args)
        given, results = (
            tuple(map(self.stand_in, args)),
            tuple(map(self.stand_in, as_tuple(result))),
        )
        ctx = FunctionCtx(tuple(parent is not None for parent in parents))
        is_tuple = isinstance(result, tuple)
        with no_grad():
            self.run(function.setup_context, ctx, given, results if is_tuple else results[0])
        if ctx._dirty:
            raise RuntimeError(
                f"grad: {name} changes an input in place; make its forward work on a clone()."
            )
        outputs = self.run(Call(parents, function, ctx, given).adopt, results, given)
        return outputs if is_tuple else outputs[0], None

    def _below(self, function: Callable[..., T], /, *args: Any) -> T:
        """Call the levels below, which do not record if the transform began under `no_grad`."""
        if self._records_below:
            return function(*args)
        with set_grad_enabled(False):
            return function(*args)


class Unwrapping(Mode):
    """Runs a `ReverseMode`'s backward pass, in which its saved stand-ins are just values."""

    name = "grad"

    def __init__(self, forward: ReverseMode) -> None:
        self._unwrapped = forward.unwrapped

    def apply(self, op: Primitive, args: Args) -> Tensor:
        return apply(op, *map(self._unwrapped, args))

    def write(self, target: Tensor, source: Tensor) -> None:
        write(self._unwrapped(target), self._unwrapped(source))

    def call_function(self, function: type[Function], args: Args) -> Any:
        return call(function, tuple(map(self._unwrapped, args)))
