"""Kernels that combine elements along dimensions."""

from __future__ import annotations

import math

from autograd_core.backends.generic import Array, Kernel, Namespace
from autograd_core.backends.layout import Shape, reduced_shape


def sum(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    return xp.sum(x, axis=dims, dtype=x.dtype, keepdims=keepdim)


def prod(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    return xp.prod(x, axis=dims, dtype=x.dtype, keepdims=keepdim)


def amax(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    return (xp.any if x.dtype == xp.bool else xp.max)(x, axis=dims, keepdims=keepdim)


def amin(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    return (xp.all if x.dtype == xp.bool else xp.min)(x, axis=dims, keepdims=keepdim)


def _place_of(xp: Namespace, find: Kernel, x: Array, dims: Shape, keepdim: bool) -> Array:
    """Search along one dimension, or along some last ones in row-major order."""
    shape = reduced_shape(x.shape, dims, keepdim)
    if len(dims) != 1:
        length = math.prod([x.shape[dim] for dim in dims])
        x, dims = xp.reshape(x, (math.prod(shape), length)), (-1,)
    return xp.reshape(find(x, axis=dims[0], keepdims=True), shape)


def argmax(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    return _place_of(xp, xp.argmax, x, dims, keepdim)


def argmin(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    return _place_of(xp, xp.argmin, x, dims, keepdim)


def softmax(xp: Namespace, x: Array, dim: int) -> Array:
    weights = xp.exp(x - xp.max(x, axis=dim, keepdims=True))
    return weights / xp.sum(weights, axis=dim, keepdims=True)


def log_softmax(xp: Namespace, x: Array, dim: int) -> Array:
    shifted = x - xp.max(x, axis=dim, keepdims=True)
    return shifted - xp.log(xp.sum(xp.exp(shifted), axis=dim, keepdims=True))


def matmul(xp: Namespace, x: Array, y: Array) -> Array:
    return xp.matmul(x, y)


KERNELS: list[Kernel] = [
    sum,
    prod,
    amax,
    amin,
    argmax,
    argmin,
    softmax,
    log_softmax,
    matmul,
]
