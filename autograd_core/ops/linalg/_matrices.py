"""What the matrix functions share: their kinds of primitive, and their checks."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from autograd_core._state import wrap
from autograd_core.backends import dtypes
from autograd_core.backends.layout import Shape
from autograd_core.ops._arguments import (
    broadcast_shapes,
    check_same_device,
    check_same_dtype,
    check_tensor,
)
from autograd_core.ops._primitive import Args, Formula, Primitive, align_batched, apply, with_batch
from autograd_core.ops.creation import positions
from autograd_core.ops.indexing import refuse_if_any
from autograd_core.ops.joining import cat
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


class MatrixOp(Primitive):
    """A primitive on stacks of matrices, all with one batch shape.

    Its kernel is not given the first `unread` inputs, which are there to take the derivative when
    the kernel works from their factors. `retype` gives the result's dtype from the first input's.
    """

    def __init__(
        self,
        name: str,
        inputs: str = "x",
        params: str = "",
        *,
        unread: int = 0,
        retype: Callable[[dtypes.dtype], dtypes.dtype] = lambda dtype: dtype,
        **rules: Any,
    ) -> None:
        super().__init__(name, inputs, params, **rules)
        self.unread, self.retype = unread, retype

    def evaluate(self, args: Args) -> Tensor:
        first = args[0]
        arrays = [tensor._array for tensor in args[self.unread : self.arity]]
        result = first._backend.compute(self.name, *arrays, *args[self.arity :])
        return wrap(result, self.result_dtype or self.retype(first.dtype), first._backend)

    def batch(self, args: Args, batched: Sequence[bool], size: int) -> Tensor:
        inputs = [with_batch(x, flag, size) for x, flag in zip(args, batched, strict=False)]
        return apply(self, *inputs, *args[self.arity :])


class Derived(MatrixOp):
    """Gives a `value`, computed beforehand without a history, its derivative by the matrix `x`.

    A factorisation runs once, and then each factor gets a node of its own. So one that goes unused
    adds nothing to a gradient, where a shared node would multiply 0 by the infinities that its
    formula can have. Further inputs are constants, from which a formula makes the other factors.
    """

    def __init__(
        self,
        name: str,
        constants: str = "",
        params: str = "",
        *,
        pullback: Formula,
        pushforward: Formula,
    ) -> None:
        inputs = f"x value {constants}"
        super().__init__(name, inputs, params, pullbacks=[pullback], pushforwards=[pushforward])

    def evaluate(self, args: Args) -> Tensor:
        value = args[1]
        return wrap(value._backend.copy(value._array, value.dtype), value.dtype, value._backend)


class Solver(MatrixOp):
    """A primitive whose inputs are square matrices, perhaps their factors, and right-hand sides."""

    def __call__(self, *args: Any) -> Tensor:
        """Broadcast. Right-hand sides that share a matrix become the columns of one system."""
        *matrices, b = args[: self.arity]
        own = matrices[0].shape[:-2]
        if own == b.shape[:-2]:
            return apply(self, *args)
        batch = broadcast_shapes(self.name, [own, b.shape[:-2]])
        own = (1,) * (len(batch) - len(own)) + own
        shared = tuple(dim for dim, size in enumerate(own) if size != batch[dim])
        last = tuple(range(-len(shared), 0))
        moved = b.expand(*batch, *b.shape[-2:]).movedim(shared, last)
        columns = moved.reshape(*own, b.size(-2), math.prod(moved.shape[-1 - len(shared) :]))
        padded = [each.view(*own, *each.shape[-2:]) for each in matrices]
        x = apply(self, *padded, columns, *args[self.arity :])
        return x.view(moved.shape).movedim(last, shared).contiguous()

    def batch(self, args: Args, batched: Sequence[bool], size: int) -> Tensor:
        return self(*align_batched(args[: self.arity], batched), *args[self.arity :])


_check_matrices = MatrixOp("check_matrices", "info", "op problem")


def raise_for(op: str, info: Tensor, problem: str) -> None:
    """Raise LinAlgError for the first matrix whose `info` is not 0, under vmap and compile too.

    Unlike a bad index it is raised at once on a GPU, because callers catch it and try again.
    """
    apply(_check_matrices, info, op, problem)


def check_converged(op: str, packed: Tensor) -> None:
    """Raise if an iterative factorisation has marked a matrix with NaN."""
    if packed.size(-1):
        problem = (
            "holds NaN or infinity, or the iteration did not converge; check it with isfinite()"
        )
        raise_for(op, packed.detach()[..., 0].isnan(), problem)


def check_stack(op: str, x: Tensor) -> None:
    check_tensor(op, x)
    if x.ndim < 2:
        raise RuntimeError(f"{op}: needs at least 2 dimensions, but got shape {x._array.shape}.")


def check_matrices(op: str, x: Tensor) -> None:
    check_stack(op, x)
    if x.dtype.is_half or not x.dtype.is_inexact:
        raise RuntimeError(
            f"{op}: needs float32, float64 or a complex dtype, but got {x.dtype.name}; "
            "use .float()."
        )


def check_equal_sides(op: str, x: Tensor) -> None:
    if x.size(-1) != x.size(-2):
        raise RuntimeError(f"{op}: needs square matrices, but got shape {x._array.shape}.")


def check_square(op: str, x: Tensor) -> None:
    check_matrices(op, x)
    check_equal_sides(op, x)


def check_system(op: str, a: Tensor, b: Tensor, left: bool = True) -> None:
    """Check the right-hand sides of `a @ x = b`, or if not `left` of `x @ a = b`."""
    check_stack(op, b)
    check_same_device(op, a, b)
    check_same_dtype(op, a, b)
    dim, side = (-2, "rows") if left else (-1, "columns")
    if a.size(dim) != b.size(dim):
        raise RuntimeError(
            f"{op}: the matrix has shape {a._array.shape} and the right-hand side has shape "
            f"{b._array.shape}; they need as many {side}."
        )
    if a.shape[:-2] != b.shape[:-2]:
        broadcast_shapes(op, [a.shape[:-2], b.shape[:-2]])


def holds_vectors(op: str, a: Tensor, b: Tensor) -> bool:
    """Tell whether right-hand sides are one vector, or one vector for each matrix."""
    check_tensor(op, b)
    return b.ndim == 1 or b.shape == a.shape[:-1]


def refuse_phase_dependence(op: str, overlaps: Tensor) -> None:
    """Refuse a gradient that would turn complex vectors, given its inner product with each."""
    if overlaps.dtype.is_complex:
        overlaps = overlaps.detach()
        rounding = 1e-3 * overlaps.abs().sum(-1, keepdim=True)
        refuse_if_any(
            overlaps.imag.abs() > 1e-2 + rounding,
            f"{op}: the result depends on the phase of a complex vector, which is arbitrary, so it "
            "has no gradient; use the vectors in a form that cancels it, such as abs().",
        )


def unpacked(packed: Tensor, *shapes: Shape) -> list[Tensor]:
    """Return views of the factors that lie end to end in each row."""
    parts = packed.split([math.prod(shape) for shape in shapes], -1)
    batch = packed.shape[:-1]
    return [part.reshape(*batch, *shape) for part, shape in zip(parts, shapes, strict=True)]


def packed_row(*matrices: Tensor) -> Tensor:
    return cat([each.flatten(-2) for each in matrices], -1)


def diagonal_of(x: Tensor) -> Tensor:
    return x.diagonal(0, -2, -1)


def on_diagonal(x: Tensor) -> Tensor:
    """Return the mask of the diagonal of a square matrix as wide as `x`."""
    places = positions(x.size(-1), x._backend)
    return places[:, None] == places


def over_gaps(x: Tensor, values: Tensor) -> Tensor:
    """Divide each `x[i, j]` by `values[j] - values[i]`, and give the diagonal zeros."""
    is_own = on_diagonal(x)
    return where(is_own, 0, x / where(is_own, 1, values[..., None, :] - values[..., None]))
