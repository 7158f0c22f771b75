"""Layers with kernels of their own, in random forms, between ops that ask for other layouts."""

import random

import pytest

import autograd_core as ag
from autograd_core.nn import functional as F
from tests.compiler.batches import assert_all_compile


def edited(y):
    y = y * 1
    y[..., :1] = 0
    y[0].mul_(2)
    return y


SEQUELS = [
    F.gelu,
    edited,
    lambda y: y,
    lambda y: y.flatten(1) * 2,
    lambda y: y.mean(-1),
    lambda y: y.sum(1),
    lambda y: y.transpose(1, -1).reshape(-1)[1::3].tanh(),
    lambda y: ag.cat([y, y * 2], 1),
    lambda y: y.softmax(1),
    lambda y: y.flip(1),
]


class Layer:
    """Draws a function of tensors, and the shapes and layouts of those."""

    def __init__(self, seed):
        self.choice = (draws := random.Random(seed)).choice
        self.shuffled = lambda items: draws.sample(items, len(items))
        self.inputs = []
        self.rank, self.channels = self.choice([1, 2, 2, 3]), self.choice([1, 3, 8, 17])
        self.space = [self.choice([5, 8, 9]) for _ in range(self.rank)]
        self.convolve = getattr(F, f"conv{self.rank}d")

    def tensor(self, *shape, optional=False):
        if optional and self.choice([True, False, False]):
            return lambda _: None
        dims, place = list(range(len(shape))), len(self.inputs)
        order = self.choice([dims, dims, self.shuffled(dims)])
        self.inputs.append((shape, order, self.choice([True, True, True, False])))
        return lambda tensors: tensors[place]

    def image(self, channels):
        """It may come from a convolution, and so be stored channels-last."""
        x = self.tensor(2, channels, *self.space)
        if self.choice([True, False]):
            return x
        weight, convolve = self.tensor(channels, channels, *[1] * self.rank), self.convolve
        return lambda t: convolve(x(t), weight(t))

    def make(self):
        return [
            (ag.randn([shape[dim] for dim in order]) * 0.6)
            .permute([order.index(dim) for dim in range(len(shape))])
            .detach()
            .requires_grad_(requires_grad)
            for shape, order, requires_grad in self.inputs
        ]


def convolution(layer):
    choice, convolve = layer.choice, layer.convolve
    groups = choice([1, 1, 2, layer.channels])
    each, filters = choice([1, 2, layer.channels]), choice([1, 3, 16])
    x, bias = layer.image(groups * each), layer.tensor(groups * filters, optional=True)
    weight = layer.tensor(groups * filters, each, *[choice([1, 2, 3, 3, 5])] * layer.rank)
    stride, padding = choice([1, 1, 2]), choice([0, 1, 2])
    return lambda t: convolve(x(t), weight(t), bias(t), stride, padding, groups=groups)


def pooling(layer):
    choice, x = layer.choice, layer.image(layer.channels)
    pool = getattr(F, f"{choice(['max', 'avg'])}_pool{layer.rank}d")
    window, ceil_mode = (choice([2, 3]), choice([1, 2]), choice([0, 1])), choice([True, False])
    return lambda t: pool(x(t), *window, ceil_mode=ceil_mode)


def batch_norm(layer):
    count, training = layer.channels, layer.choice([True, True, False])
    x, weight, bias = layer.image(count), *(layer.tensor(count, optional=True) for _ in range(2))
    return lambda t: F.batch_norm(
        x(t), ag.zeros(count), ag.ones(count), weight(t), bias(t), training
    )


def layer_norm(layer):
    x, shape = layer.image(layer.channels), layer.space[-1:]
    weight, bias = (layer.tensor(*shape, optional=True) for _ in range(2))
    return lambda t: F.layer_norm(x(t), shape, weight(t), bias(t))


def attention(layer):
    queries, keys, width = (layer.choice([1, 4, 19, 70]) for _ in range(3))
    q, k, v = (layer.tensor(2, 3, length, width) for length in (queries, keys, keys))
    mask, is_causal = layer.tensor(queries, keys, optional=True), layer.choice([True, False])
    return lambda t: F.scaled_dot_product_attention(
        q(t) * 1, k(t), v(t), None if is_causal else mask(t), is_causal=is_causal
    )


def cross_entropy(layer):
    x, classes = layer.image(layer.channels), layer.channels
    return lambda t: F.cross_entropy(x(t), ag.randint(classes, x(t)[:, 0].shape), reduction="none")


@pytest.mark.parametrize("where", ["inside", "outside"])
@pytest.mark.parametrize(
    "kind", [convolution, pooling, batch_norm, layer_norm, attention, cross_entropy]
)
def test_compiled_equals_eager(kind, where):
    calls = {}
    for number in range(24):
        layer = Layer(label := f"{kind.__name__} {where} {number}")
        calls[label] = followed_by(layer.choice(SEQUELS), kind(layer)), layer.make
    assert_all_compile(calls, where)


def followed_by(sequel, core):
    return lambda *tensors: sequel(core(tensors))
