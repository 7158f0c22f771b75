"""The graph of a call while it is being recorded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autograd_core._sites import here
from autograd_core.backends import layout
from autograd_core.backends.base import Backend
from autograd_core.backends.devices import backend_for
from autograd_core.backends.generic import Array
from autograd_core.backends.strided import StridedBackend
from autograd_core.compiler._graph import Node, Phase, Ref, Value
from autograd_core.compiler._refusal import Unreplayable


def strided(backend: Backend) -> StridedBackend:
    if not isinstance(backend, StridedBackend):
        raise Unreplayable(f"the arrays of device {backend.device} do not show their memory")
    return backend


class Transcript:
    """The nodes so far, and the slots of the run-time table that their inputs take."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.inputs: dict[Value, int] = {}
        self.slots = 0
        self.constants: dict[int, Array] = {}
        self.fixed: set[Value | None] = set()  # The same at every replay.
        self.in_backward = False
        self.seeds: frozenset[int] | None = None  # Those that reach the running node of the tape.

    def take_slots(self, count: int) -> int:
        self.slots += count
        return self.slots - count

    def add_input(self, value: Value) -> int:
        self.inputs[value] = slot = self.take_slots(1)
        return slot

    def add_constant(self, value: Value, array: Array) -> None:
        self.fixed.add(value)
        self.constants[self.add_input(value)] = array

    def add(
        self,
        kind: str,
        op: Any,
        args: Sequence[Any],
        outputs: Sequence[Value | None],
        backend: Backend,
        overwrites: dict[Value, Value] | None = None,
    ) -> None:
        assert overwrites or all(value is None or value.is_gapless for value in outputs)
        phase = Phase(self.in_backward, self.seeds)
        node = Node(kind, op, args, outputs, strided(backend), overwrites or {}, phase, here.site)
        self.nodes.append(node)
        if self.fixed.issuperset(node.reads()) and not node.is_effect:
            self.fixed.update(outputs)
            node.cannot_fail = backend is backend_for("cpu")  # Others report their errors late.

    def add_like(self, like: Ref, kind: str, op: Any, args: list[Ref]) -> Ref:
        """Add a node whose result has a view's shape and dtype, and its order in memory."""
        is_row_major = layout.has_order(like.shape, like.strides, None) or 0 in like.shape
        order = None if is_row_major else layout.result_order(like.shape, [like.strides])
        value = Value.dense(like.shape, like.dtype, like.value.backend, order)
        self.add(kind, op, args, [value], value.backend)
        return value.ref

    def add_copy(self, ref: Ref) -> Ref:
        return self.add_like(ref, "copy", None, [ref])
