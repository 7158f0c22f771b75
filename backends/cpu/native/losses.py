"""Softmax, losses over classes, and losses of each element."""

from __future__ import annotations

from typing import Any

from autograd_core.backends import layout
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu.native._arrays import dense, empty, takes
from autograd_core.backends.cpu.native.reductions import across_rows
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.generic import Array, Kernel

_softmax = Library("softmax")
_regression = Library("regression")


def _along_rows(name: str, dim: int, *arrays: Array) -> Array | None:
    if dim != -1:
        return across_rows(name, dim, *arrays)
    if not takes(arrays[0]):
        return None
    out = empty(arrays[0].shape)
    return out if getattr(_softmax, name)(*map(dense, arrays), out) else None


def row_kernel(name: str, fallback: Kernel) -> Kernel:
    """Return softmax or log_softmax."""

    def kernel(x: Array, dim: int) -> Array:
        out = _along_rows(name, dim, x)
        return fallback(x, dim) if out is None else out

    return kernel


def _slope(name: str) -> FusedKernel:
    def kernel(grad: Array, out: Array, dim: int) -> tuple[Array, None] | None:
        slope = _along_rows(name, dim, grad, out) if grad.shape == out.shape else None
        return None if slope is None else (slope, None)

    return FusedKernel(kernel)


def _labelled_rows(x: Array, target: Array) -> tuple[Array, Array]:
    """Return (rows, classes) and a label for each row, from (batch, classes, ...)."""
    if x.ndim == 2:
        return dense(x), dense(target)
    rows: Array = dense(x.transpose(layout.channels_last(x.ndim)))
    return rows.reshape((target.size, x.shape[1])), _flat(target)


def _flat(x: Array) -> Array:
    gapless: Array = dense(x)
    return gapless.reshape((x.size,))


def _by_row(grad: Array) -> Array:
    return _flat(grad) if grad.ndim > 1 else grad


def _with_classes_second(x: Array) -> Array:
    return x if x.ndim == 2 else x.transpose(layout.inverse(layout.channels_last(x.ndim)))


def _cross_entropy(
    x: Array, target: Array, weight: Any, ignored: int, reduction: str, smoothing: float
) -> tuple[Array, Array] | None:
    if x.ndim < 2 or not takes(x) or (smoothing and weight is not None):
        return None
    out, normalisers = empty(target.shape if reduction == "none" else ()), empty((target.size, 2))
    arguments = *_labelled_rows(x, target), dense(weight), ignored, smoothing, reduction == "mean"
    return (out, normalisers) if _softmax.cross_entropy(*arguments, out, normalisers) else None


def _cross_entropy_backward(
    grad: Array,
    wanted: list[bool],
    normalisers: Array,
    x: Array,
    target: Array,
    weight: Any,
    ignored: int,
    reduction: str,
    smoothing: float,
) -> tuple[Array] | None:
    out = empty((*target.shape, x.shape[1]))
    arguments = *_labelled_rows(x, target), dense(weight), ignored, smoothing, reduction == "mean"
    done = _softmax.cross_entropy_backward(_by_row(grad), *arguments, normalisers, out)
    return (_with_classes_second(out),) if done else None


def _nll_loss(
    x: Array, target: Array, weight: Any, ignored: int, reduction: str
) -> tuple[Array, None] | None:
    if x.ndim < 2 or not takes(x):
        return None
    out = empty(target.shape if reduction == "none" else ())
    arguments = *_labelled_rows(x, target), dense(weight), ignored, reduction == "mean"
    return (out, None) if _softmax.nll_loss(*arguments, out) else None


def _nll_loss_backward(
    grad: Array,
    wanted: list[bool],
    _: None,
    x: Any,
    target: Array,
    weight: Any,
    ignored: int,
    reduction: str,
) -> tuple[Array] | None:
    out = empty((*target.shape, x.shape[1]))
    arguments = dense(target), dense(weight), ignored, reduction == "mean"
    done = _softmax.nll_loss_backward(_by_row(grad), *arguments, out)
    return (_with_classes_second(out),) if done else None


def _summed(library: Library, name: str) -> FusedKernel:
    """Return a loss of each element and its target, for the reductions that give one number."""
    backward_name = f"{name}_backward"

    def forward(x: Array, target: Array, reduction: str) -> tuple[Array, float] | None:
        if reduction == "none" or x.shape != target.shape or not takes(x):
            return None
        out, scale = empty(()), 1 / x.size if reduction == "mean" else 1.0
        done = getattr(library, name)(dense(x), dense(target), scale, out)
        return (out, scale) if done else None

    def backward(
        grad: Array, wanted: list[bool], scale: float, x: Array, target: Array, _: str
    ) -> list[Array | None] | None:
        grads = [empty(x.shape) if is_wanted else None for is_wanted in wanted]
        done = getattr(library, backward_name)(grad, dense(x), dense(target), scale, *grads)
        return grads if done else None

    return FusedKernel(forward, backward)


FUSED = {
    "softmax_backward": _slope("softmax_backward"),
    "log_softmax_backward": _slope("log_softmax_backward"),
    "cross_entropy": FusedKernel(_cross_entropy, _cross_entropy_backward),
    "nll_loss": FusedKernel(_nll_loss, _nll_loss_backward),
    "mse_loss": _summed(_regression, "squared_error"),
    "l1_loss": _summed(_regression, "absolute_error"),
    "binary_cross_entropy_with_logits": _summed(Library("logistic"), "logistic_loss"),
}
