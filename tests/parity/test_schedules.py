"""Every schedule, and weight averaging, beside PyTorch's."""

import collections
import inspect

import numpy as np
import pytest

import autograd_core as ag

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:Detected call of", "ignore:The epoch parameter")

METRICS = [5, 4, 4, 4.1, 3.9, 4, 4, 6, 6, 6, 1, 2, 2, 2, 2, 2, 7, 7, 7, 7]
WARM_UP = ("LinearLR", {"start_factor": 0.1, "total_iters": 3})
DECAY = ("ExponentialLR", {"gamma": 0.9})
CYCLE = {"base_lr": [0.1, 0.2], "max_lr": 2.0, "step_size_up": 3}
CASES = [
    WARM_UP,
    DECAY,
    ("StepLR", {"step_size": 3}),
    ("MultiStepLR", {"milestones": [2, 9, 9]}),
    ("ConstantLR", {}),
    ("LinearLR", {"start_factor": 1.0, "end_factor": 0.0, "total_iters": 9}),
    ("PolynomialLR", {"total_iters": 11, "power": 2.5}),
    ("LambdaLR", {"lr_lambda": lambda step: 1 / (step + 2)}),
    ("MultiplicativeLR", {"lr_lambda": [lambda step: 0.9, lambda step: 1 + 1 / step]}),
    ("CosineAnnealingLR", {"T_max": 8, "eta_min": 0.01}),
    ("CosineAnnealingWarmRestarts", {"T_0": 4}),
    ("CosineAnnealingWarmRestarts", {"T_0": 5, "T_mult": 2, "eta_min": 0.1}),
    ("CyclicLR", CYCLE | {"step_size_down": 5, "cycle_momentum": False}),
    ("CyclicLR", CYCLE | {"mode": "triangular2", "base_momentum": [0.5, 0.6]}),
    ("CyclicLR", CYCLE | {"mode": "exp_range", "gamma": 0.9}),
    ("CyclicLR", CYCLE | {"scale_fn": lambda x: 1 / (x + 1), "scale_mode": "iterations"}),
    ("OneCycleLR", {"max_lr": [1.0, 2.0], "total_steps": 20}),
    ("OneCycleLR", {"max_lr": 1.0, "epochs": 3, "steps_per_epoch": 7, "three_phase": True}),
    ("OneCycleLR", {"max_lr": 1.0, "total_steps": 25, "anneal_strategy": "linear"}),
    ("SWALR", {"swa_lr": [0.05, 0.5]}),
    ("SWALR", {"swa_lr": 0.05, "anneal_epochs": 9, "anneal_strategy": "linear"}),
    ("SWALR", {"swa_lr": 0.05, "anneal_epochs": 0}),
    ("ReduceLROnPlateau", {"patience": 1, "cooldown": 2, "min_lr": [0.02, 0]}),
    ("ReduceLROnPlateau", {"patience": 1, "threshold": 0.1, "eps": 0.005}),
    ("ReduceLROnPlateau", {"mode": "max", "patience": 2, "threshold_mode": "abs", "threshold": 1}),
    ("ChainedScheduler", {"schedulers": [WARM_UP, DECAY]}),
    ("SequentialLR", {"schedulers": [WARM_UP, DECAY], "milestones": [0]}),
    *[
        ("SequentialLR", {"schedulers": [WARM_UP, middle, DECAY], "milestones": [3, 12]})
        for middle in [
            ("CosineAnnealingLR", {"T_max": 8}),
            ("CosineAnnealingWarmRestarts", {"T_0": 3}),
            ("CyclicLR", CYCLE),
        ]
    ],
]
each_case = pytest.mark.parametrize("case", CASES, ids=[name for name, _ in CASES])


def optimizer_of(fw, kind="SGD", rate=float):
    groups = [{"params": [fw.zeros(1, requires_grad=True)], "lr": rate(lr)} for lr in (1.0, 0.3)]
    return getattr(fw.optim, kind)(groups)


def build(fw, optimizer, name, options, **more):
    if "schedulers" in options:
        more["schedulers"] = [build(fw, optimizer, *part) for part in options["schedulers"]]
    home = fw.optim.swa_utils if name == "SWALR" else fw.optim.lr_scheduler
    return getattr(home, name)(optimizer=optimizer, **options | more)


def history(schedule, metrics):
    seen = []
    for metric in metrics:
        groups = schedule.optimizer.param_groups
        momenta = [group.get("momentum", group.get("betas")) for group in groups]
        seen.append([[float(group["lr"]) for group in groups], momenta])
        schedule.step(*[metric] * hasattr(schedule, "patience"))
        seen.append(list(map(float, schedule.get_last_lr())))
    return seen


def assert_same(ours, theirs):
    if isinstance(theirs, collections.Counter):
        theirs = sorted(theirs.elements())
    if isinstance(theirs, dict):
        assert ours.keys() - {"_group_lrs", "_group_momenta"} == theirs.keys()
        ours, theirs = [ours[key] for key in theirs], list(theirs.values())
    if isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-10, abs=1e-14)
    else:
        assert ours == theirs


@each_case
@pytest.mark.parametrize("kind", ["SGD", "Adam"])
def test_rates_momenta_and_state(case, kind):
    ours, theirs = (build(fw, optimizer_of(fw, kind), *case) for fw in (ag, torch))
    assert_same(history(ours, METRICS), history(theirs, METRICS))
    assert_same(ours.state_dict(), theirs.state_dict())
    assert_same(*(each.optimizer.state_dict()["param_groups"] for each in (ours, theirs)))


@each_case
def test_tensor_rates(case):
    def run(fw):
        optimizer = optimizer_of(fw, rate=lambda lr: fw.tensor(lr, dtype=fw.float64))
        seen = history(build(fw, optimizer, *case), METRICS)
        assert fw.is_tensor(optimizer.param_groups[0]["lr"])
        return seen

    assert_same(run(ag), run(torch))


@each_case
@pytest.mark.parametrize("done", [0, 7])
def test_a_saved_state_resumes_alone(case, done, tmp_path):
    first, second, theirs = (build(fw, optimizer_of(fw, "Adam"), *case) for fw in (ag, ag, torch))
    history(first, METRICS[:done])
    ag.save(first.state_dict(), tmp_path / "state")
    second.load_state_dict(ag.load(tmp_path / "state"))
    assert_same(history(second, METRICS[done:]), history(theirs, METRICS)[2 * done :])


@pytest.mark.parametrize(
    "case", [case for case in CASES if case[0] not in ("ReduceLROnPlateau", "ChainedScheduler")]
)
def test_last_epoch_goes_on_as_an_unbroken_run(case):
    optimizer = optimizer_of(ag)
    history(build(ag, optimizer, *case), METRICS[:6])
    resumed = build(ag, optimizer, *case, last_epoch=5)
    expected = history(build(torch, optimizer_of(torch), *case), METRICS)
    assert_same(history(resumed, METRICS[6:]), expected[12:])


@pytest.mark.parametrize("growth", [1, 3])
def test_warm_restarts_take_fractions_of_epochs(growth):
    def run(fw):
        schedule = fw.optim.lr_scheduler.CosineAnnealingWarmRestarts(optimizer_of(fw), 2, growth)
        epochs = [0.25, 1.9, 2, 7.5, None, 30.1, 1]
        return [schedule.step(epoch) or schedule.get_last_lr() for epoch in epochs]

    assert_same(run(ag), run(torch))


@pytest.mark.parametrize("module", ["lr_scheduler", "swa_utils"])
def test_names_and_arguments(module):
    def arguments(fw):
        home = getattr(fw.optim, module)
        return {
            name: [
                (p.name, p.default)
                for p in inspect.signature(getattr(home, name)).parameters.values()
            ]
            for name in home.__all__
        }

    assert arguments(ag) == arguments(torch)


AVERAGES = {
    "default": lambda swa: {},
    "swa": lambda swa: {"avg_fn": swa.get_swa_avg_fn()},
    "ema": lambda swa: {"avg_fn": swa.get_ema_avg_fn(0.75)},
    "multi_ema": lambda swa: {"multi_avg_fn": swa.get_ema_multi_avg_fn(0.75)},
    "own": lambda swa: {"avg_fn": lambda average, value, count: average + value * count},
}


@pytest.mark.parametrize("use_buffers", [False, True])
@pytest.mark.parametrize("name", AVERAGES)
def test_averaged_model_and_update_bn(name, use_buffers):
    def run(fw):
        rng, swa = np.random.default_rng(0), fw.optim.swa_utils
        model = fw.nn.Sequential(fw.nn.Linear(3, 2), fw.nn.BatchNorm1d(2)).double()
        average = swa.AveragedModel(model, use_buffers=use_buffers, **AVERAGES[name](swa)).eval()
        batches = [[fw.tensor(rng.normal(size=(5, 3))), None] for _ in range(4)]
        for inputs, _ in batches:
            for param in model.parameters():
                param.data = fw.tensor(rng.normal(size=param.shape))
            model(inputs)
            average.update_parameters(model)
        state = {key: value.tolist() for key, value in average.state_dict().items()}
        swa.update_bn(batches, average)
        return [state, average(inputs).tolist(), average.training, average.module[1].momentum]

    assert_same(run(ag), run(torch))
