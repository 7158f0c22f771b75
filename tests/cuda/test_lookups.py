import numpy as np
import pytest

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.cuda.comparison import (
    FLOATS,
    assert_close,
    assert_matches_float64,
    laid_out,
    normal,
    own_calls,
    thread_orders,
)


def indices(size, *shape):
    return np.random.default_rng(3).integers(size, size=shape)


def whole_numbers(seed, dtype, *shape):
    return ag.tensor(np.random.default_rng(seed).integers(3, size=shape)).to(dtype)


@pytest.fixture
def deterministic():
    ag.use_deterministic_algorithms(True)
    yield
    ag.use_deterministic_algorithms(False)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("features", [3, 16])
def test_embedding(dtype, features):
    given = [indices(7, 4, 9), normal(0, 7, features)]
    assert_matches_float64(F.embedding, given, dtype, "check_index", "take", "add_atomically")


@pytest.mark.parametrize("layout", ["dense", "shifted", "reversed", "flipped"])
@pytest.mark.parametrize("dim", range(3))
@pytest.mark.parametrize("dtype", [ag.bool, ag.float32, ag.int64])
def test_reading_and_writing_each_dimension(layout, dim, dtype):
    x, index = whole_numbers(0, dtype, 4, 4, 4), ag.tensor([3, -4, 1, 0, 3])
    key = (*[slice(None)] * dim, index)
    on_card, expected = (*key[:-1], index.cuda()), x.numpy().copy()
    values = whole_numbers(1, dtype, *x[key].shape)
    ours = laid_out(x.cuda(), layout if dtype is ag.float32 else "dense")
    with own_calls() as made:
        assert ours[on_card].tolist() == expected.take(index.numpy(), dim).tolist()
        ours[on_card] = values.cuda()
    expected[(*key[:-1], index.numpy())] = values.numpy()
    assert ours.tolist() == expected.tolist()
    assert {"take", "put_sorted"} <= {call.name for call in made}


@pytest.mark.parametrize(
    ("size", "count", "kernel"),
    [(40, 1, "put"), (40, 512, "put_sorted"), (40, 700, "claim"), (90_000, 1300, "merge_runs")],
)
def test_the_last_value_wins(size, count, kernel):
    index, values, expected = indices(40, count) * (size // 40), normal(0, count), normal(1, size)
    start = ag.tensor(expected, device="cuda")
    expected[index] = values
    with own_calls() as made:
        for _ in thread_orders():
            x = start.clone()
            x[ag.tensor(index, device="cuda")] = ag.tensor(values, device="cuda")
            np.testing.assert_array_equal(x.cpu().numpy(), expected)
    assert kernel in {call.name for call in made}


def test_values_that_overlap_the_target():
    for _ in thread_orders():
        x = ag.arange(4.0, device="cuda")
        x[ag.tensor([1, 2, 3, 0], device="cuda")] = x
        assert x.tolist() == [3, 0, 1, 2]


@pytest.mark.parametrize("dtype", [ag.bool, ag.int8, ag.int32, ag.int64, ag.float64])
def test_accumulating_each_dtype(dtype):
    x, values = whole_numbers(0, dtype, 5, 2), whole_numbers(1, dtype, 9, 2)
    index, expected = indices(5, 9), x.numpy().copy()
    np.add.at(expected, index, values.numpy())
    ours = x.cuda().index_add(0, ag.tensor(index, device="cuda"), values.cuda())
    assert ours.tolist() == expected.tolist()


@pytest.mark.usefixtures("deterministic")
def test_a_deterministic_sum_is_taken_in_the_order_given():
    index, values, expected = indices(7, 1100), normal(0, 1100, 2), np.zeros((7, 2), np.float32)
    np.add.at(expected, index, values)
    given = [ag.tensor(each, device="cuda") for each in (index, values)]
    for _ in thread_orders():
        ours = ag.zeros(7, 2, device="cuda").index_add(0, *given)
        np.testing.assert_array_equal(ours.cpu().numpy(), expected)


def test_compiled():
    def step(weight, index):
        rows = F.embedding(index, weight)
        picked = rows.gather(1, index[:, None]).scatter(0, index[:, None], rows)
        return picked, *ag.autograd.grad(picked.square().sum(), weight)

    compiled, index = ag.compile(step), ag.tensor([2, 0, 3, 1])
    for seed in range(3):
        weight = ag.tensor(normal(seed, 7, 4))
        ours = compiled(weight.cuda().requires_grad_(), index.cuda())
        for pair in zip(ours, step(weight.double().requires_grad_(), index), strict=True):
            assert_close(*pair, 1e-5)
    assert "(Python)" not in compiled.explain()


def test_a_lookup_and_its_gradient_never_wait(emulator):
    weight, index = ag.ones(7, 4, device="cuda", requires_grad=True), ag.tensor([1, 9]).cuda()
    emulator.counters.reset()
    F.embedding(index, weight).sum().backward()
    assert (emulator.counters.syncs, emulator.counters.d2h, emulator.counters.h2d) == (0, 0, 0)
    with pytest.raises(IndexError, match="embedding: index 9 is out of bounds for size 7"):
        ag.cuda.synchronize()


@pytest.mark.parametrize(
    "read",
    [
        lambda x, path: x.cpu(),
        lambda x, path: x.tolist(),
        lambda x, path: x[0].item(),
        lambda x, path: bool(x[0]),
        lambda x, path: repr(x),
        ag.save,
    ],
)
def test_each_read_raises_a_pending_error_once(read, tmp_path):
    x = ag.ones(3, device="cuda")[ag.tensor([-4], device="cuda")]
    with pytest.raises(IndexError, match=r"index -4 .* use values from -3 to 2"):
        read(x, tmp_path / "x")
    assert not list(tmp_path.iterdir())
    read(x, tmp_path / "x")


@pytest.mark.parametrize(
    "write",
    [
        lambda x, index: x.__setitem__(index, 5),
        lambda x, index: x.__setitem__(index, x.new_ones(2)),
        lambda x, index: x.index_add_(0, index, x.new_ones(2)),
        lambda x, index: x.scatter_(0, index, 5),
    ],
)
def test_a_write_with_a_bad_index_changes_nothing(write):
    x = ag.zeros(3, device="cuda")
    write(x, ag.tensor([1, 3], device="cuda"))
    with pytest.raises(IndexError, match="index 3"):
        ag.cuda.synchronize()
    assert x.tolist() == [0, 0, 0]


def test_indexing_nothing_raises_at_once():
    with pytest.raises(IndexError, match="nothing to index"):
        ag.ones(0, 2, device="cuda")[ag.tensor([0], device="cuda")]


def test_a_probability_out_of_range_is_raised_later_in_its_own_words():
    loss = F.binary_cross_entropy(ag.full((2,), 1.5, device="cuda"), ag.ones(2, device="cuda"))
    with pytest.raises(RuntimeError, match=r"binary_cross_entropy: .* between 0 and 1"):
        loss.item()
