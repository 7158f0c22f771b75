"""Products that sum over any dimensions."""

from __future__ import annotations

import collections
import functools
import operator
import re
import string
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from autograd_core._state import is_tensor, state
from autograd_core.backends.layout import Shape
from autograd_core.ops._arguments import check_same_device, check_tensors, wrap_dims
from autograd_core.ops._autocast import autocasts, cast_for, without_autocast
from autograd_core.ops._contraction_plan import Label, Plan, Term, plan_for
from autograd_core.ops.products import check_multipliable

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


def einsum(*args: Any) -> Tensor:
    """Multiply tensors and sum over the subscripts that the equation's output leaves out.

    It is called as `einsum(equation, *operands)`, with a list of operands, or as
    `einsum(x, subscripts, y, subscripts, ..., output)` with lists of integers below 52.

    >>> from autograd_core import eye
    >>> einsum("ij,jk->ik", eye(2), 3 * eye(2)).tolist()
    [[3.0, 0.0], [0.0, 3.0]]
    """
    equation, operands = equation_and_operands(args)
    check_tensors("einsum", *operands)
    plan = _plan_of(equation, tuple([each._array.shape for each in operands]))
    if state.autocast is not None:
        operands = cast_for("matmul" if plan.contracts else "einsum", operands)
    check = check_multipliable if plan.contracts else check_same_device
    for other in operands[1:]:
        if plan.contracts or (other.ndim and operands[0].ndim):
            check("einsum", operands[0], other)
    return without_autocast(plan.run, operands)


def equation_and_operands(args: Sequence[Any]) -> tuple[str, Sequence[Tensor]]:
    if len(args) < 2:
        raise ValueError(
            "einsum: needs an equation and at least one operand, or an operand and its subscripts."
        )
    if isinstance(args[0], str):
        is_listed = len(args) == 2 and isinstance(args[1], list | tuple)
        return args[0], args[1] if is_listed else args[1:]
    equation = ",".join(map(_spelled, args[1::2]))
    if len(args) % 2:
        return f"{equation}->{_spelled(args[-1])}", args[:-1:2]
    return equation, args[::2]


def _spelled(subscripts: Sequence[Any]) -> str:
    if not all(each is ... or 0 <= operator.index(each) < len(_LETTERS) for each in subscripts):
        raise ValueError(f"einsum: the subscripts {subscripts} must be from 0 to 51, or Ellipsis.")
    return "".join("..." if each is ... else _LETTERS[each] for each in subscripts)


@functools.lru_cache(maxsize=1024)
def _plan_of(equation: str, shapes: tuple[Shape, ...]) -> Plan:
    inputs, arrow, result = equation.replace(" ", "").partition("->")
    written = inputs.split(",")
    if len(written) != len(shapes):
        raise RuntimeError(
            f"einsum: {equation!r} names {len(written)} operands, but {len(shapes)} were given."
        )
    terms = tuple(map(_input_term, written, shapes))
    counts = collections.Counter(label for term in terms for label in term)
    if not arrow:
        letters = [label for label in _LETTERS if counts[label] == 1]
        result = "".join(["...", *letters])
    output = _labels(result, sum(isinstance(label, int) for label in counts))
    for label in output:
        if label not in counts or output.count(label) > 1:
            raise RuntimeError(
                f"einsum: the output subscript {label} of {equation!r} must appear once in the "
                "output, and in some operand."
            )
    return plan_for("einsum", terms, output, shapes)


def _labels(written: str, unnamed: int) -> Term:
    """Label the dimensions under an ellipsis by their distance from its end, as they broadcast."""
    parts = _TERM.fullmatch(written)
    if parts is None:
        raise RuntimeError(
            f"einsum: {written!r} is not a valid term; use letters and at most one '...'."
        )
    before, ellipsis, after = parts.groups()
    return (*before, *range(-unnamed if ellipsis else 0, 0), *after)


def _input_term(written: str, shape: Shape) -> Term:
    term = _labels(written, len(shape) - len(written.replace("...", "")))
    if len(term) != len(shape):
        raise RuntimeError(
            f"einsum: the subscripts {written!r} do not suit an operand of shape {shape}; give "
            "each dimension a letter, or cover some by '...'."
        )
    return term


@autocasts
def tensordot(a: Tensor, b: Tensor, dims: int | Sequence[Sequence[int]] | Tensor = 2) -> Tensor:
    """Sum products over the last `dims` of `a` and the first of `b`, or over two lists of them."""
    check_tensors("tensordot", a, b)
    given: Any = dims
    if is_tensor(dims):
        given = dims.item() if dims.numel() == 1 else dims.tolist()
    if not isinstance(given, Sequence):
        if not 0 <= given <= min(a.ndim, b.ndim):
            raise RuntimeError(
                f"tensordot: dims={given} must be from 0 to the number of dimensions, for shapes "
                f"{a._array.shape} and {b._array.shape}."
            )
        given = range(-given, 0), range(given)
    left, right = given
    return _contract(
        "tensordot",
        a,
        b,
        wrap_dims("tensordot", left, a.ndim),
        wrap_dims("tensordot", right, b.ndim),
    )


def _contract(op: str, x: Tensor, y: Tensor, x_dims: Shape, y_dims: Shape) -> Tensor:
    check_multipliable(op, x, y)
    if len(x_dims) != len(y_dims):
        raise RuntimeError(f"{op}: the dimensions {x_dims} and {y_dims} must be equal in number.")
    partners = dict(zip(y_dims, x_dims, strict=True))
    left: Term = tuple(range(x.ndim))
    right: Term = tuple([partners.get(dim, x.ndim + dim) for dim in range(y.ndim)])
    output: list[Label] = [label for label in left + right if label not in x_dims]
    plan = plan_for(op, (left, right), tuple(output), (x._array.shape, y._array.shape))
    return plan.run([x, y]).to(x.dtype).contiguous()


@autocasts
def inner(input: Tensor, other: Tensor) -> Tensor:
    """Sum products over the last dimension of both tensors. A 0-d one only scales the other."""
    check_tensors("inner", input, other)
    if not (input.ndim and other.ndim):
        return input * other
    if input.size(-1) != other.size(-1):
        raise RuntimeError(
            f"inner: shapes {input._array.shape} and {other._array.shape} must end in one size."
        )
    return _contract("inner", input, other, (input.ndim - 1,), (other.ndim - 1,))
