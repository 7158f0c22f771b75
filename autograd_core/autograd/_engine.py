"""The backward pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from autograd_core import _tensor
from autograd_core._sites import FOLLOWERS, in_node
from autograd_core._state import is_tensor, state, transform
from autograd_core.autograd._anomaly import Anomalies, run_checked
from autograd_core.autograd._mutation import mutate, private, write
from autograd_core.autograd._tape import NOTHING_SAVED, Edge, Hooks, Node, Parents, Patch
from autograd_core.backends import layout
from autograd_core.backends.locks import fork_safe_lock

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_rank_of = attrgetter("rank")
_END = (None,)
_grad_lock = fork_safe_lock()  # Threads may run backward into the same leaves.


class Backward:
    """One pass from some roots, to every leaf or to chosen targets.

    Nodes run latest first, which retraces the forward pass and so frees its memory in order.
    A leaf gets its gradient as soon as the last contribution to it has arrived.
    """

    def __init__(self, roots: Sequence[Edge], targets: Iterable[Edge] | None = None) -> None:
        self.roots = roots
        self.targets = None if targets is None else set(targets)
        self.captured: dict[Edge, Tensor] = {}
        self._nodes: Iterable[Node] = []  # Those that the pass visits, latest first.
        self._waiting: dict[Edge, int] = {}  # For each leaf, the contributions still to come.
        self._routes: dict[Node, Parents] = {}  # With targets: the parents that lead to one.
        self._sums: dict[Edge, Any] = {}
        self._owned: set[Edge] = set()  # Sums in a buffer that nobody else holds.
        self._seeds: Sequence[Tensor] = ()
        if self.targets is None:
            self._find_all()
        else:
            self._find_routes(self.targets)

    def reaches_any(self, leaves: Iterable[Tensor]) -> bool:
        return any(leaf in self._waiting for leaf in leaves)

    def _find_all(self) -> None:
        waiting = self._waiting
        nodes: set[Node] = set()
        pending: list[Edge | None] = list(self.roots)
        for edge in pending:
            if edge in waiting:
                waiting[edge] += 1
            elif edge is None or edge in nodes:
                continue
            elif isinstance(edge, Node):
                nodes.add(edge)
                if edge.saved is not NOTHING_SAVED:
                    edge.check_saved()  # Now, before any `.grad` has changed.
                pending += edge.parents
            else:
                waiting[edge] = 1
        self._nodes = sorted(nodes, key=_rank_of)

    def _find_routes(self, targets: set[Edge]) -> None:
        ranks = [edge.rank if isinstance(edge, Node) else float("inf") for edge in targets]
        earliest = max(ranks)  # A node made before every target leads to none.
        nodes: set[Node] = set()
        pending: list[Edge | None] = list(self.roots)
        for edge in pending:
            if isinstance(edge, Node) and edge.rank <= earliest and edge not in nodes:
                nodes.add(edge)
                pending += edge.parents
        useful = set(targets)
        arrivals: list[Edge | None] = list(self.roots)
        for node in sorted(nodes, key=_rank_of, reverse=True):
            route = [parent if parent in useful else None for parent in node.parents]
            if any(parent is not None for parent in route):
                node.check_saved()
                useful.add(node)
                self._routes[node] = route
                arrivals += route
        self._nodes = sorted(filter(useful.__contains__, nodes), key=_rank_of)
        for edge in arrivals:
            if is_tensor(edge) and edge in useful:
                self._waiting[edge] = self._waiting.get(edge, 0) + 1

    def run(
        self, seeds: Sequence[Tensor], *, retain_graph: bool, create_graph: bool, capture: bool
    ) -> None:
        """Propagate the seeds, into `captured` if `capture` and otherwise into `.grad`."""
        self._seeds = seeds
        if state.recorder is not None:
            state.recorder.check_nodes(self._routes or self._nodes)
        outer = state.grad_enabled, state.overwritten, state.autocast
        state.grad_enabled, state.overwritten, state.autocast = create_graph, None, None
        outer_callbacks, state.after_backward = state.after_backward, {}
        try:
            self._propagate(seeds, retain_graph, capture)
            for callback in state.after_backward.values():
                callback()
        finally:
            state.after_backward = outer_callbacks
            state.grad_enabled, state.overwritten, state.autocast = outer

    def _propagate(self, seeds: Sequence[Tensor], retain_graph: bool, capture: bool) -> None:
        """Deliver gradients to parents, then run the next node. One loop, as calls are costly."""
        sums, owned_sums, waiting, targets = self._sums, self._owned, self._waiting, self.targets
        may_own = not state.grad_enabled and state.mode is state.recorder
        tensor_type, is_watched = _tensor.Tensor, Anomalies.are_detected or FOLLOWERS
        parents: Any = [
            root if root in waiting or isinstance(root, Node) else None for root in self.roots
        ]
        grads: Sequence[Any] = seeds
        # Private gradients are owned, unless they alias the tensor of this version.
        are_private, shared_version = False, None

        for node in chain(self._nodes, _END):
            place = 0
            for parent in parents:
                grad = grads[place]
                place += 1
                if parent is None:
                    continue
                to_come = waiting.get(parent)  # None for a node.
                if isinstance(grad, tensor_type):
                    shape = parent._array.shape if to_come else parent.shape
                    if grad._array.shape != shape or grad.dtype is not parent.dtype:
                        grad = _conform(grad, shape, parent)
                    owned = are_private and grad._version is not shared_version
                    if parent in sums:
                        self._add(parent, grad, owned)
                    elif to_come == 1:
                        self._reach_leaf(parent, grad, owned, capture)
                    else:
                        sums[parent] = grad
                        if owned:
                            owned_sums.add(parent)
                elif grad is not None:
                    self._add_partial(parent, grad)
                if to_come:
                    waiting[parent] = to_come - 1
                    if to_come == 1 and parent in sums:
                        self._reach_leaf(parent, sums.pop(parent), parent in owned_sums, capture)
            if node is None:
                return

            grads = ()  # Frees them before the next node allocates.
            grad, owned, parents = sums.pop(node, None), node in owned_sums, node.parents
            if targets is not None or node._hooks is not None or grad is None:
                is_target = targets is not None and node in targets
                if targets is not None:
                    parents = self._route_from(node)
                if grad is not None and (is_target or node._hooks is not None):
                    grad = self._show(node, grad, owned, capture and is_target, capture)
                    owned = False
                if grad is None or not parents:
                    grads = [None] * len(parents)
                    continue

            has_saved = node.saved is not NOTHING_SAVED
            if has_saved:
                node.check_saved()  # Again, because a hook may have changed something.
            if is_watched:
                grads = _run_watched(node, grad, parents, owned)
            else:
                grads = node.backward(grad, parents, owned)
            if has_saved and not retain_graph:
                node.release()
            are_private = may_own and node.returns_private_gradients
            if are_private:
                # An alias of an owned gradient is owned too, if there is only one to give it to.
                is_unshared = (owned and len(parents) == 1) or type(grad) is dict
                shared_version = None if is_unshared else grad._version

    def _route_from(self, node: Node) -> Parents:
        """Return the parents that lead to a target, just before the node runs."""
        return self._routes.get(node, ())

    def _add(self, edge: Edge, addend: Tensor, addend_is_owned: bool) -> None:
        total, backend = self._sums[edge], addend._backend
        if not state.grad_enabled and state.mode is None:
            if edge in self._owned and backend.try_adding_into(total._array, addend._array):
                return
            if addend_is_owned and backend.try_adding_into(addend._array, total._array):
                self._sums[edge] = addend
                self._owned.add(edge)
                return
        self._sums[edge] = total + addend
        if transform() is None:
            self._owned.add(edge)

    def _add_partial(self, edge: Edge, part: Patch | dict[int, Tensor]) -> None:
        """Add the gradient of one view, or of one output of a node that has several."""
        total = self._sums.get(edge)
        if isinstance(part, dict):
            self._sums.setdefault(edge, {}).update(part)
            return
        if total is None or transform():
            buffer = part.values.new_zeros(edge.shape, dtype=edge.dtype)
            write(part.view.replay(buffer, part.params), part.values)
            self._sums[edge] = buffer if total is None else total + buffer
        else:
            if edge not in self._owned or not total._backend.is_writable(total._array):
                total = self._sums[edge] = total.clone()
            region = part.view.replay(total, part.params)
            if state.grad_enabled:
                region.add_(part.values)
            else:
                mutate("accumulate", region, part.values._array)
        if transform() is None:
            self._owned.add(edge)

    def _show(self, node: Node, grad: Tensor, owned: bool, wanted: bool, capture: bool) -> Tensor:
        """Pass a node's gradient to its hooks and to whoever asked for it."""
        hooks = node._hooks
        if hooks is not None:
            if hooks.on_gradient:
                grad = _run_hooks(hooks, private(grad, owned))
            holder = hooks.retained_by() if hooks.retained_by else None
            if holder is not None and not capture:
                self._accumulate_grad(holder, grad, owned=False)
        if wanted:
            self.captured[node] = grad.clone()
        return grad

    def _reach_leaf(self, leaf: Tensor, grad: Tensor, owned: bool, capture: bool) -> None:
        hooks = leaf._hooks
        if hooks is not None and hooks.on_gradient:
            grad, owned = _run_hooks(hooks, private(grad, owned)), False
        if capture:
            self.captured[leaf] = grad = private(grad, owned)
            grad._view = None
        elif leaf._requires_grad:
            self._accumulate_grad(leaf, grad, owned)
            if hooks is not None:
                for hook in list(hooks.after_accumulation.values()):
                    hook(leaf)

    def _accumulate_grad(self, tensor: Tensor, grad: Tensor, owned: bool) -> None:
        """Add to `tensor.grad`, which shares memory with nothing."""
        if grad._backend is not tensor._backend:
            raise RuntimeError(
                f"backward: a tensor moved from {grad.device} to {tensor.device} after it was "
                "used. Move it before the forward pass."
            )
        with _grad_lock:
            current = tensor._grad
            if current is None:
                tensor._grad = grad.clone() if state.grad_enabled else _like(tensor, grad, owned)
                return
            if (
                current._array.shape != grad._array.shape
                or current.dtype is not grad.dtype
                or current._backend is not grad._backend
            ):
                raise RuntimeError(
                    f"backward: cannot add {_describe(grad)} to a .grad that is "
                    f"{_describe(current)}. Set .grad to None after assigning such .data."
                )
            if state.grad_enabled or self._is_seed(current):
                tensor._grad = current + grad
            else:
                mutate("accumulate", current, grad._array)

    def _is_seed(self, tensor: Tensor) -> bool:
        """Tell whether the pass may still read this memory, as in `y.backward(x.grad)`."""
        return any(seed._version is tensor._version for seed in self._seeds)


def _run_watched(node: Node, grad: Any, parents: Parents, owned: bool) -> Sequence[Any]:
    run: Any = run_checked if Anomalies.are_detected else type(node).backward
    grads: Sequence[Any] = in_node(node, run, node, grad, parents, owned)
    return grads


def _conform(grad: Tensor, shape: layout.Shape, edge: Edge) -> Tensor:
    """Undo the broadcasting and the cast that an input went through."""
    grad = grad.sum_to_size(shape)
    if grad.dtype.is_complex and not edge.dtype.is_complex:
        grad = grad.real
    return grad.to(edge.dtype)


def _run_hooks(hooks: Hooks, grad: Tensor) -> Tensor:
    for hook in list(hooks.on_gradient.values()):
        changed = hook(grad)
        if changed is None:
            continue
        if not is_tensor(changed) or _describe(changed) != _describe(grad):
            got = _describe(changed) if is_tensor(changed) else type(changed).__name__
            raise RuntimeError(
                f"backward: a hook was given {_describe(grad)} but returned {got}. "
                "Return a tensor like the one given, or None."
            )
        grad = changed
    return grad


def _describe(tensor: Tensor) -> str:
    return f"a {tensor.dtype.name} tensor of shape {tensor._array.shape} on {tensor.device}"


def _like(tensor: Tensor, grad: Tensor, owned: bool) -> Tensor:
    """Return the gradient in memory of its own, with the tensor's layout."""
    backend, array = tensor._backend, grad._array
    if owned and backend.could_be_copy_of(tensor._array, array):
        grad._view = None
        return grad
    from autograd_core.ops.conversion import copied

    return copied(grad, backend.order_of(tensor._array))
