"""Powers and the exponential of square matrices."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autograd_core.ops._arguments import check_inexact, integers
from autograd_core.ops._autocast import autocasts
from autograd_core.ops._primitive import apply
from autograd_core.ops._promotion import widened
from autograd_core.ops.joining import cat
from autograd_core.ops.linalg._matrices import MatrixOp, check_equal_sides, check_stack, on_diagonal
from autograd_core.ops.linalg.solvers import inverted
from autograd_core.ops.logic import where

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor


def _change_of_exponential(t: Tensor, x: Tensor) -> Tensor:
    """It is the top right block of the exponential of [[x, t], [0, x]]."""
    n = x.size(-1)
    if not n:
        return t
    # A large `t` would make the kernel halve and square more often, which costs `x` its precision.
    size = t.detach().abs().amax((-2, -1), keepdim=True)
    size = where(size > 1, size, 1)
    blocks = cat([cat([x, t / size], -1), cat([x.new_zeros(x.shape), x], -1)], -2)
    return apply(_matrix_exp, blocks)[..., :n, n:] * size


_matrix_exp: MatrixOp = MatrixOp(
    "matrix_exp",
    pullbacks=[lambda g, x: _change_of_exponential(g, x.mH)],
    pushforwards=[_change_of_exponential],
)


@autocasts
def matrix_exp(input: Tensor) -> Tensor:
    """Return the exponential of each square matrix: the sum of `input ** k / k!` by `matmul`."""
    op = "linalg.matrix_exp"
    check_stack(op, input)
    check_equal_sides(op, input)
    check_inexact(op, input)
    return apply(_matrix_exp, widened(input)).to(input.dtype)


def matrix_power(input: Tensor, n: int) -> Tensor:
    """Return the product of `n` copies of each square matrix, or of its inverse if `n` < 0."""
    op = "linalg.matrix_power"
    check_stack(op, input)
    check_equal_sides(op, input)
    (n,) = integers(op, [n])
    if n == 0:
        is_own = on_diagonal(input)
        return input.masked_fill(~is_own, 0).masked_fill(is_own, 1)
    if n == 1:
        return input.clone()
    out = base = input if n > 0 else inverted(op, input).inverse
    for digit in f"{abs(n):b}"[1:]:
        out = out @ out @ base if digit == "1" else out @ out
    return out
