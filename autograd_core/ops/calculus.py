"""Differences, slopes and integrals of sampled functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from autograd_core._defaults import get_default_dtype
from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    Dims,
    Operand,
    check_tensor,
    check_tensors,
    wrap_dim,
    wrap_dims,
)
from autograd_core.ops._promotion import as_number, rounded_once
from autograd_core.ops.joining import cat
from autograd_core.ops.scans import but_first, but_last

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _existing_dim(op: str, x: Tensor, dim: int) -> int:
    """Return a dimension counted from the end."""
    check_tensor(op, x)
    if x.ndim == 0:
        raise RuntimeError(f"{op}: a 0-d tensor has no neighbouring elements; give it a dimension.")
    return wrap_dim(op, dim, x.ndim) - x.ndim


def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """Return each element less the one before it along a dimension, `n` times over."""
    dim = _existing_dim("diff", input, dim)
    if n < 0:
        raise RuntimeError(f"diff: the order n={n} is negative; use 0 or more.")
    parts = [part for part in (prepend, input, append) if part is not None]
    check_tensors("diff", *parts)
    others = [other for other in range(-input.ndim, 0) if other != dim]
    for part in parts:
        if part.ndim != input.ndim or any(part.size(each) != input.size(each) for each in others):
            raise RuntimeError(
                f"diff: cannot join shape {part._array.shape} to the input's "
                f"{input._array.shape}; sizes must match except in dimension {dim}."
            )
    x = cat(parts, dim) if n and len(parts) > 1 else input
    for _ in range(min(n, x.size(dim))):
        later, earlier = but_first(x, dim), but_last(x, dim)
        x = later != earlier if x.dtype is dtypes.bool else later - earlier
    return x.clone() if x is input else x


def _inexact(op: str, x: Tensor) -> Tensor:
    if x.dtype is dtypes.bool:
        raise RuntimeError(f"{op}: is not defined for bool; use .float().")
    return x if x.dtype.is_inexact else x.to(get_default_dtype())


def _slopes(y: Tensor, steps: Operand, edge_order: int) -> Tensor:
    """Differentiate along the last dimension, by the parabola through each three points."""
    secants = diff(y) / steps
    if y.size(-1) == 2:
        return cat([secants, secants], -1)
    before, after = secants[..., :-1], secants[..., 1:]
    first, last = secants[..., :1], secants[..., -1:]
    ends: tuple[Operand, Operand]
    if is_tensor(steps) and steps.ndim:
        leans = steps[:-1] / (steps[:-1] + steps[1:])
        inner, ends = before * (1 - leans) + after * leans, (leans[0], 1 - leans[-1])
    else:
        inner, ends = (y[..., 2:] - y[..., :-2]) / (2 * steps), (0.5, 0.5)
    if edge_order == 2:
        first = first + (first - after[..., :1]) * ends[0]
        last = last + (last - before[..., -1:]) * ends[1]
    return cat([first, inner, last], -1)


def _gaps(coordinates: Tensor, dim: int) -> Tensor:
    """Narrow or unsigned integers would wrap round."""
    return diff(coordinates if coordinates.dtype.is_inexact else coordinates.long(), dim=dim)


def _steps_for(spacing: Operand, length: int) -> Operand:
    if not is_tensor(spacing):
        return as_number("gradient", spacing)
    if spacing.shape not in ((), (length,)):
        raise RuntimeError(
            f"gradient: coordinates of shape {spacing._array.shape} do not suit a dimension of "
            f"size {length}; give a vector of that size, or a number."
        )
    return _gaps(spacing, 0) if spacing.ndim else spacing


def gradient(
    input: Tensor,
    *,
    spacing: Operand | Sequence[Operand] | None = None,
    dim: Dims = None,
    edge_order: int = 1,
) -> tuple[Tensor, ...]:
    """Estimate the slope along each dimension, given its step or its coordinates."""
    check_tensor("gradient", input)
    y, dims = _inexact("gradient", input), wrap_dims("gradient", dim, input.ndim)
    if edge_order not in (1, 2):
        raise RuntimeError(f"gradient: edge_order={edge_order} is not supported; use 1 or 2.")
    if not isinstance(spacing, Sequence):
        spacing = [1 if spacing is None else spacing] * len(dims)
    if len(spacing) != len(dims):
        raise RuntimeError(
            f"gradient: got {len(spacing)} spacings for {len(dims)} dimensions; give one for each."
        )
    slopes = []
    for each, given in zip(dims, spacing, strict=True):
        if y.size(each) <= edge_order:
            raise RuntimeError(
                f"gradient: dimension {each} has size {y.size(each)}, but edge_order={edge_order} "
                f"needs at least {edge_order + 1}."
            )
        rows, steps = y.movedim(each, -1), _steps_for(given, y.size(each))
        slope = rounded_once(lambda rows, steps: _slopes(rows, steps, edge_order), rows, steps)
        slopes.append(slope.movedim(-1, each).contiguous())
    return tuple(slopes)


def _integral(op: str, y: Tensor, x: Tensor | None, dx: float | None, dim: int) -> Tensor:
    dim = _existing_dim(op, y, dim)
    if x is None:
        widths: Operand = 1 if dx is None else as_number(op, dx)
    elif dx is not None:
        raise TypeError(f"{op}: pass either x or dx.")
    else:
        _existing_dim(op, x, -1)
        x = x.view(-1, *[1] * (-1 - dim)) if x.ndim == 1 else x
        x = x[(None,) * max(y.ndim - x.ndim, 0)]
        if x.dtype is dtypes.bool or x.size(dim) != y.size(dim):
            raise RuntimeError(
                f"{op}: x has {x.size(dim)} {x.dtype.name} values for {y.size(dim)} samples; "
                "give a number for each."
            )
        widths = _gaps(x, dim)

    def integrate(y: Tensor, widths: Operand) -> Tensor:
        areas = (but_last(y, dim) + but_first(y, dim)) * (widths / 2)
        return areas.sum(dim) if op == "trapezoid" else areas.cumsum(dim)

    is_inexact = y.dtype is not dtypes.bool and is_tensor(widths) and widths.dtype.is_inexact
    return rounded_once(integrate, y if is_inexact else _inexact(op, y), widths)


def trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1
) -> Tensor:
    """Integrate along a dimension, with samples at `x` or `dx` apart, by the trapezoid rule."""
    return _integral("trapezoid", y, x, dx, dim)


def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, *, dx: float | None = None, dim: int = -1
) -> Tensor:
    """Like `trapezoid`, up to each sample but the first."""
    return _integral("cumulative_trapezoid", y, x, dx, dim)
