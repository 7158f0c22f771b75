"""Kernels that combine elements along dimensions."""

from __future__ import annotations

from autograd_core.backends.generic import Array, Kernel, Namespace
from autograd_core.backends.layout import Shape


def sum(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    return xp.sum(x, axis=dims, dtype=x.dtype, keepdims=keepdim)


def prod(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    return xp.prod(x, axis=dims, dtype=x.dtype, keepdims=keepdim)


def amax(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    return (xp.any if x.dtype == xp.bool else xp.max)(x, axis=dims, keepdims=keepdim)


def amin(xp: Namespace, x: Array, dims: Shape, keepdim: bool) -> Array:
    return (xp.all if x.dtype == xp.bool else xp.min)(x, axis=dims, keepdims=keepdim)


def argmax(xp: Namespace, x: Array, dim: int) -> Array:
    return xp.argmax(x, axis=dim, keepdims=True)


def argmin(xp: Namespace, x: Array, dim: int) -> Array:
    return xp.argmin(x, axis=dim, keepdims=True)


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
