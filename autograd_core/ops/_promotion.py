"""PyTorch's rules for the dtype of a result."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from autograd_core._defaults import dtype_of_kind
from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.backends.dtypes import Kind, dtype
from autograd_core.ops._arguments import Number, Operand

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

T = TypeVar("T")
_LARGEST = {
    dtypes.float16: (2 - 2**-10) * 2**15,
    dtypes.bfloat16: (2 - 2**-7) * 2**127,
    dtypes.float32: (2 - 2**-23) * 2**127,
}


@functools.cache
def promote_types(type1: dtype, type2: dtype) -> dtype:
    """Return the smallest dtype that holds both, where any float outranks any integer."""
    low, high = sorted((type1, type2), key=lambda each: (each.kind, each.itemsize))
    if low is high:
        return high
    if high.is_complex:
        return dtypes.complex128 if low is dtypes.float64 else high
    if low.is_half and high.is_half:
        return dtypes.float32
    if low.kind is high.kind is Kind.INTEGER:
        common = dtypes.from_numpy(np.promote_types(low.numpy, high.numpy))
        if common.is_floating_point:
            raise RuntimeError(
                f"No integer dtype holds both {low.name} and {high.name}; convert one with .to()."
            )
        return common
    return high


def kind_of(number: Any) -> Kind:
    return Kind(dtypes.PYTHON_TYPES.index(type(number)))


def common_dtype(operands: Iterable[Operand]) -> dtype:
    """Promote by rank: 0-d tensors, and below them numbers, count only if of a higher kind."""
    by_rank: list[dtype | None] = [None, None, None]
    for operand in operands:
        if is_tensor(operand):
            rank, own = (2 if operand._array.ndim else 1), operand.dtype
        else:
            rank, own = 0, dtype_of_kind(kind_of(operand))
        seen = by_rank[rank]
        by_rank[rank] = own if seen is None else promote_types(seen, own)
    result, *higher = (each for each in by_rank if each is not None)
    for own in higher:
        if result.kind <= own.kind:
            result = own
        elif own.is_floating_point:
            result = own.to_complex()
    return result


def result_type(tensor: Operand, other: Operand) -> dtype:
    """Return the dtype of an arithmetic op on these two."""
    return common_dtype([tensor, other])


def widened(value: T) -> T:
    """Return a half-precision tensor as float32, and anything else as it is."""
    return cast(T, value.float()) if is_tensor(value) and value.dtype.is_half else value


def rounded_once(formula: Callable[..., Tensor], *operands: Operand) -> Tensor:
    """Evaluate a formula of several steps in the common dtype, but half types in float32."""
    result = common_dtype(operands)
    wide = dtypes.float32 if result.is_half else result
    return formula(*[each.to(wide) if is_tensor(each) else each for each in operands]).to(result)


def can_cast(from_: dtype, to: dtype) -> bool:
    """Tell whether an in-place op may store a result of one dtype in the other."""
    return from_.kind <= to.kind


def as_number(op: str, value: Any) -> Number:
    """Return a Python number for a Python or NumPy number, or for a one-element tensor."""
    if is_tensor(value) or isinstance(value, np.generic):
        value = value.item()
    for python_type in dtypes.PYTHON_TYPES:
        if isinstance(value, python_type):
            return python_type(value)  # type: ignore[no-any-return]
    raise TypeError(f"{op}: expected a number, but got {type(value).__name__}.")


def integer_range(of: dtype) -> range:
    count = 2 ** (8 * of.itemsize)
    return range(-count // 2, count // 2) if of.is_signed else range(count)


def wrap_number(number: Any, to: dtype) -> Number:
    """Return a number as an element of this dtype would hold it. Integers wrap round."""
    if to.kind is Kind.INTEGER:
        if not -(2**63) <= number < 2**64:
            raise OverflowError(f"The integer {number} does not fit in 64 bits; use a float.")
        values = integer_range(to)
        return (int(number) - values.start) % (values.stop - values.start) + values.start
    return dtypes.PYTHON_TYPES[to.kind](number)  # type: ignore[no-any-return]


def fit_number(op: str, value: Any, to: dtype, *, may_round_to_inf: bool = False) -> Number:
    """Return a number for storing in this dtype, or raise an error if it does not fit."""
    number: Any = as_number(op, value)
    if to.kind is Kind.BOOL:
        return bool(number)
    if isinstance(number, complex) and not to.is_complex:
        fits, number = number.imag == 0, number.real
    else:
        fits = True
    if to.kind is Kind.INTEGER:
        values = integer_range(to)
        lowest = max(-values.stop, -(2**63))  # -1 is how one writes "all bits set".
        fits = fits and lowest <= number < values.stop
    elif to in _LARGEST and not may_round_to_inf:
        fits = fits and not _LARGEST[to] < abs(number) < math.inf
    if not fits:
        raise RuntimeError(
            f"{op}: {value} cannot be converted to {to.name} without overflow; use a wider dtype."
        )
    return wrap_number(number, to)
