"""Dropout."""

from __future__ import annotations

from collections.abc import Sequence

from autograd_core import Tensor
from autograd_core.ops._arguments import check_inexact, check_tensor
from autograd_core.ops._fused import Fused
from autograd_core.ops.inplace import in_place
from autograd_core.ops.random import draws_at_least

# Half types are widened, or the rounded factor would bias every element the same way.
_dropout = Fused("dropout", lambda x, kept, scale: x * (kept.to(x.dtype) * scale), reads=[[1]])


@in_place
def _dropout_(x: Tensor, kept: Tensor, scale: float) -> Tensor:
    out: Tensor = _dropout(x, kept, scale)
    return out


def check_probability(op: str, p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"{op}: the probability has to be between 0 and 1, but got {p}.")


def _drop(
    op: str, x: Tensor, shape: Sequence[int], p: float, training: bool, inplace: bool
) -> Tensor:
    check_probability(op, p)
    if not training or p == 0:
        return x
    check_inexact(op, x)
    return keep_only(x, draws_at_least(float(p), tuple(shape), x._backend), p, inplace)


def keep_only(x: Tensor, kept: Tensor, p: float, inplace: bool = False) -> Tensor:
    out: Tensor = (_dropout_ if inplace else _dropout)(x, kept, float(1 / (1 - p) if p < 1 else 0))
    return out


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zero each element with probability `p` and scale the rest by `1 / (1 - p)`."""
    check_tensor("dropout", input)
    return _drop("dropout", input, input.shape, p, training, inplace)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Like `dropout`, for whole channels of a (batch, channels, ...) tensor."""
    check_tensor("dropout2d", input)
    shape = (*input.shape[:2], *[1] * (input.ndim - 2))
    return _drop("dropout2d", input, shape, p, training, inplace)
