"""The tape's nodes for the results of a replay."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from autograd_core._sites import Twins
from autograd_core._state import state, wrap
from autograd_core._tensor import Tensor
from autograd_core.autograd._tape import Node, Parents
from autograd_core.backends import dtypes
from autograd_core.backends.planning import Table
from autograd_core.compiler._pipeline import Executable


class SpentNode(Node):
    """The history of a result whose graph was used up inside the compiled function."""

    __slots__ = ()

    def name(self) -> str:
        return "CompiledBackward"

    def check_saved(self) -> None:
        raise RuntimeError(
            "backward: trying to go through the graph a second time, or through values that have "
            "changed, but the compiled function that made this tensor has used its graph up. Call "
            "backward() inside it, or detach() what is carried over."
        )


class CompiledNode(Node):
    """One replay. Its gradient is a dict from the position of a result to a tensor."""

    __slots__ = ("executable", "table", "twins")

    def __init__(
        self, parents: Parents, executable: Executable, table: Table, twins: Twins
    ) -> None:
        super().__init__(parents, (), dtypes.bool)
        self.executable, self.twins = executable, twins
        self.table = {slot: table[slot] for slot in executable.saved_slots}
        self.saved = []

    def name(self) -> str:
        return "CompiledBackward"

    def release(self) -> None:
        self.saved, self.table = None, {}

    def backward(self, grad: dict[int, Tensor], parents: Parents, owned: bool) -> Sequence[Any]:
        if state.grad_enabled or state.mode is not state.recorder:
            raise RuntimeError(
                "backward: the result of a compiled function cannot be differentiated twice, nor "
                "under vmap, from outside it. Compile the whole step, or leave this part eager."
            )
        program, gradient_slots = self.executable.backward(frozenset(grad))
        table: Table = [None] * program.slots
        for slot, kept in self.table.items():
            table[slot] = kept
        for position, seed in grad.items():
            backend, array = seed._backend, seed._array
            if not backend.is_contiguous(array):
                array = backend.copy(array, seed.dtype)
            table[self.executable.seed_slots[position]] = array
        program.run(table, program.allocators_for(table), self.twins)
        values = self.executable.gradients
        return [
            None if slot is None else wrap(table[slot], value.dtype, value.backend)
            for slot, value in zip(gradient_slots, values, strict=True)
        ]
