import collections
import copy
import pickle

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import nn, optim
from autograd_core.optim.optimizer import required

START, *GRADS = np.random.default_rng(0).standard_normal((5, 3, 7))


def sgd(lr, momentum=0, dampening=0, weight_decay=0, nesterov=False, maximize=False):
    x, velocity = START, None
    for grad in GRADS:
        grad = (-grad if maximize else grad) + weight_decay * x
        velocity = grad if velocity is None else momentum * velocity + (1 - dampening) * grad
        x = x - lr * (grad + momentum * velocity if nesterov else velocity)
    return x


def adam(lr, betas=(0.9, 0.999), eps=1e-8, weight_decay=0, amsgrad=False, maximize=False, shrink=0):
    x, mean, square, largest = START, 0, 0, 0
    for step, grad in enumerate(GRADS, 1):
        grad = (-grad if maximize else grad) + weight_decay * x
        mean = betas[0] * mean + (1 - betas[0]) * grad
        square = betas[1] * square + (1 - betas[1]) * grad**2
        largest = np.maximum(largest, square) if amsgrad else square
        spread = np.sqrt(largest / (1 - betas[1] ** step)) + eps
        x = x * (1 - lr * shrink) - lr * mean / (1 - betas[0] ** step) / spread
    return x


def adamw(weight_decay=0.01, **options):
    return adam(shrink=weight_decay, **options)


each_optimizer = pytest.mark.parametrize(
    ("kind", "reference", "options"),
    [
        (optim.SGD, sgd, {}),
        (optim.SGD, sgd, {"momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
        (optim.SGD, sgd, {"momentum": 0.9, "nesterov": True, "maximize": True}),
        (optim.Adam, adam, {}),
        (optim.Adam, adam, {"betas": (0.5, 0.3), "eps": 0.1, "weight_decay": 0.1, "amsgrad": True}),
        (optim.AdamW, adamw, {}),
        (optim.AdamW, adamw, {"weight_decay": 0.5, "maximize": True}),
    ],
)


def run(optimizer, param, grads):
    for grad in grads:
        param.grad = param.new_tensor(grad)
        optimizer.step()
        assert ag.equal(param.grad, param.new_tensor(grad))


@each_optimizer
@pytest.mark.parametrize("transposed", [False, True])
def test_updates_follow_the_formulas(kind, reference, options, transposed, device):
    data = ag.tensor(START, dtype=ag.float32, device=device)
    param = nn.Parameter(data.T.contiguous().T if transposed else data)
    idle = nn.Parameter(ag.ones(1, device=device))
    run(kind([param, idle], lr=0.1, **options), param, GRADS)
    expected = reference(lr=0.1, **options)
    np.testing.assert_allclose(param.numpy(force=True), expected, rtol=1e-5, atol=1e-6)
    assert idle.item() == 1


@each_optimizer
def test_resuming_on_another_device(kind, reference, options, device):
    param = nn.Parameter(ag.tensor(START, dtype=ag.float32))
    first = kind([param], lr=0.1, **options)
    run(first, param, GRADS[:2])
    moved = nn.Parameter(param.detach().to(device, copy=True))
    second = kind([moved], lr=5)
    second.load_state_dict(first.state_dict())
    run(first, param, GRADS)  # It must share nothing with the second.
    run(second, moved, GRADS[2:])
    expected = reference(lr=0.1, **options)
    np.testing.assert_allclose(moved.numpy(force=True), expected, rtol=1e-5, atol=1e-6)


def test_groups_and_closure(device):
    a, b = (nn.Parameter(ag.ones(1, device=device)) for _ in "ab")
    optimizer = optim.SGD([{"params": a}, {"params": [b], "lr": 0.25}], lr=0.5)

    def closure():
        loss = (a + b).sum()
        loss.backward()
        return loss

    with ag.no_grad():
        assert optimizer.step(closure).item() == 2
    assert (a.item(), b.item()) == (0.5, 0.75)


def test_backward_refuses_a_weight_that_a_step_changed(device):
    layer = nn.Linear(2, 2, device=device)
    loss = layer(ag.ones(1, 2, device=device, requires_grad=True)).sum()
    loss.backward(retain_graph=True)
    optim.Adam(layer.parameters()).step()
    with pytest.raises(RuntimeError, match=r"in-?place"):
        loss.backward()


def test_a_deep_copy_trains_its_own_model():
    layer = nn.Linear(1, 1)
    optimizer = optim.Adam(layer.parameters())
    before = layer.bias.item()
    other, other_optimizer = copy.deepcopy((layer, optimizer))
    other(ag.ones(1)).backward()
    other_optimizer.step()
    assert (layer.bias.item(), other.bias.item()) == (before, pytest.approx(before - 1e-3))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, "empty", lambda p: optim.SGD([])),
        (TypeError, "one tensor", lambda p: optim.SGD(p)),
        (ValueError, "non-leaf", lambda p: optim.SGD([p * 2])),
        (ValueError, "more than once", lambda p: optim.SGD([p, p])),
        (ValueError, "lr=-1", lambda p: optim.SGD([p], lr=-1)),
        (ValueError, "Nesterov", lambda p: optim.SGD([p], nesterov=True)),
        (ValueError, "betas", lambda p: optim.Adam([p], betas=(0.9, 1))),
    ],
)
def test_refusals(error, message, call):
    with pytest.raises(error, match=message):
        call(nn.Parameter(ag.ones(1)))


STATEFUL = {
    "SGD": {"momentum": 0.9, "dampening": 0.1},
    "NAdam": {},
    "RMSprop": {"momentum": 0.5, "centered": True},
    "NovoGrad": {"amsgrad": True},
    "Muon": {},
}


def descent(name, weight, wrap=lambda step: step):
    optimizer = getattr(optim, name)([weight], lr=0.1, **STATEFUL[name])

    def step():
        optimizer.zero_grad()
        (weight - 3).square().sum().backward()
        optimizer.step()

    return optimizer, wrap(step)


@pytest.mark.parametrize("name", STATEFUL)
def test_a_compiled_step_follows_a_schedule(name, device):
    def run(device, wrap):
        weight = ag.tensor([[1.0, -2, 0], [5, 2, 1]], device=device, requires_grad=True)
        optimizer, step = descent(name, weight, wrap)
        for _ in range(5):
            step()
            optimizer.param_groups[0]["lr"] *= 0.7
        return weight.tolist(), step

    got, step = run(device, lambda step: ag.compile(step, fullgraph=True))
    tolerance = 2e-2 if name == "Muon" else 1e-5  # It orthogonalises in bfloat16.
    np.testing.assert_allclose(got, run("numpy", lambda step: step)[0], tolerance, tolerance)
    assert step.stats.recordings <= 2  # The first call makes the state.


@pytest.mark.parametrize("name", [*list(STATEFUL)[:-1]])
def test_state_follows_its_parameter(name, device):
    moved, still = (
        ag.ones(2, 3, device="strict" if n else "cpu", requires_grad=True) for n in (1, 0)
    )
    (optimizer, step), (_, reference) = descent(name, moved), descent(name, still)
    for place in range(4):
        if place == 2:
            moved.data = moved.data.to(device)
        step(), reference()
    np.testing.assert_allclose(moved.tolist(), still.tolist(), 1e-5)
    assert {each.device for each in optimizer.state[moved].values()} == {moved.device}
    assert {each.device.type for each in optimizer.to("cpu").state[moved].values()} == {"cpu"}
    step()
    assert {each.device for each in optimizer.state[moved].values()} == {moved.device}


@pytest.mark.parametrize(("averages", "amsgrad"), [(False, False), (True, True)])
def test_novograd_follows_its_paper(averages, amsgrad):
    rng = np.random.default_rng(0)
    weight, mean, square, peak = rng.standard_normal(5), 0, None, 0
    param = ag.tensor(weight)
    optimizer = optim.NovoGrad([param], 0.1, (0.9, 0.6), 1e-3, 0.2, averages, amsgrad)
    for scale in (3, 1, 0.1, 2):
        grad = scale * rng.standard_normal(5)
        param.grad = ag.tensor(grad)
        optimizer.step()
        square = grad @ grad if square is None else 0.6 * square + 0.4 * (grad @ grad)
        peak = max(peak, square) if amsgrad else square
        mean = 0.9 * mean + (0.1 if averages else 1) * (grad / (peak**0.5 + 1e-3) + 0.2 * weight)
        weight = weight - 0.1 * mean
    np.testing.assert_allclose(param.numpy(), weight, 1e-6)  # Its norms are float32.


def test_step_hooks():
    param, seen = ag.zeros(()), []
    param.grad = ag.ones(())
    optimizer = optim.SGD([param], lr=1)
    optimizer.register_step_pre_hook(lambda *_: seen.append(param.item()))
    with optimizer.register_step_post_hook(lambda own, args, kwargs: seen.append(kwargs)):
        optimizer.step(closure=None)
    optimizer.step()
    assert seen == [0, {"closure": None}, -1]


def test_a_required_setting_must_be_given():
    params = [ag.zeros(1)]
    assert (
        optim.Optimizer([{"params": params, "lr": 2}], {"lr": required}).param_groups[0]["lr"] == 2
    )
    with pytest.raises(ValueError, match="lr has no default"):
        optim.Optimizer(params, {"lr": required})


class Momentum(optim.Optimizer):
    """Written as optimizers for PyTorch are, with some state that it keeps on another device."""

    def __init__(self, params):
        super().__init__(params, {"lr": 1})
        self.state["calls"] = 0

    def __setstate__(self, state):
        super().__setstate__(state)
        for group in self.param_groups:
            group.setdefault("added", True)

    @ag.no_grad()
    def step(self):
        self.state["calls"] += 1
        for param in self.param_groups[0]["params"]:
            if not (own := self.state[param]):
                own.update(sums=[ag.zeros_like(param)], aside=ag.zeros(2, device="numpy"))
            param -= own["sums"][0].add_(1)


def test_the_state_of_a_users_optimizer_follows_its_parameter(device):
    param = ag.zeros(2, device="strict")
    optimizer = Momentum([param])
    optimizer.step()
    param.data = param.to(device)
    optimizer.step()
    assert param.tolist() == [-3, -3]
    assert optimizer.state[param]["aside"].device == ag.device("numpy")


def test_a_users_optimizer_is_copied_and_loaded():
    first, second = Momentum([ag.zeros(2)]), Momentum([ag.zeros(2)])
    first.step()
    second.load_state_dict(first.state_dict())
    for each in (second, copy.deepcopy(first)):
        assert (each.state["calls"], each.param_groups[0]["added"]) == (1, True)


def test_a_counter_in_the_state_is_loaded_as_it_was():
    first, second = (optim.SGD([ag.zeros(2)]) for _ in range(2))
    first.state[first.param_groups[0]["params"][0]]["skips"] = collections.Counter(nan=2)
    second.load_state_dict(first.state_dict())
    assert second.state_dict()["state"] == {0: {"skips": {"nan": 2}}}


def test_state_hooks():
    optimizer, seen = optim.SGD([ag.zeros(())]), []
    optimizer.register_state_dict_pre_hook(lambda _: seen.append("second"))
    optimizer.register_state_dict_pre_hook(lambda _: seen.append("first"), prepend=True)
    optimizer.register_state_dict_post_hook(lambda _, state: {"packed": state})
    optimizer.register_load_state_dict_pre_hook(lambda _, state: state["packed"])
    optimizer.register_load_state_dict_post_hook(lambda _: seen.append("loaded"))
    optimizer.load_state_dict(optimizer.state_dict())
    assert seen == ["first", "second", "loaded"]
    assert "state" in pickle.loads(pickle.dumps(optimizer)).state_dict()


@pytest.mark.parametrize("name", ["step", "exp_avg", "exp_avg_sq"])
def test_any_state_may_be_replaced(name, device):
    param = ag.tensor(START, dtype=ag.float32, device=device)
    optimizer = optim.Adam([param], lr=0.1)
    for grad, place in zip(GRADS, [device, "strict", "cpu", device], strict=True):
        run(optimizer, param, [grad])
        optimizer.state[param][name] = optimizer.state[param][name].to(place, ag.float64)
    np.testing.assert_allclose(param.numpy(force=True), adam(0.1), rtol=1e-5, atol=1e-6)


def test_state_may_be_reset_by_hand():
    param = ag.zeros(())
    optimizer = optim.Adam([param], lr=1)
    for grad in (1.0, -5.0):
        run(optimizer, param, [grad])
        optimizer.state[param].update(step=0, exp_avg=None, exp_avg_sq=None)
    assert param.item() == pytest.approx(0, abs=1e-6)


def test_state_that_a_wrapper_added_is_loaded_and_a_stale_shape_is_refused():
    param = ag.zeros(2)
    optimizer = optim.Adam([param])
    optimizer.state[param].update(slow=ag.ones(2), exp_avg=ag.ones(2))
    optimizer.load_state_dict(optimizer.state_dict())
    assert optimizer.state[param]["slow"].tolist() == [1, 1]
    param.data = ag.zeros(1)
    with pytest.raises(RuntimeError, match=r"'exp_avg' has shape \(2,\)"):
        run(optimizer, param, [[1.0]])
