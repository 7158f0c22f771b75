"""The loader without workers."""

import dataclasses
import re

import numpy as np
import pytest

import autograd_core as ag
from autograd_core._state import Mode
from autograd_core.ops._primitive import apply
from autograd_core.utils.data import (
    DataLoader,
    IterableDataset,
    StackDataset,
    Subset,
    TensorDataset,
    default_collate,
    get_batches,
)
from tests.interpreter import run_source


class Count(IterableDataset):
    def __iter__(self):
        return iter(range(5))

    def __len__(self):
        return 5


def as_lists(loader):
    return [batch.tolist() for batch in loader]


def test_one_import_is_enough():
    script = "import autograd_core as ag; print(*ag.utils.data.DataLoader([1, 2], 2))"
    assert run_source(script).stdout == "tensor([1, 2])\n"


@pytest.mark.parametrize("dataset", [range(5), Count()], ids=["indexed", "stream"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [[0], [1], [2], [3], [4]]),
        ({"batch_size": np.int64(2)}, [[0, 1], [2, 3], [4]]),
        ({"batch_size": 2, "drop_last": True}, [[0, 1], [2, 3]]),
        ({"batch_size": 9, "pin_memory": True}, [[0, 1, 2, 3, 4]]),
        ({"batch_size": None, "collate_fn": np.int8}, [0, 1, 2, 3, 4]),
    ],
)
def test_batching(dataset, options, expected):
    loader = DataLoader(dataset, **options)
    assert as_lists(loader) == as_lists(loader) == expected
    assert len(loader) == len(iter(loader)) == len(expected)


def test_samplers_choose_the_keys():
    assert as_lists(DataLoader({"a": 1, "b": 2}, 2, sampler="bab")) == [[2, 1], [2]]
    assert as_lists(DataLoader(range(9), batch_sampler=[[3], [8, 0]])) == [[3], [8, 0]]


def test_unbatched_samples_only_have_their_arrays_converted():
    ((x, rest),) = DataLoader([(np.ones(2, "f4"), {"n": 1, "s": "a"})], batch_size=None)
    assert (x.dtype, x.tolist(), rest) == (ag.float32, [1, 1], {"n": 1, "s": "a"})


def test_shuffling_does_not_depend_on_the_default_device(device):
    def order():
        ag.manual_seed(5)
        return as_lists(DataLoader(range(20), 20, shuffle=True))

    expected = order()
    ag.set_default_device(device)
    assert order() == expected


class CountOps(Mode):
    count = 0

    def apply(self, op, args):
        self.count += 1
        return apply(op, *args)


SUBSETS = {
    "whole": (lambda d: d, list(range(8))),
    "list": (lambda d: Subset(d, [7, 0, 0, 3]), [7, 0, 0, 3]),
    "array": (lambda d: Subset(d, np.array([7, 0, 2, 3], "u1")), [7, 0, 2, 3]),
    "tensor": (lambda d: Subset(d, ag.tensor([7, 0, 2, 3])), [7, 0, 2, 3]),
    "nested": (lambda d: Subset(Subset(d, range(7, 0, -1)), (1, 2, 6, 0)), [6, 5, 1, 7]),
}


@pytest.mark.parametrize("name", SUBSETS)
def test_tensor_batches_take_as_many_ops_as_one_sample(device, name):
    wrap, rows = SUBSETS[name]
    grid = np.arange(24, dtype=np.float32).reshape(3, 8).T
    dataset = wrap(TensorDataset(ag.tensor(grid, device=device), ag.arange(8)))
    one, many = CountOps(), CountOps()
    one.run(next, iter(DataLoader(dataset, 1)))
    batch = many.run(next, iter(DataLoader(dataset, 8)))
    assert 0 < many.count == one.count
    assert type(batch) is list and batch[0].is_contiguous()
    assert [part.device.type for part in batch] == [device, "cpu"]
    assert [part.tolist() for part in batch] == [grid[rows].tolist(), rows]


GRID = np.arange(24, dtype=np.float32).reshape(3, 8).T
ARRAYS = {
    "tensor": lambda: ag.tensor(GRID),
    "array": lambda: GRID,
    "vector": lambda: Subset(np.arange(9, dtype="u1"), range(8, 0, -1)),
    "stack": lambda: StackDataset(GRID, TensorDataset(ag.arange(8))),
    "named": lambda: StackDataset(x=GRID, y=Subset(ag.arange(9), range(1, 9))),
}


@pytest.mark.parametrize("make", ARRAYS.values(), ids=ARRAYS)
def test_other_arrays_are_indexed_once_with_the_same_result(make, monkeypatch):
    expected = list(DataLoader(make(), 3, collate_fn=lambda samples: default_collate(samples)))
    monkeypatch.delattr("autograd_core.utils.data._fetch.samples_at")
    assert repr(list(DataLoader(make(), 3))) == repr(expected)


def test_an_inherited_getitems_does_not_bypass_getitem():
    class Doubled(StackDataset):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)[0]

    assert as_lists(DataLoader(Doubled(ag.arange(3)), 3)) == [[0, 2, 4]]


def test_batches_arrive_on_the_device(device):
    @dataclasses.dataclass(frozen=True)
    class Batch:
        x: ag.Tensor
        rest: tuple

    def collate(samples):
        return Batch(ag.tensor(samples), ({"y": ag.ones(1)}, "name"))

    batches = list(DataLoader(range(5), 2, collate_fn=collate, device=device))
    assert [batch.x.tolist() for batch in batches] == [[0, 1], [2, 3], [4]]
    x, (fields, name) = batches[0].x, batches[0].rest
    assert (x.device.type, fields["y"].device.type, name) == (device, device, "name")


@pytest.mark.parametrize(("size", "lengths"), [(2, [2, 2, 1]), (9, [5]), (None, [5])])
def test_get_batches_gives_slices_that_stay_in_the_graph(size, lengths):
    x = ag.ones(5, requires_grad=True)
    assert [len(batch) for batch in get_batches(x, batch_size=size)] == lengths
    for inputs, targets in get_batches(x, ag.arange(5), size):
        (inputs * targets).sum().backward()
    assert x.grad.tolist() == [0, 1, 2, 3, 4]
    assert list(get_batches(x[:0], batch_size=size)) == []


@pytest.mark.parametrize("options", [{"batch_size": 0}, {"batch_size": -1}, {"targets": [1]}])
def test_get_batches_fails_at_the_call(options):
    with pytest.raises(ValueError, match="get_batches: "):
        get_batches(ag.ones(2), **options)


def test_tensor_batches_are_copies_that_stay_in_the_graph():
    x = ag.ones(3, requires_grad=True)
    for (batch,) in DataLoader(TensorDataset(x), 2, sampler=[0, 0, 2]):
        batch.mul_(2).sum().backward()
    assert (x.tolist(), x.grad.tolist()) == ([1, 1, 1], [4, 0, 2])


def test_unusual_keys_mean_what_they_mean_to_the_dataset():
    dataset = TensorDataset(ag.arange(4))

    def batch(keys):
        return next(iter(DataLoader(dataset, batch_sampler=[keys])))[0].tolist()

    assert batch([-1, 0]) == [3, 0]
    assert batch([slice(0, 2), slice(2, 4)]) == [[0, 1], [2, 3]]
    assert batch([ag.tensor([1]), ag.tensor([2])]) == [[1], [2]]
    assert batch(ag.tensor([2, 1])) == batch(iter([2, 1])) == [2, 1]
    with pytest.raises(IndexError, match="4"):
        batch([0, 4])


def test_overridden_indexing_is_respected():
    class Numbered(TensorDataset):
        def __getitem__(self, index):
            return super().__getitem__(index)[0] + 10 * index

    class Negated(Subset):
        def __getitem__(self, index):
            return -super().__getitem__(index)[0]

    class InBulk(TensorDataset):
        def __getitems__(self, indices):
            return [len(indices)] * len(indices)

    x = ag.arange(3)
    assert as_lists(DataLoader(Subset(Numbered(x), [2, 1]), 2)) == [[22, 11]]
    assert as_lists(DataLoader(Negated(TensorDataset(x), [2, 1]), 2)) == [[-2, -1]]
    assert as_lists(DataLoader(Subset(InBulk(x), [2, 1, 0]), 2)) == [[2, 2], [1]]
    assert list(DataLoader(TensorDataset(x), 2, collate_fn=len)) == [2, 1]


def test_stop_iteration_in_a_dataset_does_not_end_the_epoch_quietly():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(DataLoader(range(3), collate_fn=lambda _: next(iter(()))))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"batch_size": 0}, "batch_size must be"),
        ({"batch_size": 2.0}, "batch_size must be"),
        ({"batch_size": None, "drop_last": True}, "drop_last cannot"),
        ({"shuffle": True, "sampler": [0]}, "shuffle cannot"),
        ({"batch_sampler": [[0]], "batch_size": 2}, "batch_size cannot"),
        ({"dataset": Count(), "shuffle": True}, "with an IterableDataset"),
        ({"dataset": [], "shuffle": True}, "the dataset is empty"),
        ({"num_workers": -1}, "num_workers must be"),
        ({"timeout": -1}, "timeout must be"),
        ({"timeout": 1}, "timeout cannot"),
        ({"prefetch_factor": 2}, "prefetch_factor cannot"),
        ({"persistent_workers": True}, "persistent_workers cannot"),
        ({"num_workers": 1, "prefetch_factor": 0}, "prefetch_factor must be"),
        ({"num_workers": 1, "multiprocessing_context": "thread"}, "'spawn'"),
    ],
)
def test_arguments_that_make_no_sense(options, complaint):
    with pytest.raises(ValueError, match=re.escape(complaint)):
        DataLoader(**{"dataset": range(3), **options})


def test_a_change_that_would_have_no_effect_is_refused():
    with pytest.raises(ValueError, match="batch_size cannot be changed"):
        DataLoader(range(3)).batch_size = 2
