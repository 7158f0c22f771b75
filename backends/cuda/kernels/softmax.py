"""softmax, log_softmax and their derivatives."""

from __future__ import annotations

import functools
from collections.abc import Callable

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.kernels.rows import from_last, over_rows, with_last
from autograd_core.backends.cuda.launch import Kernels
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("softmax")


def _along(
    kernel: Callable[..., None], is_log: bool, dim: int, *operands: Placeholder
) -> Placeholder:
    rows = [arrays.dense(with_last(each, dim)) for each in operands]
    out = arrays.empty(rows[0].shape, rows[0].dtype)
    columns = out.shape[-1]
    over_rows(kernel, out.size // columns, columns, *rows, out, kLogarithm=is_log)
    return arrays.dense(from_last(out, dim))


def _softmax(is_log: bool, x: Placeholder, dim: int) -> Placeholder | None:
    return _along(_kernels.softmax, is_log, dim, x) if arrays.takes(x) else None


def _slope(
    is_log: bool, grad: Placeholder, out: Placeholder, dim: int
) -> tuple[Placeholder, None] | None:
    if not arrays.takes(grad) or (grad.shape, grad.dtype) != (out.shape, out.dtype):
        return None
    return _along(_kernels.softmax_backward, is_log, dim, grad, out), None


_NAMES = {"softmax": False, "log_softmax": True}
KERNELS = {name: functools.partial(_softmax, is_log) for name, is_log in _NAMES.items()}
FUSED = {
    f"{name}_backward": FusedKernel(functools.partial(_slope, is_log))
    for name, is_log in _NAMES.items()
}
