"""Losses that ask for a margin between scores, or between distances."""

from __future__ import annotations

from collections.abc import Callable

from autograd_core import Tensor, arange, cat, minimum, where, zeros_like
from autograd_core.backends import dtypes
from autograd_core.nn.functional._distances import pairwise_distance
from autograd_core.nn.functional._reduction import check_pair, chosen_reduction, reduced, rounded
from autograd_core.ops._arguments import check_floating, check_same_device, check_tensors
from autograd_core.ops._promotion import widened
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.indexing import checked_index, take_along

_SMALLEST_SQUARE = 1e-12


def _check_same_rank(op: str, *operands: Tensor) -> None:
    check_tensors(op, *operands)
    if len({each.ndim for each in operands}) > 1:
        shapes = ", ".join(str(tuple(each.shape)) for each in operands)
        raise RuntimeError(f"{op}: got shapes {shapes}; give them the same number of dimensions.")


def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return how far `input1` is from leading by `margin`, or at a target of -1 from trailing."""
    op, reduction = "margin_ranking_loss", chosen_reduction(size_average, reduce, reduction)
    check_pair(op, input1, target, reduction)
    _check_same_rank(op, input1, input2, target)
    losses = (float(margin) - target * (widened(input1) - widened(input2))).clamp_min(0)
    return rounded(reduced(losses, reduction), input1, input2, target)


def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return a distance where the target is 1, and where it is -1 how far it is below `margin`."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    check_pair("hinge_embedding_loss", input, target, reduction)
    x = widened(input)
    losses = where(target != -1, x, 0) + where(target != 1, (float(margin) - x).clamp_min(0), 0)
    return rounded(reduced(losses, reduction), input)


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return `1 - cos` where the target is 1, and where it is -1 the excess over `margin`."""
    op, reduction = "cosine_embedding_loss", chosen_reduction(size_average, reduce, reduction)
    check_pair(op, input1, target, reduction)
    _check_same_rank(op, input1, input2)
    if target.ndim > 1 or input1.ndim != target.ndim + 1:
        raise RuntimeError(
            f"{op}: input1 has shape {tuple(input1.shape)} and the target {tuple(target.shape)}; "
            "they must be ([batch,] features) and ([batch])."
        )
    x, y = widened(input1), widened(input2)
    x_length, y_length = (((v * v).sum(-1) + _SMALLEST_SQUARE).sqrt() for v in (x, y))
    cos = (x * y).sum(-1) / (x_length * y_length)
    losses = where(target == 1, 1 - cos, where(target == -1, (cos - margin).clamp_min(0), 0))
    return rounded(reduced(losses, reduction), input1, input2)


def _triplet_losses(
    op: str,
    triplet: tuple[Tensor, Tensor, Tensor],
    distance: Callable[[Tensor, Tensor], Tensor],
    margin: float,
    swap: bool,
    reduction: str,
) -> Tensor:
    anchor, positive, negative = triplet
    check_pair(op, anchor, positive, reduction)
    _check_same_rank(op, *triplet)
    if not margin > 0:
        raise ValueError(f"{op}: margin={margin} must be greater than 0.")
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = minimum(far, distance(positive, negative))
    return reduced((margin + near - far).clamp_min(0), reduction)


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return how far `negative` is from being `margin` further from `anchor` than `positive`."""
    op, reduction = "triplet_margin_loss", chosen_reduction(size_average, reduce, reduction)
    triplet = anchor, positive, negative

    def distance(x: Tensor, y: Tensor) -> Tensor:
        return pairwise_distance(widened(x), widened(y), p, eps)

    return rounded(_triplet_losses(op, triplet, distance, margin, swap, reduction), *triplet)


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """Like `triplet_margin_loss`, with any distance. The default is `pairwise_distance`."""
    op, triplet = "triplet_margin_with_distance_loss", (anchor, positive, negative)
    distance = pairwise_distance if distance_function is None else distance_function
    return _triplet_losses(op, triplet, distance, margin, swap, reduction)


def _score_rows(op: str, input: Tensor, target: Tensor, reduction: str) -> Tensor:
    """Return the scores as (batch, classes)."""
    check_pair(op, input, target, reduction)
    check_floating(op, input)
    check_same_device(op, input, target)
    if input.ndim > 2 or input.shape[-1:] == (0,):
        raise RuntimeError(
            f"{op}: the input has shape {tuple(input.shape)}; use ([batch,] classes), with at "
            "least one class."
        )
    if target.dtype.kind is not dtypes.Kind.INTEGER:
        raise RuntimeError(f"{op}: labels are {target.dtype.name}; convert them with .long().")
    return widened(input if input.ndim == 2 else input.reshape(1, -1))


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return the mean over classes of how far the label is from leading each by `margin`."""
    op, reduction = "multi_margin_loss", chosen_reduction(size_average, reduce, reduction)
    x = _score_rows(op, input, target, reduction)
    count, classes = x.shape
    if p not in (1, 2):
        raise ValueError(f"{op}: p={p}; use 1 or 2.")
    if target.ndim > 1 or target.numel() != count:
        raise RuntimeError(
            f"{op}: the input has shape {tuple(input.shape)}, so the target must have shape "
            f"({count},), but it has {tuple(target.shape)}."
        )
    labels = checked_index(op, target.reshape(count, 1), classes)
    shortfalls = (margin - gather_checked(x, 1, labels) + x).relu()
    shortfalls = where(labels == arange(classes, device=x.device), 0, shortfalls)
    losses = (shortfalls if p == 1 else shortfalls.square()).mean(1)
    if weight is not None:
        check_same_device(op, x, weight)
        if weight.shape != (classes,):
            raise (RuntimeError if weight.ndim == 1 else ValueError)(
                f"{op}: the weight has shape {tuple(weight.shape)}; use ({classes},)."
            )
        losses = losses * take_along(weight, labels.view(count), -1).to(x.dtype)
    return rounded(reduced(losses.view(target.shape), reduction), input)


def _total_excess(values: Tensor, is_value: Tensor, bars: Tensor, is_bar: Tensor) -> Tensor:
    """Sum `relu(value - bar)` over all pairs in each row, without making the pairs.

    With values and bars sorted together, the gap between two neighbours is spanned once for each
    bar below it and each value above it.
    """
    points, order = cat([values, bars], 1).sort(dim=1, stable=True)
    neither = zeros_like(is_bar)
    bars_below = gather_checked(cat([neither, is_bar], 1), 1, order).cumsum(1)
    values_below = gather_checked(cat([is_value, neither], 1), 1, order).cumsum(1)
    spans = (bars_below * (values_below[:, -1:] - values_below))[:, :-1]
    return (where(spans > 0, points[:, 1:] - points[:, :-1], 0) * spans).sum(1)


def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Return how far each label is from leading each other class by 1. Labels end at a -1."""
    op, reduction = "multilabel_margin_loss", chosen_reduction(size_average, reduce, reduction)
    x = _score_rows(op, input, target, reduction)
    if (target.shape or (1,)) != (input.shape or (1,)):
        raise RuntimeError(
            f"{op}: the target has shape {tuple(target.shape)} and the input {tuple(input.shape)}; "
            "give them the same shape, padding each row of labels with -1."
        )
    target, classes = target.reshape(x.shape), x.size(1)
    is_listed = (target == -1).cumsum(1) == 0
    labels = checked_index(op, where(is_listed, target, 0), classes)
    is_other = zeros_like(labels).scatter_add(1, labels, is_listed.long()) == 0
    bars = gather_checked(x, 1, labels) - 1
    # Sorting hides a bar that is NaN, above every value.
    losses = _total_excess(x, is_other, bars, is_listed) + where(bars.isnan(), bars, 0).sum(1)
    return rounded(reduced((losses / classes).view(input.shape[:-1]), reduction), input)
