import copy
import math

import pytest

import autograd_core as ag
from autograd_core import nn

OPTIMIZERS = {
    "sgd": lambda params: ag.optim.SGD(params, lr=0.1),
    "damped": lambda params: ag.optim.SGD(params, lr=0.1, momentum=0.9, dampening=0.5),
    "adamw": lambda params: ag.optim.AdamW(params, lr=0.1),
}
# What each loss is multiplied by, and the scale afterwards if it starts at 8 and grows after 2.
FACTORS = [math.inf, 1, 2, 3e38, math.nan, -1, 0.5, 1]
SCALES = [4, 4, 8, 4, 2, 2, 4, 4]


class Halving(ag.optim.Optimizer):
    def __init__(self, params):
        super().__init__(params, {})

    @ag.no_grad()
    def step(self, share=0.5):
        for param in self.param_groups[0]["params"]:
            param -= share * param.grad
        return "stepped"


class Counting(ag.optim.SGD):
    calls = 0

    def step(self):
        self.calls += 1
        super().step()


def weights(device="cpu", dtype=ag.float32):
    return ag.tensor([1.0, -2.0, 3.0], dtype=dtype, device=device, requires_grad=True)


def scaler_for(device, **options):
    return ag.amp.GradScaler(ag.device(device).type, init_scale=8.0, growth_interval=2, **options)


def scaled_step(weight, optimizer, scaler):
    def step(factor):
        optimizer.zero_grad()
        scaler.scale((weight * weight).sum() * factor).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(weight, 8.0)
        scaler.step(optimizer)
        scaler.update()

    return step


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_steps_that_overflow_leave_no_trace(name, is_compiled, device):
    expected, weight = weights("numpy", ag.float64), weights(device)
    plain, optimizer = (OPTIMIZERS[name]([each]) for each in (expected, weight))
    scaler = scaler_for(device)
    plain_step = scaled_step(expected, plain, scaler_for("cpu", enabled=False))
    step = scaled_step(weight, optimizer, scaler)
    step = ag.compile(step, fullgraph=True) if is_compiled else step
    for factor, scale in zip(FACTORS, SCALES, strict=True):
        step(ag.tensor(factor, dtype=ag.float32, device=device))
        if abs(factor) < 10:
            plain_step(factor)
        assert scaler.get_scale() == scale
        assert weight.tolist() == pytest.approx(expected.tolist(), rel=1e-5)
    for key, value in plain.state[expected].items():
        assert optimizer.state[weight][key].tolist() == pytest.approx(value.tolist(), rel=1e-5)
    if is_compiled:
        assert (step.stats.recordings, step.stats.replays) == (2, len(FACTORS) - 1)
        has_plans = weight._backend.planner() is not None
        assert not has_plans or "(Python)" not in step.explain()


def test_checkpoint_after_a_skipped_first_step_still_starts_undamped(device):
    weight, scaler = weights(device), scaler_for(device)
    first, second = (OPTIMIZERS["damped"]([weight]) for _ in range(2))
    scaled_step(weight, first, scaler)(math.inf)
    second.load_state_dict(first.state_dict())
    scaled_step(weight, second, scaler)(1)
    assert second.state[weight]["momentum_buffer"].tolist() == [2, -4, 6]


@pytest.mark.parametrize(("factor", "result", "left"), [(1, "stepped", 0.5), (math.inf, None, 1)])
def test_own_optimizer_is_called_only_without_overflow(factor, result, left, device):
    weights_, scaler = [weights(device), weights(device)], scaler_for(device)
    halving, counting = Halving(weights_[:1]), Counting(weights_[1:], lr=0.25)
    scaler.scale(sum((each * each).sum() for each in weights_) * factor).backward()
    assert scaler.step(halving, share=0.25) == result
    scaler.step(counting)
    assert counting.calls == (result is not None)
    assert [each[0].item() for each in weights_] == [left, left]


def test_each_optimizer_skips_alone_but_the_scale_is_shared(device):
    good, bad, scaler = weights(device), weights(device), scaler_for(device)
    losses = scaler.scale([good.sum(), (bad.sum() * math.inf,)])
    (losses[0] + losses[1][0]).backward()
    for weight in (good, bad):
        scaler.step(ag.optim.SGD([weight], lr=1))
    scaler.update()
    assert (good[0].item(), bad[0].item(), scaler.get_scale()) == (0, 1, 4)


def test_scale_never_grows_to_infinity():
    weight, scaler = weights(), ag.GradScaler("cpu", 2.0**127, growth_interval=1)
    scaled_step(weight, ag.optim.SGD([weight]), scaler)(0.0)
    assert scaler.get_scale() == 2.0**127


def test_compiled_step_sees_a_scale_set_outside(device):
    weight, scaler = weights(device), scaler_for(device)
    step = ag.compile(scaled_step(weight, ag.optim.SGD([weight]), scaler), fullgraph=True)
    for _ in range(3):
        step(1.0)
    scaler.update(ag.tensor([64.0], device=device))
    step(1.0)
    assert scaler.get_scale() == 128
    scaler.load_state_dict(scaler.state_dict() | {"scale": 2.0, "_growth_tracker": 1})
    step(1.0)
    assert (scaler.get_scale(), step.stats.recordings) == (4, 2)
    scaler.set_growth_interval(1)
    scaler.set_growth_factor(3.0)
    step(1.0)
    assert scaler.get_scale() == 12


def test_copy_has_the_same_state_and_its_own_future(device):
    weight, scaler = weights(device), scaler_for(device)
    step = scaled_step(weight, ag.optim.SGD([weight]), scaler)
    step(1)
    twin, saved = copy.deepcopy(scaler), scaler.state_dict()
    step(1)
    assert twin.state_dict() == saved != scaler.state_dict()


def test_older_signature():
    scaler = ag.cuda.amp.GradScaler(4.0, 3.0, 0.25, 7, False)
    settings = scaler.get_growth_factor(), scaler.get_backoff_factor(), scaler.get_growth_interval()
    assert (settings, scaler.is_enabled()) == ((3, 0.25, 7), False)


def test_without_cuda_it_warns_and_does_nothing(monkeypatch):
    monkeypatch.setattr("autograd_core.backends.cuda.availability.problem", lambda: "no driver")
    with pytest.warns(UserWarning, match="no driver"):
        scaler = ag.GradScaler()
    loss = weights().sum()
    assert scaler.scale(loss) is loss
    assert (scaler.is_enabled(), scaler.get_scale(), scaler.state_dict()) == (False, 1, {})


def test_arguments_that_could_only_ruin_training_are_refused():
    with pytest.raises(TypeError, match="device=1024"):
        ag.GradScaler(1024)
    with pytest.raises(ValueError, match="init_scale=0"):
        ag.GradScaler("cpu", 0)
