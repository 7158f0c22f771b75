"""Making the value that a parsed pickle describes, at a cost in proportion to the file's size."""

from __future__ import annotations

import collections
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from autograd_core.serialization._limits import (
    MAX_UNFOLDED_VALUES,
    Budget,
    FormatError,
    check_keys,
    check_nesting,
)
from autograd_core.serialization._pickle_graph import Call, Name, Node

_UNDER_WAY = object()
_FIXED_SIZE = frozenset({float, bool, type(None)})
_MISFITS = (TypeError, ValueError, LookupError, ArithmeticError, RuntimeError, MemoryError)


class Part:
    """Something that only a stand-in may be given, and that no loaded value may hold."""


class _Result(NamedTuple):
    value: Any
    weight: int = 1  # How many values it would be if nothing in it were shared.
    height: int = 0
    has_parts: bool = False


class _Items(NamedTuple):
    """The results for a container's items, of which there may be millions."""

    values: list[Any]
    weights: list[int]
    height: int
    has_parts: bool


class Evaluator:
    """Builds containers itself, and has each call answered by the stand-in of that name.

    A stand-in is a function, which takes any state as `state=`; or a constant; or None for a name
    that may only be an argument.
    """

    def __init__(
        self,
        stand_ins: Mapping[str, Any],
        budget: Budget,
        finish: Callable[[Any], Any] = lambda value: value,
    ) -> None:
        self._stand_ins, self._budget, self._finish = stand_ins, budget, finish

    def value_of(self, node: Any) -> Any:
        return _whole(self.evaluate(node))

    def evaluate(self, node: Any, depth: int = 0) -> _Result:
        if type(node) is Name:
            constant = self._stand_ins[node.text]
            if constant is None or callable(constant):
                return _Result(node, has_parts=True)
            return _Result(constant)
        if not isinstance(node, Node):
            size = node.bit_length() // 8 if type(node) is int else _bytes_in(node)
            return _Result(node, 1 + size // 64)
        if node.result is _UNDER_WAY:
            raise FormatError("it holds a value that contains itself")
        if node.result is None:
            check_nesting(depth)
            node.result = _UNDER_WAY
            node.result = self._make(node, depth + 1)
        result: _Result = node.result
        check_nesting(depth + result.height - 1)
        return result

    def _make(self, node: Node, depth: int) -> _Result:
        items = self._each(node.items, depth)
        weight, height = 1 + sum(items.weights), 1 + items.height
        if isinstance(node, Call):
            args, state = self.evaluate(node.args, depth), self.evaluate(node.state, depth)
            weight += args.weight + state.weight
            height = max(height, 1 + args.height, 1 + state.height)
        if weight > MAX_UNFOLDED_VALUES:
            raise FormatError(
                f"its shared parts unfold to more than the limit of {MAX_UNFOLDED_VALUES:,} values"
            )
        if node.kind is tuple:
            return _Result(tuple(items.values), weight, height, items.has_parts)
        if isinstance(node, Call):
            value = self._finish(self._call(node.name, args, state))
        else:
            value = set() if node.kind is frozenset else node.kind()  # type: ignore[misc]
        if items.values:
            self._fill(value, node.kind, items)
        if node.kind is frozenset:
            value = frozenset(value)
        return _Result(value, weight, height, isinstance(value, Part))

    def _each(self, nodes: list[Any], depth: int) -> _Items:
        values, weights, height, has_parts = nodes.copy(), [1] * len(nodes), 0, False
        for place, node in enumerate(nodes):
            kind = type(node)
            if not (kind in _FIXED_SIZE or (kind is int and node.bit_length() <= 64)):
                values[place], weights[place], own_height, is_part = self.evaluate(node, depth)
                height, has_parts = max(height, own_height), has_parts or is_part
        return _Items(values, weights, height, has_parts)

    def _call(self, name: str, args: _Result, state: _Result) -> Any:
        stand_in = self._stand_ins.get(name)
        if not callable(stand_in) or type(args.value) is not tuple:
            raise FormatError(f"its pickle uses {name} in a way that is not allowed")
        fields = state.value if type(state.value) is tuple else [state.value]
        given = *args.value, *fields
        self._budget.given_values.spend(len(given) + sum(map(_elements_in, given)))
        self._budget.copied_bytes.spend(sum(map(_bytes_in, given)))
        self._budget.hashed_values.spend(args.weight)
        options = {} if state.value is None else {"state": _whole(state)}
        try:
            return stand_in(*args.value, **options)
        except FormatError:
            raise
        except _MISFITS:
            raise FormatError(f"its pickle gives {name} arguments that are not valid") from None

    def _fill(self, target: Any, kind: type[Any] | None, items: _Items) -> None:
        _check_whole(items)
        values = items.values
        if kind is list and isinstance(target, list | collections.deque):
            target.extend(values)
            return
        is_dict = kind is dict and isinstance(target, dict) and len(values) % 2 == 0
        if not (is_dict or (kind in (set, frozenset) and isinstance(target, set))):
            raise FormatError("its pickle adds items to something that does not take them")
        step = 2 if is_dict else 1
        self._budget.hashed_values.spend(sum(items.weights[::step]))
        check_keys(values[::step])
        try:
            target.update(dict(zip(values[::2], values[1::2], strict=True)) if is_dict else values)
        except _MISFITS:
            raise FormatError("it has keys that cannot be compared") from None


def _check_whole(result: _Result | _Items) -> None:
    if result.has_parts:
        raise FormatError("it holds a class, a function or a bare storage, which is not allowed")


def _whole(result: _Result) -> Any:
    _check_whole(result)
    return result.value


def _bytes_in(value: Any) -> int:
    return len(value) if type(value) in (str, bytes, bytearray) else 0


def _elements_in(value: Any) -> int:
    return len(value) if type(value) in (list, tuple, dict) else 0
