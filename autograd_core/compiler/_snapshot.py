"""The reachable state at one moment: what selects a plan, and what tells that it has changed."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

from autograd_core._tensor import Tensor
from autograd_core.compiler._paths import Path
from autograd_core.compiler._reach import Walk


class Signature:
    """All that a plan may depend on in the reachable state, with tensors by their metadata."""

    def __init__(self, tokens: Sequence[Hashable], paths: Sequence[Path], kept: list[Any]) -> None:
        self.tokens, self.paths = tuple(tokens), paths
        self._kept = kept  # What the tokens name by address.
        self._hash = hash(self.tokens)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Signature) and self.tokens == other.tokens

    def first_difference(self, other: Signature) -> Path | None:
        paths = max(self.paths, other.paths, key=len)
        triples = itertools.zip_longest(self.tokens, other.tokens, paths)
        return next((path for own, theirs, path in triples if own != theirs), None)


class Snapshot:
    """The state that some roots can reach, as it is now.

    An attribute is followed only if some reachable code names it. `names` are those found so far,
    and grows.
    """

    def __init__(self, roots: Sequence[Any], names: set[str]) -> None:
        count = -1
        while count != len(names):
            count = len(names)
            walk = Walk(roots, names)
        self.roots = roots
        self.signature = Signature(walk.tokens, walk.paths, walk.kept)
        self.watch = walk.watch
        self.tensors = walk.tensors
        self.array_numbers = walk.array_numbers
        self.graded = [entry[0] for entry in walk.watch.tracked_tensors]  # May have a `.grad`.
        self.groups = walk.groups
        self.generators = walk.generators
        self.host_generators = walk.host_generators
        self.codes = walk.codes
        self.instances, self.addresses = walk.instances, walk.seen.keys()
        self.bindings: dict[Any, Any] = {}
        # By binding. On the binding itself, one would make a cycle that keeps the model alive.
        self.shortcuts: dict[Any, Any] = {}

    def modules(self) -> list[weakref.ref[Any]]:
        """Return the Modules, in an order that is the same for equal signatures."""
        return [weakref.ref(each.module) for each in self.watch.modules]

    def change_since(self, before: Snapshot) -> Path | None:
        """Return something that has changed, or now names another tensor or object."""
        path = self.signature.first_difference(before.signature)
        if path is None:
            for (new, where), (old, _) in zip(self.instances, before.instances, strict=True):
                is_moved = isinstance(new, Tensor) and id(new._array) not in before.array_numbers
                if new is not old or is_moved:
                    return where
        return path
