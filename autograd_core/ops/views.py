"""Views: tensors that share memory with their source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from autograd_core._state import state, wrap
from autograd_core.autograd._tape import Patch, ViewOf, edge_of
from autograd_core.backends import dtypes, layout
from autograd_core.backends.layout import Shape
from autograd_core.ops import _layout
from autograd_core.ops._arguments import (
    Sizes,
    check_tensor,
    integers,
    wrap_dim,
    wrap_dims,
)
from autograd_core.ops._arguments import broadcast_shapes as _broadcast_shapes
from autograd_core.ops._primitive import (
    Args,
    BatchRule,
    Formula,
    Linear,
    apply,
    pad_after_batch,
    unchanged,
)

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class View(Linear):
    """An op whose result aliases its input. With no `transpose` it selects distinct elements."""

    def __init__(
        self,
        name: str,
        params: str = "",
        *,
        transpose: Formula | None = None,
        batch: BatchRule | None = None,
        retype: Callable[[dtypes.dtype], dtypes.dtype] | None = None,
    ) -> None:
        transpose = transpose or (lambda g: Patch(self, (), g))
        super().__init__(name, "x", params, pullbacks=[transpose], batch=batch)
        self.retype = retype

    def evaluate(self, args: Args) -> Tensor:
        x = args[0]
        backend = x._backend
        array = backend.call(self.name, x._array, *args[1:])
        out = wrap(array, self.retype(x.dtype) if self.retype else x.dtype, backend)
        self.link(out, args)
        return out

    def link(self, out: Tensor, args: Args) -> None:
        """Tell a new view its base."""
        x = args[0]
        unrecorded = not state.grad_enabled and edge_of(x) is not None
        out._version = x._version
        out._view = ViewOf(x, (self, args[1:]), "made under no_grad" if unrecorded else None)

    def record(self, args: Args, out: Tensor) -> None:
        if (edge := edge_of(args[0])) is not None:
            self.attach((edge,), args, out)

    def replay(self, x: Tensor, params: Args) -> Tensor:
        return viewed(x, *params) if self is _view else apply(self, x, *params)

    def replay_on_parts(self, parts: Sequence[Tensor], params: Args) -> Sequence[Tensor]:
        """Replay on a tensor that is given as its real part, and its imaginary part if any."""
        return [self.replay(part, params) for part in parts]


def _batch_expand(_: Any, size: int, x: Tensor, shape: Shape) -> Tensor:
    return apply(_expand, pad_after_batch(x, len(shape)), (size, *shape))


def _on_diagonal(g: Tensor, x_shape: Shape) -> Tensor:
    """Write through a slice, because a backend without strides cannot alias a diagonal."""
    *stack, rows, columns = x_shape
    flat = g.new_zeros(*stack, rows * columns)
    flat[..., : g.size(-1) * (columns + 1) : columns + 1] = g
    return flat.view(x_shape)


def _reversed_copy(g: Tensor, key: tuple[Any, ...]) -> Tensor:
    return apply(_reverse, g, key).clone()


_view: View = View(
    "view",
    "shape",
    transpose=lambda g, x_shape: viewed(g, x_shape),
    batch=lambda _, size, x, shape: apply(_view, x, (size, *shape)),
)
_permute: View = View(
    "permute",
    "dims",
    transpose=lambda g, dims: apply(_permute, g, layout.inverse(dims)),
    batch=lambda _, size, x, dims: apply(_permute, x, (0, *[dim + 1 for dim in dims])),
)
_expand = View("expand", "shape", transpose=unchanged, batch=_batch_expand)
_index: View = View(
    "index",
    "key",  # Integers and slices within range, and None, then an Ellipsis.
    transpose=lambda g, key: Patch(_index, (key,), g),
    batch=lambda _, size, x, key: apply(_index, x, (slice(None), *key)),
)
_reverse: View = View(
    "index",
    "key",  # Whole slices of step 1 or -1, so it is its own transpose.
    transpose=_reversed_copy,
    batch=lambda _, size, x, key: apply(_reverse, x, (slice(None), *key)),
)
_diagonal = View("diagonal", transpose=_on_diagonal)
_unfold = View(
    "unfold",
    "dim size step",
    transpose=lambda g, x_shape, dim, step: apply(_fold, g, dim, x_shape[dim], step),
)
_fold: Linear = Linear(
    "fold",
    "x",
    "dim length step",
    pullbacks=[lambda g, x_shape, dim, step: apply(_unfold, g, dim, x_shape[-1], step)],
    widens=True,
)


def viewed(x: Tensor, shape: Shape) -> Tensor:
    """Like `reshape`, for a shape that is known to fit."""
    if not _layout.can_view(x, shape):
        x = x.clone(memory_format=_layout.contiguous_format)
    return apply(_view, x, shape)


def expanded(x: Tensor, shape: Shape) -> Tensor:
    """Like `expand`, for a shape that is known to fit."""
    return apply(_expand, x, shape)


def permute(input: Tensor, *order: Sizes, dims: Sequence[int] | None = None) -> Tensor:
    """Return a view with the dimensions in this order."""
    check_tensor("permute", input)
    given = integers("permute", order if dims is None else (*order, dims))
    if len(given) != input.ndim:
        raise RuntimeError(
            f"permute: got {given} for a tensor of shape {input._array.shape}; "
            "name each dimension once."
        )
    return apply(_permute, input, wrap_dims("permute", given, input.ndim))


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Return a view with two dimensions swapped."""
    check_tensor("transpose", input)
    ndim = input._array.ndim
    first, second = wrap_dim("transpose", dim0, ndim), wrap_dim("transpose", dim1, ndim)
    dims = list(range(ndim))
    if ndim:
        dims[first], dims[second] = second, first
    return apply(_permute, input, tuple(dims))


def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """Like `transpose`, with other names for the dimensions."""
    return transpose(input, axis0, axis1)


def t(input: Tensor) -> Tensor:
    """Transpose a matrix."""
    check_tensor("t", input)
    if input.ndim > 2:
        raise RuntimeError(f"t: shape {input._array.shape} is no matrix; use transpose() or .mT.")
    return transpose(input, 0, -1)


def adjoint(input: Tensor) -> Tensor:
    """Return the conjugate transpose of each matrix."""
    check_tensor("adjoint", input)
    if input.ndim == 1:
        raise RuntimeError(f"adjoint: shape {input._array.shape} has no matrix; use conj().")
    return (transpose(input, -2, -1) if input.ndim else input).conj()


def movedim(input: Tensor, source: Sizes, destination: Sizes) -> Tensor:
    """Return a view with some dimensions moved, and the others in their order."""
    check_tensor("movedim", input)
    sources, places = (wrap_dims("movedim", dims, input.ndim) for dims in (source, destination))
    if len(sources) != len(places):
        raise RuntimeError(
            f"movedim: source {source} and destination {destination} differ in length."
        )
    dims = [dim for dim in range(input.ndim) if dim not in sources]
    for place, dim in sorted(zip(places, sources, strict=True)):
        dims.insert(place, dim)
    return apply(_permute, input, tuple(dims))


def expand(input: Tensor, *sizes: Sizes, size: Sequence[int] | None = None) -> Tensor:
    """Broadcast to a shape without copying. A size of -1 keeps that dimension as it is."""
    check_tensor("expand", input)
    own, given = input._array.shape, integers("expand", sizes if size is None else (*sizes, size))
    added = len(given) - len(own)
    shape = tuple(
        [own[dim] if each == -1 and dim >= 0 else each for dim, each in enumerate(given, -added)]
        if added >= 0
        else given
    )
    if not layout.broadcasts_to(own, shape) or min(shape, default=0) < 0:
        raise RuntimeError(
            f"expand: shape {own} cannot become {given}; only dimensions of size 1 can grow, and "
            "new ones go in front."
        )
    return apply(_expand, input, shape)


def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """Broadcast to the shape of `other`."""
    return expand(input, other.shape)


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Expand tensors to their common shape."""
    shape = _broadcast_shapes("broadcast_tensors", [each._array.shape for each in tensors])
    return tuple(expand(each, shape) for each in tensors)


def basic_index(x: Tensor, key: Sequence[int | slice | None]) -> Tensor:
    """Index the leading dimensions by integers and slices that are within range, and None."""
    return apply(_index, x, (*key, ...))


def index_without_node(x: Tensor, key: Sequence[int | slice | None]) -> Tensor:
    """Like `basic_index` outside any mode, for a caller that gives the view its node."""
    return _index.evaluate((x, (*key, ...)))


def reversed_along(x: Tensor, dims: Shape) -> Tensor:
    key = [slice(None, None, -1 if dim in dims else 1) for dim in range(x._array.ndim)]
    return apply(_reverse, x, (*key, ...))


def select(input: Tensor, dim: int, index: int) -> Tensor:
    """Return the view at one index of a dimension, without that dimension."""
    check_tensor("select", input)
    return input[(*[slice(None)] * wrap_dim("select", dim, input.ndim), index)]


def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """Return the view of `length` elements from `start` along a dimension."""
    check_tensor("narrow", input)
    if not input.ndim:
        raise RuntimeError("narrow: a 0-d tensor has no dimension to narrow; unsqueeze() it.")
    dim = wrap_dim("narrow", dim, input.ndim)
    size, (start, length) = input._array.shape[dim], integers("narrow", (start, length))
    if not -size <= start <= size:
        raise IndexError(f"narrow: start={start} is outside dimension {dim} of size {size}.")
    first = start + size if start < 0 else start
    if length < 0 or first + length > size:
        raise RuntimeError(
            f"narrow: {length} elements from {start} do not fit dimension {dim} of size {size}."
        )
    part = slice(first, first + length) if length else slice(0, 0)
    return basic_index(input, (*[slice(None)] * dim, part))


def narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """Like `narrow`, as a contiguous copy."""
    return narrow(input, dim, start, length).clone(memory_format=_layout.contiguous_format)


def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """Return a view with the diagonal of two dimensions as its last one."""
    check_tensor("diagonal", input)
    matrices = movedim(input, (dim1, dim2), (-2, -1))
    return apply(_diagonal, matrices[..., max(-offset, 0) :, max(offset, 0) :])


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """Return a view of the sliding windows along a dimension, with their elements last."""
    dim = wrap_dim("unfold", dimension, input.ndim)
    if input.ndim == 0:
        return unfold(input[None], 0, size, step)[0]
    if not 0 <= size <= input.size(dim) or step < 1:
        raise RuntimeError(
            f"unfold: windows of size {size} and step {step} do not fit dimension {dimension} "
            f"of shape {input._array.shape}."
        )
    return apply(_unfold, input, dim - input.ndim, size, step)


def overlap_add(windows: Tensor, length: int, step: int) -> Tensor:
    """Add windows into a last dimension of this length, where `unfold` would take them from."""
    return apply(_fold, windows, -1, length, step)
