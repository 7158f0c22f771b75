"""Joining and splitting, each of which is the other's derivative."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from autograd_core._state import is_tensor, state, wrap
from autograd_core.autograd._tape import Edge, Node, Parents, attach_node, edge_of
from autograd_core.ops import _layout
from autograd_core.ops._arguments import (
    check_same_device,
    check_tensor,
    new_shape,
    wrap_dim,
)
from autograd_core.ops._primitive import Args, Linear, apply, with_batch
from autograd_core.ops._promotion import common_dtype
from autograd_core.ops.views import basic_index, index_without_node, viewed

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class _Cat(Linear):
    """Takes any number of inputs, then the dimension."""

    def inputs_of(self, args: Args) -> Args:
        return args[:-1]

    def evaluate(self, args: Args) -> Tensor:
        *parts, dim = args
        backend = parts[0]._backend
        array = backend.compute(self.name, dim, *[part._array for part in parts])
        return wrap(array, parts[0].dtype, backend)

    def record(self, args: Args, out: Tensor) -> None:
        *parts, dim = args
        parents = [edge_of(part) for part in parts]
        if any(parent is not None for parent in parents):
            out._node = CatBackward(parents, out, dim, [part._array.shape[dim] for part in parts])
            out._requires_grad = True

    def batch(self, args: Args, batched: Sequence[bool], size: int) -> Tensor:
        parts = map(with_batch, args[:-1], batched, itertools.repeat(size))
        return apply(self, *parts, args[-1])


class CatBackward(Node):
    __slots__ = ("dim", "sizes")

    def __init__(self, parents: Parents, out: Tensor, dim: int, sizes: list[int]) -> None:
        super().__init__(parents, out._array.shape, out.dtype)
        self.dim, self.sizes = dim, sizes

    def backward(self, grad: Tensor, parents: Parents, owned: bool) -> Sequence[Tensor]:
        return split_into(grad, self.sizes, self.dim)


_cat = _Cat("cat")


def checked_parts(op: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    if is_tensor(tensors):
        raise TypeError(f"{op}: expected a list or tuple of tensors, but got one tensor.")
    parts = list(tensors)
    if not parts:
        error = ValueError if op == "cat" else RuntimeError  # As in PyTorch.
        raise error(f"{op}: expected a non-empty list of tensors.")
    for part in parts:
        check_tensor(op, part)
        check_same_device(op, parts[0], part)
    return parts


def _joined(parts: list[Tensor], dim: int) -> Tensor:
    """Promote tensors whose shapes fit, and join them along a dimension counted from the end."""
    if len({part.dtype for part in parts}) > 1:
        dtype = common_dtype(parts)
        parts = [part.to(dtype) for part in parts]
    return apply(_cat, *parts, dim)


def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors along a dimension that they have. As in PyTorch, shape (0,) joins anything."""
    parts = checked_parts("cat", tensors)
    shapes = [part._array.shape for part in parts]
    if () in shapes:
        raise RuntimeError("cat: zero-dimensional tensors cannot be concatenated; use stack().")
    shape = shapes[0] if shapes[0] != (0,) else next((own for own in shapes if own != (0,)), None)
    if shape is None:
        shape, dim = (0,), 0
    dim = wrap_dim("cat", dim, len(shape))
    before, after = shape[:dim], shape[dim + 1 :]
    for number, own in enumerate(shapes):
        if own == (0,):
            parts[number] = parts[number].view(*before, 0, *after)
        elif len(own) != len(shape) or own[:dim] != before or own[dim + 1 :] != after:
            raise RuntimeError(
                f"cat: tensor {number} has shape {own} but an earlier one has {shape}; sizes must "
                f"match except in dimension {dim}."
            )
    out = _joined(parts, dim - len(shape))
    if len(shape) < 4:
        return out
    formats = {_layout.suggested_format(part) for part in parts}
    return out.contiguous(formats.pop()) if len(formats) == 1 else out


def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    parts = checked_parts("stack", tensors)
    shape = parts[0]._array.shape
    for number, part in enumerate(parts):
        if part._array.shape != shape:
            raise RuntimeError(
                f"stack: expects each tensor to be equal size, but tensor 0 has shape {shape} and "
                f"tensor {number} has {part._array.shape}; pad or crop them first."
            )
    dim = wrap_dim("stack", dim, len(shape) + 1)
    if dim == len(shape):
        return cat([viewed(part, (*shape, 1)) for part in parts], dim)
    return viewed(_joined(parts, dim - len(shape)), (*shape[:dim], len(parts), *shape[dim:]))


def _pieces(x: Tensor, dim: int, items: Sequence[int | slice]) -> tuple[Tensor, ...]:
    """Return views that cover a dimension in order. Their gradients are joined in one pass."""
    before = (slice(None),) * dim
    is_on_tape = state.mode is None and state.grad_enabled and len(items) > 1
    if not is_on_tape or (edge := edge_of(x)) is None:
        return tuple([basic_index(x, (*before, item)) for item in items])
    pieces = tuple([index_without_node(x, (*before, item)) for item in items])
    whole = (SplitBackward(edge, x, dim, pieces),)
    for position, piece in enumerate(pieces):
        attach_node(_Piece, whole, piece).position = position
    return pieces


class _Piece(Node):
    """One view from a split. It hands its gradient on, labelled with its position."""

    __slots__ = ("position",)
    position: int

    def name(self) -> str:
        return SplitBackward.__name__

    def backward(self, grad: Tensor, parents: Parents, owned: bool) -> Sequence[Any]:
        return ({self.position: grad},)


class SplitBackward(Node):
    __slots__ = ("dim", "shapes")

    def __init__(self, parent: Edge, x: Tensor, dim: int, pieces: Sequence[Tensor]) -> None:
        super().__init__((parent,), x._array.shape, x.dtype)
        self.dim, self.shapes = dim, [piece._array.shape for piece in pieces]

    def backward(self, grad: dict[int, Tensor], parents: Parents, owned: bool) -> Sequence[Tensor]:
        if len(grad) < len(self.shapes):
            zero = next(iter(grad.values())).new_zeros(())
            zeros = {shape: zero.expand(shape) for shape in set(self.shapes)}
            grad = {place: grad.get(place, zeros[shape]) for place, shape in enumerate(self.shapes)}
        parts = [grad[place] for place in range(len(self.shapes))]
        if len(self.shapes[0]) < len(self.shape):
            return (stack(parts, self.dim),)
        return (apply(_cat, *parts, self.dim - len(self.shape)),)


def split_into(x: Tensor, sizes: Sequence[int], dim: int) -> tuple[Tensor, ...]:
    """Like `split`, for lengths that are known to fit."""
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    slices = [slice(start, stop) if stop > start else slice(0, 0) for start, stop in bounds]
    return _pieces(x, dim % x._array.ndim, slices)


def split(
    tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """Return views of these lengths along a dimension, or of one length but for a shorter last."""
    check_tensor("split", tensor)
    total, wanted = tensor.size(dim), split_size_or_sections
    if not isinstance(wanted, int) and isinstance(wanted, Sequence):
        sizes = list(new_shape("split", wanted))
    elif (length := operator.index(wanted)) > 0:
        sizes = [min(length, total - start) for start in range(0, max(total, 1), length)]
    else:
        sizes = [length]
    if sum(sizes) != total:
        raise RuntimeError(
            f"split: sizes {sizes} do not add up to {total}, the size of dimension {dim}."
        )
    return split_into(tensor, sizes, dim)


def split_method(
    input: Tensor, split_size: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """Like `split`, whose second argument has another name as a method."""
    return split(input, split_size, dim)


def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """Split into at most `chunks` views of equal length, but for a shorter last."""
    check_tensor("chunk", input)
    if chunks < 1:
        raise RuntimeError(f"chunk: chunks={chunks} must be at least 1.")
    total = input.size(dim)
    return split(input, -(-total // chunks) if total else [0] * chunks, dim)


def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """Return the view at each index of a dimension."""
    check_tensor("unbind", input)
    return _pieces(input, wrap_dim("unbind", dim, input.ndim), range(input.size(dim)))
