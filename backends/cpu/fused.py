"""Fused kernels in NumPy, for the hot ops whose composites are mostly overhead."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.summation import blocked_sum
from autograd_core.backends.generic import Array

# Elements updated at a time, so that Adam's many passes stay in the level-2 cache.
_PIECE = 32768


def _as_rows(x: Array) -> Array:
    return x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def linear(x: Array, weight: Array, bias: Array | None) -> tuple[Array, None] | None:
    if x.dtype.kind != "f" or weight.ndim != 2 or x.shape[-1:] != weight.shape[1:]:
        return None
    if bias is not None and (bias.shape != weight.shape[:1] or bias.dtype != x.dtype):
        return None
    out = np.empty(x.shape[:-1] + weight.shape[:1], x.dtype)
    np.matmul(_as_rows(x), weight.T, out=_as_rows(out))
    if bias is not None:
        out += bias
    return out, None


def linear_backward(
    grad: Array, wanted: list[bool], _: None, x: Any, weight: Any, bias: Any
) -> tuple[Array | None, ...]:
    rows = _as_rows(grad)
    return (
        (rows @ weight).reshape(x.shape) if wanted[0] else None,
        rows.T @ _as_rows(x) if wanted[1] else None,
        np.asarray(blocked_sum(rows, (-2,), False)) if wanted[2] else None,
    )


def adam(
    params: list[Array],
    steps: list[Array],
    means: list[Array],
    squares: list[Array],
    peaks: list[Array],
    grads: list[Array],
    overflow: list[Array],
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    decay: float,
    decoupled: bool,
    maximize: bool,
) -> bool | None:
    """Do plain Adam or AdamW in place. The rarer variants are left to the composite."""
    rows = list(zip(params, grads, means, squares, strict=True))
    if peaks or maximize or (decay and not decoupled) or not all(map(_pair_up, rows)):
        return None
    if any(overflow):
        return True
    for row, step in zip(rows, steps, strict=True):
        step += 1
        count = step.item()
        unbias = math.sqrt(1 - beta2**count)
        flat = [array.reshape(-1) for array in row]
        for start in range(0, row[0].size, _PIECE):
            param, grad, mean, square = (array[start : start + _PIECE] for array in flat)
            if decay:
                param *= 1 - lr * decay
            scratch = grad * (1 - beta1)
            mean *= beta1
            mean += scratch
            np.multiply(grad, 1 - beta2, out=scratch)
            scratch *= grad
            square *= beta2
            square += scratch
            np.sqrt(square, out=scratch)
            scratch += eps * unbias
            np.divide(mean, scratch, out=scratch)
            scratch *= lr * unbias / (1 - beta1**count)
            param -= scratch
    return True


def _pair_up(arrays: tuple[Array, ...]) -> bool:
    """Tell whether these are float32 or float64 host arrays, alike and in row-major order."""
    first = arrays[0]
    return first.dtype.char in "fd" and all(
        type(each) is np.ndarray
        and each.flags.carray
        and (each.shape, each.dtype) == (first.shape, first.dtype)
        for each in arrays
    )


FUSED = {"linear": FusedKernel(linear, linear_backward), "adam": FusedKernel(adam)}
