"""Matrix products."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core._state import state
from autograd_core.backends import dtypes
from autograd_core.ops._arguments import (
    broadcast_shapes,
    check_same_device,
    check_same_dtype,
    check_tensor,
    check_tensors,
)
from autograd_core.ops._autocast import autocasts, run_autocast
from autograd_core.ops._primitive import Bilinear, align_batched, apply

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_matmul: Bilinear = Bilinear(
    "matmul",
    "x y",  # Matrices, or stacks of them that broadcast.
    pullbacks=[
        lambda g, y: apply(_matmul, g, y.mH),
        lambda g, x: apply(_matmul, x.mH, g),
    ],
    batch=lambda batched, size, *operands: apply(_matmul, *align_batched(operands, batched)),
    widens=True,
)


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """Multiply matrices, or stacks of them that broadcast. A vector acts as a row or a column."""
    if state.autocast is not None:
        return run_autocast(matmul, input, other)
    _check_factors("matmul", input, other)
    x, y = input, other
    if y.ndim == 1:
        return matmul(x, y.unsqueeze(1)).squeeze(-1)
    if x.ndim == 1:
        return matmul(x.unsqueeze(0), y).squeeze(-2)
    if x.ndim > 2 and y.ndim == 2:  # As one product, whose gradient for y needs no sum.
        return apply(_matmul, x.flatten(0, -2), y).view(*x.shape[:-1], y.size(1))
    if x.shape[:-2] != y.shape[:-2]:
        broadcast_shapes("matmul", [x.shape[:-2], y.shape[:-2]])
    return apply(_matmul, x, y)


def _check_factors(op: str, x: Tensor, y: Tensor) -> None:
    check_tensor(op, x)
    check_tensor(op, y)
    check_same_device(op, x, y)
    check_same_dtype(op, x, y)
    left, right = x._array.shape, y._array.shape
    if not left or not right or left[-1] != right[-min(len(right), 2)]:
        raise RuntimeError(
            f"{op}: shapes {left} and {right} cannot be multiplied; the first needs as many "
            "columns as the second has rows."
        )
    if x.dtype is dtypes.bool:
        raise RuntimeError(f"{op}: is not defined for bool; convert with .float() or .long().")


def _product_of_rank(op: str, x: Tensor, y: Tensor, ranks: tuple[int, int]) -> Tensor:
    _check_factors(op, x, y)
    if (x.ndim, y.ndim) != ranks or x.shape[:-2] != y.shape[:-2]:
        raise RuntimeError(
            f"{op}: takes tensors of {ranks[0]} and {ranks[1]} dimensions and does not broadcast, "
            f"but got shapes {x._array.shape} and {y._array.shape}; use matmul()."
        )
    return matmul(x, y)


@autocasts
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """Multiply two matrices."""
    return _product_of_rank("mm", input, mat2, (2, 2))


@autocasts
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """Multiply two stacks of matrices of equal length."""
    return _product_of_rank("bmm", input, mat2, (3, 3))


@autocasts
def mv(input: Tensor, vec: Tensor) -> Tensor:
    """Multiply a matrix by a vector."""
    return _product_of_rank("mv", input, vec, (2, 1))


@autocasts
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    """Return the sum of the products of two vectors' elements."""
    return _product_of_rank("dot", input, tensor, (1, 1))


def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """Return the matrix of the products of two vectors' elements."""
    check_tensors("outer", input, vec2)
    if (input.ndim, vec2.ndim) != (1, 1):
        raise RuntimeError(
            f"outer: takes vectors, but got shapes {input._array.shape} and {vec2._array.shape}."
        )
    return input[:, None] * vec2
