"""`x[key]` and `x[key] = value`."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from autograd_core._state import is_tensor, state
from autograd_core.autograd._mutation import write
from autograd_core.backends import dtypes
from autograd_core.backends.generic.indexing import out_of_range
from autograd_core.backends.layout import Order, Shape, broadcasts_to, dense_strides, result_order
from autograd_core.ops import _layout
from autograd_core.ops._arguments import broadcast_shapes, check_same_device
from autograd_core.ops.conversion import in_order, is_differentiated
from autograd_core.ops.creation import positions
from autograd_core.ops.from_data import tensor
from autograd_core.ops.indexing import blank, checked_index, put_along, put_along_, take_along
from autograd_core.ops.views import basic_index

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_ALL = slice(None)


class _Selection(NamedTuple):
    """Indices into some adjacent dimensions of a view, taken as one dimension."""

    view: Tensor
    dims: range
    places: Tensor

    @property
    def shape(self) -> Shape:
        return self.shape_with(self.places.shape)

    def shape_with(self, middle: Shape) -> Shape:
        own = self.view._array.shape
        return (*own[: self.dims.start], *middle, *own[self.dims.stop :])

    def paired_with(self, value: Tensor) -> tuple[Tensor, Tensor]:
        """Return the places as a vector, and the value broadcast to a slice for each."""
        values = _fitted(value, self.shape).to(self.view).expand(self.shape)
        index = self.places.reshape(-1)
        return index, values.reshape(self.shape_with(index.shape))

    def is_last(self, index: Tensor) -> Tensor:
        """Tell which of the slices from `paired_with` no later one overwrites."""
        own, turns = self.view._array.shape, positions(len(index), index._backend)
        places = blank(index, (math.prod(own[self.dims.start : self.dims.stop]),))
        winners = take_along(put_along(places, index, turns, -1), index, -1)
        return (winners == turns).view(len(index), *[1] * (len(own) - self.dims.stop))

    def order(self) -> Order:
        """Return the memory order of the result, in which the other dimensions keep theirs."""
        steps, shape = _layout.strides(self.view), self.places.shape
        before, after = steps[: self.dims.start], steps[self.dims.stop :]
        of_view = (*before, *[0] * len(shape), *after)
        of_index = (*[0] * len(before), *dense_strides(shape), *[0] * len(after))
        return result_order(self.shape, [of_view, of_index])


def getitem(input: Tensor, key: Any, /) -> Tensor:
    """Return a view for integers, slices, None and `...`, and a copy for tensors and lists."""
    if type(key) is int and (shape := input._array.shape) and -shape[0] <= key < shape[0]:
        return basic_index(input, (key,))
    if is_tensor(key) and _picks_rows(input, key):
        rows = checked_index("index", key, input._array.shape[0], wraps=True)
        return take_along(input, rows, -input._array.ndim)
    view, indices = _apply_basic(input, key)
    if not indices:
        return view
    selection = _select(view, indices)
    dims = selection.dims
    merged = selection.view.flatten(dims.start, dims.stop - 1)
    if selection.places.ndim == 1:
        taken = take_along(merged, selection.places, dims.start - merged.ndim)
    else:
        taken = take_along(merged, selection.places.reshape(-1), dims.start - merged.ndim)
        taken = taken.view(selection.shape)
    return taken if view.is_contiguous() else in_order(taken, selection.order())


def _picks_rows(x: Tensor, key: Tensor) -> bool:
    """Tell the commonest index by a tensor, which needs none of the general case's work."""
    is_vector = key.dtype is dtypes.int64 and key._array.ndim == 1 and key._backend is x._backend
    return is_vector and x._array.ndim > 0 and _layout.has_order(x, None)


def setitem(input: Tensor, key: Any, value: Any, /) -> None:
    """Write a value, broadcast and converted as needed. Of repeated indices the last one wins."""
    if not is_tensor(value):
        value = input.new_tensor(value)
    assign(input, key, value, accumulate=False)


def assign(x: Tensor, key: Any, value: Tensor, accumulate: bool, is_exact: bool = False) -> None:
    """Write at `x[key]`. With `accumulate` add there instead, if the key has a tensor.

    As in PyTorch, a value that loses to a repeated index still gets a gradient, unless `is_exact`.
    """
    view, indices = _apply_basic(x, key)
    if not indices:
        view.copy_(_fitted(value, view._array.shape))
    elif (written := _through_mask(view, indices, value, accumulate)) is not None:
        write(view, written, is_result=True)
    else:
        selection = _select(view, indices)
        index, values = selection.paired_with(value)
        may_repeat = any(each.dtype is not dtypes.bool for each in indices.values())
        if is_exact and may_repeat and len(index) > 1 and is_differentiated(values):
            values = values.where(selection.is_last(index), values.detach())
        put_along_(selection.view, selection.dims, index, values, accumulate)


def assigned(x: Tensor, key: tuple[Tensor, ...], value: Tensor, accumulate: bool) -> Tensor:
    """Like `assign` into a copy, for a key of tensors that index the leading dimensions."""
    view, indices = _apply_basic(x, key)
    if (written := _through_mask(view, indices, value, accumulate)) is not None:
        return written.view(x.shape)
    selection = _select(view, indices)
    merged = view.flatten(0, selection.dims.stop - 1)
    return put_along(merged, *selection.paired_with(value), -merged.ndim, accumulate).view(x.shape)


def _through_mask(
    view: Tensor, indices: dict[int, Tensor], value: Tensor, accumulate: bool
) -> Tensor | None:
    """Return the view after a write by a lone mask, if every chosen slice gets the same value.

    Finding the true elements would make a GPU wait, and no transform or plan could follow it.
    """
    (dim, mask), *others = indices.items()
    rest = view._array.shape[dim + mask.ndim :]
    if mask.dtype is not dtypes.bool or others or not broadcasts_to(value._array.shape, rest):
        return None
    if value.ndim and state.mode is None:  # Touching only the chosen slices is cheaper.
        return None
    _check_mask(mask, view, dim)
    value = value.to(view)
    written = view + value if accumulate else value
    return written.where(mask.view(*mask.shape, *[1] * len(rest)), view)


def _fitted(value: Tensor, shape: Shape) -> Tensor:
    own = value._array.shape
    extra = max(len(own) - len(shape), 0)
    if math.prod(own[:extra]) != 1 or not broadcasts_to(own[extra:], shape):
        raise RuntimeError(
            f"setitem: a value of shape {own} cannot be broadcast to the indexed shape {shape}; "
            "reshape the value, or index a part of its shape."
        )
    return value.view(own[extra:]) if extra else value


def _normal_form(item: Any, x: Tensor) -> Any:
    """Return an int, slice, None, Ellipsis, or index tensor on the device of `x`."""
    if type(item) is int or type(item) is slice or item is None or item is ...:
        return item
    if isinstance(item, np.integer):
        return int(item)
    if isinstance(item, list | tuple | range | np.ndarray | bool | np.bool_):
        item = tensor(item, device="cpu")
        if not item.numel() and item.dtype.is_floating_point:
            item = item.long()
    if not is_tensor(item) or item.dtype.is_inexact:
        got = f"a {item.dtype.name} tensor" if is_tensor(item) else type(item).__name__
        raise IndexError(
            f"index: got {got}, but only integers, slices, None, ... and integer or bool tensors "
            "are valid indices; convert positions with .long() or int()."
        )
    if item.dtype is dtypes.uint8:
        raise IndexError("index: uint8 could mean a mask or positions; use .bool() or .long().")
    if item.ndim == 0 and item.dtype is not dtypes.bool and item._is_plain():
        return operator.index(item)
    if not item.is_cpu:
        check_same_device("index", x, item)
    return item.to(x.device)


def _dims_taken(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return item.ndim if is_tensor(item) and item.dtype is dtypes.bool else 1


def _apply_basic(x: Tensor, key: Any) -> tuple[Tensor, dict[int, Tensor]]:
    """Return the view that the basic items give, and the index tensors by its dimensions."""
    items = [_normal_form(item, x) for item in (key if isinstance(key, tuple) else [key])]
    shape = x._array.shape
    spare = len(shape) - sum(map(_dims_taken, items))
    if spare < 0:
        remedy = f"give at most {len(shape)}" if shape else "use item() for its value"
        raise IndexError(f"index: too many indices for a tensor of shape {shape}; {remedy}.")
    basic: list[int | slice | None] = []
    indices = {}
    dim = dropped = 0
    for item in items:
        if type(item) is int:
            if not -shape[dim] <= item < shape[dim]:
                raise out_of_range(f"index (dimension {dim})", item, shape[dim], -shape[dim])
            basic.append(item)
            dim, dropped = dim + 1, dropped + 1
        elif type(item) is slice:
            basic.append(_within_range(item, shape[dim]))
            dim += 1
        elif item is None:
            basic.append(None)
        elif item is ...:
            basic += [_ALL] * spare
            dim, spare = dim + spare, 0
        else:
            taken = _dims_taken(item)
            # A 0-d mask selects from a new dimension.
            indices[len(basic) - dropped] = item if taken else item[None]
            basic += [_ALL] * taken if taken else [None]
            dim += taken
    if indices and all(item is _ALL for item in basic):
        return x, indices
    return basic_index(x, basic), indices


def _within_range(item: slice, size: int) -> slice:
    chosen = range(size)[item]
    if not chosen:
        return slice(0, 0)
    stop = chosen[-1] + (1 if chosen.step > 0 else -1)
    return slice(chosen.start, stop if stop >= 0 else None, chosen.step)


def _check_mask(mask: Tensor, view: Tensor, dim: int) -> None:
    covered = view._array.shape[dim : dim + mask.ndim]
    if mask.shape != covered:
        raise IndexError(
            f"index: the mask has shape {mask._array.shape}, but the dimensions that it indexes "
            f"have shape {covered}; they must match."
        )


def _select(view: Tensor, indices: dict[int, Tensor]) -> _Selection:
    (first, mask), *others = indices.items()
    if mask.dtype is dtypes.bool and not others:  # Its flat positions are the places.
        _check_mask(mask, view, first)
        places = mask.reshape(-1).nonzero().view(-1)
        return _Selection(view, range(first, first + mask.ndim), places)
    by_dim: dict[int, Tensor] = {}
    for dim, index in indices.items():
        if index.dtype is dtypes.bool:
            _check_mask(index, view, dim)
            by_dim |= enumerate(index.nonzero(as_tuple=True), dim)
        else:
            by_dim[dim] = checked_index("index", index, view.size(dim), wraps=True)
    try:
        broadcast_shapes("index", [index.shape for index in by_dim.values()])
    except RuntimeError as error:
        raise IndexError(*error.args) from None

    first, *rest = by_dim
    flat = by_dim[first]
    for dim in rest:
        flat = flat * view.size(dim) + by_dim[dim]
    start = _place_of_result(by_dim)
    dims = range(start, start + len(by_dim))
    if list(dims) != list(by_dim):
        view = view.movedim(list(by_dim), dims)
    return _Selection(view, dims, flat)


def _place_of_result(by_dim: dict[int, Tensor]) -> int:
    """Return where the shape of the indices goes: in their place, or first if they are apart.

    A 0-d index, which only `vmap` leaves as a tensor, has no more say than an integer.
    """
    places = {dim - before for before, (dim, index) in enumerate(by_dim.items()) if index.ndim}
    return places.pop() if len(places) == 1 else 0
