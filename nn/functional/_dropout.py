"""Dropout."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

from autograd_core import Tensor, where
from autograd_core.nn.functional._activations import SELU_ALPHA, SELU_SCALE
from autograd_core.ops._arguments import check_inexact, check_tensor
from autograd_core.ops._fused import Fused
from autograd_core.ops._promotion import widened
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


def _draw_kept(op: str, x: Tensor, shape: Sequence[int], p: float, training: bool) -> Tensor | None:
    """Return a mask of what to keep, or None if nothing is to be dropped."""
    check_probability(op, p)
    if not training or p == 0:
        return None
    check_inexact(op, x)
    return draws_at_least(float(p), tuple(shape), x._backend)


def _drop(
    op: str, x: Tensor, shape: Sequence[int], p: float, training: bool, inplace: bool
) -> Tensor:
    kept = _draw_kept(op, x, shape, p, training)
    return x if kept is None else keep_only(x, kept, p, inplace)


def keep_only(x: Tensor, kept: Tensor, p: float, inplace: bool = False) -> Tensor:
    out: Tensor = (_dropout_ if inplace else _dropout)(x, kept, float(1 / (1 - p) if p < 1 else 0))
    return out


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zero each element with probability `p` and scale the rest by `1 / (1 - p)`."""
    check_tensor("dropout", input)
    return _drop("dropout", input, input.shape, p, training, inplace)


def _channel_shape(x: Tensor, leading: int) -> tuple[int, ...]:
    """Return the shape of a mask that is constant after its leading dimensions."""
    return (*x.shape[:leading], *[1] * (x.ndim - leading))


def _warn_of_rank(op: str, x: Tensor, *expected: int) -> None:
    check_tensor(op, x)
    if x.ndim not in expected:
        warnings.warn(
            f"{op}: the input has shape {tuple(x.shape)}, but is expected to have "
            f"{' or '.join(map(str, expected))} dimensions; use the dropout that is made for it.",
            stacklevel=3,
        )


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Like `dropout`, for whole channels of a ([batch,] channels, length) tensor."""
    op = "dropout1d"
    check_tensor(op, input)
    if input.ndim not in (2, 3):
        raise RuntimeError(
            f"{op}: the input has shape {tuple(input.shape)}; use ([batch,] channels, length)."
        )
    return _drop(op, input, _channel_shape(input, input.ndim - 1), p, training, inplace)


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Like `dropout`, for whole channels of a (batch, channels, height, width) tensor."""
    op = "dropout2d"
    _warn_of_rank(op, input, 4)
    return _drop(op, input, _channel_shape(input, 2), p, training, inplace)


def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Like `dropout`, for whole channels of a ([batch,] channels, depth, height, width) tensor."""
    op = "dropout3d"
    _warn_of_rank(op, input, 4, 5)
    shape = _channel_shape(input, 2 if input.ndim == 5 else 1)
    return _drop(op, input, shape, p, training, inplace)


def _saturate(x: Tensor, kept: Tensor, p: float) -> Tensor:
    """Put SELU's lowest value in place of what is dropped, then restore the mean and variance."""
    depth = SELU_ALPHA * SELU_SCALE
    gain = ((1 - p) * (1 + p * depth**2)) ** -0.5 if p < 1 else 0.0
    return ((where(kept, widened(x), -depth) + p * depth) * gain).to(x.dtype)


def _alpha_drop(
    op: str, x: Tensor, shape: Sequence[int], p: float, training: bool, inplace: bool
) -> Tensor:
    kept = _draw_kept(op, x, shape, p, training)
    return x if kept is None else (in_place(_saturate) if inplace else _saturate)(x, kept, p)


def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Like `dropout`, but keeping the mean of 0 and the variance of 1 that `selu` relies on."""
    check_tensor("alpha_dropout", input)
    return _alpha_drop("alpha_dropout", input, input.shape, p, training, inplace)


def feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Like `alpha_dropout`, for whole channels of a (batch, channels, ...) tensor."""
    op = "feature_alpha_dropout"
    check_tensor(op, input)
    return _alpha_drop(op, input, _channel_shape(input, 2), p, training, inplace)
