"""How a Tensor prints."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from autograd_core._defaults import dtype_of_kind
from autograd_core.ops._layout import Example, Tracked
from autograd_core.ops.conversion import host_values

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_PREFIX = "tensor("


def describe(x: Tensor) -> str:
    """Return the values, then whatever about the tensor is not the default."""
    if type(x._array) is Tracked:
        return f"GradTrackingTensor({x._array.inner!r})"
    if type(x._array) is Example:
        return f"BatchedTensor({x._array.inner!r})"
    values = host_values(x)
    if x.dtype.is_half:
        values = values.astype(np.float32)
    whole = x.dtype.is_inexact and np.array_equal(values, np.round(values), equal_nan=True)
    parts = [
        np.array2string(
            values,
            max_line_width=80,
            precision=4,
            separator=", ",
            prefix=_PREFIX,
            floatmode="maxprec" if whole else "fixed",
        )
    ]
    if not x.is_cpu:
        parts.append(f"device='{x.device}'")
    if not x.numel() and x.ndim > 1:
        parts.append(f"size={tuple(x.shape)}")
    if x.dtype is not dtype_of_kind(x.dtype.kind) or not (x.numel() or x.dtype.is_floating_point):
        parts.append(f"dtype={x.dtype}")
    if x.grad_fn is not None:
        parts.append(f"grad_fn={x.grad_fn}")
    elif x.requires_grad:
        parts.append("requires_grad=True")
    return f"{_PREFIX}{', '.join(parts)})"
