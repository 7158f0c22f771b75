"""`nn.utils` against PyTorch, from the same weights."""

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*weight_norm.*deprecated")

LAYERS = {
    "tall": (lambda nn: nn.Linear(3, 5), (4, 3)),
    "wide": (lambda nn: nn.Linear(5, 3), (4, 5)),
    "square": (lambda nn: nn.Linear(4, 4), (2, 4)),
    "conv": (lambda nn: nn.Conv2d(2, 3, (3, 2)), (2, 2, 5, 5)),
    "transposed": (lambda nn: nn.ConvTranspose2d(2, 3, 2), (2, 2, 3, 3)),
}
CONSTRAINTS = [
    *[
        (layer, f"{home}{norm}", options)
        for home in ("", "parametrizations.")
        for layer, norm, options in [
            ("tall", "weight_norm", {}),
            ("tall", "weight_norm", {"name": "bias"}),
            ("conv", "weight_norm", {"dim": 1}),
            ("conv", "weight_norm", {"dim": None}),
            ("wide", "weight_norm", {"dim": -1}),
            ("wide", "spectral_norm", {}),
            ("tall", "spectral_norm", {"name": "bias"}),
            ("conv", "spectral_norm", {"n_power_iterations": 2, "dim": 2}),
            ("transposed", "spectral_norm", {}),
        ]
    ],
    *[
        (layer, "parametrizations.orthogonal", {"orthogonal_map": way, "use_trivialization": turns})
        for layer, turns in [("square", True), ("wide", True), ("conv", True), ("tall", False)]
        for way in (None, "cayley", "matrix_exp", "householder")
    ],
]


def values(lib, shape, seed=0):
    return lib.tensor(np.random.default_rng(seed).normal(size=shape))


def filled(lib, module):
    with lib.no_grad():
        for seed, param in enumerate(module.parameters()):
            param.copy_(values(lib, param.shape, seed))
    return module


def constrained(lib, layer, constraint, options):
    home, _, name = constraint.rpartition(".")
    apply = getattr(lib.nn.utils.parametrizations if home else lib.nn.utils, name)
    return apply(filled(lib, LAYERS[layer][0](lib.nn).double()), **options)


def assert_same(ours, theirs):
    assert len(ours) == len(theirs)
    for got, expected in zip(ours, theirs, strict=True):
        assert got.shape == expected.shape
        np.testing.assert_allclose(got.detach().numpy(), expected.detach().numpy(), 1e-9, 1e-11)


def assert_same_state(ours, theirs):
    assert list(ours.state_dict()) == list(theirs.state_dict())
    assert_same(ours.state_dict().values(), theirs.state_dict().values())


@pytest.mark.parametrize(("layer", "constraint", "options"), CONSTRAINTS, ids=str)
def test_constrained_layers_train_alike(layer, constraint, options):
    ours, theirs = (constrained(lib, layer, constraint, options) for lib in (ag, torch))
    if "weight_norm" in constraint or options.get("use_trivialization") is False:
        assert_same_state(ours, theirs)  # These draw nothing.
    ours.load_state_dict({key: ag.tensor(x.numpy()) for key, x in theirs.state_dict().items()})

    def history(lib, module):
        optimizer, name = lib.optim.SGD(module.parameters(), 0.01), options.get("name", "weight")
        for is_training in (True, True, False):
            module.train(is_training).zero_grad()
            first, second = (module(values(lib, LAYERS[layer][1], seed)) for seed in (1, 2))
            (first * second.sin()).sum().backward()
            yield from (first, second, *[param.grad for param in module.parameters()])
            optimizer.step()
        if "." in constraint:
            lib.nn.utils.parametrize.remove_parametrizations(module, name)
        else:
            getattr(lib.nn.utils, f"remove_{constraint}")(module, name)

    assert repr(ours) == repr(theirs)
    assert_same(list(history(ag, ours)), list(history(torch, theirs)))
    assert_same_state(ours, theirs)


def test_chained_parametrizations_and_assignment():
    def history(lib):
        class Scaled(lib.nn.Module):
            def forward(self, x):
                return 3 * x

            def right_inverse(self, x):
                return x / 3

        class RankOne(lib.nn.Module):
            def forward(self, column, row):
                return column.outer(row)

            def right_inverse(self, x):
                return x[:, 0], x[0] / x[0, 0]

        parametrize, layer = lib.nn.utils.parametrize, filled(lib, lib.nn.Linear(3, 2).double())
        for name, each in [("weight", RankOne()), ("weight", Scaled()), ("bias", Scaled())]:
            parametrize.register_parametrization(layer, name, each)
            yield layer.weight, layer.bias
        layer.weight, layer.bias = values(lib, (2, 3), 5), values(lib, 2, 6)
        yield layer.weight, *layer.parameters()
        parametrize.remove_parametrizations(layer, "bias", leave_parametrized=False)
        parametrize.remove_parametrizations(layer, "weight")
        yield tuple(layer.parameters())

    for ours, theirs in zip(history(ag), history(torch), strict=True):
        assert_same(ours, theirs)


@pytest.mark.parametrize("order", [1, 2, float("inf")])
def test_vectors_and_norms(order):
    def results(lib):
        utils, layer = lib.nn.utils, lib.nn.Linear(3, 2).double()
        utils.vector_to_parameters(values(lib, 8), layer.parameters())
        vector = utils.parameters_to_vector(layer.parameters())
        (vector**3).sum().backward()
        grads = [param.grad for param in layer.parameters()]
        total = utils.get_total_norm(grads, order)
        utils.clip_grads_with_norm_(layer.parameters(), 0.5, total)
        return [vector, total, *layer.parameters(), *grads]

    assert_same(results(ag), results(torch))
