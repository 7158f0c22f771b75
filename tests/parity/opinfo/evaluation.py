"""One sample through one library, in one mode."""

import functools

import numpy as np
import torch

from tests.parity.opinfo.scope import ORDER_AMBIGUOUS, SHAPE_FROM_DATA, SIGN_AMBIGUOUS

# Spelled out, because for a computed name `compile` would search every attribute of both libraries.
ATTRIBUTES = {"T": lambda x: x.T, "H": lambda x: x.H, "mT": lambda x: x.mT, "mH": lambda x: x.mH}


def resolve(lib, name):
    """Return the callable that a user would reach for under this name, or None."""
    if name in ATTRIBUTES:
        return ATTRIBUTES[name]
    try:
        found = functools.reduce(getattr, name.split("."), lib)
    except AttributeError:
        found = None
    if name.startswith("__") or not callable(found) or isinstance(found, type):
        found = getattr(lib.Tensor, name, None)
    if found and name == "where":
        return lambda x, condition, y: found(condition, x, y)
    if found and name == "polygamma":
        return lambda x, n: found(n, x)
    if found and name == "einsum":
        return lambda operands, equation: found(equation, operands)
    return found


def _map(convert, value):
    if isinstance(value, dict):
        return {key: _map(convert, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_map(convert, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return convert(value)


def _flatten(value):
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in _flatten(item)]
    return [value]


def dtype_name(dtype):
    return str(dtype).rsplit(".", 1)[-1]


class Call:
    """A sample rebuilt for a library, as a function of its differentiable tensors."""

    def __init__(self, lib, name, sample):
        self.lib, self.name, self.leaves = lib, name, []
        self._function = resolve(lib, name)
        self._arguments = _map(self._carry, ((sample.input, *sample.args), sample.kwargs))
        self.plain = tuple(leaf.detach() for leaf in self.leaves)

    def _carry(self, value):
        if isinstance(value, torch.Tensor):
            tensor = self.lib.tensor(value.detach().resolve_conj().resolve_neg().numpy().copy())
            if value.requires_grad:
                self.leaves.append(tensor.requires_grad_())
            return tensor
        if isinstance(value, torch.dtype | torch.memory_format):
            return getattr(self.lib, str(value).removeprefix("torch."))
        if isinstance(value, torch.nn.PairwiseDistance):
            return self.lib.nn.functional.pairwise_distance
        return str(value) if isinstance(value, torch.device) else value

    def __call__(self, *inputs):
        by_id = dict(zip(map(id, self.leaves), inputs, strict=True))
        args, kwargs = _map(lambda value: by_id.get(id(value), value), self._arguments)
        outputs = _flatten(self._function(*args, **kwargs))
        if self.name in SIGN_AMBIGUOUS:
            outputs = [out.abs() for out in outputs]
        if self.name in ORDER_AMBIGUOUS:
            outputs = [outputs[0].abs().sort(-1)[0]]
        return tuple(outputs)

    def noise(self, like, seed):
        rng, shape = np.random.default_rng(seed), tuple(like.shape)
        values = rng.standard_normal(shape)
        if like.is_complex():
            values = values + 1j * rng.standard_normal(shape)
        return self.lib.tensor(np.asarray(values)).to(like.device, like.dtype)

    def seeds_for(self, outputs):
        return [
            self.noise(out, place) if getattr(out, "requires_grad", False) else None
            for place, out in enumerate(outputs)
        ]

    def pull_back(self, outputs, leaves, seeds=None, create_graph=False):
        seeds = seeds or self.seeds_for(outputs)
        pairs = [pair for pair in zip(outputs, seeds, strict=True) if pair[1] is not None]
        grads = [None] * len(leaves)
        if pairs and leaves:
            roots, seeds = map(list, zip(*pairs, strict=True))
            grads = self.lib.autograd.grad(
                roots, leaves, seeds, allow_unused=True, create_graph=create_graph
            )
        pairs = zip(leaves, grads, strict=True)
        return [self.lib.zeros_like(leaf) if grad is None else grad for leaf, grad in pairs]

    def batches(self):
        return [self.lib.stack([leaf, leaf * 0.5]) for leaf in self.plain]


def values(call):
    return call(*call.leaves)


def grad(call):
    outputs = values(call)
    return [*outputs, *call.pull_back(outputs, call.leaves)]


def gradgrad(call):
    outputs = values(call)
    grads = call.pull_back(outputs, call.leaves, create_graph=True)
    return [*outputs, *call.pull_back(grads, call.leaves)]


def jvp(call):
    tangents = tuple(call.noise(leaf, place) for place, leaf in enumerate(call.plain))
    pairs = zip(*call.lib.func.jvp(call, call.plain, tangents), strict=True)
    return [tangent for primal, tangent in pairs if primal.is_floating_point()]


def vmap(call):
    return call.lib.func.vmap(call)(*call.batches())


def per_sample(call):
    """Batch the backward pass too, as `vmap(grad(f))` does."""
    seeds = call.seeds_for(values(call))

    def loss(*inputs):
        pairs = zip(call(*inputs), seeds, strict=True)
        return sum((out * seed).sum() for out, seed in pairs if seed is not None)

    func = call.lib.func
    return func.vmap(func.grad(loss, tuple(range(len(call.plain)))))(*call.batches())


def compiled(call):
    seeds = call.seeds_for(values(call))

    def step(*inputs):
        inputs = [x.detach().requires_grad_() for x in inputs]
        outputs = call(*inputs)
        return (*outputs, *call.pull_back(outputs, inputs, seeds))

    if call.lib is not torch:  # It is recorded on other values, so that a frozen result shows.
        step = call.lib.compile(step, fullgraph=call.name not in SHAPE_FROM_DATA)
        for scale in (0.5, 0.75):
            step(*(leaf * scale for leaf in call.plain))
    return step(*(leaf * 1.0 for leaf in call.plain))


def evaluate(lib, name, sample, route):
    """Return the name of the dtype, and the values on the host, of each result."""
    return [_on_host(lib, result) for result in route(Call(lib, name, sample))]


def _on_host(lib, value):
    if not isinstance(value, lib.Tensor):
        return "python", np.asarray(value)
    name, value = dtype_name(value.dtype), value.detach().cpu()
    if lib is torch:
        value = value.resolve_conj().resolve_neg()
    return name, np.array((value.float() if name == "bfloat16" else value).numpy())
