"""The backward pass that is recorded for results which will be differentiated outside."""

from __future__ import annotations

import collections
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from autograd_core._tensor import Tensor
from autograd_core.autograd._engine import Backward
from autograd_core.autograd._function_node import Call
from autograd_core.autograd._tape import Edge, Node, Parents
from autograd_core.compiler._refusal import is_library
from autograd_core.compiler._transcript import Transcript


class TrialBackward(Backward):
    """Stops at the sources and leaves their hooks alone. It notes which node is running."""

    def __init__(
        self, roots: Sequence[Edge], sources: Collection[Edge], transcript: Transcript
    ) -> None:
        super().__init__(roots, sources)
        self._transcript, routes = transcript, self._routes
        self.reached_by: dict[Any, set[int]] = collections.defaultdict(set)
        for position, root in enumerate(roots):
            self.reached_by[root].add(position)
        for node in self._nodes:
            if node in sources or node not in self.reached_by:
                routes.pop(node, None)
            for parent in routes.get(node, ()):
                self.reached_by[parent] |= self.reached_by[node]
        arrivals = [*roots, *(edge for route in routes.values() for edge in route)]
        self._waiting = collections.Counter(edge for edge in arrivals if isinstance(edge, Tensor))
        self._nodes = self._one_by_one(list(self._nodes))

    def runs_hooks(self) -> bool:
        """A Module's backward hooks are run by a Function of the library's."""
        return any(
            node._hooks or (isinstance(node, Call) and is_library(node.function.__module__))
            for node in self._routes
        )

    def _one_by_one(self, nodes: list[Node]) -> Iterator[Node]:
        for node in nodes:
            yield node
            self._transcript.seeds = None  # What follows adds its gradients to those of others.

    def _route_from(self, node: Node) -> Parents:
        self._transcript.seeds = frozenset(self.reached_by.get(node, ()))
        return super()._route_from(node)

    def _show(self, node: Node, grad: Tensor, owned: bool, wanted: bool, capture: bool) -> Tensor:
        self.captured[node] = grad
        return grad

    def _reach_leaf(self, leaf: Tensor, grad: Tensor, owned: bool, capture: bool) -> None:
        self.captured[leaf] = grad
