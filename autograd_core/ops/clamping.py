"""Keeping elements within bounds."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from autograd_core._limits import finfo
from autograd_core.backends.dtypes import Kind
from autograd_core.ops import _promotion, complex_numbers
from autograd_core.ops._arguments import Operand, check_tensor
from autograd_core.ops._elementwise import (
    ORDERED,
    Elementwise,
    apply_binary,
)
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _share_of_winner(g: Tensor, loses: Tensor, ties: Tensor) -> Tensor:
    return where(loses, 0, where(ties, g / 2, g))


_maximum = Elementwise(
    "maximum",
    "x y",
    promotion=ORDERED,
    scalar_code="maximum({x}, {y})",
    derivatives=[
        lambda g, x, y: _share_of_winner(g, x < y, x == y),
        lambda g, x, y: _share_of_winner(g, x > y, x == y),
    ],
)
_minimum = Elementwise(
    "minimum",
    "x y",
    promotion=ORDERED,
    scalar_code="minimum({x}, {y})",
    derivatives=[
        lambda g, x, y: _share_of_winner(g, x > y, x == y),
        lambda g, x, y: _share_of_winner(g, x < y, x == y),
    ],
)
_clamp_min = Elementwise(
    "clamp_min",
    "x y",
    kernel="maximum",
    promotion=ORDERED,
    scalar_code="maximum({x}, {y})",
    derivatives=[lambda g, x, y: where(x >= y, g, 0), lambda g, x, y: where(x < y, g, 0)],
)
_clamp_max = Elementwise(
    "clamp_max",
    "x y",
    kernel="minimum",
    promotion=ORDERED,
    scalar_code="minimum({x}, {y})",
    derivatives=[lambda g, x, y: where(x <= y, g, 0), lambda g, x, y: where(x > y, g, 0)],
)


def maximum(input: Operand, other: Operand) -> Tensor:
    """Return the larger of each pair, or NaN if either is. A tie shares the gradient."""
    return apply_binary(_maximum, input, other)


def minimum(input: Operand, other: Operand) -> Tensor:
    """Return the smaller of each pair, or NaN if either is. A tie shares the gradient."""
    return apply_binary(_minimum, input, other)


def clamp_min(input: Tensor, min: Operand) -> Tensor:
    """Raise the elements below `min` to it."""
    return apply_binary(_clamp_min, input, _reachable_bound(input, min, -1))


def clamp_max(input: Tensor, max: Operand) -> Tensor:
    """Lower the elements above `max` to it."""
    return apply_binary(_clamp_max, input, _reachable_bound(input, max, 1))


def _reachable_bound(input: Tensor, bound: Operand, side: int) -> Operand:
    """Keep an integer bound from wrapping round. Past its own side of the range, it is idle."""
    check_tensor("clamp", input)
    if not (isinstance(bound, int | np.integer) and input.dtype.kind is Kind.INTEGER):
        return bound
    values = _promotion.integer_range(input.dtype)
    reachable = min(max(int(bound), values.start), values.stop - 1)
    if (int(bound) - reachable) * side < 0:
        raise RuntimeError(f"clamp: {input.dtype.name} cannot hold {bound}; use a wider dtype.")
    return reachable


def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Limit each element to the range from `min` to `max`."""
    check_tensor("clamp", input)
    if min is None and max is None:
        raise RuntimeError("clamp: at least one of min and max must not be None.")
    raised = input if min is None else clamp_min(input, min)
    return raised if max is None else clamp_max(raised, max)


def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN and the infinities, by default with 0 and the dtype's limits."""
    check_tensor("nan_to_num", input)
    if input.dtype.is_complex:
        parts = [nan_to_num(part, nan, posinf, neginf) for part in (input.real, input.imag)]
        return complex_numbers.complex(*parts)
    if not input.dtype.is_floating_point:
        return input.clone()
    largest = finfo(input.dtype).max
    out = where(input.isnan(), nan or 0.0, input)
    out = where(input == math.inf, largest if posinf is None else posinf, out)
    return where(input == -math.inf, -largest if neginf is None else neginf, out)
