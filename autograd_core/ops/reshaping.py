"""Another shape for the same elements in the same order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.ops import _layout
from autograd_core.ops._arguments import (
    Sizes,
    check_tensor,
    integers,
    wrap_dim,
    wrap_dims,
)
from autograd_core.ops._primitive import (
    apply,
)
from autograd_core.ops.views import _view, viewed

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _infer_shape(op: str, x: Tensor, sizes: Sequence[Any]) -> Shape:
    shape, count = integers(op, sizes), math.prod(x._array.shape)
    inferred = shape
    if -1 in shape and (known := -math.prod(shape)) > 0:
        place = shape.index(-1)
        inferred = (*shape[:place], count // known, *shape[place + 1 :])
    if math.prod(inferred) != count or (inferred and min(inferred) < 0):
        raise RuntimeError(
            f"{op}: shape {shape} is invalid for input of size {count} (shape {x._array.shape}); "
            "the sizes must multiply to that, with at most one -1."
        )
    return inferred


def view(
    input: Tensor,
    *shape: Sizes | dtypes.dtype,
    size: Sequence[int] | None = None,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return a view with this shape, where one size may be -1, or of the bytes as this dtype."""
    if size is not None or dtype is not None:
        shape = (*shape, *[each for each in (size, dtype) if each is not None])
    if len(shape) == 1 and type(shape[0]) is dtypes.dtype:
        from autograd_core.ops.storage import reinterpreted

        return reinterpreted(input, shape[0])
    wanted = _infer_shape("view", input, shape)
    if not _layout.can_view(input, wanted):
        raise RuntimeError(
            f"view: size {wanted} is not compatible with a tensor of shape {input._array.shape} "
            f"and strides {input.stride()}; use .reshape(), which copies when it must."
        )
    return apply(_view, input, wanted)


def reshape(input: Tensor, *sizes: Sizes, shape: Sequence[int] | None = None) -> Tensor:
    """Return the elements in this shape: a view where the layout allows, and otherwise a copy."""
    check_tensor("reshape", input)
    wanted = _infer_shape("reshape", input, sizes if shape is None else (*sizes, shape))
    return viewed(input, wanted)


def view_as(input: Tensor, other: Tensor) -> Tensor:
    """Return a view with the shape of `other`."""
    return view(input, other.shape)


def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """Reshape to the shape of `other`."""
    return reshape(input, other.shape)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim`, inclusive."""
    check_tensor("flatten", input)
    shape = input._array.shape
    first, last = (wrap_dim("flatten", dim, len(shape)) for dim in (start_dim, end_dim))
    if first > last:
        raise RuntimeError(f"flatten: start_dim={start_dim} comes after end_dim={end_dim}.")
    if first == last and shape:
        return input
    return reshape(input, (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))


def ravel(input: Tensor) -> Tensor:
    """Return the elements as a contiguous vector, which is a view if the tensor is contiguous."""
    check_tensor("ravel", input)
    return view(input.contiguous(), -1)


def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """Split one dimension into several."""
    check_tensor("unflatten", input)
    shape, dim = input._array.shape, wrap_dim("unflatten", dim, input.ndim)
    known = max(-math.prod(sizes), 1)
    parts = [shape[dim] // known if size == -1 else size for size in sizes]
    if math.prod(parts) != shape[dim]:
        raise RuntimeError(
            f"unflatten: sizes {tuple(sizes)} do not multiply to {shape[dim]}, the size of "
            f"dimension {dim} in {shape}."
        )
    return view(input, (*shape[:dim], *parts, *shape[dim + 1 :]))


def squeeze(input: Tensor, dim: Sizes | None = None, *more: int) -> Tensor:
    """Drop the dimensions of size 1, or those of them that `dim` names."""
    check_tensor("squeeze", input)
    shape = input._array.shape
    dims = wrap_dims("squeeze", integers("squeeze", (dim, *more)) if more else dim, len(shape))
    kept = [size for place, size in enumerate(shape) if size != 1 or place not in dims]
    return apply(_view, input, tuple(kept))


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """Insert a dimension of size 1."""
    check_tensor("unsqueeze", input)
    shape = input._array.shape
    dim = wrap_dim("unsqueeze", dim, len(shape) + 1)
    return apply(_view, input, (*shape[:dim], 1, *shape[dim:]))


def expand_dims(input: Tensor, axis: Sizes) -> Tensor:
    """Insert dimensions of size 1 at these places of the result, as NumPy does."""
    check_tensor("expand_dims", input)
    ndim = input.ndim + (len(axis) if isinstance(axis, Sequence) else 1)
    added, sizes = wrap_dims("expand_dims", axis, ndim), iter(input._array.shape)
    return apply(_view, input, tuple(1 if dim in added else next(sizes) for dim in range(ndim)))
