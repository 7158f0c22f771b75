"""Attention in fused tensor-core kernels, for half types."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from autograd_core.backends.cuda import arrays
from autograd_core.backends.cuda.calls import ALIGNMENT
from autograd_core.backends.cuda.kernels.attention_problem import Problem
from autograd_core.backends.cuda.launch import Kernels, blocks_for
from autograd_core.backends.layout import Order, Shape
from autograd_core.backends.placeholders import Placeholder

_kernels = Kernels("attention_tiles")
_SIZES = (32, 64, 128)
_CHUNK, _STRIP, _WARPS = 8, 16, 4  # As in the kernels.
_MOST_ROWS = 2 * _STRIP * _WARPS  # Of any block.
_LONGEST = 1 << 21  # A grid has at most 65535 blocks of rows.
_INT_LIMIT = 1 << 31
_MOST_SURVIVOR_BITS = 8 * (256 << 20)  # Dropout draws them all at once, so this bounds its memory.
_CACHED_BYTES = 16 << 20  # What a group of heads may stream, for all of it to stay in L2.


class _Pass(NamedTuple):
    kernel: str
    kept_operands: int  # Those of which a block keeps some rows, while two others stream past.
    products_with_keys: int  # Over as many columns as a key has.
    products_with_values: int


_FORWARD = _Pass("attend", 1, 1, 1)
_FOR_QUERIES = _Pass("attend_backward_queries", 2, 2, 1)
_FOR_KEYS = _Pass("attend_backward_keys", 2, 2, 2)


def takes(problem: Problem) -> bool:
    """A scale is applied after the largest score is found, so it has to keep their order."""
    sizes = problem.key.shape[-1], problem.value.shape[-1]
    mask_steps = () if problem.mask is None else problem.mask.strides[-2:]
    return (
        problem.query.itemsize == 2
        and all(size % _CHUNK == 0 and size <= _SIZES[-1] for size in sizes)
        and max(problem.queries, problem.keys) <= _LONGEST
        and all(abs(step) < _INT_LIMIT for step in mask_steps)
        and (problem.dropout is None or math.prod(_padded_scores(problem)) <= _MOST_SURVIVOR_BITS)
        and 1e-30 < problem.scale < 1e30
    )


def padded_size(problem: Problem) -> int:
    widest = max(problem.key.shape[-1], problem.value.shape[-1])
    return next(size for size in _SIZES if size >= widest)


def forward(problem: Problem, order: Order) -> tuple[Placeholder, tuple[Placeholder, Placeholder]]:
    """Return the result, and what backward needs: the level of each query, and a second result."""
    problem = _with_readable_operands(problem)
    levels = arrays.empty((*_padded_scores(problem)[:2], 2))
    out, kept_out = problem.new_result(order), problem.new_result(order)
    _launch(_FORWARD, problem, *_shared_arguments(problem), levels, out, *problem.strided(kept_out))
    return out, (levels, kept_out)


def backward(
    problem: Problem, grad: Placeholder, levels: Placeholder, out: Placeholder
) -> list[Placeholder]:
    grads = problem.new_grads()
    for_query, for_key, for_value = map(problem.strided, grads)
    problem, means = _with_readable_operands(problem), arrays.empty(levels.shape[:2])
    common = *_shared_arguments(problem), levels, means, *problem.strided(_readable(grad))
    _launch(_FOR_QUERIES, problem, *common, *problem.strided(out), *for_query)
    _launch(_FOR_KEYS, problem, *common, *for_key, *for_value)
    return grads


def _with_readable_operands(problem: Problem) -> Problem:
    query, key, value = map(_readable, problem[:3])
    return problem._replace(query=query, key=key, value=value)


def _readable(x: Placeholder) -> Placeholder:
    """Return the array itself if its rows are gapless and aligned, or else such a copy."""
    is_aligned = not any(each % ALIGNMENT for each in (x.offset, *x.strides[:-1]))
    if is_aligned and x.strides[-1] == x.itemsize and abs(x.strides[-2]) < _INT_LIMIT:
        return x
    return arrays.copy_of(x)


def _padded_scores(problem: Problem) -> Shape:
    """Return the numbers of heads, queries and keys, made up to whole blocks."""
    lengths = problem.queries, problem.keys
    return problem.heads, *[blocks_for(length, _MOST_ROWS) * _MOST_ROWS for length in lengths]


def _shared_arguments(problem: Problem) -> list[Any]:
    """Return the arguments with which each of the kernels begins."""
    padded = _padded_scores(problem)
    return [
        *[each for operand in problem[:4] for each in problem.strided(operand)],
        *(problem.scores_shape(problem.queries, problem.keys), problem.heads),
        *(problem.key.shape[-1], problem.value.shape[-1], problem.is_causal, problem.scale),
        *(*problem.survivors(0, 0, padded), padded[1]),
    ]


def _tiling(size: int, is_forward: bool, is_plain: bool) -> tuple[int, int]:
    """Return the strips of a warp and the rows of a tile: the most that the registers allow.

    With one strip to a warp, shared memory cannot keep the tensor cores busy.
    """
    if size > 64:
        return 2 if is_forward and is_plain else 1, 32
    return 2, 32 if is_forward and not is_plain else 64


def _launch(work: _Pass, problem: Problem, *arguments: Any) -> None:
    rows, streamed = problem.queries, problem.keys
    if work is _FOR_KEYS:
        rows, streamed = streamed, rows
    size, heads = padded_size(problem), problem.heads
    key_size, value_size = problem.key.shape[-1], problem.value.shape[-1]
    is_masked, drops = problem.mask is not None, problem.dropout is not None
    strips, step = _tiling(size, is_forward=work is _FORWARD, is_plain=not (is_masked or drops))
    own = strips * _STRIP * _WARPS
    streamed_bytes = 2 * streamed * (key_size + value_size)
    groups = blocks_for(heads, max(_CACHED_BYTES // streamed_bytes, 1))
    columns = work.products_with_keys * key_size + work.products_with_values * value_size
    getattr(_kernels, work.kernel)(
        *((blocks_for(heads, groups), blocks_for(rows, own), groups), 32 * _WARPS),
        *arguments,
        min_blocks=2,
        shared_bytes=2 * size * (work.kept_operands * own + 4 * step),
        flops=2 * heads * _pairs(problem) * columns,
        kMasked=is_masked,
        kDrops=drops,
        kSize=size,
        kStrips=strips,
        kStep=step,
    )


def _pairs(problem: Problem) -> int:
    """Return how many scores of a head are not in the future."""
    keys = problem.keys_seen_before(problem.queries)
    return problem.queries * keys - (keys * (keys - 1) // 2 if problem.is_causal else 0)
