"""Nested tuples, lists and dicts."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Return the same nesting with `function` applied to each leaf."""
    if isinstance(tree, dict):
        mapped = tree.copy()
        for key, item in tree.items():  # Not by `update`, with which a Counter would count pairs.
            mapped[key] = map_leaves(function, item)
        return mapped
    if isinstance(tree, tuple | list):
        items = [map_leaves(function, item) for item in tree]
        # Not a named tuple's constructor, which a subclass may have made to check its fields.
        return getattr(tree, "_make", type(tree))(items)
    return function(tree)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def with_leaves(tree: Any, new_leaves: Iterable[Any]) -> Any:
    """Return the nesting of `tree` around other leaves."""
    remaining = iter(new_leaves)
    return map_leaves(lambda _: next(remaining), tree)


def spread(prefix: Any, tree: Any, complaint: str) -> list[Any]:
    """Return one value per leaf of `tree`. A leaf of `prefix` stands for its whole subtree."""
    if isinstance(prefix, dict):
        if not isinstance(tree, dict) or prefix.keys() != tree.keys():
            raise ValueError(complaint)
        return [value for key in tree for value in spread(prefix[key], tree[key], complaint)]
    if isinstance(prefix, tuple | list):
        if not isinstance(tree, tuple | list) or len(prefix) != len(tree):
            raise ValueError(complaint)
        pairs = zip(prefix, tree, strict=True)
        return [value for part, subtree in pairs for value in spread(part, subtree, complaint)]
    return [prefix] * len(leaves(tree))
