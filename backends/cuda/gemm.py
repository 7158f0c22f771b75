"""Products of matrices, or of stacks of them, as cuBLAS calls."""

from __future__ import annotations

import contextvars
import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from autograd_core.backends import layout, settings
from autograd_core.backends.cuda import arrays, calls, cublas
from autograd_core.backends.cuda.calls import Access, Call, Issuer
from autograd_core.backends.generic import Kernel
from autograd_core.backends.placeholders import Placeholder, Unplannable

if TYPE_CHECKING:
    from autograd_core.backends.cuda.card import Card

_MAX_CALLS = 32  # One call has one batch stride. Past this many, copying the operands is cheaper.
_LARGEST_INT = 2**31 - 1

_IN_CUDNN_OP = contextvars.ContextVar("in_cudnn_op", default=False)


def as_cudnn_op(glue: Kernel) -> Kernel:
    """Return glue whose products follow `cudnn.allow_tf32`."""

    def flagged(*args: Any) -> Any:
        context = contextvars.copy_context()
        context.run(_IN_CUDNN_OP.set, True)
        return context.run(glue, *args)

    return flagged


def takes(x: Placeholder) -> bool:
    return x.dtype.name in cublas.DATA_TYPES and x.size > 0


def multiply(
    x: Placeholder, y: Placeholder, out: Placeholder, alpha: float = 1.0, beta: float = 0.0
) -> None:
    """Set `out` to `alpha * x @ y + beta * out`. Leading dimensions broadcast to those of `out`.

    The factors have one dtype, which `out` has too, or for half types may have float32.
    """
    if x.dtype.name == "bfloat16" and not calls.current_card().has_mma:
        x, y = arrays.dense(x, arrays.FLOAT32), arrays.dense(y, arrays.FLOAT32)
    if _leading(out) is None or out.dtype not in (x.dtype, arrays.FLOAT32):
        direct = arrays.empty(out.shape, x.dtype)
        if beta:
            arrays.copy_into(direct, out)
        multiply(x, y, direct, alpha, beta)
        arrays.copy_into(out, direct)
        return
    x, y = readable(x), readable(y)
    stacks = _stacked(x, y, out)
    if math.prod(stacks[0].shape[:-3]) > _MAX_CALLS:
        x, y = (arrays.dense(_spread(each, out)) for each in (x, y))
        stacks = _stacked(x, y, out)
    for place in itertools.product(*map(range, stacks[0].shape[:-3])):
        x, y, out = (stack[place] for stack in stacks)
        if _leading(out)[0]:  # type: ignore[index]
            x, y, out = (each.swapaxes(1, 2) for each in (y, x, out))  # cuBLAS is column-major.
        calls.emit(Gemm(x, y, out, alpha, beta))


def readable(x: Placeholder) -> Placeholder:
    """Return the array itself if cuBLAS can read it, or else a copy."""
    return x if _leading(x) else arrays.dense(x)


def _leading(stack: Placeholder) -> tuple[bool, int] | None:
    """Return whether the matrices are row-major, and their leading dimension, if cuBLAS can."""
    (rows, columns), (down, across) = stack.shape[-2:], stack.element_strides[-2:]
    if min(stack.strides[:-2], default=0) < 0:
        return None
    if (down == 1 or rows == 1) and (across >= rows or columns == 1):
        return False, across if columns > 1 else rows
    if (across == 1 or columns == 1) and (down >= columns or rows == 1):
        return True, down if rows > 1 else columns
    return None


def _spread(x: Placeholder, out: Placeholder) -> Placeholder:
    return arrays.broadcast(x, (*out.shape[:-2], *x.shape[-2:]))


def _stacked(x: Placeholder, y: Placeholder, out: Placeholder) -> list[Placeholder]:
    """Return the operands with as few leading dimensions as can be, and the longest last."""
    operands = [_spread(x, out), _spread(y, out), out]
    dims = [
        (size, tuple([each.strides[dim] for each in operands]))
        for dim, size in enumerate(out.shape[:-2])
    ]
    dims = sorted(layout.merged(sorted(dims, key=lambda dim: -dim[1][2]))) or [(1, (0, 0, 0))]
    return [
        each.restrided(
            (*[size for size, _ in dims], *each.shape[-2:]),
            (*[steps[place] for _, steps in dims], *each.strides[-2:]),
        )
        for place, each in enumerate(operands)
    ]


class Gemm(Call):
    """One call, on stacks of three dimensions. The matrices of `out` are column-major."""

    name = "gemm"

    def __init__(
        self, x: Placeholder, y: Placeholder, out: Placeholder, alpha: float, beta: float
    ) -> None:
        (count, rows, depth), columns = x.shape, y.shape[2]
        self.accesses = [
            Access(x, True, False),
            Access(y, True, False),
            Access(out, beta != 0, True),
        ]
        self.traffic = calls.traffic_of(self.accesses)
        self.flops = 2 * count * rows * columns * depth
        is_double = x.dtype.name in ("float64", "complex128")
        compute = cublas.COMPUTE_FLOAT64 if is_double else cublas.COMPUTE_FLOAT32
        may_round = settings.allows_tf32(_IN_CUDNN_OP.get()) and calls.current_card().has_mma
        if x.dtype == arrays.FLOAT32 and may_round:
            compute = cublas.COMPUTE_TF32
        self._scalars = np.array([alpha, beta], x.dtype if x.itemsize > 2 else np.float32)
        forms: list[Any] = [_leading(each) for each in (x, y, out)]
        if max(count, rows, columns, depth, *[leading for _, leading in forms]) > _LARGEST_INT:
            raise Unplannable("a matrix is too large for cuBLAS")
        # A lone product takes the plain routine, for which cuBLAS is tuned most.
        self._routine, batch_dims = (cublas.BATCHED_GEMM, 1) if count > 1 else (cublas.GEMM, 0)
        first, second, result = (
            (None, cublas.DATA_TYPES[each.dtype.name], leading, *each.element_strides[:batch_dims])
            for each, (_, leading) in zip((x, y, out), forms, strict=True)
        )
        address = self._scalars.ctypes.data
        self._arguments: list[Any] = [
            *(int(forms[0][0]), int(forms[1][0]), rows, columns, depth),
            *(address, *first, *second, address + self._scalars.itemsize, *result),
            *(*x.shape[:batch_dims], compute, cublas.DEFAULT_ALGORITHM),
        ]

    def issuer(self, card: Card, settings_in_memory: bool) -> Issuer:
        gemm, routine = card.cublas.gemm, self._routine
        gaps = [place for place, argument in enumerate(self._arguments) if argument is None]
        pointers = [
            (place, *calls.place_of(access.array))
            for place, access in zip(gaps, self.accesses, strict=True)
        ]

        def issue(addresses: Sequence[Any]) -> None:
            arguments = self._arguments.copy()
            for place, slot, offset in pointers:
                arguments[place] = addresses[slot] + offset
            gemm(routine, arguments)

        return issue
