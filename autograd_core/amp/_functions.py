"""Decorators that fit an `autograd.Function` to autocast."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from autograd_core.amp._autocast import autocast, checked_type, current_choice
from autograd_core.autograd.function import FunctionCtx
from autograd_core.backends import dtypes
from autograd_core.ops._autocast import is_eligible, map_tensors

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def custom_fwd(
    fwd: Callable[..., Any] | None = None,
    *,
    device_type: str,
    cast_inputs: dtypes.dtype | None = None,
) -> Callable[..., Any]:
    """Decorate `forward(ctx, ...)`, so that `custom_bwd` can restore the autocast that it ran in.

    With `cast_inputs`, a call under autocast has its floating inputs cast, and runs without it.
    """
    device_type = checked_type("custom_fwd", device_type)
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    def cast(tensor: Tensor) -> Tensor:
        is_cast = is_eligible(tensor) and tensor.device.type == device_type
        return tensor.to(cast_inputs) if is_cast else tensor

    @functools.wraps(fwd)
    def forward(*args: Any, **kwargs: Any) -> Any:
        dtype, is_enabled = current_choice("custom_fwd", device_type)
        if is_enabled and cast_inputs is not None:
            args, kwargs = map_tensors(cast, (args, kwargs))
        region = autocast(device_type, dtype, is_enabled and cast_inputs is None)
        if args and isinstance(args[0], FunctionCtx):
            vars(args[0])["_autocast"] = region
        with region:
            return fwd(*args, **kwargs)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Callable[..., Any]:
    """Decorate `backward`, to run it in the autocast that `custom_fwd` ran `forward` in."""
    device_type = checked_type("custom_bwd", device_type)
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(bwd)
    def backward(ctx: Any, *grads: Any) -> Any:
        region = vars(ctx).get("_autocast")
        if region is None or region.device != device_type:
            raise RuntimeError(
                f"custom_bwd: {bwd.__qualname__} needs a forward that takes ctx and is decorated "
                f"with custom_fwd(device_type={device_type!r})."
            )
        with region:
            return bwd(ctx, *grads)

    return backward
