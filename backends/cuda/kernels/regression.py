"""The summed or mean squared error, as generated loops."""

from __future__ import annotations

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.kernels import generated
from autograd_core.backends.placeholders import Placeholder


def _mse_loss(
    x: Placeholder, target: Placeholder, reduction: str
) -> tuple[Placeholder, float] | None:
    if reduction == "none" or x.shape != target.shape or not arrays.takes(x):
        return None
    out, scale = arrays.empty((), x.dtype), 1 / x.size if reduction == "mean" else 1.0
    arrays.add_up(out, x, target, scale, code="({0} - {1}) * ({0} - {1}) * {2}")
    return out, scale


def _mse_loss_backward(
    grad: Placeholder, wanted: list[bool], scale: float, x: Placeholder, target: Placeholder, _: str
) -> list[Placeholder | None]:
    code = "(x[0] - x[1]) * (x[2] * x[3])"
    return [
        generated.map_code("error", code, x.dtype, x, target, grad, factor) if is_wanted else None
        for is_wanted, factor in zip(wanted, (2 * scale, -2 * scale), strict=True)
    ]


FUSED = {"mse_loss": FusedKernel(_mse_loss, _mse_loss_backward)}
