"""Random programs give the same values, writes and gradients compiled as they do eagerly."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.compiler.batches import assert_alike

DTYPES = [ag.float32] * 6 + [ag.float64, ag.int64, ag.bool, ag.int32, ag.float16]
SPECIALS = [math.nan, math.inf, -math.inf, -0.0]
NUMBERS = [2, -1, 0.5, 0.0, 3.0, math.inf]


def dim_of(x, pick):
    return pick % max(x.ndim, 1)


def some_dims(x, pick):
    return [dim for dim in range(x.ndim) if pick >> dim & 1]


def part_of(x, pick):
    keys = [
        slice(None),
        slice(1, None),
        slice(None, None, 2),
        slice(None, None, -1),
        slice(-1),
        0,
        None,
    ]
    return x[tuple(keys[pick // 7**dim % 7] for dim in range(x.ndim))]


def rows_of(x, pick):
    return ag.tensor([pick % len(x), 0, pick // 7 % len(x)], device=x.device)


def accumulate_into_part(x, y, pick):
    part_of(x, pick).add_(y)
    return x


def assign_to_part(x, y, pick):
    part = part_of(x, pick)
    part.copy_(part_of(y, pick) if pick % 2 else y)
    return part


def shift(x, y, pick):
    x[1:] = x[:-1].clone()
    return x


def assign_to_rows(x, y, pick):
    x[rows_of(x, pick)[:1]] = 2
    return x


def layer(x, y, pick):
    weight = y.flatten(0, -2)[: 1 + pick % 80]
    return F.linear(x, weight, weight[:, 0]).relu()


def unary(name):
    return lambda x, y, pick: getattr(x, name)()


def binary(name):
    return lambda x, y, pick: getattr(x, name)(y if pick % 4 else NUMBERS[pick // 4 % 6])


UNARY = "neg abs relu square sqrt exp log tanh sigmoid sin cos floor sign isnan clone detach"
BINARY = "add sub mul add sub mul div maximum lt eq add_ mul_ sub_ copy_"
OPS = {
    **{name: unary(name) for name in UNARY.split()},
    **{f"{name} {n}": binary(name) for n, name in enumerate(BINARY.split())},
    "relu_": unary("relu_"),
    "zero_": unary("zero_"),
    "contiguous": unary("contiguous"),
    "flatten": unary("flatten"),
    "where": lambda x, y, pick: ag.where(x > 0, x, y),
    "mask": lambda x, y, pick: (x > 0) & ~(y > 1),
    "cast": lambda x, y, pick: x.nan_to_num(0, 9, -9).clamp(-99, 99).to(DTYPES[pick % len(DTYPES)]),
    "gelu": lambda x, y, pick: F.gelu(x),
    "sum": lambda x, y, pick: x.sum(some_dims(x, pick), keepdim=pick % 3 > 0),
    "mean": lambda x, y, pick: x.mean(some_dims(x, pick), keepdim=pick % 3 > 0),
    "centre": lambda x, y, pick: x - x.mean(some_dims(x, pick), keepdim=True),
    "amax": lambda x, y, pick: x.amax(dim_of(x, pick), keepdim=True),
    "cumsum": lambda x, y, pick: x.cumsum(dim_of(x, pick)),
    "softmax": lambda x, y, pick: x.softmax(dim_of(x, pick)),
    "transpose": lambda x, y, pick: x.transpose(dim_of(x, pick), dim_of(x, pick // 5)),
    "flip": lambda x, y, pick: x.flip(dim_of(x, pick)),
    "reshape": lambda x, y, pick: x.reshape(x.shape[::-1]),
    "part": lambda x, y, pick: part_of(x, pick),
    "expand": lambda x, y, pick: x.expand(2, *x.shape),
    "diagonal": lambda x, y, pick: x.diagonal(pick % 2, -2, -1),
    "unfold": lambda x, y, pick: x.unfold(-1, 2, 1 + pick % 2),
    "cat": lambda x, y, pick: ag.cat([x, y * 2], dim_of(x, pick)),
    "take": lambda x, y, pick: x[rows_of(x, pick)],
    "matmul": lambda x, y, pick: x @ y[..., :80, :].mT,
    "linear": layer,
    "zeros": lambda x, y, pick: ag.zeros_like(x),
    "noise": lambda x, y, pick: x * (ag.rand(x.shape, device=x.device) > 0.5),
    "accumulate": accumulate_into_part,
    "assign": assign_to_part,
    "shift": shift,
    "put": assign_to_rows,
}


@st.composite
def operands(draw):
    """Shapes that broadcast, in several dtypes and layouts."""
    sizes = st.sampled_from([1, 2, 3, 3, 5, 5, 8, 17, 33, 70, 70, 0])
    shape = draw(st.lists(sizes, max_size=4).filter(lambda shape: math.prod(shape) < 100_000))
    described = []
    for number in range(draw(st.integers(1, 3))):
        own = [1 if number and draw(st.booleans()) else size for size in shape]
        own = own[draw(st.integers(0, len(own))) if number == 2 else 0 :]
        order = draw(st.permutations(range(len(own))) | st.just(list(range(len(own)))))
        has_gaps, has_specials = (draw(st.integers(0, 4)) == 0 for _ in range(2))
        dtype = draw(st.sampled_from(DTYPES))
        described.append((own, order, dtype, has_gaps, has_specials, draw(st.booleans())))
    return described


def make(described, seed, device):
    random, tensors = np.random.default_rng(seed), []
    for shape, order, dtype, has_gaps, has_specials, requires_grad in described:
        values = random.integers(-12, 13, (*[shape[dim] for dim in order], 1 + has_gaps)) / 4
        if has_specials and dtype.is_floating_point:
            special = random.choice(SPECIALS, values.shape)
            values = np.where(random.random(values.shape) < 0.1, special, values)
        tensor = ag.tensor(values).to(device, dtype)[..., 0].permute(np.argsort(order).tolist())
        tensors.append(tensor.detach().requires_grad_(requires_grad and dtype.is_floating_point))
    return tensors


def run(steps, tensors):
    values = list(tensors)
    for op, first, second, pick in steps:
        values.append(op(values[-1 - first % len(values)], values[second % len(values)], pick))
    return values


def valid_steps(steps, described, device):
    """Keep the steps that the eager framework accepts, backward included, and that leave
    the arguments without history."""
    kept = []
    for name, *picks in steps:
        try:
            tensors = make(described, 0, device)
            values = run([*kept, (OPS[name], *picks)], tensors)
            if values[-1].numel() < 300_000 and all(each.is_leaf for each in tensors):
                differentiate(values)
                kept.append((OPS[name], *picks))
        except (RuntimeError, IndexError, TypeError, ValueError, ZeroDivisionError):
            pass
    return kept


def differentiate(results):
    tracked = [each for each in results if each.requires_grad]
    if tracked:
        sum((each.float() * (n + 1)).sum() for n, each in enumerate(tracked)).backward()


def observe(function, described, seed, device, where):
    ag.manual_seed(seed)
    tensors = make(described, seed, device)
    results = function(*tensors)
    if where == "outside":
        differentiate(results[seed % 2 :])  # Also with a result left out.
    return [*results, *tensors, *(each.grad for each in tensors)]


picks = st.integers(0, 1295)
step_lists = st.lists(
    st.tuples(st.sampled_from(sorted(OPS)), st.sampled_from([0, 0, 0, 1, 2, 5]), picks, picks),
    min_size=6,
    max_size=24,
)


@pytest.mark.parametrize("where", ["inside", "outside"])
@given(described=operands(), steps=step_lists, returned=st.lists(picks, max_size=3))
@settings(max_examples=settings().max_examples * 3 // 2)
def test_compiled_equals_eager(device, where, described, steps, returned):
    steps = valid_steps(steps, described, device)

    def program(*tensors):
        values = run(steps, tensors)
        results = [values[-1], *(values[pick % len(values)] for pick in returned)]
        if where == "inside":
            differentiate(results)
            return [each.detach() for each in results]
        return results

    compiled = ag.compile(program, fullgraph=True)
    has_halves = any(each.dtype.is_half for each in run(steps, make(described, 0, device)))
    for seed in range(2):
        expected = observe(program, described, seed, device, where)
        got = observe(compiled, described, seed, device, where)
        for pair in zip(got, expected, strict=True):
            assert_alike(*pair, 1e-2 if has_halves else 1e-4)
    assert (compiled.stats.recordings, compiled.stats.replays) == (1, 2)
