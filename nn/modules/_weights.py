"""Making the parameters of layers."""

from __future__ import annotations

import math

from autograd_core import Tensor, dtype, empty
from autograd_core.backends.devices import DeviceLike
from autograd_core.nn import init
from autograd_core.nn.modules.module import Module
from autograd_core.nn.parameter import Parameter


def add_weights(
    module: Module, device: DeviceLike | None, dtype: dtype | None, **shapes: tuple[int, ...] | None
) -> None:
    """Register an uninitialised parameter for each shape, and None for each None."""
    for name, shape in shapes.items():
        param = None if shape is None else Parameter(empty(shape, device=device, dtype=dtype))
        module.register_parameter(name, param)


def reset_by_fan_in(weight: Tensor, bias: Tensor | None, fan_in: int | None = None) -> None:
    """Draw both uniformly within `1 / sqrt(fan_in)` of zero."""
    fan_in = fan_in or math.prod(weight.shape[1:])
    bound = 1 / math.sqrt(fan_in) if fan_in else 0
    for tensor in (weight, bias):
        if tensor is not None:
            init.uniform_(tensor, -bound, bound)


def reset_to_identity(scale: Tensor | None, shift: Tensor | None) -> None:
    if scale is not None:
        init.ones_(scale)
    if shift is not None:
        init.zeros_(shift)
