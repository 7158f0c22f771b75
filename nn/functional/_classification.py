"""Losses over classes."""

from __future__ import annotations

import functools
from typing import Any

from autograd_core import Tensor, where
from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.nn.functional._reduction import check_pair, chosen_reduction, reduced, rounded
from autograd_core.ops._arguments import (
    check_same_device,
    check_same_dtype,
)
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import checked_index, take_along


def _class_dim(x: Tensor) -> int:
    return min(x.ndim - 1, 1)


def _check_classes(op: str, x: Tensor, weight: Tensor | None) -> None:
    if not x.dtype.is_inexact:
        raise RuntimeError(
            f"{op}: the input is {x.dtype.name}, but must be floating point; pass the model's "
            "scores first, with no argmax, and the labels second."
        )
    if x.ndim == 0 or (weight is not None and weight.shape != (x.size(_class_dim(x)),)):
        weights = "" if weight is None else f" and the weight {tuple(weight.shape)}"
        raise RuntimeError(
            f"{op}: the input has shape {tuple(x.shape)}{weights}; they must be "
            "([batch,] classes, ...) and (classes,)."
        )
    if weight is not None:
        check_same_device(op, x, weight)
        if not (x.dtype.is_half and weight.dtype is dtypes.float32):
            check_same_dtype(op, x, weight)


def _remedy_for_labels(scores: Shape, given: Shape, expected: Shape) -> str:
    if given == scores:
        return "turn one-hot rows into labels with target.argmax(1)"
    if given == scores[:-1]:
        return "move the classes there with input.movedim(-1, 1)"
    if given == (*expected[:1], 1, *expected[1:]):
        return "use target.squeeze(1)"
    return "give one label for each example, and check that no view() changes the batch size"


def _checked_labels(op: str, x: Tensor, target: Tensor) -> Tensor:
    check_same_device(op, x, target)
    shape = x._array.shape
    expected = shape[:1] + shape[2:] if len(shape) > 1 else ()
    if not expected and target._array.shape == (1,):
        target = target[0]
    if target._array.shape != expected:
        given = target._array.shape
        raise (RuntimeError if given[:1] == expected[:1] else ValueError)(
            f"{op}: the input has shape {shape}, with its classes in dimension {_class_dim(x)}, so "
            f"the target must have shape {expected}, but it has {given}; "
            f"{_remedy_for_labels(shape, given, expected)}."
        )
    if target.dtype.kind is not dtypes.Kind.INTEGER:
        raise RuntimeError(
            f"{op}: class labels are {target.dtype.name}; convert them with .long()."
        )
    return target


def _negative_likelihood(
    op: str,
    log_probs: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float = 0.0,
) -> Tensor:
    log_probs = log_probs.movedim(_class_dim(log_probs), -1)
    classes = log_probs.size(-1)
    counted = target != ignore_index
    labels = checked_index(op, where(counted, target, 0), classes)
    losses = -gather_checked(log_probs, -1, labels.unsqueeze(-1)).squeeze(-1)
    shares = counted.to(log_probs.dtype)
    if weight is not None:
        shares = shares * take_along(weight, labels.reshape(-1), -1).view(labels.shape)
        losses = losses * shares
    if smoothing:
        spread = (log_probs if weight is None else log_probs * weight).sum(-1)
        losses = (1 - smoothing) * losses - smoothing / classes * spread
    losses = where(counted, losses, 0)
    return losses.sum() / shares.sum() if reduction == "mean" else reduced(losses, reduction)


_nll_loss = Fused(
    "nll_loss", functools.partial(_negative_likelihood, "nll_loss"), reads=[[1, 2]], stays_wide=True
)


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return minus the log-probability of each label. `weight` has one value for each class."""
    op, reduction = "nll_loss", chosen_reduction(size_average, reduce, reduction)
    check_pair(op, input, target, reduction)
    _check_classes(op, input, weight)
    target = _checked_labels(op, input, target)
    out: Tensor = _nll_loss(input, target, weight, ignore_index, reduction)
    return rounded(out, input, target) if input.dtype.is_half else out


def _cross_entropy_by_ops(x: Tensor, *rest: Any) -> Tensor:
    return _negative_likelihood("cross_entropy", x.log_softmax(_class_dim(x)), *rest)


_cross_entropy = Fused("cross_entropy", _cross_entropy_by_ops, reads=[[0, 1, 2]], stays_wide=True)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """Return `nll_loss` of `log_softmax(input)`. The target is labels, or probabilities."""
    op, reduction = "cross_entropy", chosen_reduction(size_average, reduce, reduction)
    check_pair(op, input, target, reduction)
    _check_classes(op, input, weight)
    if not 0 <= label_smoothing <= 1:
        raise RuntimeError(f"{op}: label_smoothing={label_smoothing} must be between 0 and 1.")
    if not (target.dtype.is_floating_point and target.shape == input.shape):
        target = _checked_labels(op, input, target)
        out: Tensor = _cross_entropy(
            input, target, weight, ignore_index, reduction, label_smoothing
        )
        return rounded(out, input, target) if input.dtype.is_half else out
    if ignore_index >= 0:
        raise RuntimeError(f"{op}: ignore_index={ignore_index} needs labels, not probabilities.")
    dim = _class_dim(input)
    shares = widened(target) * (1 - label_smoothing) + label_smoothing / input.size(dim)
    if weight is not None:
        shares = shares * weight.view(-1, *[1] * (input.ndim - dim - 1))
    losses = -(widened(input).log_softmax(dim) * shares).sum(dim)
    return rounded(reduced(losses, reduction), input, target)
