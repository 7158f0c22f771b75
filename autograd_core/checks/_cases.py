"""Each function returns a case: one op, forward and backward, on inputs of the given form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import autograd_core as ag
from autograd_core import Tensor
from autograd_core.checks._probe import Case, Given, Layout
from autograd_core.distributions import _standard_gamma
from autograd_core.nn import functional as F
from autograd_core.nn.functional._attention import _attention_with_dropout
from autograd_core.nn.functional._dropout import _dropout
from autograd_core.nn.functional._recurrent import RECURRENCES, LayerWeights
from autograd_core.ops._fused import Fused
from autograd_core.ops.random import draws_at_least, standard_normal

Shape = tuple[int, ...]


def along(op: Callable[..., Any], shape: Shape, dim: int = -1, layout: Layout = "dense") -> Case:
    """Forward only, for an op whose derivative is made of other ops."""
    return lambda given: op(given.values(*shape, layout=layout), dim)


def slope(op: Callable[..., Any], shape: Shape, dim: int = -1, layout: Layout = "dense") -> Case:
    return lambda given: op(given.leaf(*shape, layout=layout), dim)


def copy(shape: Shape, layout: Layout, to: ag.dtype | None = None) -> Case:
    def case(given: Given) -> Tensor:
        x = given.values(*shape, layout=layout)
        target = to if given.dtype.is_inexact else ag.float32
        return x.to(target or x.dtype, copy=True, memory_format=ag.contiguous_format)

    return case


def square_system(op: Callable[..., Tensor], n: int, columns: int | None = None) -> Case:
    """A stack of well-conditioned matrices, with right-hand sides if `columns` is given."""

    def case(given: Given) -> Tensor:
        noise = given.leaf(3, n, n, scale=0.1)
        a = noise + noise.mT + 4 * ag.eye(n, dtype=noise.dtype, device=given.device)
        return op(a) if columns is None else op(a, given.leaf(3, n, columns))

    return case


def draw(*shape: int) -> Case:
    return lambda given: ag.rand(
        shape, generator=given.generator, dtype=given.dtype, device=given.device
    )


def draw_mask(*shape: int) -> Case:
    return lambda given: draws_at_least(0.3, shape, given.backend, given.generator)


def normal_draws(given: Given) -> Tensor:
    return standard_normal("randn", given.backend, given.dtype, (9, 501), given.generator)


def dropout(shape: Shape, layout: Layout = "dense") -> Case:
    return lambda given: _dropout(given.leaf(*shape, layout=layout), given.mask(*shape), 1.25)


def arange(count: int) -> Case:
    return lambda given: ag.arange(count, device=given.device)


def windows(shape: Shape, dim: int, size: int, step: int) -> Case:
    return lambda given: given.leaf(*shape).unfold(dim, size, step)


def product_and_sum(shape: Shape, dim: int, layout: Layout = "dense") -> Case:
    def case(given: Given) -> list[Tensor]:
        x = given.values(*shape, layout=layout)
        return [x * given.values(shape[-1]), x.sum(dim)]

    return case


def formulas(given: Given) -> list[Tensor]:
    x, y = given.leaf(8, 160), given.leaf(160)
    joined = ag.cat([x.sigmoid(), (x * x + 1).log()], 1)
    return [joined, F.gelu(x + y), x.tanh() / (y.exp() + 1), x.sin().sum()]


def matmul(left: Shape, right: Shape, layout: Layout = "dense") -> Case:
    return lambda given: given.leaf(*left, layout=layout) @ given.leaf(*right)


def linear(shape: Shape, features: int, layout: Layout = "dense") -> Case:
    return lambda given: F.linear(
        given.leaf(*shape, layout=layout), given.leaf(features, shape[-1]), given.leaf(features)
    )


def layer_norm(shape: Shape, layout: Layout = "dense") -> Case:
    return lambda given: F.layer_norm(
        given.leaf(*shape, layout=layout), shape[-1:], given.leaf(shape[-1]), given.leaf(shape[-1])
    )


def rms_norm(shape: Shape, layout: Layout = "dense") -> Case:
    return lambda given: F.rms_norm(
        given.leaf(*shape, layout=layout), shape[-1:], given.leaf(shape[-1]), 1e-5
    )


def group_norm(shape: Shape, groups: int, layout: Layout = "dense") -> Case:
    return lambda given: F.group_norm(
        given.leaf(*shape, layout=layout), groups, given.leaf(shape[1]), given.leaf(shape[1])
    )


def distances(op: Callable[..., Tensor], p: float, *shapes: Shape) -> Case:
    return lambda given: op(*[given.leaf(*shape) for shape in shapes], p)


def normalize(shape: Shape) -> Case:
    return lambda given: F.normalize(given.leaf(*shape))


def _moments_by_ops(x: Tensor, groups: None) -> Tensor:
    dims = 0, *range(2, x.ndim)
    return ag.stack([x.mean(dims), x.var(dims, correction=0)])


def moments(shape: Shape, layout: Layout = "dense") -> Case:
    """Only a plan calls this kernel, so there is no op to go through."""
    op = Fused("moments", _moments_by_ops, stays_wide=True)
    return lambda given: op(given.values(*shape, layout=layout), None)


def batch_norm(shape: Shape, layout: Layout = "dense") -> Case:
    def case(given: Given) -> list[Tensor]:
        x = given.leaf(*shape, layout=layout)
        weight, bias = given.leaf(shape[1]), given.leaf(shape[1])
        mean, variance = given.values(shape[1]), given.values(shape[1])
        return [F.batch_norm(x, mean, variance, weight, bias, True, 0.5), mean, variance]

    return case


def recurrent(
    mode: str, steps: int, batch: int, features: int, width: int, reverse: bool = False
) -> Case:
    def case(given: Given) -> Sequence[Tensor]:
        x, recurrence = given.leaf(steps, batch, features), RECURRENCES[mode]
        state = [given.leaf(batch, width) for _ in range(1 + recurrence.cell.has_cell_state)]
        rows = recurrence.cell.gates * width
        from_x, from_hidden = (given.leaf(rows, n, scale=n**-0.5) for n in (features, width))
        biases = [given.leaf(rows) for _ in range(1 + recurrence.cell.separates_products)]
        weights = LayerWeights(from_x, from_hidden, *biases)
        output, final = recurrence.over_steps(x, state, weights, reverse)
        return output, *final[1:]

    return case


def class_loss(loss: Callable[..., Tensor], shape: Shape, **options: Any) -> Case:
    def case(given: Given) -> Tensor:
        labels = given.indices(shape[1], shape[0], *shape[2:])
        return loss(given.leaf(*shape), labels, ignore_index=1, **options)

    return case


def paired_loss(
    loss: Callable[..., Tensor], shape: Shape, reduction: str = "mean", layout: Layout = "dense"
) -> Case:
    return lambda given: loss(
        given.leaf(*shape, layout=layout), given.leaf(*shape), reduction=reduction
    )


def largest_in_bags(shape: Shape, bags: int, length: int) -> Case:
    return lambda given: F.embedding_bag(
        given.indices(shape[0], bags, length), given.leaf(*shape), mode="max"
    )


def embedding(shape: Shape, *index_shape: int, padding_idx: int | None = None) -> Case:
    return lambda given: F.embedding(
        given.indices(shape[0], *index_shape), given.leaf(*shape), padding_idx
    )


def take(shape: Shape, count: int, dim: int = 0) -> Case:
    return lambda given: given.values(*shape).index_select(dim, given.indices(shape[dim], count))


def put(shape: Shape, count: int, dim: int = 0) -> Case:
    def case(given: Given) -> Tensor:
        values = given.values(*shape[:dim], count, *shape[dim + 1 :])
        return given.values(*shape).index_add(dim, given.indices(shape[dim], count), values)

    return case


def gather(shape: Shape, count: int, dim: int) -> Case:
    def case(given: Given) -> Tensor:
        index = given.indices(shape[dim], *shape[:dim], count, *shape[dim + 1 :])
        return given.values(*shape).gather(dim, index)

    return case


def scatter_add(shape: Shape, count: int, dim: int) -> Case:
    def case(given: Given) -> Tensor:
        own = *shape[:dim], count, *shape[dim + 1 :]
        index = given.indices(shape[dim], *own)
        return given.values(*shape).scatter_add(dim, index, given.values(*own))

    return case


def overwrite(shape: Shape, count: int) -> Case:
    """Where an index repeats, its last value wins."""

    def case(given: Given) -> Tensor:
        x = given.values(*shape)
        x[given.indices(shape[0], count)] = given.values(count, *shape[1:])
        return x

    return case


def negative_indices(count: int) -> Case:
    def case(given: Given) -> Tensor:
        return given.values(9)[given.tensor([place % 18 - 9 for place in range(count)])]

    return case


def index_out_of_range(given: Given) -> Tensor:
    """The error may come as late as the next read of a value."""
    table = given.values(9)
    try:
        table[given.tensor([0, 9])].tolist()
    except IndexError:
        return table
    raise RuntimeError("an index out of range went unreported")


def convolution(shape: Shape, filters: Shape, layout: Layout = "dense", **options: Any) -> Case:
    convolve = (F.conv1d, F.conv2d, F.conv3d)[len(shape) - 3]
    return lambda given: convolve(
        given.leaf(*shape, layout=layout), given.leaf(*filters), given.leaf(filters[0]), **options
    )


def transposed_convolution(
    shape: Shape, filters: Shape, layout: Layout = "dense", groups: int = 1, **options: Any
) -> Case:
    def case(given: Given) -> Tensor:
        operands = given.leaf(*shape, layout=layout), given.leaf(*filters)
        return F.conv_transpose2d(
            *operands, given.leaf(filters[1] * groups), groups=groups, **options
        )

    return case


def spatial(op: Callable[..., Any], shape: Shape, layout: Layout = "dense", **options: Any) -> Case:
    return lambda given: op(given.leaf(*shape, layout=layout), **options)


def grid_sample(shape: Shape, points: Shape, mode: str, padding: str) -> Case:
    def case(given: Given) -> Tensor:
        operands = given.leaf(*shape), given.leaf(shape[0], *points, len(points))
        return F.grid_sample(*operands, mode, padding, align_corners=False)

    return case


def pool(op: Callable[..., Any], shape: Shape, layout: Layout, *window: int) -> Case:
    return lambda given: op(given.leaf(*shape, layout=layout), *window)


def attention(shape: Shape, keys: int, is_causal: bool = False, is_masked: bool = False) -> Case:
    def case(given: Given) -> Tensor:
        query = given.leaf(*shape)
        key, value = (given.leaf(*shape[:-2], keys, shape[-1]) for _ in range(2))
        mask = given.mask(shape[-2], keys) if is_masked else None
        return F.scaled_dot_product_attention(query, key, value, mask, is_causal=is_causal)

    return case


def attention_with_dropout(shape: Shape, is_causal: bool = False) -> Case:
    def case(given: Given) -> Any:
        operands = [given.leaf(*shape) for _ in "qkv"]
        place = given.tensor(np.array([7, 2**40], np.uint64))  # Not from the user's generator.
        return _attention_with_dropout(*operands, None, False, is_causal, 0.125, None, place, 0.25)

    return case


def gamma_draws(given: Given) -> list[Tensor]:
    a = given.values(300, scale=5).exp()
    numbers = np.random.default_rng(7).random((300, sum(_standard_gamma._FRACTIONS)), np.float32)
    log_x = _standard_gamma._from_fractions(a, given.tensor(numbers))
    return [log_x * a.clamp_max(1)]  # Scaled, so that the largest does not hide the rest.


def gamma_slopes(given: Given) -> list[Tensor]:
    """The kernel sums a series where the composite integrates, which is good to only 1e-9."""
    log_a, score = given.values(2, 300, scale=3).double()
    log_x = log_a + score / 3 * (-log_a / 2).exp().clamp_max(1)
    return [_standard_gamma._slope(log_a.exp(), log_x).log()]
