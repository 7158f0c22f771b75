"""Measuring, clipping and unscaling all of a model's gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.kernels import lists
from autograd_core.backends.cuda.kernels.lists import Column
from autograd_core.backends.cuda.launch import Kernels

_kernels = Kernels("gradients")
_MEASURED_PIECE = 16384  # Large, since one block adds up what all the pieces give.
_SCALED_PIECE = 4096


def _total_norm(out: Column, grads: Column, order: Any) -> bool | None:
    if not lists.can_pair(grads):
        return None
    with lists.laid_out_alike([], [grads]) as columns:
        batches = lists.batches(columns, _MEASURED_PIECE)
    partials = rest = arrays.empty((sum(batch.blocks for batch in batches),), out[0].dtype)
    for batch in batches:
        batch.launch(_kernels.partial_norms, rest[: batch.blocks], order)
        rest = rest[batch.blocks :]
    _kernels.total_norm(1, 1024, partials, partials.size, out[0], order)
    return True


def _multiply(kernel: Callable[..., None], grads: Column, *rest: Any) -> bool | None:
    if not (lists.can_pair(grads) and lists.can_write(grads)):
        return None
    with lists.laid_out_alike([grads], []) as columns:
        for batch in lists.batches(columns, _SCALED_PIECE):
            batch.launch(kernel, *rest)
    return True


def _clip_to_norm(grads: Column, norm: Column, max_norm: Any) -> bool | None:
    return _multiply(_kernels.clip_to_norm, grads, *norm, max_norm)


def _unscale(grads: Column, overflow: Column, scale: Column) -> bool | None:
    return _multiply(_kernels.unscale, grads, *overflow, *scale)


FUSED = {
    "total_norm": FusedKernel(_total_norm),
    "clip_to_norm": FusedKernel(_clip_to_norm),
    "unscale": FusedKernel(_unscale),
}
ON_LISTS = True
