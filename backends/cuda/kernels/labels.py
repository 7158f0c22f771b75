"""cross_entropy and nll_loss. Scores are seen as (batch, classes, positions)."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from autograd_core.backends import dtypes, layout
from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays, errors
from autograd_core.backends.cuda.arrays import FLOAT32, INT64
from autograd_core.backends.cuda.calls import ALIGNMENT
from autograd_core.backends.cuda.kernels.rows import around, team_for
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.layout import Shape
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("labels")
_THREADS, _WARP = 256, 32
_KEPT_PER_ROW = 3  # As in labels.cu.
_FEW_CLASSES = 16
_MANY_ROWS = 1 << 16  # Enough to fill a card with a thread for each.
_DTYPES = dtypes.float32.numpy, dtypes.float16.numpy, dtypes.bfloat16.numpy


class _Labels(NamedTuple):
    """The arguments that every kernel takes after its first array."""

    target: Placeholder
    weight: Placeholder | None
    rows: int
    classes: int
    positions: int
    ignored: int
    reduces: bool

    @classmethod
    def of(
        cls, shape: Shape, target: Placeholder, weight: Any, ignored: int, reduction: str
    ) -> _Labels:
        weight = None if weight is None else arrays.dense(weight, FLOAT32)
        sizes = target.size, shape[_class_dim(shape)], target.size // (*target.shape, 1)[0]
        return cls(arrays.dense(target, INT64), weight, *sizes, ignored, reduction != "none")

    @property
    def suits_threads(self) -> bool:
        """Tell whether a thread for each row does well, if adjacent rows are side by side."""
        is_busy = self.rows >= _MANY_ROWS or self.classes <= 4 * _FEW_CLASSES
        return self.classes <= _FEW_CLASSES or (self.positions >= _WARP and is_busy)


class _Teams(NamedTuple):
    size: int
    width: int

    def launcher(self, kernel: Callable[..., None], rows: int) -> Callable[..., None]:
        grid = self.blocks(rows), max(self.size, _THREADS)
        return functools.partial(kernel, *grid, kTeam=self.size, kWidth=self.width)

    def blocks(self, rows: int) -> int:
        return blocks_for(rows, max(_THREADS // self.size, 1))


def _class_dim(shape: Shape) -> int:
    return min(len(shape) - 1, 1)


def _scores(x: Placeholder, labels: _Labels) -> Placeholder:
    """Return the scores in three dimensions, copied only if they could not be read in runs."""
    x = around(x, _class_dim(x.shape))
    is_readable = _has_adjacent_classes(x) or labels.suits_threads
    return x if is_readable else arrays.dense(x, order=(0, 2, 1))


def _has_adjacent_classes(x: Placeholder) -> bool:
    return x.strides[1] == x.itemsize


def _teams_for(x: Placeholder, may_pack: bool = True) -> _Teams:
    classes = x.shape[1]
    if classes <= _FEW_CLASSES or not _has_adjacent_classes(x):
        return _Teams(1, 1)
    width = ALIGNMENT // x.itemsize if may_pack else 1
    return _Teams(max(team_for(classes // width), _WARP), width)


def _loss(
    op: str, launch: Callable[..., None], blocks: int, labels: _Labels, reduction: str, *rest: Any
) -> tuple[Placeholder, Placeholder | None]:
    """Return the loss, and what a mean was divided by."""
    out = arrays.empty(() if labels.reduces else labels.target.shape)
    divisor = arrays.empty(()) if reduction == "mean" else None
    if labels.reduces and blocks > 1:
        parts = arrays.empty((blocks, 2))
        launch(*labels, None, None, parts, errors.of(op), *rest)
        _kernels.finish_loss(1, 1024, parts, blocks, out, divisor)
    else:
        launch(*labels, out, divisor, None, errors.of(op), *rest)
    return out, divisor


def _new_gradient(shape: Shape, dtype: Any, has_classes_last: bool) -> Placeholder:
    is_permuted = has_classes_last and len(shape) > 2
    return arrays.empty(shape, dtype, layout.channels_last(len(shape)) if is_permuted else None)


def _cross_entropy(
    x: Placeholder, target: Placeholder, weight: Any, ignored: int, reduction: str, smoothing: float
) -> tuple[Placeholder, tuple[Any, ...]] | None:
    if not arrays.takes(x):
        return None
    labels = _Labels.of(x.shape, target, weight, ignored, reduction)
    x = _scores(x, labels)
    teams, kept = _teams_for(x), arrays.empty((labels.rows, _KEPT_PER_ROW))
    launch = teams.launcher(_kernels.cross_entropy, labels.rows)
    launch = functools.partial(launch, x, x.element_strides, kSmooths=smoothing != 0)
    blocks = teams.blocks(labels.rows)
    out, divisor = _loss("cross_entropy", launch, blocks, labels, reduction, smoothing, kept)
    return out, (kept, divisor)


def _cross_entropy_backward(
    grad: Placeholder,
    wanted: list[bool],
    kept: tuple[Any, ...],
    x: Placeholder,
    target: Placeholder,
    weight: Any,
    ignored: int,
    reduction: str,
    smoothing: float,
) -> tuple[Placeholder]:
    of_rows, divisor = kept
    labels = _Labels.of(x.shape, target, weight, ignored, reduction)
    scores = _scores(x, labels)
    out = _new_gradient(x.shape, x.dtype, _has_adjacent_classes(scores))
    slopes = around(out, _class_dim(x.shape))
    teams = _teams_for(scores, may_pack=_are_aligned_alike(scores, slopes))
    teams.launcher(_kernels.cross_entropy_backward, labels.rows)(
        *(slopes, slopes.element_strides, *labels, arrays.dense(grad, FLOAT32), divisor),
        *(scores, scores.element_strides, smoothing, of_rows),
        kSmooths=smoothing != 0,
    )
    return (out,)


def _are_aligned_alike(x: Placeholder, y: Placeholder) -> bool:
    steps = zip(x.shape, x.strides, y.strides, strict=True)
    gaps = [x.offset - y.offset, *[own - other for size, own, other in steps if size > 1]]
    return not any(gap % ALIGNMENT for gap in gaps)


def _nll_loss(
    x: Placeholder, target: Placeholder, weight: Any, ignored: int, reduction: str
) -> tuple[Placeholder, tuple[Any, ...]] | None:
    if not arrays.takes(x):
        return None
    labels = _Labels.of(x.shape, target, weight, ignored, reduction)
    x, blocks = around(x, _class_dim(x.shape)), blocks_for(labels.rows, _THREADS)
    traffic = labels.rows * (x.itemsize + INT64.itemsize + FLOAT32.itemsize * (not labels.reduces))
    launch = functools.partial(
        _kernels.nll_loss, blocks, _THREADS, x, x.element_strides, traffic=traffic
    )
    out, divisor = _loss("nll_loss", launch, blocks, labels, reduction)
    # Backward is not given the input, but its gradient should be like it.
    return out, (divisor, _DTYPES.index(x.dtype), _has_adjacent_classes(x))


def _nll_loss_backward(
    grad: Placeholder,
    wanted: list[bool],
    kept: tuple[Any, ...],
    x: Any,
    target: Placeholder,
    weight: Any,
    ignored: int,
    reduction: str,
) -> tuple[Placeholder]:
    divisor, dtype, had_classes_last = kept
    labels = _Labels.of(x.shape, target, weight, ignored, reduction)
    out = _new_gradient(x.shape, _DTYPES[dtype], had_classes_last or not labels.suits_threads)
    slopes = around(out, _class_dim(x.shape))
    launch = _teams_for(slopes).launcher(_kernels.nll_loss_backward, labels.rows)
    launch(slopes, slopes.element_strides, *labels, arrays.dense(grad, FLOAT32), divisor)
    return (out,)


FUSED = {
    "cross_entropy": FusedKernel(_cross_entropy, _cross_entropy_backward),
    "nll_loss": FusedKernel(_nll_loss, _nll_loss_backward),
}
