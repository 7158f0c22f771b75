"""Matrix products."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING

from autograd_core._state import state
from autograd_core.backends import dtypes
from autograd_core.backends.layout import broadcasts_to
from autograd_core.ops._arguments import (
    Number,
    broadcast_shapes,
    check_same_device,
    check_same_dtype,
    check_tensor,
    check_tensors,
)
from autograd_core.ops._autocast import autocasts, run_autocast
from autograd_core.ops._primitive import Bilinear, align_batched, apply
from autograd_core.ops._promotion import as_number, common_dtype, fit_number, kind_of, widened
from autograd_core.ops.creation import linked_zero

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
    left, right = x._array.shape, y._array.shape
    if len(right) == 1:
        return matmul(x, y.unsqueeze(1)).squeeze(-1)
    if len(left) == 1:
        return matmul(x.unsqueeze(0), y).squeeze(-2)
    if len(left) > 2 and len(right) == 2:  # As one product, whose gradient for y needs no sum.
        return apply(_matmul, x.flatten(0, -2), y).view(*left[:-1], right[1])
    if left[:-2] != right[:-2]:
        broadcast_shapes("matmul", [left[:-2], right[:-2]])
    return apply(_matmul, x, y)


def multiply_stacks(x: Tensor, y: Tensor) -> Tensor:
    """Like `matmul`, for matrices or stacks of them that have been checked."""
    return apply(_matmul, x, y)


def check_multipliable(op: str, x: Tensor, y: Tensor) -> None:
    check_same_device(op, x, y)
    check_same_dtype(op, x, y)
    if x.dtype is dtypes.bool:
        raise RuntimeError(f"{op}: is not defined for bool; convert with .float() or .long().")


def _check_factors(op: str, x: Tensor, y: Tensor) -> None:
    check_tensor(op, x)
    check_tensor(op, y)
    check_multipliable(op, x, y)
    left, right = x._array.shape, y._array.shape
    if not left or not right or left[-1] != right[-min(len(right), 2)]:
        raise RuntimeError(
            f"{op}: shapes {left} and {right} cannot be multiplied; the first needs as many "
            "columns as the second has rows. Transpose or reshape one, or use * for an elementwise "
            "product."
        )


def _check_ranks(op: str, x: Tensor, y: Tensor, ranks: tuple[int, int]) -> None:
    _check_factors(op, x, y)
    if (x.ndim, y.ndim) != ranks or x.shape[:-2] != y.shape[:-2]:
        raise RuntimeError(
            f"{op}: takes tensors of {ranks[0]} and {ranks[1]} dimensions and does not broadcast, "
            f"but got shapes {x._array.shape} and {y._array.shape}; use matmul()."
        )


def _product_of_rank(op: str, x: Tensor, y: Tensor, ranks: tuple[int, int]) -> Tensor:
    _check_ranks(op, x, y, ranks)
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


@autocasts
def vdot(input: Tensor, other: Tensor) -> Tensor:
    """Like `dot`, with the first vector conjugated."""
    _check_ranks("vdot", input, other, (1, 1))
    return matmul(input.conj(), other)


def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """Return the matrix of the products of two vectors' elements."""
    _check_vectors("outer", input, vec2)
    return input[:, None] * vec2


def _check_vectors(op: str, x: Tensor, y: Tensor) -> None:
    check_tensors(op, x, y)
    if (x.ndim, y.ndim) != (1, 1):
        raise RuntimeError(
            f"{op}: takes vectors, but got shapes {x._array.shape} and {y._array.shape}."
        )


def kron(input: Tensor, other: Tensor) -> Tensor:
    """Return the Kronecker product: a block of `other` scaled by each element of `input`."""
    check_tensors("kron", input, other)
    rank = max(input.ndim, other.ndim)
    blocks, block = ((1,) * (rank - x.ndim) + x._array.shape for x in (input, other))
    spread = input.view([each for size in blocks for each in (size, 1)])
    repeated = other.view([each for size in block for each in (1, size)])
    return (spread * repeated).reshape(list(map(operator.mul, blocks, block)))


@autocasts
def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Return `beta * input + alpha * mm(mat1, mat2)`. With `beta=0` the input is not read."""
    _check_ranks("addmm", mat1, mat2, (2, 2))
    return _add_product("addmm", input, mat1, mat2, beta, alpha)


@autocasts
def addmv(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Like `addmm`, for the product of a matrix and a vector."""
    _check_ranks("addmv", mat, vec, (2, 1))
    return _add_product("addmv", input, mat, vec, beta, alpha)


@autocasts
def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Like `addmm`, for two stacks of matrices."""
    _check_ranks("baddbmm", batch1, batch2, (3, 3))
    return _add_product("baddbmm", input, batch1, batch2, beta, alpha)


@autocasts
def addbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Like `addmm`, for the sum of the products of two stacks of matrices."""
    _check_ranks("addbmm", batch1, batch2, (3, 3))
    side_by_side = batch1.transpose(0, 1).flatten(1)
    return _add_product("addbmm", input, side_by_side, batch2.flatten(0, 1), beta, alpha)


@autocasts
def addr(
    input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Like `addmm`, for the outer product of two vectors. Dtypes are promoted."""
    check_tensor("addr", input)
    _check_vectors("addr", vec1, vec2)
    dtype = common_dtype([input, vec1, vec2])
    for factor in (beta, alpha):
        kind = kind_of(as_number("addr", factor))
        is_stray_bool = kind is dtypes.Kind.BOOL and dtype is not dtypes.bool
        if is_stray_bool or kind > max(dtype.kind, dtypes.Kind.INTEGER):
            raise RuntimeError(
                f"addr: beta or alpha is {factor}, which does not suit {dtype.name}."
            )
    addend, x, y = (widened(each.to(dtype)) for each in (input, vec1, vec2))
    return _scaled_sum("addr", addend, outer(x, y), beta, alpha).to(dtype)


def _add_product(
    op: str, addend: Tensor, x: Tensor, y: Tensor, beta: Number, alpha: Number
) -> Tensor:
    check_tensor(op, addend)
    check_multipliable(op, addend, x)
    if (beta, alpha) == (1, 1):
        return _scaled_sum(op, addend, matmul(x, y), beta, alpha)
    # A product may overflow a half type until it has been scaled.
    product = matmul(widened(x), widened(y))
    return _scaled_sum(op, widened(addend), product, beta, alpha).to(x.dtype)


def _scaled_sum(op: str, addend: Tensor, product: Tensor, beta: Number, alpha: Number) -> Tensor:
    if not broadcasts_to(addend._array.shape, product._array.shape):
        raise RuntimeError(
            f"{op}: an input of shape {addend._array.shape} cannot be broadcast to the product's "
            f"shape {product._array.shape}."
        )
    if alpha != 1:
        product = product * fit_number(op, alpha, product.dtype)
    if beta == 0:
        addend = linked_zero(addend)
    elif beta != 1:
        addend = addend * fit_number(op, beta, product.dtype)
    return product + addend
