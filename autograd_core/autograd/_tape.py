"""The graph that operations leave behind.

A result holds its node. A node holds its parents and the values that its rule reads, but never
its own result, so dropping the result frees the graph without the cycle collector.
"""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from autograd_core._state import state
from autograd_core.autograd._shield import ANYTHING, shielded

if TYPE_CHECKING:
    from autograd_core._sites import Place
    from autograd_core._tensor import Tensor
    from autograd_core.backends.dtypes import dtype
    from autograd_core.backends.layout import Shape
    from autograd_core.ops.views import View

Edge: TypeAlias = "Node | Tensor"
"""Where a gradient goes: to the node that made a tensor, or to a leaf itself."""
Parents: TypeAlias = "Sequence[Edge | None]"
GradientHook: TypeAlias = "Callable[[Tensor], Tensor | None]"
N = TypeVar("N", bound="Node")
T = TypeVar("T")

_new = object.__new__
# Counts down, so that sorting gives the latest node first.
next_rank = _next_plain_rank = itertools.count(0, -1).__next__
NOTHING_SAVED: Sequence[tuple[Tensor, int]] = ()


class TracedRank(int):
    """A rank that also knows where its node was made. So a node needs no field for that."""

    describe: Callable[[], str]  # Under `detect_anomaly`.
    place: Place | None  # While Modules are followed.


_tracers: dict[str, Callable[[], object]] = {}


def trace_nodes(attribute: str, read: Callable[[], object] | None) -> None:
    """From now on give each new node's rank what `read` returns, or with None stop."""
    global next_rank, _tracers
    others = {name: each for name, each in _tracers.items() if name != attribute}
    _tracers = others if read is None else others | {attribute: read}
    next_rank = _next_traced_rank if _tracers else _next_plain_rank


def _next_traced_rank() -> int:
    rank = TracedRank(_next_plain_rank())
    for attribute, read in _tracers.items():
        setattr(rank, attribute, read())
    return rank


class Hooks:
    """Who wants to see the gradient of one value."""

    __slots__ = ("after_accumulation", "on_gradient", "retained_by")

    def __init__(self) -> None:
        self.on_gradient: dict[int, GradientHook] = {}
        self.after_accumulation: dict[int, Callable[[Tensor], None]] = {}
        self.retained_by: weakref.ref[Tensor] | None = None


class Scope:
    """The part of the tape that one call of `func.grad` or its kin records.

    An outer derivative goes through the same nodes, but their hooks are not meant for it.
    """

    def __init__(self) -> None:
        self._first_rank = next_rank()
        self._is_open = False

    def run(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """Call the function that is differentiated, or a backward pass over its graph."""
        outer = state.differentiating, self._is_open
        state.differentiating, self._is_open = self, True
        try:
            return function(*args, **kwargs)
        finally:
            state.differentiating, self._is_open = outer

    def confined(self, edge: Edge, hook: GradientHook) -> GradientHook:
        """Return a hook that does nothing outside `run`, if the edge was made inside it."""
        if isinstance(edge, Node) and edge.rank < self._first_rank:
            return lambda grad: hook(grad) if self._is_open else None
        return hook


class Node:
    """One recorded operation, and the shape and dtype of the gradient that it takes."""

    __slots__ = ("_hooks", "dtype", "parents", "rank", "saved", "shape")
    # Whether a gradient that it returns, if not an alias of the one it got, is held by nobody else.
    returns_private_gradients = True

    def __init__(self, parents: Parents, shape: Shape, dtype: dtype) -> None:
        self.parents, self.shape, self.dtype = parents, shape, dtype
        self.rank = next_rank()
        self._hooks: Hooks | None = None
        # Tensors with their versions when saved. None once they are freed.
        self.saved: Sequence[tuple[Tensor, int]] | None = NOTHING_SAVED

    def name(self) -> str:
        return type(self).__name__

    def origin(self) -> str:
        """Return the end of an error message, which shows the forward call if that was traced."""
        if not hasattr(self.rank, "describe"):
            return ""
        return f"\nTraceback of the forward call that led to it:\n{self.rank.describe().rstrip()}"

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """The node of each input, as PyTorch lists them. A leaf's has it as `variable`."""
        return tuple(
            (each if each is None or isinstance(each, Node) else AccumulateGrad(each), 0)
            for each in self.parents
        )

    def backward(self, grad: Any, parents: Parents, owned: bool) -> Sequence[Any]:
        """Return a gradient for each parent that is not None. An owned `grad` may be written."""
        raise NotImplementedError

    def release(self) -> None:
        """Free the saved values. Called only if there are any."""
        self.saved = None

    def follow_result(self, result: Tensor, target: Tensor) -> None:
        """Learn that the result was copied into `target`, and is needed no more."""

    def save(self, tensor: Tensor) -> Tensor:
        """Return the tensor to keep for backward, and note its version."""
        if (overwritten := state.overwritten) is not None:
            if overwritten is ANYTHING:
                tensor = shielded(tensor)
            elif overwritten is tensor._version:
                tensor = tensor.clone()
        self.saved += ((tensor, tensor._version[0]),)  # type: ignore[operator]
        return tensor

    def check_saved(self) -> None:
        if self.saved is None:
            raise RuntimeError(
                f"backward: trying to go through the graph a second time, but {self.name()} has "
                "freed its saved values. Pass retain_graph=True the first time, or detach() "
                f"what is carried over from an earlier step.{self.origin()}"
            )
        for tensor, version in self.saved:
            if tensor._version[0] != version:  # Asked here first, to spare a call.
                self.check_version(tensor, version)

    def check_version(self, tensor: Tensor, version: int) -> None:
        if tensor._version[0] != version:
            raise RuntimeError(
                f"backward: a {tensor.dtype.name} tensor of shape {tensor._array.shape} that "
                f"{self.name()} needs has been modified by an inplace operation (it is at "
                f"version {tensor._version[0]}, not {version}). Use the out-of-place form, "
                f"or clone() the tensor before changing it.{self.origin()}"
            )

    def __repr__(self) -> str:
        return f"<{self.name()}>"


class AccumulateGrad(Node):
    """Shows a leaf to code that walks `next_functions`. The engine never sees one."""

    __slots__ = ("variable",)

    def __init__(self, leaf: Tensor) -> None:
        super().__init__((), leaf._array.shape, leaf.dtype)
        self.variable = leaf

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AccumulateGrad) and other.variable is self.variable

    def __hash__(self) -> int:
        return id(self.variable)


def attach_node(kind: type[N], parents: Parents, out: Tensor) -> N:
    """Give a new result a node, whose other fields the caller sets. It is quicker than `kind()`."""
    node = out._node = _new(kind)
    node.parents, node.shape, node.dtype = parents, out._array.shape, out.dtype
    node.rank, node._hooks, node.saved = next_rank(), None, NOTHING_SAVED
    out._requires_grad = True
    return node


Step: TypeAlias = "tuple[View, tuple[Any, ...]]"
_Chain: TypeAlias = "tuple[_Chain, Step] | None"


class Patch(NamedTuple):
    """A gradient that is zero outside one view, kept small so that many can share a buffer."""

    view: View
    params: tuple[Any, ...]
    values: Tensor


class ViewOf:
    """How a view comes from its base, and how far it has followed the base's history."""

    __slots__ = ("base", "base_array", "base_node", "chain", "refusal", "version")

    def __init__(self, source: Tensor, step: Step | None, refusal: str | None = None) -> None:
        outer = source._view and live_view(source)
        self.base: Tensor = outer.base if outer else source
        self.chain: _Chain = outer.chain if outer else None
        if step is not None:
            self.chain = (self.chain, step)
        # Why the tape cannot follow a write through this view, if it cannot.
        self.refusal: str | None = refusal or (outer.refusal if outer else None)
        self.base_array, self.base_node = self.base._array, self.base._node
        self.version = source._version[0]

    def steps(self) -> list[Step]:
        steps, chain = [], self.chain
        while chain is not None:
            chain, step = chain
            steps.append(step)
        return steps[::-1]


def live_view(tensor: Tensor) -> ViewOf | None:
    """Return the tensor's link to its base, unless `base.data = ...` has parted the two."""
    view = tensor._view
    if view is None or view.base._version is not tensor._version:
        return None
    if view.base._array is not view.base_array:
        # An op such as `t_` has made the base a view of its former self, unless it is detached.
        if (moved := live_view(view.base)) is None:
            return None
        view.base = moved.base
    return view


def base_of(tensor: Tensor) -> Tensor:
    """Return the tensor whose history a write to this one changes."""
    view = live_view(tensor)
    return tensor if view is None else view.base


def replay(tensor: Tensor, steps: Sequence[Step]) -> Tensor:
    """Take the same view of another tensor. It is a copy if the layout allows no view."""
    for view, params in steps:
        tensor = view.replay(tensor, params)
    return tensor


def edge_of(tensor: Tensor) -> Edge | None:
    """Return where the tensor's gradient goes, or None if it needs none."""
    view = tensor._view
    if view is not None and view.version != tensor._version[0]:
        _catch_up(tensor, view)
    return (tensor._node or tensor) if tensor._requires_grad else None


def _catch_up(tensor: Tensor, view: ViewOf) -> None:
    """Rebuild the node of a view whose base has been written to."""
    is_live, base = live_view(tensor), view.base
    if base._node is not view.base_node:
        refusal = view.refusal if is_live else "of a tensor whose .data was replaced"
        if refusal is None:
            outer = state.grad_enabled, state.mode
            # A stand-in's history is kept by its own mode.
            state.grad_enabled, state.mode = True, None if base._is_plain() else base._array.mode
            try:
                set_node(tensor, replay(base, view.steps())._node)
            finally:
                state.grad_enabled, state.mode = outer
        elif tensor._requires_grad:
            raise RuntimeError(
                f"A view {refusal} is used after its base was changed in-place, so its "
                "gradient would be wrong. clone() the view before changing the base."
            )
    view.base_node, view.version = base._node, tensor._version[0]


def set_node(tensor: Tensor, node: Node | None) -> None:
    """Give a tensor a new history. `retain_grad` follows the tensor; hooks stay with the value."""
    old = None if tensor._node is None else tensor._node._hooks
    if old is not None and old.retained_by is not None and old.retained_by() is tensor:
        if node is not None:
            hooks_of(node).retained_by = old.retained_by
        old.retained_by = None
    tensor._node, tensor._requires_grad = node, node is not None


def hooks_of(edge: Edge) -> Hooks:
    if edge._hooks is None:
        edge._hooks = Hooks()
    return edge._hooks
