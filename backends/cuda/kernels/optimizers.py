"""SGD and Adam, over all the parameters of a group."""

from __future__ import annotations

from typing import Any

import numpy as np

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays, errors
from autograd_core.backends.cuda.kernels import lists
from autograd_core.backends.cuda.kernels.lists import Column
from autograd_core.backends.cuda.launch import Kernels
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("optimizers")
_PIECE = 2048  # Two packs of float32 for each thread.
_COUNTERS = 256  # The steps that one launch counts.


def _takes(written: list[Column], grads: Column, steps: Column, overflow: Column) -> bool:
    return (
        lists.can_pair(*written, grads)
        and lists.can_write(*written)
        and lists.are_numbers(steps, overflow)
    )


def _reasons_to_skip(overflow: Column) -> tuple[Placeholder | None, errors.Reporter]:
    return overflow[0] if overflow else None, errors.of("step")


def _sgd(
    params: Column,
    steps: Column,
    velocities: Column,
    grads: Column,
    overflow: Column,
    *settings: Any,
) -> bool | None:
    written, skip = [params, velocities], _reasons_to_skip(overflow)
    if not _takes(written, grads, steps, overflow):
        return None
    for counted in lists.in_parts(steps, _COUNTERS):
        _kernels.count_steps(1, _COUNTERS, counted, *skip)
    with lists.laid_out_alike(written, [grads]) as columns:
        for batch in lists.batches([*columns, steps], _PIECE):
            batch.launch(_kernels.sgd, *settings, *skip)
    return True


def _adam(
    params: Column,
    steps: Column,
    means: Column,
    squares: Column,
    peaks: Column,
    grads: Column,
    overflow: Column,
    *settings: Any,
) -> bool | None:
    written, skip = [params, means, squares, peaks], _reasons_to_skip(overflow)
    if not _takes(written, grads, steps, overflow):
        return None
    corrections, betas = arrays.empty((len(steps), 2), np.float64), settings[1:3]
    with lists.laid_out_alike(written, [grads]) as columns:
        batches = lists.batches(columns, _PIECE)
        in_order = [steps[row] for batch in batches for row in batch.rows]
        for start in range(0, len(steps), _COUNTERS):
            part = slice(start, start + _COUNTERS)
            _kernels.count_adam_steps(
                1, _COUNTERS, in_order[part], corrections[part], *betas, *skip
            )
        for batch in batches:
            batch.launch(_kernels.adam, corrections[: len(batch.rows)], *settings, *skip)
            corrections = corrections[len(batch.rows) :]
    return True


FUSED = {"sgd": FusedKernel(_sgd), "adam": FusedKernel(_adam)}
ON_LISTS = POLLS_ERRORS = True
