"""Rounding to whole numbers, or to decimal places."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core.ops._arguments import check_inexact
from autograd_core.ops._elementwise import (
    REAL_NUMERIC,
    Elementwise,
    apply_unary,
)
from autograd_core.ops._promotion import rounded_once
from autograd_core.ops.logic import where
from autograd_core.ops.maths import zero_slope

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


_floor = Elementwise(
    "floor", promotion=REAL_NUMERIC, scalar_code="floor({x})", derivatives=[zero_slope]
)


def floor(input: Tensor) -> Tensor:
    """Round each element down."""
    return apply_unary(_floor, input)


_ceil = Elementwise(
    "ceil", promotion=REAL_NUMERIC, scalar_code="ceil({x})", derivatives=[zero_slope]
)


def ceil(input: Tensor) -> Tensor:
    """Round each element up."""
    return apply_unary(_ceil, input)


_trunc = Elementwise(
    "trunc", promotion=REAL_NUMERIC, scalar_code="trunc({x})", derivatives=[zero_slope]
)


def trunc(input: Tensor) -> Tensor:
    """Round each element towards zero."""
    return apply_unary(_trunc, input)


_round = Elementwise(
    "round", promotion=REAL_NUMERIC, scalar_code="rint({x})", derivatives=[zero_slope]
)


def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """Round each element to a number of decimal places, with ties going to the even digit."""
    if decimals == 0:
        return apply_unary(_round, input)
    check_inexact("round", input)
    scale = 10.0 ** max(decimals, -decimals)
    if decimals < 0:
        return rounded_once(lambda x: round(x / scale) * scale, input)
    # A value too large to scale has no digits after the point.
    return rounded_once(lambda x: where((x * scale).isinf(), x, round(x * scale) / scale), input)
