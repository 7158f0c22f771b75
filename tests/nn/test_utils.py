import copy
import pickle

import pytest

import autograd_core as ag
from autograd_core import nn
from autograd_core.nn import utils
from autograd_core.nn.utils import parametrizations, parametrize
from autograd_core.testing import assert_close
from tests.compiler.twins import assert_same_when_compiled, state_of

CONSTRAINTS = [
    utils.weight_norm,
    utils.spectral_norm,
    parametrizations.weight_norm,
    parametrizations.spectral_norm,
    parametrizations.orthogonal,
]
each_constraint = pytest.mark.parametrize(
    "constrain", CONSTRAINTS, ids=lambda each: f"{each.__module__[23:]}.{each.__name__}"
)


@each_constraint
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_is_alike_and_independent(constrain, clone):
    layer, x = constrain(nn.Linear(3, 4)), ag.randn(2, 3)
    layer(x).sum().backward()
    expected, twin = layer.eval()(x), clone(layer)
    assert_close(twin.double()(x.double()).float(), expected)
    if parametrize.is_parametrized(twin):
        parametrize.remove_parametrizations(twin, "weight")
    else:
        getattr(utils, f"remove_{constrain.__name__}")(twin)
    assert type(twin) is nn.Linear and set(twin.state_dict()) == {"weight", "bias"}
    nn.init.zeros_(twin.weight)
    assert_close(layer(x), expected)


@each_constraint
def test_per_sample_gradients_sum_to_the_batchs(constrain):
    layer, x = constrain(nn.Linear(3, 4).double()).eval(), ag.randn(5, 3).double()
    params = {name: param.detach() for name, param in layer.named_parameters()}

    def loss(params, x):
        return ag.func.functional_call(layer, params, x).sin().sum()

    grads = ag.vmap(ag.func.grad(loss), (None, 0))(params, x)
    layer(x).sin().sum().backward()
    for name, param in layer.named_parameters():
        assert_close(grads[name].sum(0), param.grad)


def test_a_step_with_spectral_norm_compiles():
    def scenario(compile):
        norms = parametrizations.spectral_norm, utils.spectral_norm
        model = nn.Sequential(*[norm(nn.Linear(4, 4)) for norm in norms])
        optimizer = ag.optim.SGD(model.parameters(), 0.01)

        @compile
        def step(real, fake):
            optimizer.zero_grad()
            loss = (model(fake) - model(real)).mean()
            loss.backward()
            optimizer.step()
            return loss

        for _ in range(4):
            yield step(ag.randn(8, 4), ag.randn(8, 4)), state_of(model), model[1].weight

    (step,) = assert_same_when_compiled(scenario)
    assert step.stats.replays >= 3


def test_a_layer_can_be_initialised_after_the_older_spectral_norm():
    layer = utils.spectral_norm(nn.Linear(3, 3))
    assert type(layer) is nn.Linear
    layer.weight.data.copy_(ag.tensor([4.0, 2.0, 1.0]).diag())
    for _ in range(20):
        layer(ag.ones(3))
    assert_close(layer.weight, ag.tensor([1.0, 0.5, 0.25]).diag())
    del (plain := nn.Linear(3, 3)).weight
    assert not hasattr(plain, "weight") and not hasattr(nn.Linear, "weight")


def test_the_newer_weight_norm_loads_the_older_keys():
    older = nn.Sequential(utils.weight_norm(nn.Linear(2, 3)))
    newer = nn.Sequential(parametrizations.weight_norm(nn.Linear(2, 3)))
    newer.load_state_dict(older.state_dict())
    assert_close(newer[0].weight, older[0].weight)


def test_weight_decay_and_autocast_leave_a_weight_orthogonal():
    layer = parametrizations.orthogonal(nn.Linear(2, 4))
    optimizer = ag.optim.SGD(layer.parameters(), 0.1, weight_decay=0.1)
    layer(ag.randn(3, 2)).sum().backward()
    optimizer.step()
    with ag.autocast("cpu"):
        weight = layer.weight
    assert_close(weight.T @ weight, ag.eye(2))


@pytest.mark.parametrize("use_trivialization", [True, False])
@pytest.mark.parametrize("shape", [(4, 2), (2, 4), (3, 3)])
def test_an_orthogonal_weight_can_be_assigned(shape, use_trivialization):
    layer = nn.Linear(*shape[::-1])
    parametrizations.orthogonal(
        layer, "weight", "householder", use_trivialization=use_trivialization
    )
    for value in (ag.eye(*shape), ag.linalg.qr(ag.randn(4, 4)[: max(shape), : max(shape)]).Q):
        layer.weight = value = value[: shape[0], : shape[1]]
        assert_close(layer.weight, value)


def test_cached_computes_once_and_keeps_gradients():
    layer = parametrizations.weight_norm(nn.Linear(2, 2))
    with parametrize.cached():
        with ag.no_grad():
            untracked = layer.weight
        with parametrize.cached():
            first = layer.weight
        assert layer.weight is first and first.requires_grad and not untracked.requires_grad
    assert layer.weight is not first


def test_a_parametrized_parameter_stays_the_one_that_an_optimizer_holds():
    layer = nn.Linear(2, 2)
    weight, before = layer.weight, layer.weight.detach().clone()
    with pytest.raises(ValueError, match="unsafe=True"):
        parametrize.register_parametrization(layer, "weight", nn.Flatten(0))
    assert layer.weight is weight and not parametrize.is_parametrized(layer)
    parametrize.register_parametrization(layer, "weight", nn.Tanh())
    assert layer.parametrizations.weight.original is weight
    assert parametrize.type_before_parametrizations(layer) is nn.Linear
    with pytest.raises(RuntimeError, match="right_inverse"):
        layer.weight = before
    parametrize.remove_parametrizations(layer, "weight")
    assert layer.weight is weight
    assert_close(weight, before.tanh())


@pytest.mark.parametrize(
    ("make", "norm", "shape", "fuse"),
    [
        (lambda: nn.Linear(4, 6), nn.BatchNorm1d, (5, 4), utils.fuse_linear_bn_eval),
        (
            lambda: nn.Conv1d(4, 6, 2, bias=False),
            nn.BatchNorm1d,
            (2, 4, 5),
            utils.fuse_conv_bn_eval,
        ),
        (
            lambda: nn.ConvTranspose2d(4, 6, 2, groups=2),
            nn.BatchNorm2d,
            (2, 4, 3, 3),
            lambda conv, bn: utils.fuse_conv_bn_eval(conv, bn, transpose=True),
        ),
    ],
)
def test_a_fused_layer_computes_what_the_pair_did(make, norm, shape, fuse):
    pair, x = nn.Sequential(make(), norm(6)).double(), ag.randn(shape).double()
    for param in pair.parameters():
        nn.init.normal_(param)
    pair(x)
    with pytest.raises(AssertionError, match="eval"):
        fuse(*pair)
    assert_close(fuse(*pair.eval())(x), pair(x))


def test_skip_init_draws_nothing():
    state = ag.get_rng_state()
    assert utils.skip_init(nn.Linear, 2, 3, dtype=ag.float64).weight.dtype is ag.float64
    assert ag.equal(state, ag.get_rng_state())


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda m: utils.weight_norm(utils.weight_norm(m)), RuntimeError, "already"),
        (lambda m: utils.spectral_norm(m, "kernel"), ValueError, "no parameter 'kernel'"),
        (lambda m: utils.spectral_norm(m, n_power_iterations=0), ValueError, "positive"),
        (lambda m: utils.remove_weight_norm(utils.spectral_norm(m)), ValueError, "has none"),
        (lambda m: parametrizations.orthogonal(m, "bias"), ValueError, "no matrix"),
        (lambda m: parametrizations.orthogonal(m, "weight", "qr"), ValueError, "cayley"),
        (lambda m: parametrize.remove_parametrizations(m, "bias"), ValueError, "not param"),
        (lambda m: utils.vector_to_parameters(ag.ones(7), m.parameters()), RuntimeError, "have 6"),
    ],
)
def test_mistakes_are_named(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(nn.Linear(2, 2))
