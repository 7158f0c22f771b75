"""Checking what a layer is given."""

from __future__ import annotations

from collections.abc import Sequence

from autograd_core import Tensor
from autograd_core.nn.modules.module import Module
from autograd_core.ops._arguments import check_tensor


def check_rank(layer: Module, input: Tensor, ranks: Sequence[int]) -> None:
    if not isinstance(input, Tensor):
        check_tensor(type(layer).__name__, input)
    if input.ndim not in ranks:
        raise ValueError(
            f"{type(layer).__name__}: expected {' or '.join(f'{rank}D' for rank in ranks)} input, "
            f"but got shape {tuple(input.shape)}; add a missing batch or channel dimension with "
            "unsqueeze(), or use the 1d, 2d or 3d layer that suits the data."
        )
