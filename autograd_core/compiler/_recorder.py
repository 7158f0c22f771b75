"""Watching an eager call below the tape, for the scribe to write down what it does to arrays."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from autograd_core._generator import Generator
from autograd_core._state import Mode, state
from autograd_core._tensor import Tensor
from autograd_core.autograd import _tape
from autograd_core.backends.base import Backend, FusedKernel
from autograd_core.backends.generic import Array
from autograd_core.compiler._refusal import Unreplayable, user_line
from autograd_core.compiler._scribe import Kept, Scribe
from autograd_core.compiler._storages import Storages
from autograd_core.compiler._transcript import Transcript
from autograd_core.ops._effects import Echo, Effect
from autograd_core.ops._elementwise import Defined
from autograd_core.ops._fused import Fused
from autograd_core.ops._lists import Columns, ListOp
from autograd_core.ops._primitive import Args, Primitive
from autograd_core.ops.random import Random

if TYPE_CHECKING:
    from autograd_core.optim._elementwise import Settings
    from autograd_core.optim.optimizer import Group

T = TypeVar("T")


class Recorder(Mode):
    """The bottom mode while `compile` records. The call runs as usual, whatever is refused."""

    name = "compile"

    def __init__(
        self,
        sources: Sequence[Tensor],
        groups: Sequence[Group],
        generators: Collection[Generator],
        is_strict: bool,
    ) -> None:
        self.transcript = Transcript()
        self.storages = Storages(sources, self.transcript)
        self.scribe = Scribe(self.transcript, self.storages, groups, generators)
        self.echoes: list[Echo] = []
        self.refusal: Unreplayable | None = None
        self.is_strict = is_strict  # Whether a refusal is raised at once.
        self._first_rank = _tape.next_rank()

    # Running

    def run(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        outer = state.mode, state.recorder
        state.mode = state.recorder = self
        try:
            return function(*args, **kwargs)
        finally:
            state.mode, state.recorder = outer

    def handle(self, handler: Callable[..., T], /, *args: Any) -> T:
        outer, profiler = state.mode, sys.getprofile()
        state.mode = state.recorder = None
        sys.setprofile(None)
        try:
            return handler(*args)
        finally:
            sys.setprofile(profiler)
            state.mode, state.recorder = outer, self

    def refuse(self, reason: str) -> None:
        if self.refusal is None:
            self.refusal = Unreplayable(reason, user_line(sys._getframe()))
        if self.is_strict:
            raise self.refusal

    def _note(self, note: Callable[..., T], *args: Any) -> T | None:
        """Add to the graph, unless the call has been refused."""
        if self.refusal is None:
            try:
                return self.handle(note, *args) if state.recorder else note(*args)
            except Unreplayable as error:
                self.refuse(error.reason)
        return None

    def undo(self) -> None:
        """Put back the outside memory that was written, and the generators' counters."""
        self.storages.restore()
        for generator, draws in self.scribe.draws.items():
            generator._counter = draws.first_counter

    # What the framework reports

    def apply(self, op: Primitive, args: Args) -> Tensor:
        try:
            out = self._evaluate(op, args)
        except Exception:
            reason = f"it catches an error from {op.name}, which may depend on data"
            self.refusal = self.refusal or Unreplayable(reason, user_line(sys._getframe()))
            raise
        if state.grad_enabled and out.dtype.is_inexact:
            self.run(op.record, args, out)  # It may clone what it saves.
        return out

    def _evaluate(self, op: Primitive, args: Args) -> Tensor:
        if isinstance(op, Defined):
            out = self.run(op.evaluate, args)
        elif isinstance(op, Random):
            draws, start = self._note(self.scribe.draws_of, args[-1]), args[-1]._counter
            out = op.evaluate(args)
            self._note(self.scribe.note_draw, draws, args[-1]._counter - start, args[4:-1], out)
        else:
            out = self._perform(op, args) if isinstance(op, Effect) else op.evaluate(args)
            self._note(self.scribe.note_primitive, op, args, out)
        return out

    def _perform(self, op: Effect, args: Args) -> Tensor:
        if self.transcript.in_backward:
            return op.blank(args)
        out = op.evaluate(args)
        self.echoes.append(Echo(out._backend.cast(out._array, out.dtype), args[op.arity :]))
        return out

    def note_write(self, kernel: str, target: Tensor, args: Args) -> None:
        """Take note of `mutate`, before it writes."""
        if 0 not in target._array.shape:
            self._note(self.scribe.note_write, kernel, target._backend, target._array, args)

    def note_constant(self, tensor: Tensor, is_shared: bool) -> None:
        if 0 not in tensor._array.shape:
            self._note(self.scribe.note_constant, tensor, is_shared)

    def note_offset(self, array: Array, origin: Array | None, backend: Backend) -> None:
        """Learn that the call reads how far an array lies from another, or into its memory."""
        located = self._note(self.storages.locate, array, backend)
        anchor = None if origin is None else self._note(self.storages.locate, origin, backend)
        if located and located[0].source is not None and not (anchor and anchor[0] is located[0]):
            self.refuse("it depends on the storage offset of a tensor, which guards cannot see")

    def is_fixed(self, tensor: Tensor) -> bool:
        return bool(self._note(self.scribe.is_fixed, tensor))

    def check_nodes(self, nodes: Iterable[_tape.Node]) -> None:
        if any(node.rank > self._first_rank for node in nodes):
            self.refuse("it differentiates through a graph that was built before the call")

    def observe(self, op: Fused, backend: Backend, kernel: FusedKernel) -> FusedKernel:
        """Return a kernel that does what this one does, and reports it."""

        def forward(*args: Any) -> Any:
            result = self.handle(kernel.forward, *args)
            noted = result and self._note(
                self.scribe.note_forward, op, backend, kernel, args, *result
            )
            return noted or result

        def backward(grad: Array, wanted: list[bool], kept: Any, *args: Any) -> Any:
            payload = kept.payload if type(kept) is Kept else kept
            if state.recorder is not self:
                return kernel.backward(grad, wanted, payload, *args)
            grads = self.handle(kernel.backward, grad, wanted, payload, *args)
            given = grad, list(wanted), kept.ref if type(kept) is Kept else kept, *args
            noted = grads and self._note(
                self.scribe.note_backward, op, backend, kernel, given, grads
            )
            return noted or grads

        return FusedKernel(forward, backward)

    def try_list_op(self, op: ListOp, columns: Columns, settings: Args) -> bool:
        """Run an op's kernel as one node, and tell whether it took the call."""
        written = self._note(self.scribe.prepare_list_op, op, columns)
        is_done = self.handle(op.try_kernel, columns, settings)
        if is_done:
            self._note(self.scribe.note_list_op, op, columns, written, settings)
        return is_done

    def update(self, rule: ListOp, columns: Columns, group: Group, read: Settings) -> None:
        """Run an optimizer's rule as one op, whose settings are read anew at each replay."""
        settings = self.handle(read, group)
        self._note(self.scribe.note_update, rule, columns, group, read, settings)
        if not self.handle(rule.try_kernel, columns, settings):
            self.handle(rule.fall_back, columns, settings)
