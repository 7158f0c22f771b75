"""matmul and linear."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays, gemm
from autograd_core.backends.placeholders import Placeholder


def _matmul(x: Placeholder, y: Placeholder) -> Placeholder | None:
    if not (gemm.takes(x) and gemm.takes(y)):
        return None
    stack = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    out = arrays.empty((*stack, x.shape[-2], y.shape[-1]), x.dtype)
    gemm.multiply(x, y, out)
    return out


def as_rows(x: Placeholder) -> Placeholder:
    """Return a matrix with a row for each place in the leading dimensions."""
    return arrays.reshaped(x, (math.prod(x.shape[:-1]), x.shape[-1]))


def _linear(x: Placeholder, weight: Placeholder, bias: Any) -> tuple[Placeholder, None] | None:
    if not (gemm.takes(x) and gemm.takes(weight) and x.dtype == weight.dtype):
        return None
    if x.dtype.kind == "c" or weight.ndim != 2 or x.shape[-1:] != weight.shape[1:]:
        return None
    if bias is not None and (bias.shape, bias.dtype) != (weight.shape[:1], x.dtype):
        return None
    out = arrays.empty((*x.shape[:-1], len(weight)), x.dtype)
    gemm.multiply(as_rows(x), weight.T, as_rows(out))
    if bias is not None:  # Afterwards, to round as a plan does, which fuses it with the next op.
        arrays.compute(out, "{0} + {1}", out, bias, name="add")
    return out, None


def _linear_backward(
    grad: Placeholder, wanted: list[bool], _: None, *inputs: Any
) -> tuple[Placeholder | None, ...]:
    x, weight, _ = inputs
    rows = gemm.readable(as_rows(grad))
    for_x, for_weight, for_bias = (
        arrays.empty(each.shape, grad.dtype) if is_wanted else None
        for each, is_wanted in zip(inputs, wanted, strict=True)
    )
    if for_bias is not None:
        arrays.add_up(for_bias, rows)
    if for_weight is not None:
        gemm.multiply(rows.T, as_rows(x), for_weight)
    if for_x is not None:
        gemm.multiply(rows, weight, as_rows(for_x))
    return for_x, for_weight, for_bias


KERNELS = {"matmul": _matmul}
FUSED = {"linear": FusedKernel(_linear, _linear_backward)}
