"""matmul and linear."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu import fused
from autograd_core.backends.cpu.native._arrays import FLOAT32, dense, empty, is_planning
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array

_library = Library("products")
# Below this many multiplications NumPy is as fast, and a first call would wait for the compiler.
_SMALLEST_PRODUCT = 4096


def matmul(x: Array, y: Array) -> Array:
    if x.dtype == FLOAT32 and (x.size * y.shape[-1] >= _SMALLEST_PRODUCT or is_planning()):
        stack = x.shape[:-2]
        if stack != y.shape[:-2]:
            stack = np.broadcast_shapes(stack, y.shape[:-2])
        out = empty((*stack, x.shape[-2], y.shape[-1]), FLOAT32)
        if _library.matmul(x, y, out):
            return out
    return np.matmul(x, y)


def _linear(x: Array, weight: Array, bias: Array | None) -> tuple[Array, None] | None:
    if x.dtype == FLOAT32 and x.ndim:
        out, kernel = empty(x.shape[:-1] + weight.shape[:1], FLOAT32), _library.linear
        if kernel(x, weight, bias, out) or kernel(dense(x), weight, dense(bias), out):
            return out, None
    return fused.linear(x, weight, bias)


def _linear_backward(
    grad: Array, wanted: list[bool], _: None, x: Any, weight: Any, bias: Any
) -> tuple[Array | None, ...]:
    if grad.dtype == FLOAT32:
        for_x, for_weight, for_bias = wanted
        grads = (
            empty(x.shape, FLOAT32) if for_x else None,
            empty(weight.shape, FLOAT32) if for_weight else None,
            empty(bias.shape, FLOAT32) if for_bias else None,
        )
        rows, factor = x if for_weight else None, weight if for_x else None
        kernel = _library.linear_backward
        if kernel(grad, rows, factor, *grads) or kernel(dense(grad), dense(rows), factor, *grads):
            return grads
    return fused.linear_backward(grad, wanted, None, x, weight, bias)


FUSED = {"linear": FusedKernel(_linear, _linear_backward)}
