"""Shapes and indexing: in-place forms, aliasing, views of memory and edges."""

import itertools
import math
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import autograd_core as ag

torch = pytest.importorskip("torch")

X, Y, SEED = np.random.default_rng(0).standard_normal((3, 4, 6))


def view_before_transposing_in_place(lib, x, y):
    row = x[1]
    x.t_().mul_(y.t())
    row.add_(y[0])
    return lib.cat([x.flatten(), row])


def write_through_strides(lib, x, y):
    x.as_strided((2, 2), (7, 2), 3).mul_(y[:2, :2])
    return x


def write_to_a_piece(lib, x, y):
    pieces = list(x.split([1, 3])) if lib is ag else [x[:1], x[1:]]  # PyTorch refuses its own.
    before = pieces[0] * 2
    pieces[1].mul_(y[0])
    return lib.cat([before, *pieces])


def rows_by_mask(lib, x, y, accumulate=False):
    return x.index_put_((y[:, 0] > 0,), y[1], accumulate)


# Each takes two tensors of shape (4, 6), and may change the first.
PROGRAMS = {
    "index_copy_": lambda lib, x, y: x.index_copy_(1, lib.tensor([5, 0]), y[:, :2]),
    "index_add_": lambda lib, x, y: x.t().index_add_(0, lib.tensor([1, 1]), y.t()[:2], alpha=2),
    "index_fill_": lambda lib, x, y: x.index_fill_(0, lib.tensor([3, 3, 0]), y[0, 0]),
    "index_put_": lambda lib, x, y: x.index_put_((lib.tensor([1, 1]),) * 2, y[0, :2], True),
    "index_put 0-d": lambda lib, x, y: x.index_put((lib.tensor(-1),), y[0]),
    "rows by mask": rows_by_mask,
    "rows added by mask": lambda lib, x, y: rows_by_mask(lib, x, y, accumulate=True),
    "put_": lambda lib, x, y: x.t().put_(lib.tensor([[2, -1]]), y[0, :2]),
    "masked_scatter_": lambda lib, x, y: x.masked_scatter_(y[0] > 0, y.t()),
    "scatter_reduce_": lambda lib, x, y: x.scatter_reduce_(1, (y > 0).long(), y, "amin"),
    "scatter_reduce prod": lambda lib, x, y: x.scatter_reduce(
        0, (x > 0).long(), y.relu(), "prod", include_self=False
    ),
    "fill_diagonal_": lambda lib, x, y: x.view(12, 2).fill_diagonal_(7, wrap=True),
    "fill_diagonal_ 3-d": lambda lib, x, y: x[:, :2].unflatten(0, (2, 2)).fill_diagonal_(7),
    "squeeze_": lambda lib, x, y: (x + y).unsqueeze_(1).unsqueeze_(0).squeeze_(2),
    "transpose_": lambda lib, x, y: x[1:].transpose_(0, 1).mul_(y[0, :3]),
    "older view": view_before_transposing_in_place,
    "overlapping strides": lambda lib, x, y: lib.as_strided(x * y, (3, 4, 2), (2, 1, 0), 5),
    "strides of a transpose": lambda lib, x, y: (x * y).t().as_strided((5,), (3,)),
    "strides of a slice": lambda lib, x, y: x[1:, ::2].as_strided((2, 2), (6, 4)),
    "storage_offset": lambda lib, x, y: x[2].as_strided((2,), (1,), x[2, 1:].storage_offset()),
    "write through strides": write_through_strides,
    "write to a piece": write_to_a_piece,
    "some pieces": lambda lib, x, y: x.unbind(1)[4] * y.chunk(3, 1)[1].sum(1),
    "meshgrid": lambda lib, x, y: lib.stack(lib.meshgrid([x[0], y[:, 0], y[0, 0]], indexing="xy")),
    "output_size": lambda lib, x, y: x.repeat_interleave(
        lib.tensor([0, 3, 0, 1]), 0, output_size=4
    ),
    "short repeats": lambda lib, x, y: x.repeat_interleave(3, 1),
    "take_along_dim": lambda lib, x, y: x[:1].take_along_dim(y.argsort(1), 1),
    "aliases": lambda lib, x, y: lib.row_stack([lib.concatenate([x, y]).swapdims(0, 1).ravel()]),
    "narrow_copy": lambda lib, x, y: x.moveaxis(0, 1).narrow_copy(0, -3, 2).detach(),
    "keywords": lambda lib, x, y: x.split(split_size=2)[1].expand(size=(1, 1, 2, 6)).squeeze(0, 1),
    "adjoint": lambda lib, x, y: lib.complex(x, y).H.imag * 1,
}
each_program = pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)


def result_and_gradients(lib, program, x, y):
    leaves = [each.detach().requires_grad_() for each in (x, y)]
    out = program(lib, leaves[0] * 1, leaves[1])
    total = (out * out).sum() + sum(each.sum() for each in leaves)
    return out.detach(), *lib.autograd.grad(total, leaves)


def assert_all_close(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        assert_allclose(ours.numpy(), theirs.numpy(), rtol=1e-12, atol=1e-12, strict=True)


@each_program
def test_values_and_gradients(program):
    assert_all_close(
        *[result_and_gradients(lib, program, lib.tensor(X), lib.tensor(Y)) for lib in (ag, torch)]
    )


@each_program
def test_with_no_tape(program):
    assert_all_close(*[[program(lib, lib.tensor(X), lib.tensor(Y))] for lib in (ag, torch)])


@pytest.mark.parametrize("name", ["rows by mask", "overlapping strides", "write through strides"])
def test_under_transforms(name):
    def run(lib, x):
        return PROGRAMS[name](lib, x * 1, x.flip(1))

    batch = np.stack([X, Y])
    expected = torch.stack([run(torch, each) for each in torch.tensor(batch)])
    assert_all_close([ag.func.vmap(lambda x: run(ag, x))(ag.tensor(batch))], [expected])
    pushed = ag.func.jvp(lambda x: run(ag, x), (ag.tensor(X),), (ag.tensor(SEED),))
    pair = torch.tensor(X), torch.tensor(SEED)
    assert_all_close(pushed, torch.autograd.functional.jvp(lambda x: run(torch, x), *pair))


def test_compiled_views_of_memory():
    def program(lib, x, y):
        turned = view_before_transposing_in_place(lib, write_through_strides(lib, x, y), y)
        return turned.as_strided((4, 3), (2, 1), 1)

    step = ag.compile(lambda x, y: result_and_gradients(ag, program, x, y), fullgraph=True)
    for x in (X, SEED):
        expected = result_and_gradients(torch, program, torch.tensor(x), torch.tensor(Y))
        assert_all_close(step(ag.tensor(x), ag.tensor(Y)), expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.as_strided((2,), (1,), 4) * 1,
        lambda x: x[::2].as_strided((2,), (1,)) * 1,
        lambda x: x.view(ag.int32) + 1,
        lambda x: x.unsqueeze_(0) * 1,
    ],
)
def test_compile_follows_or_falls_back(function):
    step, whole = ag.compile(function), ag.arange(12.0)
    with warnings.catch_warnings(action="ignore"):
        for start in range(4):
            ours, plain = whole[start : start + 8], whole[start : start + 8]
            assert step(ours).tolist() == function(plain).tolist()
            assert ours.shape == plain.shape


def test_strides_reach_memory_outside_a_detached_slice():
    def run(lib):
        whole = lib.arange(10.0)
        part = whole[4::2].detach()
        part.as_strided((2,), (4,), 1).zero_()
        return part.storage_offset(), whole.tolist()

    assert run(ag) == run(torch)


@pytest.mark.parametrize(
    "names", [*itertools.permutations(["uint8", "bfloat16", "float32", "complex64"], 2)], ids=str
)
def test_view_as_another_dtype(names):
    def run(lib):
        raw = lib.arange(96, dtype=lib.uint8).view(3, 32)
        out = raw.view(getattr(lib, names[0]))[1:].view(getattr(lib, names[1]))
        out[0] = 1
        return out.shape, out.stride(), out.storage_offset(), out.tolist(), raw.tolist()

    assert run(ag) == run(torch)


def test_a_parameter_transposed_in_place_stays_a_leaf():
    weight = ag.nn.Parameter(ag.tensor(X))
    with ag.no_grad():
        weight.t_()
    (weight * ag.tensor(Y.T)).sum().backward()
    assert weight.is_leaf and weight.tolist() == X.T.tolist()
    assert weight.grad.tolist() == Y.T.tolist()


@pytest.mark.parametrize(
    "copy",
    [
        lambda x: x.roll(0, 0),
        lambda x: x.roll(4),
        lambda x: x.rot90(4),
        lambda x: x.tile(1),
        lambda x: x.repeat_interleave(1, 0),
        lambda x: x.diag(),
        lambda x: x.narrow_copy(0, 0, 2),
        lambda x: ag.block_diag(x),
        lambda x: ag.hstack([x]),
        lambda x: x.slice_scatter(x[:0], 0, 0, 0),
        lambda x: x.index_put((ag.tensor([], dtype=ag.int64),), ag.ones(())),
    ],
)
def test_a_copy_never_aliases(copy):
    x = ag.ones(2, 2)
    copy(x).zero_()
    assert x.sum().item() == 4


@pytest.mark.parametrize("axis", [0, -1, (0, 2), (3, -4), ()])
def test_expand_dims(axis):
    assert ag.expand_dims(ag.tensor(X), axis).tolist() == np.expand_dims(X, axis).tolist()


def test_a_product_has_exact_derivatives_at_zeros():
    def product(values):
        return ag.ones(1, dtype=ag.float64).scatter_reduce(0, ag.zeros(3).long(), values, "prod")

    values = ag.tensor([0.0, 0.0, 3.0], dtype=ag.float64, requires_grad=True)
    (slope,) = ag.autograd.grad(product(values), values, create_graph=True)
    assert ag.autograd.grad(slope[0], values)[0].tolist() == [0, 3, 0]


def test_an_excluded_target_takes_no_share_of_a_tie():
    x, values = ag.ones(1, requires_grad=True), ag.ones(2, requires_grad=True)
    x.scatter_reduce(0, ag.tensor([0, 0]), values, "amax", include_self=False).backward()
    assert x.grad.tolist() == [0] and values.grad.tolist() == [0.5, 0.5]


def test_reshaping_a_saved_tensor_in_place_is_noticed():
    x = ag.ones(2, 2, requires_grad=True) * 1
    y = (x * x).sum()
    x.t_()
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        y.backward()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: x.as_strided((3,), (3,)), "out of bounds"),
        (lambda x: x.as_strided((1,), (1,), 6), "out of bounds"),
        (lambda x: x.as_strided((2,), (-1,), 3), "nothing negative"),
        (lambda x: x.as_strided((2, 2), (1, 1)).zero_(), "single memory location"),
        (lambda x: x[:, ::2].detach().requires_grad_().as_strided((2,), (1,)), "no gaps"),
        (lambda x: x.view(ag.float64), "multiple of 8 bytes"),
        (lambda x: x.t().view(ag.uint8), "must be contiguous"),
        (lambda x: x.requires_grad_().t_(), "leaf"),
        (lambda x: ag.func.vmap(lambda row: row.unsqueeze_(0))(x), "inside vmap"),
        (lambda x: x.masked_fill(x > 0, ag.tensor(1j)), "complex value"),
        (lambda x: x.masked_scatter(x > 0, x[0]), "more true elements"),
        (lambda x: x.repeat_interleave(ag.tensor([1, 2]), 0, output_size=4), "must sum"),
        (lambda x: x.repeat_interleave(ag.tensor([1, -2]), 0), "negative"),
        (lambda x: x.gather(0, x.long(), sparse_grad=True), "sparse"),
        (lambda x: x.scatter(0, x.long(), math.pi, reduce="mean"), "'add' or 'multiply'"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(RuntimeError, match=words):
        call(ag.ones(2, 3))
