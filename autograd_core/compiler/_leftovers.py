"""The tensors that a recorded call leaves behind: its results, and new `.grad`s."""

from __future__ import annotations

import collections
import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

from autograd_core._tensor import Tensor
from autograd_core.autograd._engine import Backward
from autograd_core.autograd._tape import Step, base_of, edge_of, live_view
from autograd_core.backends import layout
from autograd_core.compiler._graph import Ref
from autograd_core.compiler._refusal import Unreplayable
from autograd_core.compiler._storages import Storage, Storages


class History(enum.Enum):
    NONE = enum.auto()
    SPENT = enum.auto()  # It requires grad, but backward through it is an error.
    LIVE = enum.auto()
    LEAF = enum.auto()  # It requires grad, and its history starts with itself.


class Made(NamedTuple):
    """A tensor that a replay has to make."""

    tensor: Tensor
    storage: Storage
    ref: Ref
    history: History


class Origin(NamedTuple):
    """A tensor as a view, perhaps of no steps, of a source or of one that is made."""

    is_source: bool
    number: int
    steps: tuple[Step, ...] = ()


class Leftovers:
    """Works out how a replay comes by each tensor that the caller can see."""

    def __init__(self, storages: Storages, sources: Sequence[Tensor]) -> None:
        self.made: list[Made] = []
        self.origins: list[Origin] = []
        self._storages, self._sources = storages, sources
        self._numbers: dict[int, int] = {}
        self._roots = {id(each): Origin(True, n) for n, each in reversed(list(enumerate(sources)))}
        self._seen: list[Tensor] = []

    def add(self, tensors: Sequence[Tensor], keeps_history: bool) -> list[int]:
        """Return the number of each tensor's origin."""
        bases = collections.Counter(id(base_of(tensor)) for tensor in {*tensors})
        for tensor in tensors:
            if id(tensor) not in self._numbers:
                self._numbers[id(tensor)] = len(self.origins)
                self._seen.append(tensor)
                is_alone = bases[id(base_of(tensor))] == 1
                self.origins.append(self._origin(tensor, is_alone, keeps_history))
        self._check_leaves_are_apart()
        return [self._numbers[id(tensor)] for tensor in tensors]

    def _check_leaves_are_apart(self) -> None:
        """A replay's backward leads only to the sources, so no result may depend on a new leaf."""
        leaves = [each.tensor for each in self.made if each.history is History.LEAF]
        roots: list[Any] = [each.tensor._node for each in self.made if each.history is History.LIVE]
        if leaves and roots and Backward(roots).reaches_any(leaves):
            raise Unreplayable(
                "it returns a new leaf that requires grad, and a result that depends on it; "
                "return a detach() of either"
            )

    def _origin(self, tensor: Tensor, is_alone: bool, keeps_history: bool) -> Origin:
        view = live_view(tensor)
        if id(tensor) in self._roots or view is None or view.refusal is not None:
            return self._root(tensor, keeps_history)
        if tensor._hooks is not None or _has_hooks(tensor):
            raise Unreplayable("it returns a view that has a hook or retains its gradient")
        steps = view.steps()
        for number, source in enumerate(self._sources):
            own = live_view(source)
            prefix = own.steps() if own else []
            if base_of(source) is view.base and steps[: len(prefix)] == prefix:
                return Origin(True, number, tuple(steps[len(prefix) :]))
        if is_alone and id(view.base) not in self._roots:
            return self._root(tensor, keeps_history)
        return self._root(view.base, keeps_history)._replace(steps=tuple(steps))

    def _root(self, tensor: Tensor, keeps_history: bool) -> Origin:
        if id(tensor) not in self._roots:
            self._roots[id(tensor)] = Origin(False, len(self.made))
            storage, ref = self._storages.locate(tensor._array, tensor._backend)
            if storage.shared:
                raise Unreplayable("it returns the memory of a NumPy array; copy it with tensor()")
            self.made.append(Made(tensor, storage, ref, _history_of(tensor, keeps_history)))
        return self._roots[id(tensor)]


def _has_hooks(tensor: Tensor) -> bool:
    return tensor._node is not None and tensor._node._hooks is not None


def _history_of(tensor: Tensor, keeps_history: bool) -> History:
    edge = edge_of(tensor)
    if type(tensor) is not Tensor or tensor._grad is not None or tensor._hooks or vars(tensor):
        raise Unreplayable(
            "it returns a tensor with a .grad, a hook or attributes of its own; return a detach() "
            "of it"
        )
    if edge is tensor:
        return History.LEAF
    if edge is None:
        return History.NONE
    try:
        Backward([edge])
    except RuntimeError:  # Its saved values have been freed or overwritten.
        return History.SPENT
    return History.LIVE if keeps_history else History.SPENT


def is_whole(made: Made) -> bool:
    """Tell whether a tensor is all of its storage, so that it need not be a view."""
    ref, value = made.ref, made.ref.value
    return (
        made.storage.source is None
        and (ref.size, ref.dtype) == (value.size, value.dtype)
        and layout.is_gapless(ref.shape, ref.strides)
    )
