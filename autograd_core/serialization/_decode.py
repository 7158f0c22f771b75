"""Rebuilding a nested value from JSON and named arrays. Only the types in `_kinds` are made."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_core._state import alias
from autograd_core._tensor import Tensor
from autograd_core.backends import dtypes
from autograd_core.backends.base import HostArray
from autograd_core.ops.from_data import from_numpy
from autograd_core.serialization import _kinds
from autograd_core.serialization._arrays import check_values, parse_dtype
from autograd_core.serialization._limits import (
    FormatError,
    LaterFormat,
    check_keys,
    check_nesting,
    expect,
)
from autograd_core.serialization._placement import Placement, view_of

Node = dict[str, Any]


def build(what: str, make: Callable[..., Any], *args: Any) -> Any:
    try:
        return make(*args)
    except (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, RuntimeError):
        raise FormatError(f"it holds a {what} that is not valid") from None


class Decoder:
    """Decodes one value. Arrays leave `arrays` as they are used, which frees moved ones."""

    def __init__(self, arrays: dict[str, HostArray], place: Placement) -> None:
        self._arrays = arrays
        self._place = place
        self._tensors: dict[str, Tensor] = {}
        self._shared: dict[str, Any] = {}  # By text, whose hashes a file cannot choose.

    def decode(self, node: Any, depth: int = 0) -> Any:
        check_nesting(depth)
        if not isinstance(node, dict | list):
            return node
        return self._object(expect(node, dict, "value"), depth)

    def _object(self, node: Node, depth: int) -> Any:
        value = self._value(node, depth)
        if "attributes" in node:
            if not (isinstance(value, _kinds.SHARED) and hasattr(value, "__dict__")):
                raise FormatError(f"it gives attributes to a {type(value).__name__}")
            vars(value).update(self._named(node["attributes"], depth))
        if "id" in node and self._has_identity(value):
            self._shared[str(expect(node["id"], int, "id"))] = value
        return value

    def _has_identity(self, value: Any) -> bool:
        return isinstance(value, _kinds.SHARED)

    def _named(self, nodes: Any, depth: int) -> dict[str, Any]:
        named = expect(nodes, dict, "attributes")
        return dict(zip(named, self._each([*named.values()], depth), strict=True))

    def _each(self, nodes: Any, depth: int) -> list[Any]:
        return [self.decode(node, depth + 1) for node in expect(nodes, list, "items")]

    def _value(self, node: Node, depth: int) -> Any:
        kind = expect(node.get("type"), str, "type")
        if kind in _kinds.COLLECTIONS:
            items = self._each(node.get("items"), depth)
            if kind in ("set", "frozenset"):
                check_keys(items)
            return build(kind, _kinds.COLLECTIONS[kind], items)
        if kind in _kinds.MAPPINGS:
            return self._mapping(node, depth)
        if kind in _kinds.NAMESPACES:
            return _kinds.NAMESPACES[kind]()
        if kind in _kinds.RECORDS:
            return build(kind, _kinds.RECORDS[kind].make, *self._each(node.get("items"), depth))
        if kind in _kinds.SPELLINGS:
            return build(kind, _kinds.SPELLINGS[kind].read, expect(node.get("text"), str, kind))
        if kind in _kinds.BUFFERS:
            return _kinds.BUFFERS[kind](self._take(node).tobytes())
        if kind in ("Tensor", "Parameter", "Buffer"):
            return self._tensor(node)
        if kind == "ndarray":
            return self._take(node)
        if kind == "numpy_scalar":
            return build("NumPy scalar", _scalar, parse_dtype(node.get("dtype")), node.get("hex"))
        if kind == "numpy_dtype":
            return parse_dtype(node.get("dtype"))
        if kind == "same":
            return build("reference", self._shared.__getitem__, str(node.get("as")))
        return self._other(node, depth)

    def _other(self, node: Node, depth: int) -> Any:
        if (kind := node["type"]) == "Module":
            raise FormatError("it holds a whole model; read it with load_model")
        raise LaterFormat(
            f"it holds a {kind!r:.60}, which this release cannot read; upgrade autograd-core"
        )

    def _mapping(self, node: Node, depth: int) -> Any:
        kind, keys = node["type"], self._each(node.get("keys"), depth)
        check_keys(keys)
        pairs = build(kind, dict, zip(keys, self._each(node.get("values"), depth), strict=True))
        if kind != "defaultdict":
            return _kinds.MAPPINGS[kind](pairs)
        factory = build(kind, _kinds.DEFAULT_FACTORIES.__getitem__, node.get("default"))
        return _kinds.MAPPINGS[kind](factory, pairs)

    def _take(self, node: Node) -> HostArray:
        name = expect(node.get("data"), str, "array name")
        if name not in self._arrays:
            raise FormatError(f"it has no data for {name!r:.80}")
        return self._arrays.pop(name)

    def _tensor(self, node: Node) -> Tensor:
        name = expect(node.get("data"), str, "array name")
        if name not in self._tensors:
            host = build("tensor", from_numpy, self._take(node))
            self._tensors[name] = self._place(host, expect(node.get("device"), str, "device"))
        tensor = alias(self._tensors[name])
        if "view" in node:
            view = expect(node["view"], dict, "view")
            tensor = view_of(tensor, view.get("offset"), view.get("shape"), view.get("strides"))
        requires_grad = expect(node.get("requires_grad"), bool, "requires_grad")
        if requires_grad and tensor.dtype.kind < dtypes.Kind.FLOAT:
            raise FormatError(f"{name!r:.80} requires grad, which {tensor.dtype.name} cannot")
        if node["type"] == "Parameter":
            tensor = _kinds.nn_class("Parameter")(tensor, requires_grad=False)
        elif node["type"] == "Buffer":
            tensor = _kinds.nn_class("Buffer")(tensor)
        return tensor.requires_grad_(requires_grad)


def _scalar(dtype: np.dtype[Any], digits: str) -> Any:
    (value,) = check_values(np.frombuffer(bytes.fromhex(digits), dtype))
    return value
