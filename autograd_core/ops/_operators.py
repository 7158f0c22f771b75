"""Python's operators, which must answer NotImplemented to types that they do not know."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from autograd_core._state import is_tensor
from autograd_core.ops._elementwise import UnsupportedOperand
from autograd_core.ops.inplace import in_place

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

Operator: TypeAlias = Callable[["Tensor", Any], "Tensor"]


def forward(op: Callable[[Any, Any], Tensor]) -> Operator:
    def method(self: Tensor, other: Any, /) -> Tensor:
        try:
            return op(self, other)
        except UnsupportedOperand:
            return NotImplemented  # type: ignore[no-any-return]

    return method


def binary(op: Callable[[Any, Any], Tensor]) -> tuple[Operator, Operator, Operator]:
    """Return the methods for `x op y`, `y op x` and `x op= y`."""
    return forward(op), forward(lambda self, other: op(other, self)), forward(in_place(op))


def reflected_matmul(self: Tensor, other: Any, /) -> Tensor:
    return other @ self if is_tensor(other) else NotImplemented


# The ufuncs behind NumPy's operators, and the method that answers when a tensor is on the right.
_REFLECTIONS = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__",
    np.remainder: "__rmod__",
    np.power: "__rpow__",
    np.bitwise_and: "__rand__",
    np.bitwise_or: "__ror__",
    np.bitwise_xor: "__rxor__",
    np.left_shift: "__rlshift__",
    np.right_shift: "__rrshift__",
    np.equal: "__eq__",
    np.not_equal: "__ne__",
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
}


def array_ufunc(self: Tensor, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Give `array * tensor` to the tensor. The rest, `array += tensor` too, sees plain arrays."""
    if method == "__call__" and not options and ufunc in _REFLECTIONS and is_tensor(inputs[1]):
        left = inputs[0]
        is_number = isinstance(left, np.ndarray) and left.ndim == 0  # NumPy wraps its scalars.
        return getattr(inputs[1], _REFLECTIONS[ufunc])(left.item() if is_number else left)
    if any(map(is_tensor, options.get("out", ()))):
        return NotImplemented  # The tape would not see the write.
    arrays = [each.numpy() if is_tensor(each) else each for each in inputs]
    if is_tensor(options.get("where")):
        options["where"] = options["where"].numpy()
    return getattr(ufunc, method)(*arrays, **options)
