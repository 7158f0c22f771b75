"""The layers of einops, as Modules. Importing this needs einops."""

from __future__ import annotations

from einops.layers import RearrangeMixin, ReduceMixin

from autograd_core._missing import explain_missing
from autograd_core._tensor import Tensor
from autograd_core.nn.modules.module import Module

__all__ = ["Rearrange", "Reduce"]


class Rearrange(RearrangeMixin, Module):
    """Apply `einops.rearrange` with this pattern and these lengths of axes."""

    # The mixin's own would drop hooks and the training flag from a copy.
    __getstate__, __setstate__ = Module.__getstate__, Module.__setstate__

    def forward(self, input: Tensor) -> Tensor:
        return self._apply_recipe(input)  # type: ignore[no-any-return,no-untyped-call]


class Reduce(ReduceMixin, Module):
    """Apply `einops.reduce` with this pattern, this reduction and these lengths of axes."""

    __getstate__, __setstate__ = Module.__getstate__, Module.__setstate__

    def forward(self, input: Tensor) -> Tensor:
        return self._apply_recipe(input)  # type: ignore[no-any-return,no-untyped-call]


explain_missing(globals())
