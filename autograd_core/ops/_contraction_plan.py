"""Sums of products over labelled dimensions, planned once for each set of labels and shapes."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from autograd_core.backends.layout import Shape
from autograd_core.ops import reductions, reshaping, views
from autograd_core.ops._promotion import promote_types, widened
from autograd_core.ops.products import multiply_stacks

if TYPE_CHECKING:
    from autograd_core._tensor import Tensor

Label: TypeAlias = str | int
Term: TypeAlias = tuple[Label, ...]  # One label for each dimension of a tensor.
Sizes: TypeAlias = dict[Label, int]
Moves: TypeAlias = list[tuple[Callable[..., "Tensor"], Any]]  # Each is called as `f(x, argument)`.

_MOST_TERMS_SEARCHED = 4  # Every order of this many is tried. More are paired greedily.


class Pairing(NamedTuple):
    """Two operands leave the list, and their product joins its end."""

    places: tuple[int, int]
    left: Moves
    right: Moves
    multiply: Callable[[Tensor, Tensor], Tensor]


class Plan(NamedTuple):
    preparations: list[Moves]
    pairings: list[Pairing]
    finish: Moves
    contracts: bool  # Whether any product is summed.

    def run(self, operands: Sequence[Tensor]) -> Tensor:
        pending = list(map(_moved, operands, self.preparations))
        for (first, second), left, right, multiply in self.pairings:
            y, x = pending.pop(second), pending.pop(first)
            if x.dtype is not y.dtype:
                dtype = promote_types(x.dtype, y.dtype)
                x, y = x.to(dtype), y.to(dtype)
            pending.append(multiply(_moved(x, left), _moved(y, right)))
        return _moved(pending[0], self.finish)


def _moved(x: Tensor, moves: Moves) -> Tensor:
    for move, argument in moves:
        x = move(x, argument)
    return x


def _diagonal(x: Tensor, dims: tuple[int, int]) -> Tensor:
    return views.diagonal(x, 0, *dims)


def _elementwise(x: Tensor, y: Tensor) -> Tensor:
    return x * y


def _dot_rows(x: Tensor, y: Tensor) -> Tensor:
    """Faster than a stack of products of one row by one column."""
    return (widened(x) * widened(y)).sum(-1).to(x.dtype)


class _Operand:
    """A tensor's labels and shape, and the moves that have brought it there."""

    def __init__(self, term: Iterable[Label], shape: Shape) -> None:
        self.term, self.shape = tuple(term), shape
        self.moves: Moves = []

    def reshape(self, shape: Shape) -> None:
        if shape != self.shape:
            self.moves.append((reshaping.reshape, shape))
            self.shape = shape

    def arrange(self, groups: Sequence[Term], sizes: Sizes) -> Moves:
        """Give it one dimension for each group of labels, and return all its moves."""
        wanted = [label for group in groups for label in group if label in self.term]
        if tuple(wanted) != self.term:
            self.reshape(_shape_of(self.term, sizes))
            self.moves.append((views.permute, tuple(map(self.term.index, wanted))))
            self.shape = _shape_of(wanted, sizes)
        self.reshape(tuple(_count(set(group) & set(wanted), sizes) for group in groups))
        return self.moves


def _shape_of(labels: Iterable[Label], sizes: Sizes) -> Shape:
    return tuple(sizes[label] for label in labels)


def _count(labels: Iterable[Label], sizes: Sizes) -> int:
    return math.prod(_shape_of(labels, sizes))


def _each_alone(labels: Iterable[Label]) -> list[Term]:
    return [(label,) for label in labels]


@functools.lru_cache(maxsize=1024)
def plan_for(op: str, terms: tuple[Term, ...], output: Term, shapes: tuple[Shape, ...]) -> Plan:
    """Plan the product of operands with these labels, summed over those not in the output."""
    sizes = _sizes(op, terms, shapes)
    # Without dimensions of size 1, nothing broadcasts but by lacking a label.
    terms = tuple(
        tuple(label for label, size in zip(term, shape, strict=True) if size != 1)
        for term, shape in zip(terms, shapes, strict=True)
    )
    operands = list(map(_Operand, terms, shapes))
    for place, operand in enumerate(operands):
        _reduce(operand, set(output).union(*terms[:place], *terms[place + 1 :]), sizes)
    preparations = [operand.moves for operand in operands]
    operands = [_Operand(operand.term, operand.shape) for operand in operands]
    pairings = []
    for first, second in _best_order([set(each.term) for each in operands], output, sizes)[1]:
        y, x = operands.pop(second), operands.pop(first)
        kept = tuple(dict.fromkeys(itertools.chain(output, *[each.term for each in operands])))
        multiply, product = _pair(x, y, kept, sizes)
        pairings.append(Pairing((first, second), x.moves, y.moves, multiply))
        operands.append(product)
    finish = operands[0].arrange(_each_alone(output), sizes)
    if not (pairings or finish):
        finish = [(reshaping.view, operands[0].shape)]  # Never the operand itself.
    contracts = any(each.multiply is not _elementwise for each in pairings)
    return Plan(preparations, pairings, finish, contracts)


def _sizes(op: str, terms: Sequence[Term], shapes: Sequence[Shape]) -> Sizes:
    sizes: Sizes = {}
    for number, (term, shape) in enumerate(zip(terms, shapes, strict=True)):
        for dim, (label, size) in enumerate(zip(term, shape, strict=True)):
            if size != shape[term.index(label)]:
                raise RuntimeError(
                    f"{op}: subscript {label} is repeated for operand {number}, of shape {shape}, "
                    "but its sizes differ; a diagonal needs equal ones."
                )
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                raise RuntimeError(
                    f"{op}: dimension {dim} of operand {number}, of shape {shape}, does not "
                    f"broadcast with the size {sizes[label]} that it is paired with."
                )
    return sizes


def _reduce(x: _Operand, needed: set[Label], sizes: Sizes) -> None:
    """Take the diagonals of an operand, and sum over the labels that nothing else has."""
    if len(set(x.term) & needed) == len(x.term):
        return
    x.reshape(_shape_of(x.term, sizes))
    term = list(x.term)
    for label in dict.fromkeys(x.term):
        while term.count(label) > 1:
            first = term.index(label)
            second = term.index(label, first + 1)
            x.moves.append((_diagonal, (first, second)))
            del term[second], term[first]
            term.append(label)
    if dims := tuple(dim for dim, label in enumerate(term) if label not in needed):
        x.moves.append((reductions.sum, dims))
    x.term = tuple(label for label in term if label in needed)
    x.shape = _shape_of(x.term, sizes)


def _pair(
    x: _Operand, y: _Operand, kept: Term, sizes: Sizes
) -> tuple[Callable[[Tensor, Tensor], Tensor], _Operand]:
    """Arrange two operands, and return how to multiply them and what that gives."""
    summed = tuple(label for label in x.term if label not in kept)
    if not summed:
        term = [label for label in kept if label in x.term + y.term]
        x.arrange(_each_alone(term), sizes)
        y.arrange(_each_alone(term), sizes)
        return _elementwise, _Operand(term, _shape_of(term, sizes))
    stack = tuple(label for label in kept if label in x.term and label in y.term)
    rows = tuple(label for label in kept if label in x.term and label not in stack)
    columns = tuple(label for label in kept if label in y.term and label not in stack)
    if stack and not (rows or columns):
        x.arrange([*_each_alone(stack), summed], sizes)
        y.arrange([*_each_alone(stack), summed], sizes)
        return _dot_rows, _Operand(stack, _shape_of(stack, sizes))
    x.arrange([*_each_alone(stack), rows, summed], sizes)
    y.arrange([*_each_alone(stack), summed, columns], sizes)
    return multiply_stacks, _Operand(stack + rows + columns, (*x.shape[:-1], y.shape[-1]))


def _best_order(
    terms: list[set[Label]], output: Term, sizes: Sizes
) -> tuple[int, list[tuple[int, int]]]:
    """Return a low count of multiplications, and the pairs to take in turn for it."""

    def cost(pair: tuple[int, int]) -> int:
        return _count(terms[pair[0]] | terms[pair[1]], sizes)

    def starting_with(pair: tuple[int, int]) -> tuple[int, list[tuple[int, int]]]:
        others = [term for place, term in enumerate(terms) if place not in pair]
        product = (terms[pair[0]] | terms[pair[1]]) & set(output).union(*others)
        later_cost, later_pairs = _best_order([*others, product], output, sizes)
        return cost(pair) + later_cost, [pair, *later_pairs]

    pairs = list(itertools.combinations(range(len(terms)), 2))
    if len(terms) > _MOST_TERMS_SEARCHED:  # An outer product is cheap now, and dear later.
        pairs = [min(pairs, key=lambda pair: (not terms[pair[0]] & terms[pair[1]], cost(pair)))]
    return min(map(starting_with, pairs), default=(0, []))
