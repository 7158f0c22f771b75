"""Sums, products and extremes along dimensions."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple, overload

from autograd_core._state import is_tensor
from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape, broadcasts_to, reduced_shape
from autograd_core.ops._arguments import (
    Dims,
    Sizes,
    check_inexact,
    check_real,
    check_tensor,
    integers,
    wrap_dims,
)
from autograd_core.ops._autocast import cast_for
from autograd_core.ops._fused import Fused
from autograd_core.ops._primitive import Linear, Primitive, apply
from autograd_core.ops._promotion import widened
from autograd_core.ops.clamping import maximum, minimum
from autograd_core.ops.gathering import gather_checked
from autograd_core.ops.joining import cat
from autograd_core.ops.views import _expand, _view

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class ValuesAndIndices(NamedTuple):
    """Chosen elements, and where along the dimension they were."""

    values: Tensor
    indices: Tensor


class MinAndMax(NamedTuple):
    """The smallest and the largest elements."""

    min: Tensor
    max: Tensor


def _with_kept_dims(reduced: Tensor, shape: Shape, dims: Shape) -> Tensor:
    """Give a reduced tensor its lost dimensions back, with size 1."""
    kept = reduced_shape(shape, dims, True)
    return reduced if reduced._array.shape == kept else apply(_view, reduced, kept)


def _pull_sum(g: Tensor, x_shape: Shape, dims: Shape) -> Tensor:
    are_leading = not dims or dims[-1] == len(dims) - len(x_shape) - 1
    return apply(_expand, g if are_leading else _with_kept_dims(g, x_shape, dims), x_shape)


def _shares(x: Tensor, extreme: Tensor, dims: Shape) -> Tensor:
    """Return each element's share in the extreme, which is equal among ties."""
    is_chosen = (x == _with_kept_dims(extreme, x.shape, dims)) | x.isnan()
    chosen = is_chosen.to(dtypes.float32 if x.dtype.is_half else x.dtype)
    return chosen / apply(_sum, chosen, dims, True)


def _extreme(name: str) -> Primitive:
    return Primitive(
        name,
        "x",
        "dims keepdim",
        pullbacks=[lambda g, x, out, dims: _extreme_slope(g, x, out, dims)],
        pushforwards=[
            lambda t, x, out, dims, keepdim: apply(_sum, t * _shares(x, out, dims), dims, keepdim)
        ],
        widens=True,
    )


def products_of_others(x: Tensor, dims: Shape) -> Tensor:
    """Return for each element the product of the others. With no division, zeros are no trouble."""
    ends = tuple(range(-len(dims), 0))
    moved = x.movedim(dims, ends)
    rows = moved.reshape(*moved.shape[: x.ndim - len(dims)], count_of(x, dims))
    if rows.size(-1) < 2:
        return x.new_ones(x.shape)
    one = rows.new_ones(*rows.shape[:-1], 1)
    before = cat([one, rows[..., :-1]], -1).cumprod(-1)
    after = cat([rows[..., 1:], one], -1).flip(-1).cumprod(-1).flip(-1)
    return (before * after).view(moved.shape).movedim(ends, dims)


_extreme_slope = Fused(
    "extreme_backward",
    lambda g, x, out, dims: _with_kept_dims(g, x.shape, dims) * _shares(x, out, dims),
)
_prod_slope = Fused(
    "prod_backward",
    lambda g, x, _, dims: _with_kept_dims(g, x.shape, dims) * products_of_others(x, dims).conj(),
)
_sum = Linear(
    "sum",
    "x",
    "dims keepdim",
    pullbacks=[_pull_sum],
    widens=True,
)
_prod = Primitive(
    "prod",
    "x",
    "dims keepdim",
    pullbacks=[lambda g, x, out, dims: _prod_slope(g, x, out, dims)],
    pushforwards=[
        lambda t, x, dims, keepdim: apply(
            _sum, t * products_of_others(widened(x), dims), dims, keepdim
        )
    ],
    widens=True,
)
_amax, _amin = _extreme("amax"), _extreme("amin")
_argmax = Primitive("argmax", "x", "dims keepdim", result_dtype=dtypes.int64, widens=True)
_argmin = Primitive("argmin", "x", "dims keepdim", result_dtype=dtypes.int64, widens=True)


def reduced_dims(op: str, x: Tensor, dim: Dims) -> Shape:
    """Return the dimensions to reduce, counted from the end. As in PyTorch, () means all."""
    check_tensor(op, x)
    ndim = x._array.ndim
    if type(dim) is int and -ndim <= dim < ndim:
        return (dim % ndim - ndim,)
    if dim is None or (isinstance(dim, tuple | list) and not dim):
        return tuple(range(-ndim, 0))
    return tuple(sorted([each - ndim for each in wrap_dims(op, dim, ndim)]))


def count_of(x: Tensor, dims: Shape) -> int:
    return math.prod([x._array.shape[dim] for dim in dims])


def for_accumulation(op: str, x: Tensor, dtype: dtypes.dtype | None) -> Tensor:
    check_tensor(op, x)
    if dtype is dtypes.bool:
        raise RuntimeError(f"{op}: cannot accumulate in bool; use any() or all().")
    if dtype is None and x.dtype.is_inexact:
        return cast_for(op, x) if x.dtype.is_half else x
    return x.to(dtype or dtypes.int64)


def sum(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the sum over some dimensions, or over all. Integers are summed in int64."""
    x = for_accumulation("sum", input, dtype)
    return apply(_sum, x, reduced_dims("sum", x, dim), keepdim)


def sum_to_size(input: Tensor, *size: Sizes) -> Tensor:
    """Sum over the dimensions along which this size would broadcast to the tensor's."""
    shape, own = integers("sum_to_size", size), input._array.shape
    if shape == own:
        return input
    if not broadcasts_to(shape, own):
        raise RuntimeError(f"sum_to_size: shape {shape} does not broadcast to {own}.")
    padded = (None,) * (len(own) - len(shape)) + shape
    dims = [dim for dim in range(-len(own), 0) if padded[dim] != own[dim]]
    total = sum(input, dims)
    return total if total._array.shape == shape else total.view(shape)


def mean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the mean over some dimensions, or over all."""
    dims, x = reduced_dims("mean", input, dim), input if dtype is None else input.to(dtype)
    check_inexact("mean", x)
    if x.dtype.is_half:  # The sum may overflow where the mean does not.
        return mean(x.float(), dim, keepdim).to(x.dtype)
    return apply(_sum, x, dims, keepdim) / count_of(x, dims)


def prod(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Return the product over some dimensions, or over all."""
    x = for_accumulation("prod", input, dtype)
    return apply(_prod, x, reduced_dims("prod", x, dim), keepdim)


def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    """Return the number of non-zero elements over some dimensions, or over all."""
    dims = reduced_dims("count_nonzero", input, dim)
    return sum(input.to(dtypes.bool), dims)


def _dims_with_elements(op: str, x: Tensor, dim: Dims) -> Shape:
    dims = reduced_dims(op, x, dim)
    check_real(op, x)
    if 0 in x._array.shape and count_of(x, dims) == 0:
        error = RuntimeError if dim is None else IndexError
        raise error(f"{op}: there are no elements to choose from in shape {x._array.shape}.")
    return dims


def amax(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return the largest value over some dimensions, or over all. Ties share the gradient."""
    return apply(_amax, input, _dims_with_elements("amax", input, dim), keepdim)


def amin(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return the smallest value over some dimensions, or over all. Ties share the gradient."""
    return apply(_amin, input, _dims_with_elements("amin", input, dim), keepdim)


def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> MinAndMax:
    """Return `amin` and `amax` along a dimension, or over all."""
    dims = _dims_with_elements("aminmax", input, dim)
    return MinAndMax(apply(_amin, input, dims, keepdim), apply(_amax, input, dims, keepdim))


def _truth(op: Primitive, x: Tensor, dim: Dims, keepdim: bool) -> Tensor:
    check_tensor(op.name, x)
    dims = tuple(each - x.ndim for each in wrap_dims(op.name, dim, x.ndim))
    out = apply(op, x.to(dtypes.bool), dims, keepdim)
    return out.to(x.dtype) if x.dtype is dtypes.uint8 else out


def any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return whether any element is non-zero."""
    return _truth(_amax, input, dim, keepdim)


def all(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """Return whether every element is non-zero."""
    return _truth(_amin, input, dim, keepdim)


def _position_of(name: str, op: Primitive, x: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    if isinstance(dim, tuple | list):
        raise TypeError(f"{name}: takes one dimension, but got {dim}; flatten them first.")
    dims = _dims_with_elements(name, x, dim)
    return apply(op, x.to(dtypes.uint8) if x.dtype is dtypes.bool else x, dims, keepdim)


def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return the index of the first largest element. NaN counts as largest."""
    return _position_of("argmax", _argmax, input, dim, keepdim)


def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """Return the index of the first smallest element. NaN counts as smallest."""
    return _position_of("argmin", _argmin, input, dim, keepdim)


def chosen_at(x: Tensor, dim: int, index: Tensor, keepdim: bool) -> ValuesAndIndices:
    """Return one element of each line along a dimension. `index` has size 1 there."""
    values, ndim = gather_checked(x, dim, index), x._array.ndim
    if keepdim or not ndim:
        return ValuesAndIndices(values, index)
    shape = reduced_shape(x._array.shape, (int(dim) % ndim - ndim,), False)
    return ValuesAndIndices(apply(_view, values, shape), apply(_view, index, shape))


def _chosen(op: Primitive, x: Tensor, dim: int, keepdim: bool) -> ValuesAndIndices:
    return chosen_at(x, dim, _position_of(op.name.removeprefix("arg"), op, x, dim, True), keepdim)


def _paired(op: str, dim: Tensor | int | None, keepdim: bool, other: Tensor | None) -> Tensor:
    if keepdim or not (dim is None or other is None):
        raise TypeError(f"{op}: pass either a second tensor, or dim and keepdim.")
    return dim if is_tensor(dim) else other  # type: ignore[return-value]


@overload
def max(input: Tensor, dim: Tensor | None = None, *, other: Tensor | None = None) -> Tensor: ...
@overload
def max(input: Tensor, dim: int, keepdim: bool = False) -> ValuesAndIndices: ...
def max(
    input: Tensor,
    dim: Tensor | int | None = None,
    keepdim: bool = False,
    *,
    other: Tensor | None = None,
) -> Tensor | ValuesAndIndices:
    """Return the largest element, those along `dim` with their indices, or `maximum` of two."""
    if other is not None or is_tensor(dim):
        return maximum(input, _paired("max", dim, keepdim, other))
    return amax(input, None, keepdim) if dim is None else _chosen(_argmax, input, dim, keepdim)


@overload
def min(input: Tensor, dim: Tensor | None = None, *, other: Tensor | None = None) -> Tensor: ...
@overload
def min(input: Tensor, dim: int, keepdim: bool = False) -> ValuesAndIndices: ...
def min(
    input: Tensor,
    dim: Tensor | int | None = None,
    keepdim: bool = False,
    *,
    other: Tensor | None = None,
) -> Tensor | ValuesAndIndices:
    """Return the smallest element, those along `dim` with their indices, or `minimum` of two."""
    if other is not None or is_tensor(dim):
        return minimum(input, _paired("min", dim, keepdim, other))
    return amin(input, None, keepdim) if dim is None else _chosen(_argmin, input, dim, keepdim)
