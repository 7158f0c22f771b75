"""Datasets and samplers beside PyTorch's."""

import importlib

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")


def stream(data, values):
    methods = {"__iter__": lambda _: iter(values), "__len__": lambda _: len(values)}
    return type("Stream", (data.IterableDataset,), methods)()


def plain(value):
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(plain, value))
    return (str(value.dtype).split(".")[-1], value.tolist()) if hasattr(value, "dtype") else value


DATASETS = {
    "array": lambda data: np.arange(10, dtype="f2").reshape(5, 2),
    "stack": lambda data: data.StackDataset(np.arange(5.0), "abcde", range(5)),
    "named": lambda data: data.Subset(data.StackDataset(x=np.eye(3), y=np.arange(3)), [2, 0, -1]),
    "chain": lambda data: stream(data, [1, 2, 3]) + stream(data, [4, 5]),
}


@pytest.mark.parametrize("batch_size", [None, 2])
@pytest.mark.parametrize("name", DATASETS)
def test_batches(name, batch_size):
    def batches(data):
        loader = data.DataLoader(DATASETS[name](data), batch_size)
        return len(loader), plain(list(loader))

    assert batches(ag.utils.data) == batches(torch.utils.data)


@pytest.mark.parametrize(
    "call",
    [
        lambda data: data.StackDataset(),
        lambda data: data.StackDataset([1], b=[1]),
        lambda data: data.StackDataset([1], [1, 2]),
        lambda data: list(data.ChainDataset([[1]])),
        lambda data: data.WeightedRandomSampler([[1.0]], 1),
        lambda data: data.WeightedRandomSampler([1.0], 0),
        lambda data: data.WeightedRandomSampler([1.0], 1, replacement=1),
        lambda data: list(data.WeightedRandomSampler([1.0, -1.0], 1)),
        lambda data: list(data.WeightedRandomSampler([1.0], 2, replacement=False)),
    ],
)
def test_refusals(call):
    with pytest.raises((ValueError, AssertionError, RuntimeError)) as theirs:
        call(torch.utils.data)
    with pytest.raises(theirs.type):
        call(ag.utils.data)


@pytest.mark.parametrize("fw", [ag, torch])
def test_random_samplers(fw):
    fw.manual_seed(0)
    data = fw.utils.data
    weights = [fw.tensor(1.0), fw.tensor(0.0), fw.tensor(3.0)]
    counts = np.bincount(list(data.WeightedRandomSampler(weights, 4000)))
    assert counts[1] == 0 and abs(counts[0] - 1000) < 4 * (4000 * 3 / 16) ** 0.5
    assert sorted(data.WeightedRandomSampler(weights, 2, replacement=False)) == [0, 2]
    subset = data.SubsetRandomSampler(range(20, 40))
    assert list(subset) != list(subset) and sorted(subset) == list(range(20, 40))


@pytest.mark.parametrize("module", ["dataset", "dataloader", "sampler"])
def test_submodules(module):
    ours, theirs = (
        importlib.import_module(f"{fw.__name__}.utils.data.{module}") for fw in (ag, torch)
    )
    assert set(ours.__all__) == set(theirs.__all__)
