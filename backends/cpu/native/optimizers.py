"""Optimizer updates, clipping and unscaling, over a whole list of arrays in one call."""

from __future__ import annotations

from typing import Any

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cpu import fused
from autograd_core.backends.cpu.native.runtime import Library
from autograd_core.backends.placeholders import Placeholder

_optimizers = Library("optimizers")


def _sgd(*args: Any) -> Any:
    if type(args[0][0]) is Placeholder and not _are_laid_out_alike(*args[:4]):
        return None
    return _optimizers.sgd(*args)


def _adam(*args: Any) -> Any:
    if type(args[0][0]) is Placeholder and not _are_laid_out_alike(*args[:6]):
        return None
    return _optimizers.adam(*args) or fused.adam(*args)


def _are_laid_out_alike(params: list[Placeholder], _steps: Any, *others: list[Placeholder]) -> bool:
    """Make the kernels' own check while planning, as a replay cannot decline."""
    return all(
        each.size == 1 or (each.form[1:] == row[0].form[1:] and each.is_gapless)
        for row in zip(params, *filter(None, others), strict=True)
        for each in row
    )


FUSED = {
    "sgd": FusedKernel(_sgd),
    "adam": FusedKernel(_adam),
    "total_norm": FusedKernel(lambda *args: _optimizers.total_norm(*args)),
    "clip_to_norm": FusedKernel(lambda *args: _optimizers.clip_to_norm(*args)),
    "unscale": FusedKernel(lambda *args: _optimizers.unscale(*args)),
}
