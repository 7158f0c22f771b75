"""Attention by cuBLAS, a block of queries at a time. Backward computes the weights again."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from autograd_core.backends.cuda import arrays, calls, gemm
from autograd_core.backends.cuda.kernels.attention_problem import Problem
from autograd_core.backends.cuda.kernels.rows import team_for
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.placeholders import Placeholder

SCORES_PER_BLOCK = 1 << 24
"""Bounds the workspace, unless the fewest queries that a block takes have more scores."""

_kernels = Kernels("attention_blocks")
_FEWEST_QUERIES = 16
# Causal queries are cut up to skip the future: into this many blocks, but none shorter than this.
_CAUSAL_BLOCKS, _CAUSAL_QUERIES = 8, 256
_PACK = 4  # As in the kernels.
_PITCH = 8  # Tensor cores are fastest on rows that start at multiples of 16 bytes.


class _Block(NamedTuple):
    heads: slice
    queries: slice
    keys: slice


def forward(problem: Problem, order: Order) -> Placeholder:
    query, key, value = map(_as_stack, problem[:3])
    out = problem.new_result(order)
    stack = _stack_for(out, query.dtype)
    for block in _blocks(problem):
        heads, queries, keys = block
        products, weights = _products(query[heads, queries], key[heads, keys])
        _over_rows(_kernels.attention_weights, problem, block, products, weights)
        gemm.multiply(weights, value[heads, keys], stack[heads, queries])
    _deliver(stack, out)
    return out


def backward(problem: Problem, grad: Placeholder, wanted: Sequence[bool]) -> list[Any]:
    query, key, value, grad = map(_as_stack, (*problem[:3], grad))
    grads = problem.new_grads()
    # The gradients of keys and values are summed over the blocks of a head, and rounded once.
    is_one_block = _queries_per_block(problem) >= problem.queries
    summed = query.dtype if is_one_block else arrays.sum_dtype(query.dtype)
    stacks = list(map(_stack_for, grads, (query.dtype, summed, summed)))
    for_query, for_key, for_value = stacks
    for stack, is_wanted in zip(stacks[1:], wanted[1:], strict=True):
        if is_wanted:
            arrays.fill(stack[:, problem.keys_seen_before(problem.queries) :], 0)
    for block in _blocks(problem):
        heads, queries, keys = block
        products, weights = _products(query[heads, queries], key[heads, keys])
        weights_grad, slopes = _products(grad[heads, queries], value[heads, keys])
        _over_rows(
            _kernels.attention_slopes, problem, block, products, weights, weights_grad, slopes
        )
        scale, beta = problem.scale, float(queries.stop < problem.queries)
        if wanted[0]:
            gemm.multiply(slopes, key[heads, keys], for_query[heads, queries], scale)
        if wanted[1]:
            turned = slopes.swapaxes(1, 2)
            gemm.multiply(turned, query[heads, queries], for_key[heads, keys], scale, beta)
        if wanted[2]:
            turned = weights.swapaxes(1, 2)
            gemm.multiply(turned, grad[heads, queries], for_value[heads, keys], 1.0, beta)
    return [
        _deliver(stack, each) if is_wanted else None
        for stack, each, is_wanted in zip(stacks, grads, wanted, strict=True)
    ]


def _queries_per_block(problem: Problem) -> int:
    keys = problem.keys_seen_before(problem.queries)
    if problem.heads * problem.queries * keys <= SCORES_PER_BLOCK:
        return problem.queries
    most = SCORES_PER_BLOCK // keys
    if problem.is_causal:
        most = min(most, max(problem.queries // _CAUSAL_BLOCKS, _CAUSAL_QUERIES))
    return min(problem.queries, max(most - most % _FEWEST_QUERIES, _FEWEST_QUERIES))


def _blocks(problem: Problem) -> Iterator[_Block]:
    """The last queries come first, as they see every key that the others do."""
    step = _queries_per_block(problem)
    for top in reversed(range(0, problem.queries, step)):
        end = min(top + step, problem.queries)
        keys = problem.keys_seen_before(end)
        groups = blocks_for(problem.heads, max(SCORES_PER_BLOCK // ((end - top) * keys), 1))
        heads = blocks_for(problem.heads, groups)
        for first in range(0, problem.heads, heads):
            yield _Block(slice(first, first + heads), slice(top, end), slice(keys))


def _stack_shape(x: Placeholder) -> Shape:
    return math.prod(x.shape[:-2]), *x.shape[-2:]


def _as_stack(x: Placeholder) -> Placeholder:
    """One call has one stride between heads, and a copy costs less than a call for each sample."""
    if x.dtype.name == "bfloat16" and not calls.current_card().has_mma:
        x = arrays.dense(x, arrays.FLOAT32)
    return gemm.readable(arrays.reshaped(x, _stack_shape(x)))


def _stack_for(result: Placeholder, dtype: Any) -> Placeholder:
    """Return where cuBLAS is to write a result: in it if it can, or else apart."""
    shape = _stack_shape(result)
    stack = arrays.view(result, shape) if result.dtype == dtype else None
    return arrays.empty(shape, dtype) if stack is None else stack


def _deliver(stack: Placeholder, result: Placeholder) -> Placeholder:
    if stack.buffer is not result.buffer:
        arrays.copy_into(result, stack.reshape(result.shape))
    return result


def _products(x: Placeholder, y: Placeholder) -> tuple[Placeholder, Placeholder]:
    """Return `x @ y.mT` unrounded, and room for as many numbers in the factors' dtype."""
    columns = y.shape[1]
    padded = *x.shape[:2], _pitch_for(columns)
    products = arrays.empty(padded, arrays.sum_dtype(x.dtype))[..., :columns]
    gemm.multiply(x, y.swapaxes(1, 2), products)
    is_wide = products.dtype == x.dtype
    return products, products if is_wide else arrays.empty(padded, x.dtype)[..., :columns]


def _pitch_for(columns: int) -> int:
    return blocks_for(columns, _PITCH) * _PITCH


def _over_rows(
    kernel: Callable[..., None], problem: Problem, block: _Block, *scores: Placeholder
) -> None:
    heads, queries, keys = scores[0].shape
    rows, columns = heads * queries, _pitch_for(keys)
    mask = None if problem.mask is None else problem.mask[..., block.queries, block.keys]
    corner = block.heads.start, block.queries.start
    team = team_for(columns // _PACK)
    threads = max(team, 256)
    kernel(
        *(blocks_for(rows, threads // team), threads),
        *(*scores, *problem.strided(mask), problem.scores_shape(queries, keys)),
        *(*corner, problem.is_causal, problem.scale),
        *(*problem.survivors(*corner, scores[0].shape), rows, columns),
        min_blocks=int(scores[0].itemsize == 8),  # Doubles need the registers.
        kTeam=team,
        kDrops=problem.dropout is not None,
    )
