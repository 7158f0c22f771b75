"""Scaled dot-product attention: the choice between its two routes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from autograd_core.backends.base import FusedKernel
from autograd_core.backends.cuda import arrays, gemm, tuning
from autograd_core.backends.cuda.kernels import attention_blocks as blocks
from autograd_core.backends.cuda.kernels import attention_tiles as tiles
from autograd_core.backends.cuda.kernels.attention_problem import Dropout, Problem
from autograd_core.backends.layout import Order
from autograd_core.backends.placeholders import Placeholder

_Route = Callable[[Problem, Placeholder], Sequence[Placeholder]]

# The routes are tried on at most this many scores and rows, but on enough heads to fill a card.
_SAMPLE_SCORES, _SAMPLE_ROWS, _SAMPLE_HEADS = 1 << 26, 1 << 18, 64
_INTERLEAVED = 0, 2, 1, 3  # The order of heads that are views of one projection.


def _attention(
    query: Placeholder,
    key: Placeholder,
    value: Placeholder,
    mask: Placeholder | None,
    mask_selects: bool,
    is_causal: bool,
    scale: float,
    order: Order,
    *dropout: Any,
) -> tuple[Placeholder, Any] | None:
    if not (gemm.takes(query) and gemm.takes(value)) or query.dtype.kind == "c":
        return None
    if mask is not None and mask_selects != (mask.dtype.kind == "b"):
        return None
    problem = Problem(query, key, value, mask, is_causal, scale, _dropout_of(dropout))
    if tiles.takes(problem) and _prefers_tiles("attention", problem, *_FORWARD_ROUTES):
        return tiles.forward(problem, order)
    return blocks.forward(problem, order), None


def _attention_backward(grad: Placeholder, wanted: list[bool], kept: Any, *args: Any) -> list[Any]:
    """Blocks need nothing that forward kept, so they can follow either route."""
    query, key, value, mask, _, is_causal, scale, _, *dropout = args
    problem = Problem(query, key, value, mask, is_causal, scale, _dropout_of(dropout))
    if kept is None or not _prefers_tiles("attention backward", problem, *_BACKWARD_ROUTES):
        return blocks.backward(problem, grad, wanted)
    grads = tiles.backward(problem, grad, *kept)
    return [each if is_wanted else None for each, is_wanted in zip(grads, wanted, strict=True)]


def _dropout_of(given: Sequence[Any]) -> Dropout | None:
    return Dropout(*given) if given else None


def _then_by_blocks(problem: Problem, grad: Placeholder) -> list[Placeholder]:
    tiles.forward(problem, None)  # As the other route has to, so that their times compare.
    return blocks.backward(problem, grad, [True] * 3)


_FORWARD_ROUTES: tuple[_Route, _Route] = (
    lambda problem, _: [blocks.forward(problem, None)],
    lambda problem, _: [tiles.forward(problem, None)[0]],
)
_BACKWARD_ROUTES: tuple[_Route, _Route] = (
    _then_by_blocks,
    lambda problem, grad: tiles.backward(problem, grad, *tiles.forward(problem, None)[1]),
)


def _prefers_tiles(op: str, problem: Problem, by_blocks: _Route, by_tiles: _Route) -> bool:
    key, mask, size = problem.key, problem.mask, tiles.padded_size(problem)
    is_interleaved = key.ndim > 3 and key.strides[-2] > key.strides[-3]
    lengths = _sample_lengths(problem)
    heads, queries, keys = lengths
    work = [f"{op} in {key.dtype.name}", f"head size {size}"]
    work += ["{} heads, {} queries, {} keys".format(*map(tuning.size_class, lengths))]
    work += ["causal"] * problem.is_causal + ["interleaved"] * is_interleaved
    work += [] if mask is None else [f"{mask.dtype.name} mask"]
    work += ["dropout"] * (problem.dropout is not None)

    batch = 2 if is_interleaved and heads > 3 else 1
    leading, order = (batch, heads // batch), _INTERLEAVED if is_interleaved else None
    shapes = [(queries, key), (keys, key), (keys, problem.value), (queries, problem.value)]
    samples = [arrays.empty((*leading, rows, x.shape[-1]), x.dtype, order) for rows, x in shapes]

    def on_samples(route: _Route) -> tuning.Route:
        def glue(q: Any, k: Any, v: Any, grad: Any, mask: Any, place: Any) -> Sequence[Placeholder]:
            mask = None if mask is None else arrays.broadcast(mask, (*leading, queries, keys))
            dropout = None if place is None else Dropout(place, 0.5)  # Its gain is exact.
            return route(Problem(q, k, v, mask, problem.is_causal, 2 / size**0.5, dropout), grad)

        return glue

    sample_mask = None if mask is None else arrays.empty((queries, keys), mask.dtype)
    sample_place = problem.dropout and arrays.empty((2,), problem.dropout.place.dtype)
    routes = map(on_samples, (by_blocks, by_tiles))
    return tuning.prefers_mma(", ".join(work), *routes, *samples, sample_mask, sample_place)


def _sample_lengths(problem: Problem) -> tuple[int, int, int]:
    """Return the problem's numbers of heads, queries and keys, cut down if they are large."""
    heads, queries, keys = problem.heads, problem.queries, problem.keys
    while heads * queries * keys > _SAMPLE_SCORES or heads * (queries + keys) > _SAMPLE_ROWS:
        if heads > _SAMPLE_HEADS:
            heads = max(heads // 2, _SAMPLE_HEADS)
        else:
            longest = max(queries, keys) // 2
            queries, keys = min(queries, longest), min(keys, longest)
    return heads, queries, keys


FUSED = dict.fromkeys(
    ("attention", "attention_with_dropout"), FusedKernel(_attention, _attention_backward)
)
