"""Normalisation as sums and elementwise ops, which fuse with what comes before and after."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from autograd_core.compiler._builder import Builder
from autograd_core.compiler._graph import Node, Ref
from autograd_core.ops import maths


def _per_channel(values: Any, x: Ref, row: int = 0) -> Any:
    """Return a vector, or one row of a matrix, lined up with dimension 1 of `x`.

    One that has a value for each channel of each image is lined up with dimension 0 too.
    """
    if type(values) is not Ref:
        return None
    others, channels, step = len(x.shape) - 2, x.shape[1], values.strides[-1]
    shape = values.shape[-1] // channels, channels, *[1] * others
    return values.restrided(shape, (channels * step, step, *[0] * others), row * values.strides[0])


def _statistics(b: Builder, x: Ref, groups: int | None) -> tuple[Ref, Ref]:
    """Define the replaced node's statistics, and return the mean and variance lined up with `x`."""
    statistics, kernel = b.replaced.outputs[1], b.replaced.backend.fused.get("moments")
    assert statistics is not None
    if kernel is not None:
        b.emit("moments", b.replaced.op._replace(kernel=kernel), [x, groups], statistics)
        return _per_channel(statistics.ref, x, 0), _per_channel(statistics.ref, x, 1)
    assert groups is None, "group norm is decomposed only where there is a kernel for moments"
    dims, count = [0, *range(2, len(x.shape))], x.size // x.shape[1]
    # Relative to one of its elements, constant data is centred exactly.
    pivot = x.restrided((1, x.shape[1], *[1] * (len(x.shape) - 2)), x.strides)
    mean = b.add(b.div(b.sum(b.sub(x, pivot), dims), count), pivot)
    centred = b.sub(x, mean)  # Each square is scaled, as their sum could overflow.
    variance = b.sum(b.mul(centred, b.mul(centred, 1 / count)), dims)
    b.join(statistics, [b.reshape(each, (1, x.shape[1])) for each in (mean, variance)], 0)
    return mean, variance


def _channel_norm(b: Builder, x: Ref, weight: Any, bias: Any, groups: Any, eps: float) -> None:
    mean, variance = _statistics(b, x, groups)
    scale = b.mul(b.map(maths._rsqrt, b.add(variance, eps)), _per_channel(weight, x))
    b.define(0, b.add(b.mul(b.sub(x, mean), scale), _per_channel(bias, x)))


def _batch_norm(b: Builder, x: Ref, weight: Any, bias: Any, eps: float) -> None:
    _channel_norm(b, x, weight, bias, None, eps)


def _batch_norm_backward(
    b: Builder,
    grad: Ref,
    wanted: list[bool],
    statistics: Ref,
    x: Any,
    weight: Any,
    bias: Any,
    eps: float,
) -> None:
    dims, count = [0, *range(2, len(grad.shape))], grad.size // grad.shape[1]
    total = b.sum(grad, dims)
    if wanted[2]:
        b.define(2, total)
    if not (wanted[0] or wanted[1]):
        return
    mean, variance = (_per_channel(statistics, x, row) for row in (0, 1))
    inverse = b.map(maths._rsqrt, b.add(variance, eps))
    slope = b.mul(b.sum(b.mul(grad, b.sub(x, mean)), dims), inverse)
    if wanted[1]:
        b.define(1, slope)
    if wanted[0]:
        along = b.mul(b.sub(x, mean), b.div(b.mul(slope, inverse), count))
        centred = b.sub(grad, b.add(along, b.div(total, count)))
        b.define(0, b.mul(centred, b.mul(inverse, _per_channel(weight, x))))


def _group_norm_backward(
    b: Builder,
    grad: Ref,
    wanted: list[bool],
    statistics: Ref,
    x: Any,
    weight: Any,
    bias: Any,
    groups: int,
    eps: float,
) -> None:
    dims, (images, channels) = range(2, len(grad.shape)), grad.shape[:2]
    total, weight = b.sum(grad, dims), _per_channel(weight, grad)

    def group_mean(sums: Ref) -> Ref:
        """Each channel gets its own copy, so that a loop's packs may run across groups."""
        grouped = b.reshape(b.mul(sums, weight), (images, groups, channels // groups))
        spread = b.sum(grouped, [2]).expand(grouped.shape)
        return b.reshape(b.div(spread, grad.size // (images * groups)), sums.shape)

    if wanted[0] or wanted[1]:
        mean, variance = (_per_channel(statistics, x, row) for row in (0, 1))
        inverse = b.map(maths._rsqrt, b.add(variance, eps))
        moment = b.sum(b.mul(grad, b.sub(x, mean)), dims)
    if wanted[0]:
        along = b.mul(b.sub(x, mean), group_mean(b.div(moment, b.add(variance, eps))))
        b.define(0, b.mul(b.sub(b.mul(grad, weight), b.add(along, group_mean(total))), inverse))
    # Sums over images come last, or they would take the small loop that sums over groups need.
    if wanted[1]:
        b.define(1, b.sum(b.mul(moment, inverse), [0]))
    if wanted[2]:
        b.define(2, b.sum(total, [0]))


def _as_row(b: Builder, values: Any) -> Any:
    return b.reshape(values, (1, values.size)) if type(values) is Ref else None


def _standardised(b: Builder, rows: Ref, centres: bool, eps: float) -> tuple[Ref, Ref]:
    """Return rows with a mean square of 1, and the factor that gave them that."""
    for _ in range(2 * centres):  # The second time removes the first's rounding error.
        rows = b.sub(rows, b.row_mean(rows))
    factor = b.map(maths._rsqrt, b.add(b.row_mean(b.mul(rows, rows)), eps))
    return b.mul(rows, factor), factor


def _row_norm(centres: bool, b: Builder, x: Ref, *rest: Any) -> None:
    *affine, rank, eps = rest
    out = b.mul(_standardised(b, b.rows(x, rank), centres, eps)[0], _as_row(b, affine[0]))
    b.define(0, b.add(out, _as_row(b, affine[1])) if centres else out)


def _row_norm_backward(
    centres: bool, b: Builder, grad: Ref, wanted: list[bool], _: Ref, x: Any, *rest: Any
) -> None:
    """The statistics are found again, which costs no traffic as the rows are read anyway."""
    weight, rank, eps = rest[0], *rest[-2:]
    grad = b.rows(grad, rank)
    if centres and wanted[2]:
        b.define(2, b.sum(grad, [0]))
    if not (wanted[0] or wanted[1]):
        return
    standard, factor = _standardised(b, b.rows(x, rank), centres, eps)
    if wanted[1]:
        b.define(1, b.sum(b.mul(grad, standard), [0]))
    if wanted[0]:
        grad = b.mul(grad, _as_row(b, weight))
        along = b.mul(standard, b.row_mean(b.mul(grad, standard)))
        b.define(0, b.mul(b.sub(grad, b.add(along, b.row_mean(grad) if centres else None)), factor))


def row_length(node: Node) -> int:
    """Return the length of the rows that one of `ROW_RULES` would sum."""
    return math.prod(node.args[0].shape[-node.args[-2] :])


RULES: dict[str, Callable[..., None]] = {
    "batch_norm": _batch_norm,
    "batch_norm_backward": _batch_norm_backward,
    "group_norm": _channel_norm,
    "group_norm_backward": _group_norm_backward,
}
ROW_RULES: dict[str, Callable[..., None]] = {
    f"{name}{suffix}": functools.partial(rule, centres)
    for name, centres in (("layer_norm", True), ("rms_norm", False))
    for suffix, rule in (("", _row_norm), ("_backward", _row_norm_backward))
}
"""For devices whose loops can sum a row."""
