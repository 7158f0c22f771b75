"""Distances between the rows of two matrices."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from autograd_core.backends import dtypes
from autograd_core.backends.generic.distances import row_blocks
from autograd_core.ops._arguments import (
    broadcast_shapes,
    check_floating,
    check_tensors,
)
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._fused import Fused
from autograd_core.ops._primitive import Primitive, apply, with_batch
from autograd_core.ops._promotion import widened
from autograd_core.ops.joining import cat
from autograd_core.ops.products import check_multipliable

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

# For each mode, the number of differences above which Euclidean distances come from a product.
_WORK_FOR_PRODUCT = {
    "use_mm_for_euclid_dist_if_necessary": 2**16,
    "use_mm_for_euclid_dist": -1,
    "donot_use_mm_for_euclid_dist": math.inf,
}
_DOUBLE_EPS = 2**-52


def _slopes(x: Tensor, y: Tensor, out: Tensor, p: float) -> Iterator[tuple[slice, Tensor]]:
    """Yield blocks of the rows of `x`, with the derivative of each distance by each feature."""
    others, norms = y[..., None, :, :], out if p in (0, 1) else out.masked_fill(out == 0, 1)
    for rows in row_blocks(x.shape, y.shape):
        gaps = x[..., rows, None, :] - others
        distances = norms[..., rows, :, None]
        if p in (0, 1):
            yield rows, gaps.sign() if p else gaps * 0
        elif p == math.inf:
            yield rows, gaps.sign() * (gaps.abs() == distances)
        else:
            ratios = gaps / distances
            if p != 2:
                sizes = ratios.abs() if p > 2 else ratios.abs().masked_fill(ratios == 0, 1)
                ratios = gaps.sign() * sizes ** (p - 1)
            yield rows, ratios


def _joined(blocks: list[Tensor]) -> Tensor:
    return blocks[0] if len(blocks) == 1 else cat(blocks, -3)


def _pull_back(g: Tensor, x: Tensor, y: Tensor, out: Tensor, p: float) -> Tensor:
    blocks = [g[..., rows, None, :] @ slopes for rows, slopes in _slopes(x, y, out, p)]
    return _joined(blocks).squeeze(-2)


def _push_forward(t: Tensor, x: Tensor, y: Tensor, out: Tensor, p: float) -> Tensor:
    blocks = [slopes @ t[..., rows, :, None] for rows, slopes in _slopes(x, y, out, p)]
    return _joined(blocks).squeeze(-1)


def _batch(batched: Sequence[bool], size: int, x: Tensor, y: Tensor, p: float) -> Tensor:
    return apply(_cdist, with_batch(x, batched[0], size), with_batch(y, batched[1], size), p)


_cdist: Primitive = Primitive(
    "cdist",
    "x y",  # Stacks of one shape.
    "p",
    pullbacks=[_pull_back, lambda g, x, y, out, p: _pull_back(g.mT, y, x, out.mT, p)],
    pushforwards=[_push_forward, lambda t, x, y, out, p: _push_forward(t, y, x, out.mT, p).mT],
    batch=_batch,
)
_by_differences = Fused("cdist", functools.partial(apply, _cdist), reads=[(0, 1), (0, 1)])


@autocasts
def cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> Tensor:
    """Return the p-norm distance from each row of `x1` to each of `x2`. At 0 its gradient is 0."""
    check_tensors("cdist", x1, x2)
    check_floating("cdist", x1)
    check_multipliable("cdist", x1, x2)
    if compute_mode not in _WORK_FOR_PRODUCT:
        raise ValueError(
            f"cdist: compute_mode={compute_mode!r}; use one of {', '.join(_WORK_FOR_PRODUCT)}."
        )
    if not p >= 0:
        raise RuntimeError(f"cdist: p={p} must not be negative.")
    left, right = x1._array.shape, x2._array.shape
    if min(len(left), len(right)) < 2 or left[-1] != right[-1]:
        raise RuntimeError(
            f"cdist: shapes {left} and {right} must be matrices, or stacks of them, with equal "
            "numbers of columns."
        )
    stack = broadcast_shapes("cdist", [left[:-2], right[:-2]])
    if p == 2 and math.prod((*stack, left[-2], *right[-2:])) > _WORK_FOR_PRODUCT[compute_mode]:
        return _euclidean_by_product(x1, x2).to(x1.dtype)
    x, y = widened(x1), widened(x2)
    if left[:-2] != right[:-2]:
        x, y = x.expand(*stack, -1, -1), y.expand(*stack, -1, -1)
    out: Tensor = _by_differences(x, y, float(p))
    return out.to(x1.dtype)


def _euclidean_by_product(x1: Tensor, x2: Tensor) -> Tensor:
    """Expand the square. That cancels half the digits of a short distance, so it takes float64."""
    x, y = x1.double(), x2.double()
    x_squares, y_squares = x.square().sum(-1, keepdim=True), y.square().sum(-1, keepdim=True)
    left = cat([-2 * x, x_squares, x.new_ones(x_squares.shape)], -1)
    right = cat([y, y.new_ones(y_squares.shape), y_squares], -1)
    working = dtypes.float32 if x1.dtype.is_half else x1.dtype
    squares = (left @ right.mT).to(working)
    rounding = x_squares.detach() * (4 * _DOUBLE_EPS * math.sqrt(left.size(-1)))
    is_zero = squares <= rounding.to(working).nan_to_num(posinf=0)
    return squares.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0)
