import json

import numpy as np
import pytest

import autograd_core as ag
from autograd_core import optim
from autograd_core.optim.lr_scheduler import (
    ChainedScheduler,
    ConstantLR,
    CosineAnnealingLR,
    CosineAnnealingWarmRestarts,
    CyclicLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiplicativeLR,
    MultiStepLR,
    OneCycleLR,
    PolynomialLR,
    ReduceLROnPlateau,
    SequentialLR,
    StepLR,
)
from autograd_core.optim.swa_utils import SWALR

STEPS = np.arange(14)
SCHEDULES = {
    "step": (lambda *a, **k: StepLR(*a, 3, 0.5, **k), 2 * 0.5 ** (STEPS // 3)),
    "milestones": (
        lambda *a, **k: MultiStepLR(*a, [7, 2, 7], 0.5, **k),
        2 * 0.5 ** ((STEPS >= 2) + 2 * (STEPS >= 7)),
    ),
    "cosine": (
        lambda *a, **k: CosineAnnealingLR(*a, 4, 0.5, **k),
        0.5 + 0.75 * (1 + np.cos(np.pi * STEPS / 4)),
    ),
    "lambda": (lambda *a, **k: LambdaLR(*a, lambda step: 1 / (step + 2), **k), 2 / (STEPS + 2)),
    "constant": (lambda *a, **k: ConstantLR(*a, 0.0, 6, **k), 2.0 * (STEPS >= 6)),
    "restarts": (
        lambda *a, **k: CosineAnnealingWarmRestarts(*a, 1, 2, **k),
        1 + np.cos(np.pi * np.concatenate([np.arange(n) / n for n in (1, 2, 4, 8)])[STEPS]),
    ),
}
each_schedule = pytest.mark.parametrize(("make", "expected"), SCHEDULES.values(), ids=SCHEDULES)


def sgd(lr=2.0):
    return optim.SGD([ag.zeros(1, requires_grad=True)], lr=lr)


def rates(count, *schedules):
    seen = []
    for _ in range(count):
        seen.append(float(schedules[0].optimizer.param_groups[0]["lr"]))
        for schedule in schedules:
            schedule.step()
    return seen


@each_schedule
@pytest.mark.parametrize("as_tensor", [False, True])
def test_rates_follow_the_formula(make, expected, as_tensor):
    schedule = make(sgd(ag.tensor(2.0, dtype=ag.float64) if as_tensor else 2.0))
    assert rates(len(STEPS), schedule) == pytest.approx(expected)
    schedule.step(8)
    assert schedule.get_last_lr() == pytest.approx([expected[8]])


@each_schedule
def test_a_state_of_plain_values_resumes_alone(make, expected):
    first, second = make(sgd()), make(sgd(9))
    rates(5, first)
    state = first.state_dict()
    rates(2, first)
    assert json.loads(json.dumps(state)) == state
    second.load_state_dict(state)
    assert rates(9, second) == pytest.approx(expected[5:])


@each_schedule
def test_resuming_by_last_epoch(make, expected):
    optimizer = sgd()
    with pytest.raises(KeyError, match="initial_lr"):
        make(optimizer, last_epoch=5)
    rates(5, make(optimizer))
    assert rates(8, make(optimizer, last_epoch=5)) == pytest.approx(expected[6:])


@each_schedule
def test_resuming_does_not_repeat_a_step_that_the_optimizer_has_had(make, expected):
    for done in range(1, 8):
        optimizer = sgd()
        rates(done, make(optimizer))
        resumed = make(optimizer, last_epoch=done - 1)
        assert rates(5, resumed) == pytest.approx(expected[done : done + 5])


@pytest.mark.parametrize("last_epoch", [-1, 0, 3, 5])
def test_combinations_nest_and_resume(last_epoch):
    optimizer = sgd(8)
    chain = ChainedScheduler([ExponentialLR(optimizer, 0.5), ConstantLR(optimizer, 0.5, 1)])
    inner = SequentialLR(optimizer, [ConstantLR(optimizer, 0.25), StepLR(optimizer, 1, 0.5)], [2])
    outer = SequentialLR(optimizer, [inner, chain], [4], last_epoch)
    assert rates(7 - last_epoch, outer) == [2, 2, 8, 4, 4, 4, 2, 1][last_epoch + 1 :]


def test_phases_of_no_length():
    assert rates(2, LinearLR(sgd(), total_iters=0), ConstantLR(sgd(), total_iters=0)) == [2, 2]
    assert rates(1, OneCycleLR(sgd(), 3, 10, pct_start=0.1)) == [3]


def test_a_tensor_rate_is_filled_and_groups_that_share_it_can_differ():
    lr = ag.tensor(2.0)
    optimizer = sgd(lr)
    optimizer.add_param_group({"params": [ag.zeros(1, requires_grad=True)]})
    schedule = LambdaLR(optimizer, [lambda _: 0.5, lambda _: 2])
    assert (lr.item(), schedule.get_last_lr()) == (1, [1, 4])


def test_get_lr_outside_a_step_warns():
    with pytest.warns(UserWarning, match="get_last_lr"):
        ExponentialLR(sgd(), 0.5).get_lr()


def test_a_combination_that_does_not_fit_changes_nothing():
    def chain(second):
        optimizer = sgd()
        return ChainedScheduler([StepLR(optimizer, 1), second(optimizer, 1)])

    schedule, other = chain(StepLR), chain(CosineAnnealingLR)
    before = schedule.state_dict()
    other.step()
    with pytest.raises(KeyError, match="step_size"):
        schedule.load_state_dict(other.state_dict())
    assert schedule.state_dict() == before


@pytest.mark.parametrize("kind", [optim.SGD, optim.Adam])
def test_cycling_the_momentum_never_records_again(kind):
    def train(wrap):
        weight = ag.ones(3, dtype=ag.float64, requires_grad=True)
        weight.grad = ag.arange(3.0, dtype=ag.float64)
        optimizer = kind([weight], lr=ag.tensor(0.1))
        schedule, step = OneCycleLR(optimizer, 0.1, 9), wrap(optimizer.step)
        for _ in range(9):
            step()
            schedule.step()
        return weight, step

    weight, step = train(ag.compile)
    assert (step.stats.recordings, step.stats.fallbacks) == (2, 0)
    ag.testing.assert_close(weight, train(lambda step: step)[0])


def test_chained_schedules_resume_in_any_order():
    def chain():
        optimizer = sgd()
        return StepLR(optimizer, 1, 0.5), StepLR(optimizer, 1, 0.25)

    saved, fresh = chain(), chain()
    rates(1, *saved)
    for place in (1, 0):
        fresh[place].load_state_dict(saved[place].state_dict())
    assert rates(2, *fresh) == [2 / 8, 2 / 64]


def test_a_callable_objects_attributes_are_saved():
    class Decay:
        def __init__(self, base):
            self.base = base

        def __call__(self, step):
            return self.base**step

    schedule = LambdaLR(sgd(), Decay(1))
    schedule.load_state_dict(LambdaLR(sgd(), Decay(0.5)).state_dict())
    assert rates(3, schedule) == [2, 1, 0.5]


def test_a_state_that_does_not_fit_changes_nothing():
    schedule, wider = StepLR(sgd(), 1), sgd(7)
    wider.add_param_group({"params": [ag.zeros(1, requires_grad=True)]})
    before = schedule.state_dict()
    with pytest.raises(KeyError, match="step_size"):
        schedule.load_state_dict(CosineAnnealingLR(sgd(7), 3).state_dict())
    with pytest.raises(ValueError, match="2 rates"):
        schedule.load_state_dict(StepLR(wider, 5).state_dict())
    assert schedule.state_dict() == before


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda: StepLR([], 1)),
        (ValueError, lambda: StepLR(sgd(), 0)),
        (ValueError, lambda: CosineAnnealingLR(sgd(), 0)),
        (ValueError, lambda: LambdaLR(sgd(), [abs, abs])),
        (TypeError, lambda: MultiplicativeLR(sgd(), 0.5)),
        (ValueError, lambda: ConstantLR(sgd(), 2)),
        (ValueError, lambda: LinearLR(sgd(), 0)),
        (ValueError, lambda: PolynomialLR(sgd(), 0)),
        (ValueError, lambda: CosineAnnealingWarmRestarts(sgd(), 2, 1.5)),
        (ValueError, lambda: CosineAnnealingWarmRestarts(sgd(), 2).step(-1)),
        (ValueError, lambda: CyclicLR(sgd(), 1, 2, mode="square")),
        (ValueError, lambda: CyclicLR(optim.Optimizer([ag.ones(1)], {"lr": 1}), 1, 2)),
        (ValueError, lambda: OneCycleLR(sgd(), 1, epochs=3)),
        (ValueError, lambda: rates(6, OneCycleLR(sgd(), 1, 5))),
        (ValueError, lambda: ReduceLROnPlateau(sgd(), "least")),
        (ValueError, lambda: ChainedScheduler([ReduceLROnPlateau(sgd())])),
        (ValueError, lambda: ChainedScheduler([StepLR(sgd(), 1), StepLR(sgd(), 1)])),
        (ValueError, lambda: SequentialLR(one := sgd(), [StepLR(one, 1)], [3])),
        (ValueError, lambda: SWALR(sgd(), 1, -1)),
    ],
)
def test_refusals(error, call):
    with pytest.raises(error, match=r"^[A-Z]\w+: "):
        call()
