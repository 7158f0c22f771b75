"""Ops that work in place on whole lists of tensors, which a backend may do in one kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias

from autograd_core._state import state

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_array_of = attrgetter("_array")

Columns: TypeAlias = Sequence[list["Tensor"]]


def beside(x: Tensor, other: Tensor) -> Tensor:
    """Return `x` on the other's device, as the tensors of one list may be on several."""
    return x if x._backend is other._backend else x.to(other.device)


class ListOp:
    """A composite in Tensor ops, and the name of a backend's kernel for it. Neither is taped.

    Both take lists of tensors, of which they write the first `written`, and then settings.
    The first list is never empty, and chooses the backend.
    """

    def __init__(self, name: str, composite: Callable[..., None], written: int) -> None:
        self.name, self.composite, self.written = name, composite, written

    def __call__(self, columns: Columns, *settings: Any) -> None:
        """Run it. Grad mode must be off."""
        if state.mode is None:
            is_done = self.try_kernel(columns, settings)
        elif state.mode is state.recorder and columns[0][0]._backend.plans_lists:
            is_done = state.recorder.try_list_op(self, columns, settings)
        else:
            is_done = False
        if not is_done:
            self.composite(*columns, *settings)

    def try_kernel(self, columns: Columns, settings: Sequence[Any]) -> bool:
        backend = columns[0][0]._backend
        kernel = backend.fused.get(self.name)
        if kernel is None:
            return False
        arrays = [column and list(map(_array_of, column)) for column in columns]
        if backend.scope().run(kernel.forward, *arrays, *settings) is None:
            return False
        for column in columns[: self.written]:
            for tensor in column:
                tensor._version[0] += 1
        return True

    def fall_back(self, columns: Columns, settings: Sequence[Any]) -> None:
        """Do what the kernel has declined."""
        self.composite(*columns, *settings)
