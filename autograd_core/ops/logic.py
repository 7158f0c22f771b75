"""Comparisons, logic and selection."""

from __future__ import annotations

from typing import TYPE_CHECKING, overload

from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.backends.dtypes import Kind
from autograd_core.ops._arguments import Operand, check_same_dtype, check_tensor, check_tensors
from autograd_core.ops._elementwise import (
    BITWISE,
    ORDERING,
    PREDICATE,
    SELECTION,
    Elementwise,
    apply_binary,
    apply_promoted,
    apply_unary,
)
from autograd_core.ops._promotion import fit_number

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_eq = Elementwise("eq", "x y", promotion=PREDICATE, scalar_code="{x} == {y}")
_ne = Elementwise("ne", "x y", promotion=PREDICATE, scalar_code="{x} != {y}")
_lt = Elementwise("lt", "x y", promotion=ORDERING, scalar_code="{x} < {y}")
_le = Elementwise("le", "x y", promotion=ORDERING, scalar_code="{x} <= {y}")
_gt = Elementwise("gt", "x y", promotion=ORDERING, scalar_code="{x} > {y}")
_ge = Elementwise("ge", "x y", promotion=ORDERING, scalar_code="{x} >= {y}")
_bitwise_and = Elementwise("bitwise_and", "x y", promotion=BITWISE)
_bitwise_or = Elementwise("bitwise_or", "x y", promotion=BITWISE)
_bitwise_xor = Elementwise("bitwise_xor", "x y", promotion=BITWISE)
_bitwise_left_shift = Elementwise("bitwise_left_shift", "x y", promotion=BITWISE.without(Kind.BOOL))
_bitwise_right_shift = Elementwise(
    "bitwise_right_shift", "x y", promotion=BITWISE.without(Kind.BOOL)
)
_bitwise_not = Elementwise("bitwise_not", promotion=BITWISE)
_isnan = Elementwise("isnan", promotion=PREDICATE, scalar_code="isnan({x})")
_isinf = Elementwise("isinf", promotion=PREDICATE, scalar_code="isinf({x})")
_isfinite = Elementwise("isfinite", promotion=PREDICATE, scalar_code="isfinite({x})")
_where = Elementwise(
    "where",
    "mask x y",
    promotion=SELECTION,
    scalar_code="select({mask} != 0, {x}, {y})",
    derivatives=[None, lambda g, mask: where(mask, g, 0), lambda g, mask: where(mask, 0, g)],
)


def eq(input: Operand, other: Operand) -> Tensor:
    """Return where `input == other`."""
    return apply_binary(_eq, input, other)


def ne(input: Operand, other: Operand) -> Tensor:
    """Return where `input != other`."""
    return apply_binary(_ne, input, other)


def lt(input: Operand, other: Operand) -> Tensor:
    """Return where `input < other`."""
    return apply_binary(_lt, input, other)


def le(input: Operand, other: Operand) -> Tensor:
    """Return where `input <= other`."""
    return apply_binary(_le, input, other)


def gt(input: Operand, other: Operand) -> Tensor:
    """Return where `input > other`."""
    return apply_binary(_gt, input, other)


def ge(input: Operand, other: Operand) -> Tensor:
    """Return where `input >= other`."""
    return apply_binary(_ge, input, other)


def bitwise_and(input: Operand, other: Operand) -> Tensor:
    """Return `input & other`."""
    return apply_binary(_bitwise_and, input, other)


def bitwise_or(input: Operand, other: Operand) -> Tensor:
    """Return `input | other`."""
    return apply_binary(_bitwise_or, input, other)


def bitwise_xor(input: Operand, other: Operand) -> Tensor:
    """Return `input ^ other`."""
    return apply_binary(_bitwise_xor, input, other)


def bitwise_left_shift(input: Operand, other: Operand) -> Tensor:
    """Return `input << other`."""
    return apply_binary(_bitwise_left_shift, input, other)


def bitwise_right_shift(input: Operand, other: Operand) -> Tensor:
    """Return `input >> other`."""
    return apply_binary(_bitwise_right_shift, input, other)


def bitwise_not(input: Tensor) -> Tensor:
    """Return `~input`."""
    return apply_unary(_bitwise_not, input)


def isnan(input: Tensor) -> Tensor:
    """Return where an element is NaN."""
    return apply_unary(_isnan, input)


def isinf(input: Tensor) -> Tensor:
    """Return where an element is infinite."""
    return apply_unary(_isinf, input)


def isfinite(input: Tensor) -> Tensor:
    """Return where an element is neither infinite nor NaN."""
    return apply_unary(_isfinite, input)


def logical_and(input: Tensor, other: Tensor) -> Tensor:
    """Return where both elements are non-zero."""
    check_tensors("logical_and", input, other)
    return input.to(dtypes.bool) & other.to(dtypes.bool)


def logical_or(input: Tensor, other: Tensor) -> Tensor:
    """Return where either element is non-zero."""
    check_tensors("logical_or", input, other)
    return input.to(dtypes.bool) | other.to(dtypes.bool)


def logical_xor(input: Tensor, other: Tensor) -> Tensor:
    """Return where exactly one element is non-zero."""
    check_tensors("logical_xor", input, other)
    return input.to(dtypes.bool) ^ other.to(dtypes.bool)


def logical_not(input: Tensor) -> Tensor:
    """Return where an element is zero."""
    check_tensor("logical_not", input)
    return ~input.to(dtypes.bool)


@overload
def where(condition: Tensor) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Tensor, input: Operand, other: Operand) -> Tensor: ...
def where(
    condition: Tensor, input: Operand | None = None, other: Operand | None = None
) -> Tensor | tuple[Tensor, ...]:
    """Take `input` where the condition holds and `other` elsewhere. Alone, list where it holds."""
    check_tensor("where", condition)
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if condition.dtype is not dtypes.bool:
        raise RuntimeError(
            f"where: the condition is {condition.dtype.name} but must be bool; compare it, as in "
            "`x != 0`."
        )
    for number, tensor in ((input, other), (other, input)):
        if (
            type(number) is int
            and number
            and is_tensor(tensor)
            and tensor.dtype.kind is Kind.INTEGER
        ):
            fit_number("where", number, tensor.dtype)
    return apply_promoted(_where, input, other, condition=condition)


def where_method(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """Keep the elements where the condition holds, and take `other` elsewhere."""
    return where(condition, input, other)


def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """Return a copy with `value` where the mask is true."""
    check_tensors("masked_fill", input, mask)
    if mask.dtype is not dtypes.bool:
        raise RuntimeError(f"masked_fill: the mask is {mask.dtype.name}; convert it with .bool().")
    if not is_tensor(value):
        value = fit_number("masked_fill", value, input.dtype)
    elif value.ndim:
        raise RuntimeError(
            f"masked_fill: the value has shape {value.shape}; pass a number or 0-d tensor."
        )
    elif value.dtype.is_complex and not input.dtype.is_complex:
        raise RuntimeError(
            f"masked_fill: a complex value does not fit in {input.dtype.name}; pass value.real."
        )
    else:
        value = value.to(input.dtype)
    return where(mask, value, input).contiguous()


def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Return where `|input - other| <= atol + rtol * |other|`."""
    check_tensors("isclose", input, other)
    check_same_dtype("isclose", input, other)
    if not (rtol >= 0 and atol >= 0):
        raise RuntimeError(f"isclose: rtol={rtol} and atol={atol} must not be negative.")
    wide = dtypes.complex128 if input.dtype.is_complex else dtypes.float64
    x, y = input.detach().to(wide), other.detach().to(wide)
    gap = (x - y).abs()
    close = (input == other) | (gap.isfinite() & (gap <= atol + rtol * y.abs()))
    return close | (x.isnan() & y.isnan()) if equal_nan else close


def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Tell whether `isclose` holds everywhere."""
    check_tensors("allclose", input, other)
    return bool(isclose(input, other, rtol, atol, equal_nan).all())


def equal(input: Tensor, other: Tensor) -> bool:
    """Tell whether two tensors have the same shape and elements."""
    check_tensors("equal", input, other)
    return input.shape == other.shape and bool((input == other).all())
